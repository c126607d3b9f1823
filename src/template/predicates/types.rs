//! What sort of value something is.

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, mismatch};
use crate::value::Value;

/// A test of whether the input fits a pattern.
macro_rules! kind {
    ($name:literal, $summary:literal, $pattern:pat $(if $guard:expr)?) => {
        Function::new($name, "", $summary, |call| Ok(matches!(&call.input, $pattern $(if $guard)?).into())).lenient()
    };
}

pub const TESTS: &[Function] =
    &[
        kind!("boolean", "True or false", Value::Bool(_)),
        kind!("false", "The boolean false", Value::Bool(false)),
        kind!("float", "A float", Value::Float(_)),
        kind!("integer", "An integer, and not a boolean", Value::Int(_)),
        kind!(
            "iterable",
            "A list, a dictionary or text",
            Value::List(_) | Value::Map(_) | Value::Text(_) | Value::Bytes(_)
        )
        .alias(&["sequence"]),
        kind!("mapping", "A dictionary", Value::Map(_)),
        kind!("nan", "The float that is not a number", Value::Float(number) if number.is_nan())
            .alias(&["isnan"]),
        kind!("none", "Null", Value::Null),
        kind!("number", "An integer, a float or a boolean", Value::Int(_) | Value::Float(_) | Value::Bool(_)),
        kind!("string", "Text", Value::Text(_)),
        kind!("true", "The boolean true", Value::Bool(true)),
        Function::new("all", "", "Every item is true", |call| {
            Ok(call.items()?.iter().all(Value::is_truthy).into())
        })
        .lenient(),
        Function::new("any", "", "Some item is true", |call| {
            Ok(call.items()?.iter().any(Value::is_truthy).into())
        })
        .lenient(),
        Function::new(
            "truthy",
            "convert_bool=False",
            "True as a condition; `convert_bool` reads `no` and `off` as false",
            |call| Ok(truth(call).into()),
        )
        .lenient(),
        Function::new("falsy", "convert_bool=False", "The opposite of `truthy`", |call| {
            Ok((!truth(call)).into())
        })
        .lenient(),
        Function::new("divisibleby", "num", "A multiple of `num`", |call| leaves(call, call.get("num"), 0.0)),
        Function::new("even", "", "An even number", |call| leaves(call, &2.into(), 0.0)),
        Function::new("odd", "", "An odd number", |call| leaves(call, &2.into(), 1.0)),
        Function::new("lower", "", "Has letters, all in lower case", |call| {
            Ok(is_cased(call, char::is_lowercase, char::is_uppercase))
        }),
        Function::new("upper", "", "Has letters, all in upper case", |call| {
            Ok(is_cased(call, char::is_uppercase, char::is_lowercase))
        }),
    ];

fn truth(call: &Call) -> bool {
    call.input.to_switch().filter(|_| call.flag("convert_bool")).unwrap_or_else(|| call.input.is_truthy())
}

fn leaves(call: &Call, divisor: &Value, remainder: f64) -> Result<Value> {
    let number = |value: &Value| value.as_float().ok_or_else(|| mismatch("the value", "a number", value));
    let found = match (call.input.as_int(), divisor.as_int()) {
        _ if number(divisor)? == 0.0 => return Err(Diagnostic::new("cannot divide by zero")),
        (Some(whole), Some(divisor)) => whole.wrapping_rem_euclid(divisor) as f64,
        _ => number(&call.input)?.rem_euclid(number(divisor)?),
    };
    Ok((found == remainder).into())
}

fn is_cased(call: &Call, wanted: fn(char) -> bool, unwanted: fn(char) -> bool) -> Value {
    let text = call.text();
    (text.contains(wanted) && !text.contains(unwanted)).into()
}
