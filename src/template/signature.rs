//! A function's parameters, read from their declaration in Python's spelling.

use std::sync::LazyLock;

use foldhash::HashMap;
use parking_lot::RwLock;

use crate::value::Value;
use crate::yaml::literal;

pub enum Parameter {
    Named {
        name: &'static str,
        default: Option<Value>,
    },
    /// `*others`
    Others,
    /// `*`
    EndOfPositions,
    /// `**options`
    Options,
}

/// Each declaration is read once. They are all in the binary, so what is kept cannot grow.
pub fn parameters(declaration: &'static str) -> &'static [Parameter] {
    static KNOWN: LazyLock<RwLock<HashMap<&str, &[Parameter]>>> = LazyLock::new(RwLock::default);
    if let Some(known) = KNOWN.read().get(declaration) {
        return known;
    }
    let read = || {
        &*declaration.split(", ").filter(|part| !part.is_empty()).map(parameter).collect::<Vec<_>>().leak()
    };
    KNOWN.write().entry(declaration).or_insert_with(read)
}

fn parameter(written: &'static str) -> Parameter {
    match written.split_once('=') {
        _ if written == "*" => Parameter::EndOfPositions,
        _ if written.starts_with("**") => Parameter::Options,
        _ if written.starts_with('*') => Parameter::Others,
        Some((name, default)) => Parameter::Named { name, default: literal::parse(default) },
        None => Parameter::Named { name: written, default: None },
    }
}
