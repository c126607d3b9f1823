//! What Python counts as a space, a word and a line.

use crate::diagnostic::{Diagnostic, Result};

/// Bytes in a string that a template or a format builds.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// Refuses to build text of this many bytes, if that is over the limit.
pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Diagnostic::new(format!("the text would be longer than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(())
}

/// `str.isspace`.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// What `\w` matches.
pub fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The character that `\n` and its like stand for.
pub fn control_escape(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    })
}

/// `str.splitlines`.
pub fn split_lines(text: &str, keep_ends: bool) -> Vec<&str> {
    lines(
        text,
        keep_ends,
        |letter| matches!(letter, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}'),
    )
}

/// `bytes.splitlines`, which knows fewer line ends.
pub fn split_byte_lines(text: &str, keep_ends: bool) -> Vec<&str> {
    lines(text, keep_ends, |letter| matches!(letter, '\n' | '\r'))
}

fn lines(mut text: &str, keep_ends: bool, is_break: impl Fn(char) -> bool + Copy) -> Vec<&str> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let (line, rest) = text.split_at(text.find(is_break).unwrap_or(text.len()));
        let next = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(is_break)).unwrap_or(rest);
        lines.push(if keep_ends { text.split_at(text.len() - next.len()).0 } else { line });
        text = next;
    }
    lines
}

/// Reads line ends as Python's text mode does.
pub fn universal_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `str.split` with no separator: at most `most` words, in the order found. The last is all the rest.
pub fn words(mut rest: &str, most: usize, from_right: bool) -> Vec<&str> {
    let mut found = Vec::new();
    loop {
        rest = if from_right { rest.trim_end_matches(is_space) } else { rest.trim_start_matches(is_space) };
        let next = if from_right {
            rest.rsplit_once(is_space).map(|(others, word)| (word, others))
        } else {
            rest.split_once(is_space)
        };
        match next {
            Some((word, others)) if found.len() + 1 < most => {
                found.push(word);
                rest = others;
            }
            _ => break,
        }
    }
    if !rest.is_empty() {
        found.push(rest);
    }
    found
}
