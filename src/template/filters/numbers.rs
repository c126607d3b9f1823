//! Conversions to numbers and booleans, rounding and powers.

use std::borrow::Cow;
use std::sync::LazyLock;

use fancy_regex::Regex;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, mismatch};
use crate::value::Value;
use crate::yaml::literal;

pub const FILTERS: &[Function] = &[
    Function::new("abs", "", "The absolute value", abs),
    Function::new("bool", "", "True for `yes`, `on`, `true` and `1`; false for anything else", boolean),
    Function::new("float", "default=0.0", "The value as a float, or `default`", |call| {
        Ok(to_float(&call.input).map_or(call.get("default").clone(), Value::Float))
    }),
    Function::new("int", "default=0, base=10", "The value as an integer, or `default`", int),
    Function::new("log", "base=None", "The logarithm; the natural one without `base`", log),
    Function::new("pow", "y", "The value to the power `y`, as a float", |call| {
        real(number(&call.input)?.powf(number(call.get("y"))?))
    }),
    Function::new("root", "base=2", "The square root, or another", root),
    Function::new(
        "round",
        "precision=0, method='common'",
        "Rounds to even (`common`), up (`ceil`) or down (`floor`)",
        round,
    ),
];

pub fn number(value: &Value) -> Result<f64> {
    value.as_float().ok_or_else(|| {
        mismatch("the value", "a number", value).hint("convert text with `| int` or `| float`")
    })
}

/// Python's `float`.
pub fn to_float(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| literal::float(&with_ascii_digits(value.as_str()?)))
}

/// Python reads the decimal digits of any script. Unicode keeps each script's ten in order from zero.
fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    static DIGIT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\d").ok());
    if text.is_ascii() {
        return text.into();
    }
    let is_digit =
        |letter: &char| DIGIT.as_ref().is_some_and(|it| it.is_match(&letter.to_string()).unwrap_or(false));
    let ascii = |letter: char| {
        let position = ('\0'..=letter).rev().take_while(is_digit).count().checked_sub(1)?;
        char::from_digit(u32::try_from(position % 10).ok()?, 10)
    };
    text.chars().map(|letter| ascii(letter).unwrap_or(letter)).collect()
}

/// Python's `int` of a float.
pub fn truncated(number: f64) -> Result<i128> {
    if number.abs() < i128::MAX as f64 { Ok(number as i128) } else { Err(too_large()) }
}

pub fn too_large() -> Diagnostic {
    Diagnostic::new("the result does not fit in a 128-bit integer")
}

fn real(result: f64) -> Result<Value> {
    if result.is_finite() {
        Ok(result.into())
    } else {
        Err(Diagnostic::new("the result is not a finite number"))
    }
}

fn abs(call: &Call) -> Result<Value> {
    match (&call.input, call.input.as_int()) {
        (_, Some(whole)) => whole.checked_abs().map(Value::Int).ok_or_else(too_large),
        (Value::Duration(duration), _) => Ok(Value::Duration(duration.abs())),
        (other, _) => Ok(number(other)?.abs().into()),
    }
}

fn boolean(call: &Call) -> Result<Value> {
    let is_older = call.caller.scope.is_older();
    if is_older && call.input.is_null() {
        return Ok(Value::Null);
    }
    let spelling = call.input.to_string().to_lowercase();
    let is_true = matches!(spelling.as_str(), "yes" | "on" | "true" | "1");
    if !is_true && !is_older && !matches!(spelling.as_str(), "no" | "off" | "false" | "0") {
        let problem =
            format!("`bool` was given a {} that spells neither true nor false", call.input.type_name());
        let hint = "use `is truthy` to ask whether a value is not empty";
        call.caller.scope.deprecate(&problem, "2.23", call.caller.origin);
        call.warn(Diagnostic::new(problem).hint(hint));
    }
    Ok((is_true || call.input.as_float() == Some(1.0)).into())
}

fn int(call: &Call) -> Result<Value> {
    let base = call.get("base").as_int().and_then(|base| u32::try_from(base).ok());
    if let Some(whole) =
        call.input.as_int().or_else(|| literal::integer(&with_ascii_digits(call.input.as_str()?), base?))
    {
        return Ok(whole.into());
    }
    match to_float(&call.input).filter(|number| number.is_finite()) {
        Some(number) => truncated(number).map(Value::Int),
        None => Ok(call.get("default").clone()),
    }
}

fn log(call: &Call) -> Result<Value> {
    let value = number(&call.input)?;
    real(match call.given("base").map(number).transpose()? {
        None => value.ln(),
        Some(10.0) => value.log10(),
        Some(base) => value.ln() / base.ln(),
    })
}

fn root(call: &Call) -> Result<Value> {
    let value = number(&call.input)?;
    real(
        match to_float(call.get("base")).ok_or_else(|| mismatch("`base`", "a number", call.get("base")))? {
            2.0 => value.sqrt(),
            base => value.powf(1.0 / base),
        },
    )
}

fn round(call: &Call) -> Result<Value> {
    let value = number(&call.input)?;
    let Some(precision) = call.optional_int("precision")? else {
        return truncated(value.round_ties_even()).map(Value::Int);
    };
    let precision = precision.clamp(-300, 300) as i32;
    let scale = 10_f64.powi(precision);
    match (call.str("method")?, call.input.as_int()) {
        // Adding zero turns -0.0 into 0.0: Python goes through an integer here.
        ("ceil", _) => real((value * scale).ceil() / scale + 0.0),
        ("floor", _) => real((value * scale).floor() / scale + 0.0),
        ("common", Some(whole)) => {
            round_whole(whole, precision.min(0).unsigned_abs()).map(Value::Int).ok_or_else(too_large)
        }
        ("common", None) => Ok(match usize::try_from(precision) {
            // Formatting rounds the exact binary value, as Python does.
            Ok(places) => format!("{value:.places$}").parse().unwrap_or(value),
            Err(_) => (value / 10_f64.powi(-precision)).round_ties_even() * 10_f64.powi(-precision),
        }
        .into()),
        _ => Err(Diagnostic::new("`method` is `common`, `ceil` or `floor`")),
    }
}

fn round_whole(value: i128, zeros: u32) -> Option<i128> {
    let Some(unit) = 10_i128.checked_pow(zeros) else { return Some(0) };
    let (units, rest) = (value.div_euclid(unit), value.rem_euclid(unit));
    let rounds_up = rest > unit - rest || (rest == unit - rest && units % 2 != 0);
    units.checked_add(rounds_up.into())?.checked_mul(unit)
}
