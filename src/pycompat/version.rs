//! `LooseVersion`, as a value that sorts as it does.

use crate::value::Value;

pub fn number_or_word(part: &str) -> Value {
    part.parse::<u64>().map_or_else(|_| part.into(), Value::from)
}

/// Runs of digits, of lower-case letters, and of anything else but dots.
pub fn loose_version(text: &str) -> Value {
    let class = |letter: &char| (letter.is_ascii_digit(), letter.is_ascii_lowercase());
    let parts = text.split('.').flat_map(|part| {
        let letters: Vec<_> = part.chars().collect();
        letters.chunk_by(|left, right| class(left) == class(right)).map(String::from_iter).collect::<Vec<_>>()
    });
    Value::list(parts.map(|part| number_or_word(&part)))
}
