//! The methods of Python's `bytes`.

use super::strings;
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::split_byte_lines;
use crate::template::function::{Call, Function, Table, mismatch};
use crate::value::{List, Map, Value};

/// A method that does to bytes what that of `str` does to ASCII.
const fn shared(name: &'static str) -> Function {
    Function::new(name, "*arguments, **options", "", as_for_text)
}

#[rustfmt::skip]
pub static METHODS: Table = Table::new(&[
    ("Their own", &[
        Function::new("decode", "encoding='utf-8', errors='strict'", "", decode),
        Function::new("fromhex", "string", "", from_hex),
        Function::new("hex", "sep='', bytes_per_sep=1", "", to_hex),
        Function::new("maketrans", "old, new", "", make_table),
        Function::new("splitlines", "keepends=False", "", split_lines),
        Function::new("translate", "table, delete=None", "", translate),
    ]),
    ("As for text", &[
        shared("capitalize"), shared("center"), shared("count"), shared("endswith"), shared("expandtabs"),
        shared("find"), shared("index"), shared("isalnum"), shared("isalpha"), shared("isdigit"),
        shared("islower"), shared("isspace"), shared("istitle"), shared("isupper"), shared("join"),
        shared("ljust"), shared("lower"), shared("lstrip"), shared("partition"), shared("removeprefix"),
        shared("removesuffix"), shared("replace"), shared("rfind"), shared("rindex"), shared("rjust"),
        shared("rpartition"), shared("rsplit"), shared("rstrip"), shared("split"), shared("startswith"),
        shared("strip"), shared("swapcase"), shared("title"), shared("upper"), shared("zfill"),
        Function::new("isascii", "", "", |call| Ok(input(call)?.is_ascii().into())),
    ]),
]);

/// Private-use characters from here on have no case and are no spaces, as befits a byte outside ASCII.
const INERT: u32 = 0xe000;

fn bytes<'a>(what: &str, value: &'a Value) -> Result<&'a [u8]> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        other => Err(mismatch(what, "bytes", other)),
    }
}

fn input<'a>(call: &'a Call) -> Result<&'a [u8]> {
    bytes("the input", &call.input)
}

/// One character for each byte. The separators from 0x1C on are spaces only in text.
fn widened(bytes: &[u8]) -> String {
    let letter = |byte: &u8| match byte {
        0x1c..=0x1f | 0x80.. => char::from_u32(INERT + u32::from(*byte)),
        _ => Some(char::from(*byte)),
    };
    bytes.iter().filter_map(letter).collect()
}

fn narrowed(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::Bytes(text.chars().map(|letter| letter as u8).collect()),
        Value::List(list) => {
            List { items: list.iter().map(narrowed).collect(), origin: None, is_tuple: list.is_tuple }.into()
        }
        other => other.clone(),
    }
}

fn widened_argument(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Bytes(bytes) => widened(bytes).into(),
        Value::Text(_) => return Err(mismatch("the argument", "bytes", value)),
        Value::List(list) => {
            let items = list.iter().map(|item| Ok(widened(bytes("each item", item)?).into()));
            List { items: items.collect::<Result<_>>()?, origin: None, is_tuple: list.is_tuple }.into()
        }
        other => other.clone(),
    })
}

fn as_for_text(call: &Call) -> Result<Value> {
    let method =
        strings::METHODS.find(call.name).ok_or_else(|| Diagnostic::new("text has no such method"))?;
    let mut arguments = call.others.iter().map(widened_argument).collect::<Result<Vec<_>>>()?;
    if ["count", "find", "index", "rfind", "rindex"].contains(&call.name)
        && let Some(wanted) = arguments.first_mut()
        && let Some(number) = wanted.as_int()
    {
        *wanted = widened(&[byte(number)?]).into();
    }
    let options = call.options.iter().map(|(name, value)| Ok((name, widened_argument(value)?)));
    let text = widened(input(call)?).into();
    Ok(narrowed(&method.apply(text, arguments, options.collect::<Result<Map>>()?, &call.caller)?))
}

pub fn byte(number: i128) -> Result<u8> {
    u8::try_from(number).map_err(|_| Diagnostic::new("a byte is a number from 0 to 255"))
}

fn decode(call: &Call) -> Result<Value> {
    strings::encoding(call)?.decode(input(call)?).map(Value::from)
}

fn split_lines(call: &Call) -> Result<Value> {
    Ok(narrowed(&Value::list(split_byte_lines(&widened(input(call)?), call.flag("keepends")))))
}

fn to_hex(call: &Call) -> Result<Value> {
    let (bytes, size) = (input(call)?, call.int("bytes_per_sep")?);
    let length = usize::try_from(size.unsigned_abs()).unwrap_or(usize::MAX);
    let groups: Vec<_> = match size {
        0 => vec![hex::encode(bytes)],
        1.. => bytes.rchunks(length).rev().map(hex::encode).collect(),
        _ => bytes.chunks(length).map(hex::encode).collect(),
    };
    match call.get("sep").decoded() {
        separator if separator.len() <= 1 => Ok(groups.join(separator.as_str()).into()),
        _ => Err(Diagnostic::new("`sep` must be one ASCII character")),
    }
}

fn from_hex(call: &Call) -> Result<Value> {
    let groups: Result<Vec<_>, _> = call.str("string")?.split_ascii_whitespace().map(hex::decode).collect();
    let groups = groups.map_err(|_| Diagnostic::new("the text is not pairs of hexadecimal digits"))?;
    Ok(Value::Bytes(groups.concat().into()))
}

fn make_table(call: &Call) -> Result<Value> {
    let (old, new) = (bytes("`old`", call.get("old"))?, bytes("`new`", call.get("new"))?);
    if old.len() != new.len() {
        return Err(Diagnostic::new("the arguments must have the same length"));
    }
    let mut table: Vec<u8> = (0..=255).collect();
    for (old, new) in old.iter().zip(new) {
        table[usize::from(*old)] = *new;
    }
    Ok(Value::Bytes(table.into()))
}

fn translate(call: &Call) -> Result<Value> {
    let table = call.given("table").map(|table| bytes("`table`", table)).transpose()?;
    if table.is_some_and(|table| table.len() != 256) {
        return Err(Diagnostic::new("the table must have 256 bytes"));
    }
    let deleted = call.given("delete").map_or(Ok(&[][..]), |deleted| bytes("`delete`", deleted))?;
    let kept = input(call)?.iter().filter(|byte| !deleted.contains(byte));
    Ok(Value::Bytes(kept.map(|byte| table.map_or(*byte, |table| table[usize::from(*byte)])).collect()))
}
