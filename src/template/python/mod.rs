//! Python's operators and methods, on plain values.

mod arithmetic;
mod bytes;
mod dates;
mod strings;

pub use arithmetic::{arithmetic, repetitions, signed, unsupported};
pub use bytes::byte;
pub use strings::split;

use super::function::{Call, Function, Table, mismatch};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Value;

static INTEGERS: Table = Table::new(&[(
    "",
    &[
        Function::new("__and__", "value", "", |call| bitwise(call, |left, right| Some(left & right))),
        Function::new("__lshift__", "value", "", |call| bitwise(call, shifted_left)),
        Function::new("__or__", "value", "", |call| bitwise(call, |left, right| Some(left | right))),
        Function::new("__rshift__", "value", "", |call| {
            bitwise(call, |left, right| (right >= 0).then(|| left >> right.min(127)))
        }),
        Function::new("__xor__", "value", "", |call| bitwise(call, |left, right| Some(left ^ right))),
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

/// Jinja has no operators for bits, so Ansible lets templates call these methods.
fn bitwise(call: &Call, operation: fn(i128, i128) -> Option<i128>) -> Result<Value> {
    let (Some(left), Some(right)) = (call.input.as_int(), call.get("value").as_int()) else {
        return Err(mismatch("the argument", "an integer", call.get("value")));
    };
    let result = operation(left, right);
    result.map(Value::from).ok_or_else(|| Diagnostic::new(format!("cannot shift {left} by {right} bits")))
}

fn shifted_left(number: i128, bits: i128) -> Option<i128> {
    number.checked_mul(2_i128.checked_pow(bits.try_into().ok()?)?)
}
