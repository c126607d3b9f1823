//! Python's `str.format`.

use super::check_text;
use super::dates::{property, strftime};
use super::number_format::{Field, ascii, take_number, take_one};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Value};

pub fn format(template: &str, positional: &[Value], named: &Map) -> Result<String> {
    Formatter { positional, named, automatic: 0, is_numbered: false }.expand(template, true)
}

struct Formatter<'a> {
    positional: &'a [Value],
    named: &'a Map,
    /// How many `{}` have been filled.
    automatic: usize,
    is_numbered: bool,
}

impl Formatter<'_> {
    fn expand(&mut self, mut rest: &str, may_nest: bool) -> Result<String> {
        let mut output = String::new();
        while let Some((before, from_brace)) = rest.find(['{', '}']).map(|at| rest.split_at(at)) {
            output.push_str(before);
            if let Some(after) = from_brace.strip_prefix("{{").or_else(|| from_brace.strip_prefix("}}")) {
                output.extend(from_brace.chars().next());
                rest = after;
                continue;
            }
            let (field, after) = enclosed(from_brace).ok_or_else(|| {
                Diagnostic::new("a brace in the format has no partner").hint("write it twice")
            })?;
            output += &self.field(field, may_nest)?;
            check_text(output.len())?;
            rest = after;
        }
        Ok(output + rest)
    }

    fn field(&mut self, field: &str, may_nest: bool) -> Result<String> {
        let (reference, layout) = field.split_once(':').unwrap_or((field, ""));
        let (reference, conversion) = reference.split_once('!').unwrap_or((reference, ""));
        let value = self.value(reference)?;
        let value = match conversion {
            "" => value,
            "s" => value.to_string().into(),
            "r" => value.repr().into(),
            "a" => ascii(&value.repr()).into(),
            other => return Err(Diagnostic::new(format!("unknown conversion `!{other}`"))),
        };
        if may_nest { lay_out(&value, &self.expand(layout, false)?) } else { lay_out(&value, layout) }
    }

    fn value(&mut self, reference: &str) -> Result<Value> {
        let (name, path) = reference.split_at(reference.find(['.', '[']).unwrap_or(reference.len()));
        let first = match name.parse::<usize>() {
            Ok(index) => {
                self.is_numbered = true;
                self.positional.get(index)
            }
            Err(_) if name.is_empty() => {
                self.automatic += 1;
                self.positional.get(self.automatic - 1)
            }
            Err(_) => self.named.get(name),
        };
        if self.is_numbered && self.automatic > 0 {
            return Err(Diagnostic::new("a format cannot mix `{}` with numbered fields"));
        }
        let member = |owner: Value, key: &str| match (key.parse::<usize>(), owner.as_list()) {
            (Ok(index), Some(items)) => items.get(index).cloned(),
            (Ok(index), None) => owner.as_map()?.get(&Value::from(index)).cloned(),
            (Err(_), _) => owner.get(key).cloned().or_else(|| property(&owner, key)),
        };
        let mut keys = path.split(['.', '[', ']']).filter(|key| !key.is_empty());
        first
            .and_then(|first| keys.try_fold(first.clone(), member))
            .ok_or_else(|| Diagnostic::new(format!("nothing was given for `{{{reference}}}`")))
    }
}

/// What stands between the opening brace and its partner, and what follows.
fn enclosed(text: &str) -> Option<(&str, &str)> {
    let (inside, mut depth) = (text.strip_prefix('{')?, 1);
    let end = inside.find(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0
    })?;
    Some((inside.get(..end)?, inside.get(end + 1..)?))
}

fn lay_out(value: &Value, layout: &str) -> Result<String> {
    match value {
        _ if layout.is_empty() => return Ok(value.to_string()),
        Value::DateTime(time, zone) => return strftime(*time, *zone, layout),
        Value::Date(date) => return strftime((*date).into(), None, layout),
        _ => {}
    }
    let invalid =
        || Diagnostic::new(format!("`{layout}` cannot format a value of type {}", value.type_name()));
    let field = read_field(layout, value.as_float().is_some()).ok_or_else(invalid)?;
    match (field.kind, value.as_str(), value.as_int(), value.as_float()) {
        (None | Some('s'), Some(text), ..) if field.sign.is_none() && field.grouping.is_none() => {
            field.text(text, '<')
        }
        (None | Some('b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X'), _, Some(number), _)
            if field.precision.is_none() =>
        {
            field.integer(number)
        }
        (Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%'), .., Some(number))
        | (None | Some('n'), _, None, Some(number)) => field.float(number),
        _ => Err(invalid()),
    }
}

fn read_field(mut layout: &str, is_number: bool) -> Option<Field> {
    let mut field = Field::default();
    let mut characters = layout.chars();
    if let (fill, Some(align @ ('<' | '>' | '^' | '='))) = (characters.next(), characters.next()) {
        (field.fill, field.align, layout) = (fill, Some(align), characters.as_str());
    } else {
        field.align = take_one(&mut layout, "<>^=");
    }
    field.sign = take_one(&mut layout, "+- ").filter(|sign| *sign != '-');
    field.alternate = take_one(&mut layout, "#").is_some();
    if take_one(&mut layout, "0").is_some() {
        field.fill = field.fill.or(Some('0'));
        field.align = field.align.or(is_number.then_some('='));
    }
    field.width = take_number(&mut layout).unwrap_or(0);
    field.grouping = take_one(&mut layout, ",_");
    if take_one(&mut layout, ".").is_some() {
        field.precision = Some(take_number(&mut layout)?);
    }
    field.kind = take_one(&mut layout, "bcdeEfFgGnosxX%");
    layout.is_empty().then_some(field)
}
