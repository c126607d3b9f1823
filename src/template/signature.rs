//! A function's parameters, read from their declaration in Python's spelling.

use std::sync::Arc;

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

pub fn read(declaration: &'static str) -> Arc<[Parameter]> {
    declaration.split(", ").filter(|part| !part.is_empty()).map(parameter).collect()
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
