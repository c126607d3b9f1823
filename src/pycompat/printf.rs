//! Python's `%` operator on text.

use super::check_text;
use super::markup::escape_all;
use super::number_format::{Field, ascii, take_number, take_one};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Text, Value};

/// `printf` for a format that may be markup, which escapes what it is filled with.
pub fn printf_text(format: &Text, values: &Value) -> Result<Text> {
    if format.is_markup() {
        return Ok(Text::from(printf(format, &escape_all(values))?).into_markup());
    }
    printf(format, values).map(Text::from)
}

pub fn printf(format: &str, values: &Value) -> Result<String> {
    let (mut remaining, may_go_unused) = match values {
        Value::List(list) if list.is_tuple => (list.iter(), false),
        other => (std::slice::from_ref(other).iter(), matches!(other, Value::Map(_) | Value::List(_))),
    };
    let (mut output, mut rest) = (String::new(), format);
    while let Some((before, after)) = rest.split_once('%') {
        output.push_str(before);
        rest = after;
        if take_one(&mut rest, "%").is_some() {
            output.push('%');
            continue;
        }
        let named = named_value(&mut rest, values)?;
        let mut next =
            || remaining.next().ok_or_else(|| Diagnostic::new("not enough arguments for format string"));
        let field = read_field(&mut rest, &mut next)?;
        output += &convert(field, named.map_or_else(next, Ok)?)?;
        check_text(output.len())?;
    }
    if remaining.next().is_some() && !may_go_unused {
        return Err(Diagnostic::new("not all arguments converted during string formatting"));
    }
    Ok(output + rest)
}

fn named_value<'v>(rest: &mut &str, values: &'v Value) -> Result<Option<&'v Value>> {
    let Some((name, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) else {
        return Ok(None);
    };
    *rest = after;
    values
        .get(name)
        .map(Some)
        .ok_or_else(|| Diagnostic::new(format!("the format needs a dictionary with the key '{name}'")))
}

fn read_field<'v>(rest: &mut &str, next: &mut impl FnMut() -> Result<&'v Value>) -> Result<Field> {
    let flags: String = std::iter::from_fn(|| take_one(rest, "-+ #0")).collect();
    let mut size = |rest: &mut &str| match take_one(rest, "*") {
        Some(_) => next()?.as_int().ok_or_else(|| Diagnostic::new("`*` in a format needs an integer")),
        None => Ok(take_number(rest).unwrap_or(0) as i128),
    };
    let width = size(rest)?;
    let precision = take_one(rest, ".").map(|_| size(rest)).transpose()?;
    take_one(rest, "hlL");
    let kind = take_one(rest, "sracdiuoxXeEfFgG").ok_or_else(|| {
        Diagnostic::new("a `%` in the format starts no valid field").hint("write `%%` for the sign itself")
    })?;
    let (fill, align) =
        match (flags.contains('-') || width < 0, flags.contains('0') && !"srac".contains(kind)) {
            (true, _) => (' ', '<'),
            (_, true) => ('0', '='),
            _ => (' ', '>'),
        };
    Ok(Field {
        fill: Some(fill),
        align: Some(align),
        sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        width: usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX),
        grouping: None,
        precision: precision.map(|precision| usize::try_from(precision.max(0)).unwrap_or(usize::MAX)),
        kind: Some(kind),
    })
}

fn convert(field: Field, value: &Value) -> Result<String> {
    let kind = field.kind.unwrap_or('s');
    match (kind, value.as_int(), value.as_float()) {
        ('s', ..) => field.text(&value.to_text(), '>'),
        ('r', ..) => field.text(&value.repr(), '>'),
        ('a', ..) => field.text(&ascii(&value.repr()), '>'),
        ('c', ..) if value.as_str().is_some_and(|text| text.chars().count() == 1) => {
            field.text(&value.to_text(), '>')
        }
        ('c' | 'd' | 'i' | 'u' | 'o' | 'x' | 'X', Some(number), _) => field.integer(number),
        ('d' | 'i' | 'u', _, Some(number)) if number.abs() < 1e38 => field.integer(number as i128),
        ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _, Some(number)) => field.float(number),
        _ => Err(Diagnostic::new(format!("`%{kind}` cannot format a value of type {}", value.type_name()))),
    }
}
