//! What a template printed, and the one value that it makes.

use std::fmt::Write;

use super::item::Item;
use super::resolve::{Resolution, resolve};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::template::{Context, limits};
use crate::value::{Value, to_text};

#[derive(Clone)]
pub struct Piece {
    pub item: Item,
    /// Whether it is the template's own text, rather than the value of an expression.
    pub is_text: bool,
}

/// One piece keeps its type, several make text, and none makes `None`.
pub fn join(mut pieces: Vec<Piece>, context: &Context) -> Result<Item> {
    pieces.retain(|piece| !piece.item.is_none());
    if pieces.len() <= 1 {
        return Ok(pieces.pop().map_or(Item::NONE, |piece| piece.item));
    }
    let mut text = String::new();
    for Piece { item, .. } in pieces {
        match print(&item, &mut text, context) {
            Err(error) if error.kind == Kind::Undefined && item.is_undefined() => return Ok(item),
            printed => printed?,
        }
        limits::check_text(text.len())?;
    }
    Ok(Item::data(text))
}

fn print(item: &Item, text: &mut String, context: &Context) -> Result<()> {
    match item {
        Item::Scalar(Value::Text(part)) => text.push_str(part),
        Item::Scalar(Value::Bytes(bytes)) => text.push_str(&to_text(bytes)),
        Item::Scalar(Value::Omit) => {}
        Item::Undefined(missing) => print(&missing.settle()?, text, context)?,
        other if other.length().is_some() && context.task_scope().is_older() => {
            text.push_str(&context.print_as_older(other)?);
        }
        other => match other.as_object().and_then(|object| object.describe()) {
            Some(description) => text.push_str(&description),
            None => _ = write!(text, "{}", resolve(other, Resolution::Result, context)?),
        },
    }
    Ok(())
}

/// Printing an undefined value fails only once the output is joined, so a later use may have failed first.
pub fn first_undefined(printed: &[Piece], error: Diagnostic) -> Diagnostic {
    if error.kind != Kind::Undefined {
        return error;
    }
    printed.iter().find_map(|piece| piece.item.clone().defined().err()).unwrap_or(error)
}
