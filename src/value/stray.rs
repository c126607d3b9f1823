//! Text that holds bytes which are not UTF-8, as Python's `surrogateescape` has it.
//!
//! Python keeps each such stray byte as a lone surrogate. A Rust string cannot hold one, so a private-use
//! character stands in. Where the input has that very character, its four bytes are kept as stray
//! bytes too, so `to_bytes(&to_text(bytes))` is always `bytes`.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Python's surrogates for the bytes 0x80 to 0xFF.
const SURROGATES: RangeInclusive<u32> = 0xdc80..=0xdcff;
/// Moves a surrogate to its stand-in, from U+10E480 on.
const SHIFT: u32 = 0x10_0800;
/// How every stand-in starts in UTF-8. Nearly no text has this byte, so one quick search clears it.
const LEAD: u8 = 0xf4;

/// The stray byte that one of `code_points` stands for.
pub fn stray_byte(code: u32) -> Option<u8> {
    SURROGATES.contains(&code).then_some(code as u8)
}

fn byte_of(letter: char) -> Option<u8> {
    stray_byte(u32::from(letter).checked_sub(SHIFT)?)
}

fn has_stand_ins(text: &str) -> bool {
    memchr::memchr(LEAD, text.as_bytes()).is_some() && text.contains(|letter| byte_of(letter).is_some())
}

/// The character with this number. Surrogates give their stand-ins, in the same order.
pub fn char_of(code: u32) -> Option<char> {
    char::from_u32(if (0xd800..=0xdfff).contains(&code) { code + SHIFT } else { code })
}

/// Appends a byte that stands for itself: ASCII, or else a stray byte.
pub fn push_byte(text: &mut String, byte: u8) {
    text.extend(char_of(u32::from(byte) + if byte.is_ascii() { 0 } else { 0xdc00 }));
}

/// Appends a character that was decoded, and so must not be taken for a stray byte.
pub fn push_char(text: &mut String, letter: char) {
    if byte_of(letter).is_some() {
        letter.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| push_byte(text, byte));
    } else {
        text.push(letter);
    }
}

/// Any bytes as text, losing nothing. It borrows exactly when the text is spelt as the bytes are.
pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !has_stand_ins(text)
    {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        chunk.valid().chars().for_each(|letter| push_char(&mut text, letter));
        chunk.invalid().iter().for_each(|byte| push_byte(&mut text, *byte));
    }
    text.into()
}

/// The bytes that text stands for: UTF-8, with each stray byte as it came.
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !has_stand_ins(text) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match byte_of(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes.into()
}

/// Text as an argument or a variable for a process on the controller.
pub fn to_os_string(text: &str) -> OsString {
    OsString::from_vec(to_bytes(text).into_owned())
}

/// Text as the name of one of the controller's files.
pub fn to_path(text: &str) -> PathBuf {
    to_os_string(text).into()
}

/// The way back from `to_os_string` and `to_path`.
pub trait PathText {
    fn to_text(&self) -> Cow<'_, str>;
}

impl PathText for OsStr {
    fn to_text(&self) -> Cow<'_, str> {
        to_text(self.as_bytes())
    }
}

impl PathText for Path {
    fn to_text(&self) -> Cow<'_, str> {
        self.as_os_str().to_text()
    }
}

/// The numbers that Python has for the text's characters, in which a stray byte is a surrogate.
pub fn code_points(text: &str) -> impl Iterator<Item = u32> {
    let mut letters = text.chars();
    std::iter::from_fn(move || {
        let letter = letters.next()?;
        let Some(byte) = byte_of(letter) else { return Some(letter.into()) };
        if byte == LEAD {
            let mut after = letters.clone();
            let spelling: Vec<_> =
                [byte].into_iter().chain(after.by_ref().take(3).map_while(byte_of)).collect();
            let spelt = str::from_utf8(&spelling).ok().and_then(|spelt| spelt.chars().next());
            if let Some(real) = spelt.filter(|real| byte_of(*real).is_some()) {
                letters = after;
                return Some(real.into());
            }
        }
        Some(u32::from(letter) - SHIFT)
    })
}

pub fn has_stray_bytes(text: &str) -> bool {
    has_stand_ins(text) && code_points(text).any(|code| stray_byte(code).is_some())
}

/// Text for a reader that takes only Unicode. `spell` gets each stray byte's surrogate.
pub fn spell_stray_bytes(text: &str, spell: fn(u32) -> String) -> Cow<'_, str> {
    if !has_stand_ins(text) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len());
    for code in code_points(text) {
        match char::from_u32(code) {
            Some(letter) => spelt.push(letter),
            None => spelt += &spell(code),
        }
    }
    spelt.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_stray_byte_is_one_character() {
        let text = to_text(b"Zo\xeb \xc3\xab");
        assert_eq!(text.chars().count(), 5);
        assert_eq!(code_points(&text).collect::<Vec<_>>(), [0x5a, 0x6f, 0xdceb, 0x20, 0xeb]);
    }

    #[test]
    fn a_real_stand_in_is_no_stray_byte() {
        let real = "\u{10e4eb}";
        let text = to_text(real.as_bytes());
        assert_eq!(to_bytes(&text), real.as_bytes());
        assert!(!has_stray_bytes(&text));
        assert_eq!(spell_stray_bytes(&text, |_| "?".into()), real);
    }

    proptest! {
        #[test]
        fn any_bytes_come_back(
            bytes in prop::collection::vec(prop::sample::select(&b"a\0\xf4\x8e\x92\x93\xab\xc3\xff"[..]), 0..12)
        ) {
            prop_assert_eq!(to_bytes(&to_text(&bytes)).into_owned(), bytes);
        }
    }
}
