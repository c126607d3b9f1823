//! Text encodings, with Python's names and meanings.

mod amendments;
mod charset;
mod escapes;
mod table;
mod wide;

use std::fmt::Write;

use self::charset::Charset;
use self::wide::Wide;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{code_points, has_stray_bytes, push_byte, push_char, stray_byte, to_bytes, to_text};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// A codec, and what it does with what it cannot convert.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    name: &'static str,
    codec: Codec,
    errors: Errors,
}

#[derive(Clone, Copy, Debug)]
enum Codec {
    Utf8,
    /// UTF-8 after a byte order mark.
    Utf8Marked,
    Wide(Wide),
    Charset(Charset),
    UnicodeEscape,
}

/// Python's error handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errors {
    Strict,
    Ignore,
    Replace,
    /// Keeps stray bytes, as Ansible's `to_text` and `to_bytes` do.
    SurrogateEscape,
    BackslashReplace,
    XmlCharRefReplace,
}

impl Errors {
    /// As in Python, an unknown name fails only when there is an error to handle.
    pub fn named(name: &str) -> Self {
        match name {
            "ignore" => Self::Ignore,
            "replace" => Self::Replace,
            "surrogateescape" => Self::SurrogateEscape,
            "backslashreplace" => Self::BackslashReplace,
            "xmlcharrefreplace" => Self::XmlCharRefReplace,
            _ => Self::Strict,
        }
    }

    /// Appends what stands for bytes that are no character. `None` if that is an error.
    fn mend(self, bytes: &[u8], text: &mut String) -> Option<()> {
        match self {
            Self::Ignore => {}
            Self::Replace => text.push(char::REPLACEMENT_CHARACTER),
            Self::SurrogateEscape if !bytes.iter().any(u8::is_ascii) => {
                bytes.iter().for_each(|byte| push_byte(text, *byte));
            }
            Self::BackslashReplace => bytes.iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}")),
            _ => return None,
        }
        Some(())
    }

    /// What stands for a character that the encoding lacks.
    fn substitute(self, code: u32) -> Option<String> {
        match self {
            Self::Ignore => Some(String::new()),
            Self::Replace => Some("?".into()),
            Self::BackslashReplace => Some(escapes::numeric(code)),
            Self::XmlCharRefReplace => Some(format!("&#{code};")),
            Self::Strict | Self::SurrogateEscape => None,
        }
    }
}

impl Encoding {
    pub const UTF8: Self = Self { name: "utf-8", codec: Codec::Utf8, errors: Errors::Strict };

    /// The encoding with this name or alias. It is strict until `with_errors` says otherwise.
    pub fn named(name: &str) -> Result<Self> {
        let Some((name, codec)) = table::find(name) else {
            return Err(Diagnostic::of(Kind::Unsupported, format!("the encoding `{name}` is not built in"))
                .hint("use a name such as `utf-8`, `latin-1`, `cp1252` or `utf-16`"));
        };
        Ok(Self { name, codec, errors: Errors::Strict })
    }

    pub fn with_errors(self, errors: Errors) -> Self {
        Self { errors, ..self }
    }

    pub fn keeping_stray_bytes(self) -> Self {
        self.with_errors(Errors::SurrogateEscape)
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        let text = match self.codec {
            Codec::Utf8 => decode_utf8(bytes, self.errors),
            Codec::Utf8Marked => decode_utf8(bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes), self.errors),
            Codec::Wide(wide) => {
                let (wide, bytes) = wide.after_mark(bytes);
                decode_each(bytes, self.errors, |bytes| wide.first(bytes))
            }
            Codec::Charset(charset) => decode_each(bytes, self.errors, |bytes| charset.first(bytes)),
            Codec::UnicodeEscape => escapes::decode(bytes),
        };
        text.ok_or_else(|| Diagnostic::new(format!("the bytes are not valid {}", self.name)))
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let mut bytes = match self.codec {
            Codec::Utf8 if self.errors == Errors::SurrogateEscape || !has_stray_bytes(text) => {
                return Ok(to_bytes(text).into_owned());
            }
            Codec::Utf8Marked => UTF8_MARK.into(),
            Codec::Wide(wide) => wide.mark(),
            _ => Vec::new(),
        };
        for code in code_points(text) {
            if self.codec.put(code, &mut bytes).is_none() {
                self.put_instead(code, &mut bytes).ok_or_else(|| self.lacks(code))?;
            }
        }
        Ok(bytes)
    }

    fn put_instead(self, code: u32, bytes: &mut Vec<u8>) -> Option<()> {
        if let Some(byte) = stray_byte(code)
            && self.errors == Errors::SurrogateEscape
            && !matches!(self.codec, Codec::Wide(_))
        {
            bytes.push(byte);
            return Some(());
        }
        self.errors.substitute(code)?.chars().try_for_each(|letter| self.codec.put(letter.into(), bytes))
    }

    /// Does not name the character, since the text may be a secret.
    fn lacks(self, code: u32) -> Diagnostic {
        Diagnostic::new(match stray_byte(code) {
            Some(_) => {
                format!("the text has a byte that is not UTF-8, and cannot be written as {}", self.name)
            }
            None => format!("the text has a character that {} lacks", self.name),
        })
    }
}

impl Codec {
    /// Appends a character. `None`, with nothing appended, if the codec lacks it.
    fn put(self, code: u32, bytes: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Utf8 | Self::Utf8Marked => {
                bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes())
            }
            Self::Wide(wide) => wide.put(char::from_u32(code)?, bytes),
            Self::Charset(charset) => charset.put(char::from_u32(code)?, bytes)?,
            Self::UnicodeEscape => bytes.extend(escapes::encode(code).bytes()),
        }
        Some(())
    }
}

fn decode_utf8(bytes: &[u8], errors: Errors) -> Option<String> {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += &to_text(chunk.valid().as_bytes());
        if !chunk.invalid().is_empty() {
            errors.mend(chunk.invalid(), &mut text)?;
        }
    }
    Some(text)
}

/// The character at the start of some bytes, if they start with one, and how many of them to go past.
type First = (Option<char>, usize);

fn decode_each(mut bytes: &[u8], errors: Errors, first: impl Fn(&[u8]) -> First) -> Option<String> {
    let mut text = String::with_capacity(bytes.len());
    while !bytes.is_empty() {
        let (letter, length) = first(bytes);
        let (taken, rest) = bytes.split_at_checked(length)?;
        match letter {
            Some(letter) => push_char(&mut text, letter),
            None => errors.mend(taken, &mut text)?,
        }
        bytes = rest;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> Encoding {
        Encoding::named(name).unwrap()
    }

    #[test]
    fn text_survives_each_encoding() {
        for name in
            ["UTF8", "utf-8-sig", "latin_1", "utf-16", "utf-32-be", "cp1252", "cp850", "unicode_escape"]
        {
            let encoding = named(name);
            assert_eq!(encoding.decode(&encoding.encode("thé\n").unwrap()).unwrap(), "thé\n", "{name}");
        }
    }

    #[test]
    fn loses_nothing_in_silence() {
        assert!(named("latin-1").encode("€").is_err());
        assert!(named("cp1252").decode(b"\x81").is_err());
        assert!(Encoding::UTF8.decode(b"caf\xe9").is_err());
        assert!(Encoding::UTF8.encode(&to_text(b"caf\xe9")).is_err());
    }

    #[test]
    fn stray_bytes_pass_through_narrow_encodings_only() {
        for name in ["utf-8", "ascii", "cp1252", "shift_jis"] {
            let encoding = named(name).keeping_stray_bytes();
            assert_eq!(encoding.encode(&encoding.decode(b"a\x81").unwrap()).unwrap(), b"a\x81", "{name}");
        }
        assert!(named("utf-16").keeping_stray_bytes().encode(&to_text(b"\x81")).is_err());
    }
}
