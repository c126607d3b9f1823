//! The methods of Python's `str`. Positions count characters.

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{Encoding, Errors, format, is_space, split_lines, words};
use crate::template::function::{Call, Function, Table, iterate, mismatch, tuple};
use crate::template::limits;
use crate::value::{Map, Value, is_printable};

const fn method(name: &'static str, parameters: &'static str, run: fn(&Call) -> Result<Value>) -> Function {
    Function::new(name, parameters, "", run).keeping_markup()
}

const SEARCH: &str = "sub, start=None, end=None";

pub static METHODS: Table = Table::new(&[(
    "",
    &[
        method("capitalize", "", |call| Ok(recase(call, |previous, _| previous.is_none()))),
        method("casefold", "", |call| Ok(call.text().to_lowercase().replace('ß', "ss").into())),
        method("center", "width, fillchar=' '", |call| {
            pad(call, |missing, width| missing / 2 + (missing & width & 1))
        }),
        method("count", SEARCH, count),
        method("decode", "encoding='utf-8', errors='strict'", decode_text),
        method("encode", "encoding='utf-8', errors='strict'", encode),
        method("endswith", SEARCH, |call| has_affix(call, |text, suffix| text.ends_with(suffix))),
        method("expandtabs", "tabsize=8", expand_tabs),
        method("find", SEARCH, |call| Ok(find(call, false)?.map_or(Value::Int(-1), Value::from))),
        method("format", "*values, **names", |call| {
            let values: Vec<_> = call.others.iter().map(|value| call.fitted(value)).collect();
            let names = call.options.iter().map(|(name, value)| (name, call.fitted(value))).collect();
            format(&call.text(), &values, &names).map(Value::from)
        }),
        method("format_map", "names", |call| {
            format(&call.text(), &[], call.fitted(call.get("names")).as_map().unwrap_or(&Map::new()))
                .map(Value::from)
        }),
        method("index", SEARCH, |call| find(call, false)?.map(Value::from).ok_or_else(not_found)),
        method("isalnum", "", |call| Ok(consists_of(call, char::is_alphanumeric))),
        method("isalpha", "", |call| Ok(consists_of(call, char::is_alphabetic))),
        method("isascii", "", |call| Ok(call.text().is_ascii().into())),
        method("isdecimal", "", |call| Ok(consists_of(call, |letter| letter.is_ascii_digit()))),
        method("isdigit", "", |call| {
            Ok(consists_of(call, |letter| letter.is_ascii_digit() || "²³¹".contains(letter)))
        }),
        method("isidentifier", "", |call| {
            let is_word = consists_of(call, |letter| letter == '_' || letter.is_alphanumeric());
            Ok((is_word.is_truthy() && !call.text().starts_with(char::is_numeric)).into())
        }),
        method("islower", "", |call| {
            Ok((call.text().contains(char::is_lowercase) && !call.text().contains(char::is_uppercase)).into())
        }),
        method("isnumeric", "", |call| Ok(consists_of(call, char::is_numeric))),
        method("isprintable", "", |call| Ok(call.text().chars().all(is_printable).into())),
        method("isspace", "", |call| Ok(consists_of(call, is_space))),
        method(
            "istitle",
            "",
            |call| Ok((call.text().contains(is_cased) && title(call) == call.input).into()),
        ),
        method("isupper", "", |call| {
            Ok((call.text().contains(char::is_uppercase) && !call.text().contains(char::is_lowercase)).into())
        }),
        method("join", "items", join),
        method("ljust", "width, fillchar=' '", |call| pad(call, |_, _| 0)),
        method("lower", "", |call| Ok(call.text().to_lowercase().into())),
        method("lstrip", "chars=None", |call| Ok(call.text().trim_start_matches(strippable(call)?).into())),
        method("maketrans", "old, new=None, deleted=''", make_table),
        method("partition", "sep", |call| partition(call, false)),
        method("removeprefix", "prefix", |call| {
            Ok(call.text().strip_prefix(call.str("prefix")?).unwrap_or(&call.text()).into())
        }),
        method("removesuffix", "suffix", |call| {
            Ok(call.text().strip_suffix(call.str("suffix")?).unwrap_or(&call.text()).into())
        }),
        method("replace", "old, new, count=-1", replace),
        method("rfind", SEARCH, |call| Ok(find(call, true)?.map_or(Value::Int(-1), Value::from))),
        method("rindex", SEARCH, |call| find(call, true)?.map(Value::from).ok_or_else(not_found)),
        method("rjust", "width, fillchar=' '", |call| pad(call, |missing, _| missing)),
        method("rpartition", "sep", |call| partition(call, true)),
        method("rsplit", "sep=None, maxsplit=-1", |call| split(call, true)),
        method("rstrip", "chars=None", |call| Ok(call.text().trim_end_matches(strippable(call)?).into())),
        method("split", "sep=None, maxsplit=-1", |call| split(call, false)),
        method("splitlines", "keepends=False", |call| {
            Ok(Value::list(split_lines(&call.text(), call.flag("keepends"))))
        }),
        method("startswith", SEARCH, |call| has_affix(call, |text, prefix| text.starts_with(prefix))),
        method("strip", "chars=None", |call| Ok(call.text().trim_matches(strippable(call)?).into())),
        method("swapcase", "", |call| Ok(recase(call, |_, letter| letter.is_lowercase()))),
        method("title", "", |call| Ok(title(call))),
        method("translate", "table", translate),
        method("upper", "", |call| Ok(call.text().to_uppercase().into())),
        method("zfill", "width", zero_fill),
    ],
)]);

fn is_cased(letter: char) -> bool {
    letter.is_lowercase() || letter.is_uppercase()
}

fn consists_of(call: &Call, kind: fn(char) -> bool) -> Value {
    (!call.text().is_empty() && call.text().chars().all(kind)).into()
}

/// Raises the letters that `raises` picks, given the one before, and lowers the others.
fn recase(call: &Call, raises: fn(Option<char>, char) -> bool) -> Value {
    let (mut result, mut previous) = (String::new(), None);
    for letter in call.text().chars() {
        if raises(previous.replace(letter), letter) {
            result.extend(letter.to_uppercase())
        } else {
            result.extend(letter.to_lowercase())
        }
    }
    result.into()
}

fn title(call: &Call) -> Value {
    recase(call, |previous, _| !previous.is_some_and(is_cased))
}

fn strippable<'a>(call: &'a Call) -> Result<impl Fn(char) -> bool + 'a> {
    let chosen = call.optional_str("chars")?;
    Ok(move |letter| chosen.map_or_else(|| is_space(letter), |chosen| chosen.contains(letter)))
}

/// `on_left` says how much of the missing width goes before the text.
fn pad(call: &Call, on_left: fn(usize, usize) -> usize) -> Result<Value> {
    let (text, fill, width) = (call.text(), call.inserted("fillchar")?, call.size("width")?);
    if fill.chars().count() != 1 {
        return Err(Diagnostic::new("the fill must be exactly one character"));
    }
    let missing = width.saturating_sub(text.chars().count());
    let left = on_left(missing, width);
    Ok(format!("{}{text}{}", fill.repeat(left), fill.repeat(missing - left)).into())
}

fn zero_fill(call: &Call) -> Result<Value> {
    let text = call.text();
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    Ok(format!("{sign}{}{digits}", "0".repeat(call.size("width")?.saturating_sub(text.chars().count())))
        .into())
}

fn expand_tabs(call: &Call) -> Result<Value> {
    let (size, mut column, mut result) = (call.size("tabsize")?, 0_usize, String::new());
    for letter in call.text().chars() {
        let (letter, count) = if letter == '\t' {
            (' ', column.checked_rem(size).map_or(0, |used| size - used))
        } else {
            (letter, 1)
        };
        result.extend(std::iter::repeat_n(letter, count));
        limits::check_text(result.len())?;
        column = if matches!(letter, '\n' | '\r') { 0 } else { column + count };
    }
    Ok(result.into())
}

/// The part between `start` and `end`, with the position where it starts. `None` if `start` lies after it.
fn window<'a>(call: &'a Call) -> Result<Option<(usize, &'a str)>> {
    let text = call.input_str()?;
    let length = text.chars().count();
    let position = |at: i128| {
        usize::try_from(if at < 0 { at.saturating_add(length as i128).max(0) } else { at })
            .unwrap_or(usize::MAX)
    };
    let start = call.optional_int("start")?.map_or(0, position);
    let end = call.optional_int("end")?.map_or(length, position).min(length);
    let offset = |at| text.char_indices().nth(at).map_or(text.len(), |(offset, _)| offset);
    Ok(text.get(offset(start)..offset(end)).filter(|_| start <= end).map(|part| (start, part)))
}

fn count(call: &Call) -> Result<Value> {
    let wanted = call.str("sub")?;
    Ok(window(call)?.map_or(0, |(_, part)| part.matches(wanted).count()).into())
}

fn find(call: &Call, from_right: bool) -> Result<Option<usize>> {
    let wanted = call.str("sub")?;
    Ok(window(call)?.and_then(|(start, part)| {
        let offset = if from_right { part.rfind(wanted) } else { part.find(wanted) };
        Some(start + part.get(..offset?)?.chars().count())
    }))
}

fn not_found() -> Diagnostic {
    Diagnostic::new("substring not found")
}

fn has_affix(call: &Call, has: fn(&str, &str) -> bool) -> Result<Value> {
    let affixes = match call.get("sub") {
        Value::List(list) if list.is_tuple => list.items.as_slice(),
        single => std::slice::from_ref(single),
    };
    let part = window(call)?;
    for affix in affixes {
        let affix =
            affix.as_str().ok_or_else(|| mismatch("the argument", "text or a tuple of texts", affix))?;
        if part.is_some_and(|(_, part)| has(part, affix)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn separator<'a>(call: &'a Call) -> Result<&'a str> {
    Some(call.str("sep")?)
        .filter(|separator| !separator.is_empty())
        .ok_or_else(|| Diagnostic::new("empty separator"))
}

fn partition(call: &Call, from_right: bool) -> Result<Value> {
    let (text, separator) = (call.input_str()?, separator(call)?);
    let parts = match if from_right { text.rsplit_once(separator) } else { text.split_once(separator) } {
        Some((before, after)) => [before, separator, after],
        None if from_right => ["", "", text],
        None => [text, "", ""],
    };
    Ok(tuple(parts))
}

pub fn split(call: &Call, from_right: bool) -> Result<Value> {
    let text = call.input_str()?;
    let most = usize::try_from(call.int("maxsplit")?).unwrap_or(usize::MAX).saturating_add(1);
    let mut parts: Vec<_> = match (call.given("sep"), from_right) {
        (Some(_), false) => text.splitn(most, separator(call)?).collect(),
        (Some(_), true) => text.rsplitn(most, separator(call)?).collect(),
        (None, _) => words(text, most, from_right),
    };
    if from_right {
        parts.reverse();
    }
    Ok(Value::list(parts))
}

fn replace(call: &Call) -> Result<Value> {
    let (text, old, new) = (call.input_str()?, call.str("old")?, call.inserted("new")?);
    let most = usize::try_from(call.int("count")?).unwrap_or(usize::MAX);
    limits::check_text(text.matches(old).take(most).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, &new, most).into())
}

fn join(call: &Call) -> Result<Value> {
    let items: Vec<_> = iterate(call.get("items"))?.iter().map(|item| call.fitted(item)).collect();
    let parts = items
        .iter()
        .map(|item| item.as_str().ok_or_else(|| mismatch("each item", "text", item)))
        .collect::<Result<Vec<_>>>()?;
    limits::check_text(parts.len().saturating_mul(call.text().len()))?;
    Ok(parts.join(call.input_str()?).into())
}

fn make_table(call: &Call) -> Result<Value> {
    let code = |letter: char| Value::from(u32::from(letter));
    if let Some(table) = call.get("old").as_map() {
        let key =
            |key: &Value| key.as_str().and_then(|text| text.chars().next()).map_or_else(|| key.clone(), code);
        return Ok(table.iter().map(|(old, new)| (key(old), new)).collect::<Map>().into());
    }
    let (old, new) = (call.str("old")?.chars(), call.str("new")?.chars());
    if old.clone().count() != new.clone().count() {
        return Err(Diagnostic::new("the first two arguments must have the same length"));
    }
    let deleted = call.str("deleted")?.chars().map(|letter| (code(letter), Value::Null));
    Ok(old.map(code).zip(new.map(code)).chain(deleted).collect::<Map>().into())
}

fn translate(call: &Call) -> Result<Value> {
    let table =
        call.get("table").as_map().ok_or_else(|| mismatch("the table", "a dictionary", call.get("table")))?;
    let mut result = String::new();
    for letter in call.text().chars() {
        match table.get(&Value::from(u32::from(letter))) {
            None => result.push(letter),
            Some(Value::Text(text)) => result.push_str(text),
            Some(code) => result.extend(code.as_int().and_then(|code| char::from_u32(code.try_into().ok()?))),
        }
        limits::check_text(result.len())?;
    }
    Ok(result.into())
}

/// What the parameters of `encode` and `decode` ask for.
pub fn encoding(call: &Call) -> Result<Encoding> {
    Ok(Encoding::named(call.str("encoding")?)?.with_errors(Errors::named(call.str("errors")?)))
}

fn encode(call: &Call) -> Result<Value> {
    Ok(Value::Bytes(encoding(call)?.encode(call.input_str()?)?.into()))
}

fn decode_text(call: &Call) -> Result<Value> {
    call.caller.scope.old_syntax(call.caller.origin, "`.decode()` on text needs Python 2", "leave it out")?;
    Ok(call.input.clone())
}
