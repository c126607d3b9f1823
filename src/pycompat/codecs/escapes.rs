//! `unicode_escape`: text as it is written between the quotes of a Python string.

use crate::pycompat::control_escape;
use crate::value::{char_of, push_char, stray_byte};

/// A character by its number, as `\x41`, `\u0041` or `\U00000041`.
pub fn numeric(code: u32) -> String {
    match code {
        ..0x100 => format!("\\x{code:02x}"),
        0x100..0x1_0000 => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    }
}

pub fn encode(code: u32) -> String {
    match char::from_u32(code) {
        Some(letter @ ('\\' | '\t' | '\n' | '\r')) => letter.escape_default().collect(),
        Some(letter @ ' '..='~') => letter.into(),
        _ => numeric(code),
    }
}

/// Bytes outside an escape are Latin-1.
pub fn decode(mut bytes: &[u8]) -> Option<String> {
    let mut text = String::new();
    while let Some(&byte) = bytes.split_off_first() {
        if byte != b'\\' {
            text.push(byte.into());
            continue;
        }
        let octal_digits = bytes.iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        if octal_digits > 0 {
            push_code(&mut text, bytes.split_off(..octal_digits)?, 8)?;
            continue;
        }
        match char::from(*bytes.split_off_first()?) {
            '\n' => {}
            'x' => push_code(&mut text, bytes.split_off(..2)?, 16)?,
            'u' => push_code(&mut text, bytes.split_off(..4)?, 16)?,
            'U' => push_code(&mut text, bytes.split_off(..8)?, 16)?,
            // Characters by name would need Unicode's list of names.
            'N' => return None,
            letter @ ('\\' | '\'' | '"') => text.push(letter),
            letter => match control_escape(letter) {
                Some(control) => text.push(control),
                None => text.extend(['\\', letter]),
            },
        }
    }
    Some(text)
}

fn push_code(text: &mut String, digits: &[u8], radix: u32) -> Option<()> {
    let code =
        digits.iter().try_fold(0, |code, digit| Some(code * radix + char::from(*digit).to_digit(radix)?))?;
    match stray_byte(code) {
        Some(_) => text.push(char_of(code)?),
        None => push_char(text, char::from_u32(code)?),
    }
    Some(())
}
