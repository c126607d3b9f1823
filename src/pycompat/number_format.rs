//! What `%` and `str.format` share: a field's layout, and numbers in it.

use super::check_text;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::float_repr;

#[derive(Clone, Copy, Default)]
pub struct Field {
    pub fill: Option<char>,
    /// One of `<`, `>`, `^`, and `=` for padding after the sign.
    pub align: Option<char>,
    /// What stands before a number that is not negative.
    pub sign: Option<char>,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

/// Rust's formatter takes no greater precision.
const MAX_PRECISION: usize = 60_000;

impl Field {
    pub fn text(&self, text: &str, default_align: char) -> Result<String> {
        let text: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.pad("", &text, default_align)
    }

    pub fn integer(&self, number: i128) -> Result<String> {
        let size = number.unsigned_abs();
        let (prefix, digits) = match self.kind {
            Some('b') => ("0b", format!("{size:b}")),
            Some('o') => ("0o", format!("{size:o}")),
            Some('x') => ("0x", format!("{size:x}")),
            Some('X') => ("0X", format!("{size:X}")),
            Some('c') => {
                let character = u32::try_from(number).ok().and_then(char::from_u32);
                return self.pad(
                    "",
                    &character.ok_or_else(|| Diagnostic::new("no character has that number"))?.to_string(),
                    '>',
                );
            }
            _ => ("", size.to_string()),
        };
        let digits = "0".repeat(self.precision()?.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let lead = self.sign_of(number < 0) + if self.alternate { prefix } else { "" };
        self.number(&lead, &digits, "", if prefix.is_empty() { 3 } else { 4 })
    }

    pub fn float(&self, number: f64) -> Result<String> {
        let (size, given) = (number.abs(), self.precision()?);
        let precision = given.unwrap_or(6);
        let mut text = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !size.is_finite() => float_repr(size),
            Some('f') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some('e') => scientific(size, precision),
            None if given.is_none() => float_repr(size),
            kind => general(size, precision.max(1), self.alternate, kind.is_none()),
        };
        if self.kind.is_some_and(|kind| kind.is_ascii_uppercase()) {
            text.make_ascii_uppercase();
        }
        let (whole, rest) =
            text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
        let point = if self.alternate && size.is_finite() && !rest.contains('.') { "." } else { "" };
        self.number(
            &self.sign_of(number.is_sign_negative() && !number.is_nan()),
            whole,
            &format!("{point}{rest}"),
            3,
        )
    }

    fn precision(&self) -> Result<Option<usize>> {
        match self.precision {
            Some(precision) if precision > MAX_PRECISION => {
                Err(Diagnostic::new("the precision is too large"))
            }
            precision => Ok(precision),
        }
    }

    fn sign_of(&self, is_negative: bool) -> String {
        if is_negative { Some('-') } else { self.sign }.map(String::from).unwrap_or_default()
    }

    fn number(&self, lead: &str, digits: &str, rest: &str, group_size: usize) -> Result<String> {
        let Some(separator) = self.grouping else { return self.pad(lead, &format!("{digits}{rest}"), '>') };
        check_text(self.width)?;
        // Zeros that pad a number are grouped with its digits.
        let pads = self.fill == Some('0') && self.align == Some('=');
        let wanted = if pads { self.width.saturating_sub(lead.len() + rest.len()) } else { 0 };
        let mut grouped = Vec::new();
        for (index, digit) in digits.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if index >= digits.len() && grouped.len() >= wanted {
                break;
            }
            grouped.extend(
                (index > 0 && index % group_size == 0).then_some(separator).into_iter().chain([digit]),
            );
        }
        self.pad(lead, &(grouped.into_iter().rev().collect::<String>() + rest), '>')
    }

    fn pad(&self, lead: &str, body: &str, default_align: char) -> Result<String> {
        check_text(self.width)?;
        let missing = self.width.saturating_sub(lead.len() + body.chars().count());
        let fill = |count| self.fill.unwrap_or(' ').to_string().repeat(count);
        Ok(match self.align.unwrap_or(default_align) {
            '<' => format!("{lead}{body}{}", fill(missing)),
            '^' => format!("{}{lead}{body}{}", fill(missing / 2), fill(missing - missing / 2)),
            '=' => format!("{lead}{}{body}", fill(missing)),
            _ => format!("{}{lead}{body}", fill(missing)),
        })
    }
}

fn mantissa_and_exponent(size: f64, precision: usize) -> (String, i64) {
    let text = format!("{size:.precision$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(size: f64, precision: usize) -> String {
    let (mantissa, exponent) = mantissa_and_exponent(size, precision);
    format!("{mantissa}e{exponent:+03}")
}

/// `%g`. With `keeps_point`, a whole number still shows that it is a float.
fn general(size: f64, digits: usize, keeps_zeros: bool, keeps_point: bool) -> String {
    let (mantissa, exponent) = mantissa_and_exponent(size, digits - 1);
    let trimmed = |text: String| {
        if keeps_zeros || !text.contains('.') {
            text
        } else {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
    };
    if exponent < -4 || exponent >= digits as i64 - i64::from(keeps_point) {
        return format!("{}e{exponent:+03}", trimmed(mantissa));
    }
    let text = trimmed(format!("{size:.*}", usize::try_from(digits as i64 - 1 - exponent).unwrap_or(0)));
    if keeps_point && !text.contains('.') { text + ".0" } else { text }
}

/// Takes the digits at the start of `text`.
pub fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) =
        text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    *text = rest;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Takes the first character of `text`, if it is one of `choices`.
pub fn take_one(text: &mut &str, choices: &str) -> Option<char> {
    let mut characters = text.chars();
    let first = characters.next().filter(|first| choices.contains(*first))?;
    *text = characters.as_str();
    Some(first)
}

/// Python's `ascii`, given its `repr`.
pub fn ascii(repr: &str) -> String {
    let escape = |character: char| match u32::from(character) {
        ..0x80 => character.to_string(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    repr.chars().map(escape).collect()
}
