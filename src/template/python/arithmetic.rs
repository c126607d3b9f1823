//! Python's arithmetic on numbers, text and times.

use jiff::SignedDuration;

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::markup;
use crate::template::limits;
use crate::template::syntax::Arithmetic::{
    self, Add, Divide, FloorDivide, Multiply, Power, Remainder, Subtract,
};
use crate::value::Value;

pub fn arithmetic(operator: Arithmetic, left: &Value, right: &Value) -> Result<Value> {
    if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
        return integers(operator, left, right);
    }
    if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
        return floats(operator, left, right).map(Value::Float);
    }
    match (operator, left, right) {
        (Add, Value::Text(left), Value::Text(right)) if left.is_markup() || right.is_markup() => {
            limits::check_text(left.len() + right.len())?;
            let (left, right) = (markup::escape(left), markup::escape(right));
            Ok(left.part([left.as_str(), &right].concat()).into())
        }
        (Add, Value::Text(left), Value::Text(right)) => {
            limits::check_text(left.len() + right.len())?;
            Ok([left.as_str(), right].concat().into())
        }
        (Add, Value::Bytes(left), Value::Bytes(right)) => {
            limits::check_text(left.len() + right.len())?;
            Ok(Value::Bytes([&**left, right].concat().into()))
        }
        (Multiply, Value::Bytes(bytes), times) | (Multiply, times, Value::Bytes(bytes))
            if times.as_int().is_some() =>
        {
            limits::check_text(bytes.len().saturating_mul(repetitions(times)))?;
            Ok(Value::Bytes(bytes.repeat(repetitions(times)).into()))
        }
        (Multiply, Value::Text(text), times) | (Multiply, times, Value::Text(text))
            if times.as_int().is_some() =>
        {
            limits::check_text(text.len().saturating_mul(repetitions(times)))?;
            Ok(text.part(text.repeat(repetitions(times))).into())
        }
        _ => times(operator, left, right)
            .ok_or_else(|| unsupported(operator, left.type_name(), right.type_name())),
    }
}

/// Unary `-` or `+`.
pub fn signed(value: &Value, negative: bool) -> Result<Value> {
    if !matches!(value, Value::Duration(_)) && value.as_float().is_none() {
        return Err(Diagnostic::new(format!("a sign needs a number, not {}", value.type_name())));
    }
    arithmetic(Multiply, value, &Value::Int(if negative { -1 } else { 1 }))
}

/// How often `*` repeats a sequence.
pub fn repetitions(times: &Value) -> usize {
    usize::try_from(times.as_int().unwrap_or(0).max(0)).unwrap_or(usize::MAX)
}

pub fn unsupported(operator: Arithmetic, left: &str, right: &str) -> Diagnostic {
    let sign = match operator {
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        FloorDivide => "//",
        Remainder => "%",
        Power => "**",
    };
    let error = Diagnostic::new(format!("unsupported operand type(s) for {sign}: '{left}' and '{right}'"));
    match (left, right) {
        ("str", "int" | "float") | ("int" | "float", "str") => {
            error.hint("convert the text with `| int`, or join text with `~`")
        }
        ("dict", "dict") => error.hint("merge dictionaries with `| combine`"),
        _ => error,
    }
}

fn by_zero() -> Diagnostic {
    Diagnostic::new("division by zero")
}

fn integers(operator: Arithmetic, left: i128, right: i128) -> Result<Value> {
    // Python rounds quotients down, so a remainder takes the divisor's sign.
    let rounds_down = |remainder: i128| remainder != 0 && (remainder < 0) != (right < 0);
    let result = match operator {
        Divide | FloorDivide | Remainder if right == 0 => return Err(by_zero()),
        Divide => return Ok(Value::Float(left as f64 / right as f64)),
        Power if right < 0 => return floats(Power, left as f64, right as f64).map(Value::Float),
        Add => left.checked_add(right),
        Subtract => left.checked_sub(right),
        Multiply => left.checked_mul(right),
        FloorDivide => {
            left.checked_div(right).map(|quotient| quotient - i128::from(rounds_down(left % right)))
        }
        Remainder => left.checked_rem(right).map(|rest| if rounds_down(rest) { rest + right } else { rest }),
        Power => u32::try_from(right).ok().and_then(|exponent| left.checked_pow(exponent)),
    };
    result.map(Value::Int).ok_or_else(|| Diagnostic::new("the integer does not fit in 128 bits"))
}

fn floats(operator: Arithmetic, left: f64, right: f64) -> Result<f64> {
    let remainder = || match left % right {
        0.0 => 0.0_f64.copysign(right),
        rest if (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    Ok(match operator {
        Divide | FloorDivide | Remainder if right == 0.0 => return Err(by_zero()),
        Power if left == 0.0 && right < 0.0 => return Err(by_zero()),
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        Divide => left / right,
        FloorDivide => ((left - remainder()) / right).round().copysign(left / right),
        Remainder => remainder(),
        Power => match left.powf(right) {
            result if result.is_finite() || !left.is_finite() || !right.is_finite() => result,
            _ => return Err(Diagnostic::new("the power is too large, or not a real number")),
        },
    })
}

fn times(operator: Arithmetic, left: &Value, right: &Value) -> Option<Value> {
    let scaled = |span: &SignedDuration, factor: f64| {
        let microseconds = (span.as_micros() as f64 * factor).round_ties_even();
        (microseconds.abs() < i64::MAX as f64)
            .then(|| Value::Duration(SignedDuration::from_micros(microseconds as i64)))
    };
    match (operator, left, right) {
        (Subtract, Value::Date(left), Value::Date(right)) => {
            Some(Value::Duration(left.duration_since(*right)))
        }
        (Subtract, Value::DateTime(left, here), Value::DateTime(right, there)) => {
            let shift = match (here, there) {
                (Some(here), Some(there)) => here.duration_since(*there),
                (None, None) => SignedDuration::ZERO,
                _ => return None,
            };
            left.duration_since(*right).checked_sub(shift).map(Value::Duration)
        }
        (Subtract, _, Value::Duration(span)) => times(Add, left, &Value::Duration(span.checked_neg()?)),
        (Add, Value::Duration(left), Value::Duration(right)) => left.checked_add(*right).map(Value::Duration),
        (Add, Value::DateTime(time, zone), Value::Duration(span))
        | (Add, Value::Duration(span), Value::DateTime(time, zone)) => {
            time.checked_add(*span).ok().map(|time| Value::DateTime(time, *zone))
        }
        (Add, Value::Date(date), Value::Duration(span)) | (Add, Value::Duration(span), Value::Date(date)) => {
            date.checked_add(*span).ok().map(Value::Date)
        }
        (Divide | FloorDivide, Value::Duration(left), Value::Duration(right)) => {
            integers(operator, left.as_micros(), right.as_micros()).ok()
        }
        (Multiply, Value::Duration(span), factor) | (Multiply, factor, Value::Duration(span)) => {
            scaled(span, factor.as_float()?)
        }
        (Divide | FloorDivide, Value::Duration(span), divisor) => scaled(span, divisor.as_float()?.recip()),
        _ => None,
    }
}
