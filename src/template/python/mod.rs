//! Python's operators and methods, on plain values.

mod arithmetic;
mod bytes;
mod dates;
mod strings;

pub use arithmetic::{arithmetic, repetitions, signed, unsupported};
pub use bytes::byte;
pub use strings::split;

use super::function::{Call, Function, Table};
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

/// The method of this name that the value's type has.
pub fn method(value: &Value, name: &str) -> Option<&'static Function> {
    let table = match value {
        _ if name.contains('.') => return None,
        Value::Text(_) => &strings::METHODS,
        Value::Int(_) | Value::Bool(_) => &INTEGERS,
        Value::Float(_) => &FLOATS,
        Value::Bytes(_) => &bytes::METHODS,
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
