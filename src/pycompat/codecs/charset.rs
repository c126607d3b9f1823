//! Encodings that are ASCII and a table of further characters.

use std::ops::Range;

use super::First;

#[derive(Clone, Copy, Debug)]
pub enum Charset {
    /// Each byte is the character with its number, up to this one.
    UpTo(u8),
    /// The characters of the bytes from 0x80 on.
    Upper(&'static [char; 128]),
    /// One of the web's encodings, which `encoding_rs` has, and how Python's differs from it.
    Web(&'static encoding_rs::Encoding, &'static Amendments),
}

/// A character's bytes are given as one big-endian number.
#[derive(Debug)]
pub struct Amendments {
    /// Bytes that mean something else in Python.
    pub own: &'static [(u32, char)],
    /// Characters that the encoding lacks, and the bytes of the like ones that are written for them.
    pub near: &'static [(u32, char)],
    /// Whether Python lacks the bytes that the web has for this character.
    pub lacks: fn(u32, char) -> bool,
    /// The bytes below this one are the characters with their numbers.
    pub direct: u8,
    /// Bytes that the web only reads. Python prefers them to any that come later.
    pub unwritten: Range<u32>,
}

/// In GB 18030.
const LONGEST: usize = 4;

impl Charset {
    pub fn first(self, bytes: &[u8]) -> First {
        let whole = |length| Some((Some(self.character(bytes.get(..length)?)?), length));
        (1..=LONGEST).find_map(whole).unwrap_or((None, 1))
    }

    /// The one character that these bytes are.
    fn character(self, bytes: &[u8]) -> Option<char> {
        match (self, bytes) {
            (_, [byte]) if byte.is_ascii() => Some(char::from(*byte)),
            (Self::UpTo(last), [byte]) if *byte <= last => Some(char::from(*byte)),
            (Self::Upper(table), [byte]) => table.get(usize::from(byte - 0x80)).copied(),
            (Self::Web(_, python), [byte]) if *byte < python.direct => Some(char::from(*byte)),
            (Self::Web(web, python), _) => {
                let code = code_of(bytes);
                if let Some((_, letter)) = python.own.iter().find(|(own, _)| *own == code) {
                    return Some(*letter);
                }
                let text = web.decode_without_bom_handling_and_without_replacement(bytes)?;
                text.parse().ok().filter(|letter| !(python.lacks)(code, *letter))
            }
            _ => None,
        }
    }

    pub fn put(self, letter: char, bytes: &mut Vec<u8>) -> Option<()> {
        if let Ok(byte) = u8::try_from(letter)
            && self.character(&[byte]) == Some(letter)
        {
            bytes.push(byte);
            return Some(());
        }
        let spelling = match self {
            Self::UpTo(_) => return None,
            Self::Upper(table) => vec![(0x80..=0xff).zip(table).find(|(_, known)| **known == letter)?.0],
            Self::Web(web, python) => self.web_spelling(letter, web, python)?,
        };
        bytes.extend(spelling);
        Some(())
    }

    fn web_spelling(
        self,
        letter: char,
        web: &'static encoding_rs::Encoding,
        python: &Amendments,
    ) -> Option<Vec<u8>> {
        if let Some((code, _)) = python.own.iter().find(|(_, own)| *own == letter) {
            return Some(spelling_of(*code));
        }
        // The web writes something for any character, so only what reads back the same will do.
        let reads_back = |spelling: &Vec<u8>| self.character(spelling) == Some(letter);
        match Some(web.encode(&letter.to_string()).0.into_owned()).filter(reads_back) {
            Some(written) if code_of(&written) < python.unwritten.start => Some(written),
            written => {
                let near = || Some(spelling_of(python.near.iter().find(|(_, near)| *near == letter)?.0));
                python.unwritten.clone().map(spelling_of).find(reads_back).or(written).or_else(near)
            }
        }
    }
}

fn code_of(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |code, byte| code << 8 | u32::from(*byte))
}

fn spelling_of(code: u32) -> Vec<u8> {
    code.to_be_bytes().into_iter().skip_while(|byte| *byte == 0).collect()
}
