//! The value of a string literal.

use std::str::Chars;

use crate::value::char_of;

/// Joins one or more quoted strings. With `verbatim`, backslashes stay as written.
pub fn string_value(written: &str, verbatim: bool, newline: &str) -> Result<String, String> {
    let mut value = String::new();
    let mut characters = written.chars();
    let mut quote = None;
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (None, _) => {}
            (Some(open), _) if open == character => quote = None,
            (_, '\\') if verbatim => value.extend(['\\'].into_iter().chain(characters.next())),
            (_, '\\') => unescape(&mut characters, &mut value)?,
            (_, '\n') => value.push_str(newline),
            _ => value.push(character),
        }
    }
    Ok(value)
}

/// Reads what follows a backslash, as Python does.
fn unescape(characters: &mut Chars<'_>, value: &mut String) -> Result<(), String> {
    let Some(letter) = characters.next() else { return Ok(()) };
    let character = match letter {
        '\n' => return Ok(()),
        '\\' | '\'' | '"' => letter,
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        'x' => hexadecimal(characters, letter, 2)?,
        'u' => hexadecimal(characters, letter, 4)?,
        'U' => hexadecimal(characters, letter, 8)?,
        'N' => {
            return Err(r"named characters (`\N{...}`) are not supported; write `\u` and the number".into());
        }
        '0'..='7' => octal(characters, letter),
        _ => {
            value.push('\\');
            letter
        }
    };
    value.push(character);
    Ok(())
}

fn hexadecimal(characters: &mut Chars<'_>, letter: char, length: usize) -> Result<char, String> {
    let digits: String = characters.take(length).take_while(char::is_ascii_hexdigit).collect();
    let code = u32::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == length);
    code.and_then(char_of).ok_or_else(|| {
        format!("`\\{letter}` needs a character's number in {length} hexadecimal digits; for a backslash write `\\\\`")
    })
}

fn octal(characters: &mut Chars<'_>, first: char) -> char {
    let mut code = first.to_digit(8).unwrap_or(0);
    for _ in 0..2 {
        let Some(digit) = characters.clone().next().and_then(|next| next.to_digit(8)) else { break };
        characters.next();
        code = code * 8 + digit;
    }
    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
}
