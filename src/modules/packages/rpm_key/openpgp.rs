//! The fingerprints in an armoured OpenPGP key (RFC 9580), so that the host needs no gpg.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::host::Algorithm;

const PUBLIC_KEY: u8 = 6;
const PUBLIC_SUBKEY: u8 = 14;

pub struct Key {
    /// Both are in capital hexadecimal digits.
    pub fingerprint: String,
    id: String,
}

impl Key {
    /// By its fingerprint, its id or the end of that.
    pub fn answers_to(&self, name: &str) -> bool {
        self.fingerprint == name || self.id.ends_with(name)
    }

    fn of(body: &[u8]) -> Option<Self> {
        let digest =
            |algorithm: Algorithm, start: &[u8]| algorithm.of(&[start, body].concat()).to_uppercase();
        match body.first()? {
            4 => {
                let [high, low] = u16::try_from(body.len()).ok()?.to_be_bytes();
                let fingerprint = digest(Algorithm::Sha1, &[0x99, high, low]);
                Some(Self { id: fingerprint.get(24..)?.into(), fingerprint })
            }
            6 => {
                let length = u32::try_from(body.len()).ok()?.to_be_bytes();
                let fingerprint = digest(Algorithm::Sha256, &[&[0x9b][..], &length].concat());
                Some(Self { id: fingerprint.get(..16)?.into(), fingerprint })
            }
            _ => None,
        }
    }
}

/// The keys and subkeys in the text's first block. None if it has no sound one.
pub fn keys(text: &str) -> Vec<Key> {
    let Some(bytes) = first_block(text) else { return Vec::new() };
    let (mut rest, mut keys) = (bytes.as_slice(), Vec::new());
    while let Some((tag, body)) = take_packet(&mut rest) {
        if [PUBLIC_KEY, PUBLIC_SUBKEY].contains(&tag) {
            keys.extend(Key::of(body));
        }
    }
    keys
}

fn first_block(text: &str) -> Option<Vec<u8>> {
    let (_, rest) = text.split_once("-----BEGIN PGP PUBLIC KEY BLOCK-----")?;
    let (block, _) = rest.split_once("-----END PGP PUBLIC KEY BLOCK-----")?;
    let is_checksum = |line: &str| line.starts_with('=') && line.len() == 5;
    let is_data = |line: &&str| !line.contains(':') && !is_checksum(line);
    STANDARD.decode(block.lines().map(str::trim).filter(is_data).collect::<String>()).ok()
}

fn take_packet<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let header = *bytes.split_off_first()?;
    let mut number = |size: usize| {
        Some(bytes.split_off(..size)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
    };
    let (tag, length) = match header >> 6 {
        0b10 if header & 3 < 3 => (header >> 2 & 0xf, number(1 << (header & 3))?),
        0b11 => match number(1)? {
            first @ ..192 => (header & 0x3f, first),
            first @ ..224 => (header & 0x3f, ((first - 192) << 8) + number(1)? + 192),
            255 => (header & 0x3f, number(4)?),
            _ => return None,
        },
        _ => return None,
    };
    Some((tag, bytes.split_off(..length)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form_of_length() {
        let packet = |header: &[u8], size: usize| {
            let bytes = [header, &vec![4; size]].concat();
            take_packet(&mut bytes.as_slice()).map(|(tag, body)| (tag, body.len()))
        };
        assert_eq!(packet(&[0x98, 3], 9), Some((6, 3)));
        assert_eq!(packet(&[0xb9, 1, 0], 300), Some((14, 256)));
        assert_eq!(packet(&[0xc6, 100], 100), Some((6, 100)));
        assert_eq!(packet(&[0xc6, 0xc5, 0xfb], 2000), Some((6, 1723)));
        assert_eq!(packet(&[0xce, 0xff, 0, 0, 1, 1], 300), Some((14, 257)));
        assert_eq!(packet(&[0x98, 3], 2), None);
    }
}
