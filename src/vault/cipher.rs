//! AES-256 in counter mode with an HMAC, under keys from PBKDF2.

use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::diagnostic::{Diagnostic, Result};

const ROUNDS: u32 = 10_000;
const BLOCK: usize = 16;

/// Encrypted bytes with what it takes to check and open them.
pub struct Sealed {
    salt: Vec<u8>,
    tag: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl Sealed {
    pub fn new(plain: &[u8], password: &[u8], salt: Option<&[u8]>) -> Result<Self> {
        let salt = salt.map_or_else(random_salt, |salt| Ok(salt.to_vec()))?;
        let (mut cipher, mac) =
            keys(password, &salt).ok_or_else(|| Diagnostic::new("cannot derive a key"))?;
        let padding = BLOCK - plain.len() % BLOCK;
        let mut ciphertext = plain.to_vec();
        ciphertext.resize(plain.len() + padding, padding as u8);
        cipher.apply_keystream(&mut ciphertext);
        let tag = mac.chain_update(&ciphertext).finalize().into_bytes().to_vec();
        Ok(Self { salt, tag, ciphertext })
    }

    /// The plain bytes, if this is the password.
    pub fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let (mut cipher, mac) = keys(password, &self.salt)?;
        mac.chain_update(&self.ciphertext).verify_slice(&self.tag).ok()?;
        let mut plain = self.ciphertext.clone();
        cipher.apply_keystream(&mut plain);
        plain.truncate(plain.len().checked_sub(usize::from(*plain.last()?))?);
        Some(plain)
    }

    /// The three parts in hexadecimal, one to a line, and all that in hexadecimal again.
    pub fn to_hex(&self) -> String {
        hex::encode([&self.salt, &self.tag, &self.ciphertext].map(hex::encode).join("\n"))
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        let lines = hex::decode(text.split_whitespace().collect::<String>()).ok()?;
        let mut parts = lines.splitn(3, |byte| *byte == b'\n').map(|part| hex::decode(part).ok());
        Some(Self { salt: parts.next()??, tag: parts.next()??, ciphertext: parts.next()?? })
    }
}

fn random_salt() -> Result<Vec<u8>> {
    let mut salt = vec![0; 32];
    getrandom::fill(&mut salt).map_err(|error| Diagnostic::new(format!("cannot make a salt: {error}")))?;
    Ok(salt)
}

fn keys(password: &[u8], salt: &[u8]) -> Option<(ctr::Ctr128BE<aes::Aes256>, Hmac<Sha256>)> {
    let mut material = [0; 80];
    pbkdf2::pbkdf2_hmac::<Sha256>(password, salt, ROUNDS, &mut material);
    let cipher = KeyIvInit::new_from_slices(&material[..32], &material[64..]).ok()?;
    Some((cipher, KeyInit::new_from_slice(&material[32..64]).ok()?))
}
