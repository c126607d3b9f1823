//! Values as bytes, for the helper. JSON would lose trust, bytes, dates and keys that are not text.
//!
//! A message is its length in eight bytes, then a value. A value is a tag and a count in four bytes,
//! then that many bytes of a scalar, items of a list or pairs of a map.

use std::io::{self, Read, Write};

use jiff::fmt::temporal::Pieces;

use crate::template::function::undefined;
use crate::value::{Text, Value, float_repr, to_bytes, to_text};
use crate::yaml::MAX_DEPTH;

pub fn write(stream: &mut impl Write, message: &Value) -> io::Result<()> {
    let mut body = Vec::new();
    encode(message, &mut body)?;
    stream.write_all(&[&(body.len() as u64).to_be_bytes(), &body[..]].concat())
}

pub fn read(stream: &mut impl Read) -> io::Result<Value> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let mut body = Vec::new();
    stream.take(u64::from_be_bytes(length)).read_to_end(&mut body)?;
    let problem = "it sent a value that is malformed or nested too deeply";
    decode(&mut &body[..], 0).ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, problem))
}

fn encode(value: &Value, out: &mut Vec<u8>) -> io::Result<()> {
    let mut head = |tag: u8, count: usize, body: &[u8]| -> io::Result<()> {
        out.push(tag);
        out.extend(u32::try_from(count).map_err(io::Error::other)?.to_be_bytes());
        out.extend(body);
        Ok(())
    };
    let mut scalar = |tag: u8, text: &str| {
        let bytes = to_bytes(text);
        head(tag, bytes.len(), &bytes)
    };
    match value {
        Value::Null | Value::Omit | Value::Undefined(_) => scalar(b'n', ""),
        Value::Bool(flag) => scalar(b'?', if *flag { "1" } else { "0" }),
        Value::Int(number) => scalar(b'i', &number.to_string()),
        Value::Float(number) => scalar(b'f', &float_repr(*number)),
        Value::Text(text) => scalar(if text.is_trusted() { b't' } else { b's' }, text),
        Value::Encrypted(text) => scalar(b'v', text),
        Value::Date(_) => scalar(b'd', &value.to_string()),
        Value::DateTime(..) => scalar(b'D', &value.to_string()),
        Value::Duration(duration) => scalar(b'p', &duration.as_secs_f64().to_string()),
        Value::Bytes(bytes) => head(b'b', bytes.len(), bytes),
        Value::List(list) => {
            head(if list.is_tuple { b'(' } else { b'[' }, list.len(), &[])?;
            list.iter().try_for_each(|item| encode(item, out))
        }
        Value::Map(map) => {
            head(b'{', map.len(), &[])?;
            map.iter().flat_map(|(key, value)| [key, value]).try_for_each(|item| encode(item, out))
        }
    }
}

fn decode(input: &mut &[u8], depth: usize) -> Option<Value> {
    let ([tag, count @ ..], rest) = input.split_first_chunk::<5>().filter(|_| depth <= MAX_DEPTH)?;
    let count = u32::from_be_bytes(*count) as usize;
    *input = rest;
    let mut item = || decode(input, depth + 1);
    match tag {
        b'[' | b'(' => (0..count).map(|_| item()).collect::<Option<Vec<_>>>().map(Value::from),
        b'{' => (0..count)
            .map(|_| Some((item()?, item()?)))
            .collect::<Option<crate::value::Map>>()
            .map(Value::from),
        b'b' => input.split_off(..count).map(|bytes| Value::Bytes(bytes.into())),
        _ => scalar(*tag, &to_text(input.split_off(..count)?)),
    }
}

fn scalar(tag: u8, text: &str) -> Option<Value> {
    Some(match tag {
        b'n' => Value::Null,
        b'?' => Value::Bool(text == "1"),
        // An integer too large for us keeps its digits, as text.
        b'i' => text.parse().map_or_else(|_| text.into(), Value::Int),
        b'f' => Value::Float(text.parse().ok()?),
        b's' => text.into(),
        b't' => Text::trusted(text).into(),
        b'u' => undefined(text),
        b'v' => Value::Encrypted(text.into()),
        b'd' => Value::Date(text.parse().ok()?),
        b'D' => {
            let pieces = Pieces::parse(text).ok()?;
            Value::DateTime(pieces.date().to_datetime(pieces.time()?), pieces.to_numeric_offset())
        }
        b'p' => Value::Duration(jiff::SignedDuration::try_from_secs_f64(text.parse().ok()?).ok()?),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Map;

    fn sent(value: &Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut bytes, value).unwrap();
        bytes
    }

    #[test]
    fn values_keep_their_types_and_trust() {
        let value =
            crate::yaml::parse("{1: [2.5, .inf, no, ~, é], when: 2001-02-03 04:05:06+01:00}").unwrap();
        assert_eq!(read(&mut &sent(&value)[..]).unwrap().repr(), value.repr());
        let texts = Map::new().with("mine", Text::trusted("{{ a }}")).with("theirs", "{{ a }}");
        let texts = read(&mut &sent(&texts.into())[..]).unwrap();
        let is_trusted = |key| texts.get(key).unwrap().as_text().unwrap().is_trusted();
        assert!(is_trusted("mine") && !is_trusted("theirs"));
    }

    #[test]
    fn a_message_cut_short_is_an_error() {
        let bytes = sent(&Value::list(["one", "two"]));
        assert!((0..bytes.len()).all(|length| read(&mut &bytes[..length]).is_err()));
    }
}
