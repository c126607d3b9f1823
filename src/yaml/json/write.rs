//! Writes JSON byte for byte as Python does.

use std::fmt::Write;

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Value, code_points, float_repr, to_text};

/// The arguments of Python's `json.dumps`, with its defaults.
#[derive(Clone, Debug)]
pub struct JsonOptions {
    /// `None` writes one line.
    pub indent: Option<usize>,
    /// What `indent` counts.
    pub indent_unit: String,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What follows an item, and what follows a key.
    pub separators: Option<(String, String)>,
}

impl Default for JsonOptions {
    fn default() -> Self {
        Self { indent: None, indent_unit: " ".into(), sort_keys: false, ensure_ascii: true, separators: None }
    }
}

pub fn dump(value: &Value, options: &JsonOptions) -> Result<String> {
    let (comma, colon) = match &options.separators {
        Some((comma, colon)) => (comma.as_str(), colon.as_str()),
        None => (if options.indent.is_some() { "," } else { ", " }, ": "),
    };
    let mut writer = Writer { options, comma, colon, out: String::new() };
    writer.value(value, 0)?;
    Ok(writer.out)
}

struct Writer<'a> {
    options: &'a JsonOptions,
    comma: &'a str,
    colon: &'a str,
    out: String,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::Text(text) => self.text(text),
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                self.out.push_str(&spelling(value)?)
            }
            Value::List(list) => {
                self.items(['[', ']'], list.iter().map(|item| (None, item)).collect(), depth)?
            }
            Value::Map(map) => {
                let entries = map.iter().map(|(key, item)| Ok((Some(spelling(key)?), item)));
                let mut entries = entries.collect::<Result<Vec<_>>>()?;
                if self.options.sort_keys {
                    entries.sort_by(|left, right| left.0.cmp(&right.0));
                }
                self.items(['{', '}'], entries, depth)?;
            }
            Value::Encrypted(text) => self.value(&Map::new().with("__ansible_vault", text).into(), depth)?,
            other => self.text(&spelling(other)?),
        }
        Ok(())
    }

    fn items(
        &mut self,
        [open, close]: [char; 2],
        items: Vec<(Option<String>, &Value)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(open);
        for (index, (key, item)) in items.iter().enumerate() {
            if index > 0 {
                self.out.push_str(self.comma);
            }
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.text(key);
                self.out.push_str(self.colon);
            }
            self.value(item, depth + 1)?;
        }
        if !items.is_empty() {
            self.new_line(depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.options.indent {
            self.out.push('\n');
            self.out
                .extend(std::iter::repeat_n(self.options.indent_unit.as_str(), indent.saturating_mul(depth)));
        }
    }

    fn text(&mut self, text: &str) {
        self.out.push('"');
        let is_ascii = self.options.ensure_ascii;
        let (mut codes, mut letters) = (code_points(text), text.chars().map(u32::from));
        // Stray bytes are written as Python's surrogates, or else stay what they are.
        while let Some(code) = if is_ascii { codes.next() } else { letters.next() } {
            let Some(letter) = char::from_u32(code) else {
                _ = write!(self.out, "\\u{code:04x}");
                continue;
            };
            match letter {
                '"' | '\\' => self.out.extend(['\\', letter]),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\u{8}' => self.out.push_str("\\b"),
                '\u{c}' => self.out.push_str("\\f"),
                _ if letter < ' ' || (letter > '~' && is_ascii) => {
                    for unit in letter.encode_utf16(&mut [0; 2]) {
                        _ = write!(self.out, "\\u{unit:04x}");
                    }
                }
                _ => self.out.push(letter),
            }
        }
        self.out.push('"');
    }
}

/// A scalar without its quotes, which is also how it is written as a key.
fn spelling(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Text(text) => text.to_string(),
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => float_repr(*number).replace("nan", "NaN").replace("inf", "Infinity"),
        Value::Bytes(bytes) => to_text(bytes).into(),
        Value::Undefined(undefined) => return Err(undefined.as_ref().into()),
        other => other
            .iso_format()
            .ok_or_else(|| Diagnostic::new(format!("cannot write a {} here in JSON", other.type_name())))?,
    })
}
