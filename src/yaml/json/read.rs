//! Reads JSON. A general parser would lose origins and refuse Python's `NaN`.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{List, Map, Origin, Source, Text, Trust, Value, push_byte, push_char, stray_byte};
use crate::yaml::{MAX_DEPTH, Position, Reading};

/// Reads JSON as data, without origins.
pub fn parse(text: &str) -> Result<Value> {
    Reader::new(text, Reading::DATA).whole()
}

/// Reads the value at the start of `text` as data, and returns what follows it too.
pub fn parse_prefix(text: &str) -> Result<(Value, &str)> {
    let mut reader = Reader::new(text, Reading::DATA);
    Ok((reader.value(0)?, reader.rest))
}

/// Reads a JSON file, where `__ansible_unsafe` and `__ansible_vault` stand for YAML's tags.
pub fn load(source: &Arc<Source>, trust: Trust) -> Result<Value> {
    Reader::new(&source.text, Reading { source: Some(source), trust, ..Reading::DATA }).whole()
}

struct Reader<'a> {
    rest: &'a str,
    reading: Reading<'a>,
    /// The text from the last position that was worked out, so that each is counted only once.
    counted: (&'a str, Position),
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, reading: Reading<'a>) -> Self {
        Self { rest: text, reading, counted: (text, (1, 1)) }
    }

    fn whole(mut self) -> Result<Value> {
        let value = self.value(0)?;
        self.skip_space();
        if self.rest.is_empty() { Ok(value) } else { Err(self.expected("nothing more")) }
    }

    fn position(&mut self) -> Position {
        let (text, start) = self.counted;
        let passed = text.get(..text.len().saturating_sub(self.rest.len())).unwrap_or_default();
        let step = |(line, column), letter| if letter == '\n' { (line + 1, 1) } else { (line, column + 1) };
        self.counted = (self.rest, passed.chars().fold(start, step));
        self.counted.1
    }

    fn origin(&mut self) -> Option<Origin> {
        self.reading.source?;
        let position = self.position();
        self.reading.origin(position)
    }

    fn expected(&mut self, what: &str) -> Diagnostic {
        let position = self.position();
        self.reading.error(position, format!("invalid JSON: expected {what}"))
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn eat_after_space(&mut self, token: &str) -> bool {
        self.skip_space();
        self.eat(token)
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        self.skip_space();
        if depth > MAX_DEPTH {
            let position = self.position();
            return Err(self.reading.too_deep(position));
        }
        Ok(match self.rest.as_bytes().first() {
            Some(b'"') => self.text()?.into(),
            Some(b'[') => self.list(depth)?,
            Some(b'{') => self.map(depth)?,
            _ if self.eat("null") => Value::Null,
            _ if self.eat("true") => true.into(),
            _ if self.eat("false") => false.into(),
            _ if self.eat("NaN") => f64::NAN.into(),
            _ if self.eat("Infinity") => f64::INFINITY.into(),
            _ if self.eat("-Infinity") => f64::NEG_INFINITY.into(),
            _ => self.number().ok_or_else(|| self.expected("a value"))?,
        })
    }

    /// Calls `item` for each part between an opening bracket and `close`.
    fn items(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.rest = self.rest.get(1..).unwrap_or_default();
        if self.eat_after_space(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.eat_after_space(close) {
                return Ok(());
            }
            if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
    }

    fn list(&mut self, depth: usize) -> Result<Value> {
        let mut list = List { origin: self.origin(), ..List::default() };
        self.items("]", |reader| reader.value(depth + 1).map(|item| list.items.push(item)))?;
        Ok(list.into())
    }

    fn map(&mut self, depth: usize) -> Result<Value> {
        let mut map = Map::new().at(self.origin());
        self.items("}", |reader| {
            reader.skip_space();
            let key = reader.text()?;
            if !reader.eat_after_space(":") {
                return Err(reader.expected("`:`"));
            }
            reader.value(depth + 1).map(|value| map.set(key, value))
        })?;
        if self.reading.source.is_some() {
            if let Some(value) = map.get("__ansible_unsafe") {
                return Ok(value.with_trust(Trust::Data));
            }
            if let Some(Value::Text(text)) = map.get("__ansible_vault") {
                return Ok(Value::Encrypted(text.clone()));
            }
        }
        Ok(map.into())
    }

    fn number(&mut self) -> Option<Value> {
        let length = self.rest.find(|letter: char| !letter.is_ascii_digit() && !"+-.eE".contains(letter));
        let (number, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        let unsigned = number.strip_prefix('-').unwrap_or(number);
        let (whole, tail) = unsigned.split_at(unsigned.find(['.', 'e', 'E']).unwrap_or(unsigned.len()));
        let has_bare_point =
            tail.strip_prefix('.').is_some_and(|digits| !digits.starts_with(char::is_numeric));
        let is_whole = matches!(whole.as_bytes(), [b'0'] | [b'1'..=b'9', ..]) && !whole.contains(['+', '-']);
        if !is_whole || has_bare_point {
            return None;
        }
        let value = match tail {
            // Too large for us, but as text it still prints as it would in Ansible.
            "" => number.parse().map_or_else(|_| number.into(), Value::Int),
            _ => Value::Float(number.parse().ok()?),
        };
        self.rest = rest;
        Some(value)
    }

    fn text(&mut self) -> Result<Text> {
        let origin = self.origin();
        if !self.eat("\"") {
            return Err(self.expected("a key in double quotes"));
        }
        let mut text = String::new();
        loop {
            let length = self.rest.bytes().position(|byte| byte == b'"' || byte == b'\\' || byte < b' ');
            let (plain, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
            text.push_str(plain);
            self.rest = rest;
            if self.eat("\"") {
                return Ok(Text::from(text).with_trust(self.reading.trust).at(origin));
            }
            if !self.eat("\\") {
                return Err(self.expected("a closing quote"));
            }
            let code = self.escape().ok_or_else(|| self.expected("an escape such as `\\n`"))?;
            match stray_byte(code) {
                Some(byte) => push_byte(&mut text, byte),
                None => push_char(&mut text, char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)),
            }
        }
    }

    fn escape(&mut self) -> Option<u32> {
        let (letter, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        Some(u32::from(match letter {
            "\"" => '"',
            "\\" => '\\',
            "/" => '/',
            "b" => '\u{8}',
            "f" => '\u{c}',
            "n" => '\n',
            "r" => '\r',
            "t" => '\t',
            "u" => {
                let first = self.code_unit()?;
                let second = if (0xd800..0xdc00).contains(&first) && self.eat("\\u") {
                    Some(self.code_unit()?)
                } else {
                    None
                };
                let decoded = char::decode_utf16([first].into_iter().chain(second)).next()?;
                return Some(decoded.map_or(first.into(), u32::from));
            }
            _ => return None,
        }))
    }

    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(4)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }
}
