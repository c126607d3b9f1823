//! Case, padding, splitting and indentation.

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{is_space, is_word, split_lines};
use crate::template::function::{Call, Function, within_limit};
use crate::template::python::split;
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new("capitalize", "", "Upper case for the first character, lower for the rest", |call| {
        Ok(capitalize(&call.text()).into())
    })
    .keeping_markup(),
    Function::new("center", "width=80", "Pads both sides with spaces", center).keeping_markup(),
    Function::new(
        "indent",
        "width=4, first=False, blank=False, indentfirst=None",
        "Indents the lines after the first; `width` may be text",
        indent,
    )
    .keeping_markup(),
    Function::new("lower", "", "Lower case", |call| Ok(call.text().to_lowercase().into())).keeping_markup(),
    Function::new("quote", "", "Quotes as one word for a POSIX shell", quote),
    Function::new("replace", "old, new, count=None", "Replaces exact text", replace),
    Function::new("split", "sep=None, maxsplit=-1", "Splits at `sep`, or at runs of white space", |call| {
        split(call, false)
    })
    .keeping_markup(),
    Function::new("string", "", "The value as text", |call| Ok(call.text().into())),
    Function::new("title", "", "Capitalises each word", title),
    Function::new("trim", "chars=None", "Strips white space, or `chars`, from both ends", trim)
        .keeping_markup(),
    Function::new(
        "truncate",
        "length=255, killwords=False, end='...', leeway=None",
        "Shortens text that is more than `leeway` (5) too long",
        truncate,
    )
    .keeping_markup(),
    Function::new("upper", "", "Upper case", |call| Ok(call.text().to_uppercase().into())).keeping_markup(),
    Function::new("wordcount", "", "The number of words", wordcount),
];

fn capitalize(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters.as_str().to_lowercase().chars()).collect()
}

fn title(call: &Call) -> Result<Value> {
    let ends_word = |letter: char| is_space(letter) || "-({[<".contains(letter);
    Ok(call.text().split_inclusive(ends_word).map(capitalize).collect::<String>().into())
}

fn center(call: &Call) -> Result<Value> {
    let (text, width) = (call.text(), call.size("width")?);
    let padding = width.saturating_sub(text.chars().count());
    // The odd space goes to the left only when the width is odd.
    let left = padding / 2 + (padding & width & 1);
    Ok(format!("{}{text}{}", " ".repeat(left), " ".repeat(padding - left)).into())
}

fn indent(call: &Call) -> Result<Value> {
    if call.given("indentfirst").is_some() {
        let problem = "Jinja no longer has `indent(indentfirst=)`";
        call.caller.scope.old_syntax(call.caller.origin, problem, "write `first=`")?;
    }
    let margin = match call.get("width") {
        Value::Text(margin) => margin.to_string(),
        _ => " ".repeat(call.size("width")?),
    };
    let text = format!("{}\n", call.input_str()?);
    let lines = split_lines(&text, false);
    within_limit(lines.len().checked_mul(margin.len()))?;
    let indented = lines.iter().enumerate().map(|(index, line)| {
        let is_indented = match index {
            0 => call.flag("first") || call.flag("indentfirst"),
            _ => call.flag("blank") || !line.is_empty(),
        };
        format!("{}{line}", if is_indented { margin.as_str() } else { "" })
    });
    Ok(indented.collect::<Vec<_>>().join("\n").into())
}

fn quote(call: &Call) -> Result<Value> {
    let text = if call.input.is_null() { "".into() } else { call.input.decoded() };
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_@%+=:,./-".contains(letter);
    if !text.is_empty() && text.chars().all(is_safe) {
        return Ok(text.into());
    }
    Ok(format!("'{}'", text.replace('\'', r#"'"'"'"#)).into())
}

/// A count of which any negative one means "no limit".
fn count(call: &Call, name: &str) -> Result<usize> {
    Ok(call.optional_int(name)?.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX))
}

fn replace(call: &Call) -> Result<Value> {
    let (old, new) = (call.get("old").to_text(), call.get("new").to_text());
    Ok(call.text().replacen(old.as_str(), &new, count(call, "count")?).into())
}

fn trim(call: &Call) -> Result<Value> {
    let letters = call.optional_str("chars")?;
    Ok(call
        .text()
        .trim_matches(|letter| letters.map_or(is_space(letter), |letters| letters.contains(letter)))
        .into())
}

fn truncate(call: &Call) -> Result<Value> {
    let (text, length, end) = (call.input_str()?, call.size("length")?, call.str("end")?);
    let leeway = if call.given("leeway").is_some() { call.size("leeway")? } else { 5 };
    let room = length
        .checked_sub(end.chars().count())
        .ok_or_else(|| Diagnostic::new("`end` is longer than `length`"))?;
    if text.chars().count() <= length + leeway {
        return Ok(call.input.clone());
    }
    let kept: String = text.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').filter(|_| !call.flag("killwords")).map(|(words, _)| words);
    Ok(format!("{}{}", whole_words.unwrap_or(&kept), call.inserted("end")?).into())
}

fn wordcount(call: &Call) -> Result<Value> {
    Ok(call.text().split(|letter| !is_word(letter)).filter(|word| !word.is_empty()).count().into())
}
