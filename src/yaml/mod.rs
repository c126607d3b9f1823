//! YAML 1.1 and JSON in and out, as PyYAML and Python's `json` have them.

mod compose;
mod dump;
pub mod json;
pub mod literal;
mod node;
mod outline;
mod scalar;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use dump::{DumpOptions, dump};
pub use node::{Node, Shape};
pub use outline::{Lines, Outline, Part, Quoting};

use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{Origin, Source, Trust, Value};

/// How deep lists and maps may nest, so that no walk over a value can overflow the stack.
pub const MAX_DEPTH: usize = 200;

/// What to do with a key that a map has twice.
#[derive(Clone, Copy, Default)]
pub enum Duplicates {
    #[default]
    Warn,
    Refuse,
    Ignore,
}

/// Reads the one document of a file, in JSON or YAML. An empty file is null.
pub fn load(source: &Arc<Source>, trust: Trust, events: &Events) -> Result<Value> {
    load_with(source, trust, events, Duplicates::Warn)
}

pub fn load_with(
    source: &Arc<Source>,
    trust: Trust,
    events: &Events,
    duplicates: Duplicates,
) -> Result<Value> {
    // JSON goes first because the two disagree: `1e3` is a number only there.
    if let Ok(value) = json::load(source, trust) {
        return Ok(value);
    }
    let reading = Reading { source: Some(source), trust, duplicates };
    only_document(compose::documents(&source.text, reading, events)?)
}

/// Reads one YAML document as data, without origins.
pub fn parse(text: &str) -> Result<Value> {
    parse_with(text, Duplicates::Ignore)
}

pub fn parse_with(text: &str, duplicates: Duplicates) -> Result<Value> {
    only_document(compose::documents(text, Reading { duplicates, ..Reading::DATA }, &Events::default())?)
}

/// Reads every document of a YAML stream as data.
pub fn parse_all(text: &str, duplicates: Duplicates) -> Result<Vec<Value>> {
    let documents = compose::documents(text, Reading { duplicates, ..Reading::DATA }, &Events::default())?;
    Ok(documents.into_iter().map(|(value, _)| value).collect())
}

fn only_document(documents: Vec<(Value, Option<Origin>)>) -> Result<Value> {
    let mut documents = documents.into_iter();
    let first = documents.next().map(|(value, _)| value).unwrap_or_default();
    match documents.next() {
        None => Ok(first),
        Some((_, origin)) => Err(Diagnostic::syntax("expected one YAML document, but found a second")
            .at(origin.as_ref())
            .hint("remove the `---` between them")),
    }
}

/// What the values of one text are marked with.
#[derive(Clone, Copy)]
struct Reading<'a> {
    source: Option<&'a Arc<Source>>,
    trust: Trust,
    duplicates: Duplicates,
}

/// A line and a column, counted from 1.
type Position = (usize, usize);

impl Reading<'_> {
    const DATA: Self = Self { source: None, trust: Trust::Data, duplicates: Duplicates::Ignore };

    fn origin(&self, (line, column): Position) -> Option<Origin> {
        self.source.map(|source| Origin::new(source, line, column))
    }

    /// Text that is not a file has no origin to point at, so the message gives the place.
    fn error(&self, position: Position, message: impl std::fmt::Display) -> Diagnostic {
        match self.origin(position) {
            Some(origin) => Diagnostic::syntax(message.to_string()).at(&origin),
            None => Diagnostic::new(format!("{message} (line {}, column {})", position.0, position.1)),
        }
    }

    fn too_deep(&self, position: Position) -> Diagnostic {
        self.error(position, format!("lists and maps are nested more than {MAX_DEPTH} deep"))
    }
}
