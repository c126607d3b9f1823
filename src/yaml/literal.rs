//! Python's literals, as `ast.literal_eval` reads them.

use super::MAX_DEPTH;
use crate::pycompat::control_escape;
use crate::value::{List, Map, Value};

/// The value that `text` spells in Python, as data. Sets become lists; `...` and `1j` become text.
pub fn parse(text: &str) -> Option<Value> {
    read(Reader { rest: text, takes_json_words: false })
}

/// As `parse`, where `true`, `false` and `null` count too.
pub fn parse_with_json_words(text: &str) -> Option<Value> {
    read(Reader { rest: text, takes_json_words: true })
}

fn read(mut reader: Reader<'_>) -> Option<Value> {
    let first = reader.value(0)?;
    let value = if reader.eat(",") { tuple(reader.items(vec![first], "", 0)?) } else { first };
    reader.skip_space();
    reader.rest.is_empty().then_some(value)
}

/// Python's `int(text, radix)`. Radix 0 takes it from the prefix, as source code does.
pub fn integer(text: &str, radix: u32) -> Option<i128> {
    let text = text.trim().to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, own)| {
        let digits = unsigned.strip_prefix(prefix).filter(|_| radix == own || radix == 0)?;
        Some((digits.strip_prefix('_').unwrap_or(digits), own))
    });
    let (digits, base) = prefixed.unwrap_or((unsigned, if radix == 0 { 10 } else { radix }));
    let is_digits = |group: &str| !group.is_empty() && group.chars().all(|digit| digit.is_digit(base));
    if !(2..=36).contains(&base) || !digits.split('_').all(is_digits) {
        return None;
    }
    let magnitude = i128::from_str_radix(&digits.replace('_', ""), base).ok()?;
    let is_old_octal = radix == 0 && prefixed.is_none() && digits.starts_with('0') && magnitude != 0;
    (!is_old_octal).then_some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Python's `float(text)`.
pub fn float(text: &str) -> Option<f64> {
    let text = text.trim();
    let is_digit = |letter: char| letter.is_ascii_digit();
    let between_digits = text.match_indices('_').all(|(index, _)| {
        let (before, after) = text.split_at(index);
        before.ends_with(is_digit) && after.chars().nth(1).is_some_and(is_digit)
    });
    text.replace('_', "").parse().ok().filter(|_| between_digits)
}

fn tuple(items: Vec<Value>) -> Value {
    List { items, origin: None, is_tuple: true }.into()
}

struct Reader<'a> {
    rest: &'a str,
    takes_json_words: bool,
}

impl Reader<'_> {
    fn skip_space(&mut self) {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_ascii_start());
        }
    }

    /// An empty token stands for the end of the text.
    fn eat(&mut self, token: &str) -> bool {
        self.skip_space();
        let rest = self.rest.strip_prefix(token).filter(|rest| !token.is_empty() || rest.is_empty());
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        match () {
            () if depth > MAX_DEPTH => None,
            () if self.eat("[") => self.items(Vec::new(), "]", depth).map(Value::from),
            () if self.eat("(") => self.parenthesised(depth),
            () if self.eat("{") => self.braced(depth),
            () if self.eat("None") => Some(Value::Null),
            () if self.eat("True") => Some(true.into()),
            () if self.eat("False") => Some(false.into()),
            () if self.takes_json_words && self.eat("null") => Some(Value::Null),
            () if self.takes_json_words && self.eat("true") => Some(true.into()),
            () if self.takes_json_words && self.eat("false") => Some(false.into()),
            () if self.eat("set()") => Some(Vec::new().into()),
            () if self.eat("...") => Some("...".into()),
            () if self.opening_quote().is_some() => self.strings(),
            () => self.number(),
        }
    }

    /// Reads on from an opening bracket or a comma.
    fn items(&mut self, mut items: Vec<Value>, close: &str, depth: usize) -> Option<Vec<Value>> {
        while !self.eat(close) {
            items.push(self.value(depth + 1)?);
            if !self.eat(",") {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }

    fn parenthesised(&mut self, depth: usize) -> Option<Value> {
        if self.eat(")") {
            return Some(tuple(Vec::new()));
        }
        let first = self.value(depth + 1)?;
        if self.eat(",") {
            self.items(vec![first], ")", depth).map(tuple)
        } else {
            self.eat(")").then_some(first)
        }
    }

    fn braced(&mut self, depth: usize) -> Option<Value> {
        let mut map = Map::new();
        let mut is_set = None;
        while !self.eat("}") {
            let key = self.value(depth + 1).filter(|key| !matches!(key.type_name(), "list" | "dict"))?;
            let value = if self.eat(":") { Some(self.value(depth + 1)?) } else { None };
            if *is_set.get_or_insert(value.is_none()) != value.is_none() {
                return None;
            }
            map.set(key, value);
            if !self.eat(",") && !self.rest.starts_with('}') {
                return None;
            }
        }
        Some(if is_set == Some(true) { Value::list(map.keys()) } else { map.into() })
    }

    fn number(&mut self) -> Option<Value> {
        let is_negative = self.eat("-");
        if !is_negative {
            self.eat("+");
        }
        self.skip_space();
        let end = self.rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._+-".contains(letter));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        if !word.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            return None;
        }
        if let Some(imaginary) = word.strip_suffix(['j', 'J']).filter(|_| !is_negative).and_then(float) {
            return Some(format!("{imaginary}j").into());
        }
        match integer(word, 0) {
            Some(number) => Some(Value::Int(if is_negative { -number } else { number })),
            None if word.contains(['.', 'e', 'E']) => {
                float(word).map(|number| Value::Float(if is_negative { -number } else { number }))
            }
            None => None,
        }
    }

    /// The prefix and the quote of the string that starts here.
    fn opening_quote(&self) -> Option<(String, &'static str)> {
        let quoted = self.rest.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        let prefix = self.rest.strip_suffix(quoted)?.to_ascii_lowercase();
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| quoted.starts_with(quote))?;
        ["", "u", "r", "b", "br", "rb"].contains(&prefix.as_str()).then_some((prefix, quote))
    }

    /// Adjacent strings are one string.
    fn strings(&mut self) -> Option<Value> {
        let mut text = String::new();
        while let Some((prefix, quote)) = self.opening_quote() {
            self.rest = self.rest.get(prefix.len() + quote.len()..)?;
            while !self.rest.starts_with(quote) {
                match self.next_letter()? {
                    '\n' if quote.len() == 1 => return None,
                    '\\' if prefix.contains('r') => text.extend(['\\', self.next_letter()?]),
                    '\\' => self.escape(&mut text)?,
                    letter => text.push(letter),
                }
            }
            self.rest = self.rest.strip_prefix(quote)?;
            self.skip_space();
        }
        Some(text.into())
    }

    fn next_letter(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next()?;
        self.rest = letters.as_str();
        Some(letter)
    }

    fn escape(&mut self, text: &mut String) -> Option<()> {
        let octal_digits = self.rest.chars().take(3).take_while(|digit| digit.is_digit(8)).count();
        if octal_digits > 0 {
            text.push(self.code(octal_digits, 8)?);
            return Some(());
        }
        match self.next_letter()? {
            '\n' => {}
            'x' => text.push(self.code(2, 16)?),
            'u' => text.push(self.code(4, 16)?),
            'U' => text.push(self.code(8, 16)?),
            letter @ ('\\' | '\'' | '"') => text.push(letter),
            letter => match control_escape(letter) {
                Some(control) => text.push(control),
                None => text.extend(['\\', letter]),
            },
        }
        Some(())
    }

    fn code(&mut self, length: usize, radix: u32) -> Option<char> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        char::from_u32(u32::from_str_radix(digits, radix).ok()?)
    }
}
