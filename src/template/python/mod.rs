//! Python's operators, methods and formatting, on plain values.

mod arithmetic;
mod dates;
mod format;
mod number_format;
mod printf;
mod strings;

pub use arithmetic::{arithmetic, repetitions, unsupported};
pub use dates::{civil_time, property};
pub use printf::printf;
pub use strings::split;

use super::function::{Call, Function, Table};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Value;

static INTEGERS: Table = Table::new(&[(
    "",
    &[
        Function::new("bit_count", "", "", |call| Ok(magnitude(call).count_ones().into())),
        Function::new("bit_length", "", "", |call| Ok((u128::BITS - magnitude(call).leading_zeros()).into())),
        Function::new("is_integer", "", "", |_| Ok(true.into())),
    ],
)]);

static FLOATS: Table = Table::new(&[(
    "",
    &[Function::new("is_integer", "", "", |call| {
        Ok(call.input.as_float().is_some_and(|number| number.fract() == 0.0).into())
    })],
)]);

static BYTES: Table = Table::new(&[(
    "",
    &[
        Function::new("decode", "encoding='utf-8', errors='strict'", "", decode),
        Function::new("hex", "", "", |call| Ok(hex::encode(bytes(call)).into())),
    ],
)]);

/// The method of this name that the value's type has.
pub fn method(value: &Value, name: &str) -> Option<&'static Function> {
    let table = match value {
        _ if name.contains('.') => return None,
        Value::Text(_) => &strings::METHODS,
        Value::Int(_) | Value::Bool(_) => &INTEGERS,
        Value::Float(_) => &FLOATS,
        Value::Bytes(_) => &BYTES,
        Value::Date(_) => &dates::OF_DATES,
        Value::DateTime(..) => &dates::OF_TIMES,
        Value::Duration(_) => &dates::OF_DURATIONS,
        _ => return None,
    };
    table.find(name)
}

fn magnitude(call: &Call) -> u128 {
    call.input.as_int().unwrap_or(0).unsigned_abs()
}

fn bytes<'a>(call: &'a Call) -> &'a [u8] {
    match &call.input {
        Value::Bytes(bytes) => bytes,
        _ => &[],
    }
}

fn decode(call: &Call) -> Result<Value> {
    let (encoding, bytes) = (call.str("encoding")?, bytes(call));
    let text: String = match strings::highest_character(encoding)? {
        char::MAX => String::from_utf8_lossy(bytes).into(),
        highest => bytes
            .iter()
            .map(|byte| {
                Some(char::from(*byte))
                    .filter(|found| *found <= highest)
                    .unwrap_or(char::REPLACEMENT_CHARACTER)
            })
            .collect(),
    };
    match call.str("errors")? {
        _ if text.as_bytes() == bytes || !text.contains(char::REPLACEMENT_CHARACTER) => Ok(text.into()),
        "replace" => Ok(text.into()),
        "ignore" => Ok(text.replace(char::REPLACEMENT_CHARACTER, "").into()),
        _ => Err(Diagnostic::new(format!("the bytes are not valid {encoding}"))),
    }
}
