//! The parser's events, for every text that libyaml accepts, and hints for the others.

use std::borrow::Cow;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScanError, Span};

use super::{Position, Reading};
use crate::diagnostic::{Diagnostic, Result};

pub const QUOTE_TEMPLATE: &str = "a value that starts with `{{` needs quotes around all of it: \"{{ ... }}\"";

pub fn position(marker: &Marker) -> Position {
    (marker.line(), marker.col() + 1)
}

/// Parses `text` and hands its events to `consume`.
pub fn with_events<T>(
    text: &str,
    reading: Reading,
    consume: impl FnOnce(Vec<(Event, Span)>) -> Result<T>,
) -> Result<T> {
    let mut text = Cow::Borrowed(text.strip_prefix('\u{feff}').unwrap_or(text));
    loop {
        let options = granit_parser::options! {
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
            bom_inside_document_as_content: true,
            emit_comments: false,
        };
        let error = match Parser::new_from_str_with_options(&text, options).collect() {
            Ok(events) => return consume(events),
            Err(error) => error,
        };
        text = Cow::Owned(respell(&text, &error).ok_or_else(|| explain(&text, &error, reading))?);
    }
}

/// Respells the few things that YAML 1.2 forbids and libyaml takes. No line moves.
fn respell(text: &str, error: &ScanError) -> Option<String> {
    let offset = text.char_indices().nth(error.marker().index())?.0;
    let (before, rest) = text.split_at_checked(offset)?;
    match error.kind() {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') && !before.ends_with(' ') => {
            Some(format!("{before} {rest}"))
        }
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => {
            Some(format!("{before}'-'{}", rest.strip_prefix('-')?))
        }
        ErrorKind::UnknownAnchor => {
            let (name, value) = rest.strip_prefix('*')?.split_once(':')?;
            let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
            (is_name && !name.is_empty()).then(|| format!("{before}*{name} :{value}"))
        }
        _ => None,
    }
}

fn explain(text: &str, error: &ScanError, reading: Reading) -> Diagnostic {
    let position = position(error.marker());
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return reading.too_deep(position);
    }
    let message = format!("invalid YAML: {}", error.kind());
    if let Some((position, hint)) = invisible_cause(text, position.0) {
        return reading.error(position, message).hint(hint);
    }
    let mut diagnostic = reading.error(position, message);
    let line = text.lines().nth(position.0.saturating_sub(1)).unwrap_or_default();
    diagnostic.hint = hint(error.kind(), line).map(String::from).into();
    diagnostic
}

/// White space that only looks right. The parser may notice it a line early or late.
fn invisible_cause(text: &str, near: usize) -> Option<(Position, &'static str)> {
    const NO_BREAK: char = '\u{a0}';
    let mut lines = (1..).zip(text.lines()).skip(near.saturating_sub(2)).take(3);
    lines.find_map(|(number, line)| {
        let content = line.trim_start_matches([' ', '-']);
        let after_key = content.split_once(':').map_or("", |(_, value)| value);
        let (rest, hint) = match [content, after_key].into_iter().find(|it| it.starts_with(NO_BREAK)) {
            Some(rest) => (rest, "this is a no-break space, as web pages have: type a plain one"),
            None if content.starts_with('\t') && number >= near && !content.trim().is_empty() => {
                (content, "indent with spaces: YAML does not allow tabs there")
            }
            None => return None,
        };
        Some(((number, line.strip_suffix(rest)?.chars().count() + 1), hint))
    })
}

fn hint(kind: &ErrorKind, line: &str) -> Option<&'static str> {
    let content = line.trim_start_matches([' ', '-']);
    let value = content.split_once(": ").map_or(content, |(_, value)| value.trim_start());
    Some(match kind {
        _ if value.starts_with("{{") || content.starts_with("{{") => QUOTE_TEMPLATE,
        _ if value.starts_with("{%") => "a value that starts with `{%` needs quotes around all of it",
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
            "inside double quotes a backslash starts an escape: double it, or use single quotes"
        }
        ErrorKind::InvalidTrailingSingleQuotedScalar | ErrorKind::InvalidTrailingDoubleQuotedScalar => {
            "a value that starts with a quote must end with it: put other quotes around the whole value"
        }
        ErrorKind::UnclosedQuotedScalar | ErrorKind::DocumentIndicatorInQuotedScalar => {
            "a closing quote is missing"
        }
        ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => {
            "`*name` refers to an earlier `&name`: quote the value if it is text"
        }
        ErrorKind::UnexpectedCharacter { .. } => "quote a value that starts with this character",
        _ if value.contains(": ") || (value != content && value.ends_with(':')) => {
            "a value with a colon before a space or at its end needs quotes"
        }
        ErrorKind::MappingValueNotAllowed
        | ErrorKind::InvalidColonPlacement
        | ErrorKind::InvalidIndentation
        | ErrorKind::ExpectedBlockMappingKey
        | ErrorKind::ExpectedBlockSequenceEntry
        | ErrorKind::BlockSequenceEntryNotAllowed => "check that this line is indented like its siblings",
        ErrorKind::SimpleKeyExpected | ErrorKind::InvalidSimpleKey => {
            "a key needs a colon and a space after it"
        }
        _ => return None,
    })
}
