//! Text that is safe to show on a terminal.

use std::borrow::Cow;

use crate::value::spell_stray_bytes;

/// Spells out control characters, so that text from a host cannot command the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    let text = without_stray_bytes(text);
    if !text.contains(is_command) {
        return text;
    }
    let mut safe = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        if is_command(letter) {
            safe.push_str(&format!("\\x{:02x}", u32::from(letter)));
        } else {
            safe.push(letter);
        }
    }
    safe.into()
}

/// Text for a person to read. A stray byte is `?`, as in Ansible.
pub fn without_stray_bytes(text: &str) -> Cow<'_, str> {
    spell_stray_bytes(text, |_| "?".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b]0;x\x07\u{9b}\tb\r\n"), "a\\x1b]0;x\\x07\\x9b\tb\n");
    }
}
