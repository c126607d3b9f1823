//! Text encodings, by Python's names.

use crate::modules::prelude::*;
use crate::modules::tools::not_built_in;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    #[default]
    Utf8,
    /// UTF-8 after a byte order mark.
    Utf8Marked,
    /// Each byte is the code point, up to this one: ASCII or Latin-1.
    Bytes(u8),
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    Other(&'static encoding_rs::Encoding),
}

const MARK: char = '\u{feff}';

impl Parameter for Encoding {
    fn kind() -> String {
        "str".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        let name = value.to_text().to_lowercase().replace('_', "-");
        Ok(match name.replace('-', "").as_str() {
            "utf8" | "u8" => Self::Utf8,
            "utf8sig" => Self::Utf8Marked,
            "ascii" | "usascii" => Self::Bytes(0x7f),
            "latin1" | "latin" | "l1" | "iso88591" => Self::Bytes(0xff),
            "utf16" => Self::Utf16 { big_endian: false, marked: true },
            "utf16le" => Self::Utf16 { big_endian: false, marked: false },
            "utf16be" => Self::Utf16 { big_endian: true, marked: false },
            compact => [name.as_str(), compact]
                .into_iter()
                .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()))
                .map(Self::Other)
                .ok_or_else(|| not_built_in(format!("the encoding `{name}`")))?,
        })
    }
}

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        Self::parse(&name.into())
    }

    /// `None` if the bytes are not valid in this encoding.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let strictly = |encoding: &'static encoding_rs::Encoding, bytes| {
            encoding.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
        };
        let unmarked = |text: String| text.strip_prefix(MARK).map(str::to_owned).unwrap_or(text);
        match self {
            Self::Utf8 => strictly(encoding_rs::UTF_8, bytes),
            Self::Utf8Marked => strictly(encoding_rs::UTF_8, bytes).map(unmarked),
            Self::Bytes(last) => {
                bytes.iter().map(|byte| (*byte <= last).then_some(char::from(*byte))).collect()
            }
            Self::Utf16 { big_endian, marked } => {
                let big_endian = big_endian || marked && bytes.starts_with(&[0xfe, 0xff]);
                let text =
                    strictly(if big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE }, bytes)?;
                Some(if marked { unmarked(text) } else { text })
            }
            Self::Other(encoding) => strictly(encoding, bytes),
        }
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let encoded = match self {
            Self::Utf8 => Some(text.into()),
            Self::Utf8Marked => Some(format!("{MARK}{text}").into()),
            Self::Bytes(last) => {
                text.chars().map(|it| u8::try_from(it).ok().filter(|byte| *byte <= last)).collect()
            }
            Self::Utf16 { big_endian, marked } => {
                let units = marked.then_some(MARK as u16).into_iter().chain(text.encode_utf16());
                Some(units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
            }
            Self::Other(encoding) => {
                let (bytes, _, lossy) = encoding.encode(text);
                (!lossy).then(|| bytes.into_owned())
            }
        };
        encoded.ok_or_else(|| Diagnostic::new("the text has a character that its encoding lacks"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_each_encoding() {
        for name in ["UTF8", "utf-8-sig", "latin_1", "utf-16", "utf-16-be", "cp1252", "iso8859-15"] {
            let encoding = Encoding::parse(&name.into()).unwrap();
            assert_eq!(encoding.decode(&encoding.encode("thé\n").unwrap()).unwrap(), "thé\n", "{name}");
        }
    }

    #[test]
    fn loses_nothing_in_silence() {
        assert!(Encoding::Bytes(0xff).encode("€").is_err());
        assert_eq!(Encoding::Utf8.decode(b"caf\xe9"), None);
    }
}
