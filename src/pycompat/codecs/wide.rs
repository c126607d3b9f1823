//! UTF-16 and UTF-32.

use super::First;

const MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug)]
pub struct Wide {
    /// Bytes in a code unit: 2 or 4.
    pub width: usize,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Little,
    Big,
    /// Whichever a byte order mark says. Without one, and when writing, little-endian.
    Marked,
}

impl Wide {
    /// What encoded text starts with.
    pub fn mark(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if self.order == Order::Marked {
            self.put(MARK, &mut bytes);
        }
        bytes
    }

    /// The codec that the mark asks for, and the bytes that follow the mark.
    pub fn after_mark(self, bytes: &[u8]) -> (Self, &[u8]) {
        if self.order == Order::Marked {
            for order in [Order::Little, Order::Big] {
                let ordered = Self { order, ..self };
                if ordered.unit(bytes, 0) == Some(MARK.into()) {
                    return (ordered, &bytes[self.width..]);
                }
            }
        }
        (self, bytes)
    }

    pub fn first(self, bytes: &[u8]) -> First {
        let Some(unit) = self.unit(bytes, 0) else { return (None, bytes.len()) };
        if self.width == 4 || !(0xd800..0xdc00).contains(&unit) {
            return (char::from_u32(unit), self.width);
        }
        match self.unit(bytes, 1) {
            Some(low @ 0xdc00..0xe000) => {
                (char::from_u32(0x1_0000 + ((unit - 0xd800) << 10) + low - 0xdc00), 4)
            }
            Some(_) => (None, 2),
            None => (None, bytes.len()),
        }
    }

    pub fn put(self, letter: char, bytes: &mut Vec<u8>) {
        if self.width == 4 {
            return self.put_unit(letter.into(), bytes);
        }
        letter.encode_utf16(&mut [0; 2]).iter().for_each(|unit| self.put_unit((*unit).into(), bytes));
    }

    fn unit(self, bytes: &[u8], index: usize) -> Option<u32> {
        let bytes = bytes.chunks_exact(self.width).nth(index)?.iter();
        let append = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
        Some(if self.order == Order::Big { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    fn put_unit(self, unit: u32, bytes: &mut Vec<u8>) {
        let little = unit.to_le_bytes().into_iter().take(self.width);
        if self.order == Order::Big { bytes.extend(little.rev()) } else { bytes.extend(little) }
    }
}
