//! Ansible's vault format, and the passwords that open it.

mod cipher;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::diagnostic::{Diagnostic, Result};

const MAGIC: &str = "$ANSIBLE_VAULT";
const DEFAULT_LABEL: &str = "default";
const LINE_WIDTH: usize = 80;
/// Only short vaults are remembered, so that copying large ones does not hold them all in memory.
const REMEMBERED_SIZE: usize = 1 << 16;

/// A password and its vault id.
#[derive(Clone)]
pub struct Secret {
    pub label: String,
    pub password: Vec<u8>,
}

/// The run's secrets. The default has none.
#[derive(Clone, Default)]
pub struct Vault {
    secrets: Vec<Secret>,
    /// Try only the secrets whose label is the vault's.
    match_labels: bool,
    /// Deriving a key takes milliseconds, and every host reads the same inline values.
    opened: Arc<Mutex<HashMap<Vec<u8>, Vec<u8>>>>,
}

/// Whether the bytes start like a vault.
pub fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC.as_bytes()) && bytes.is_ascii()
}

impl Vault {
    pub fn new(secrets: Vec<Secret>, match_labels: bool) -> Self {
        Self { secrets, match_labels, opened: Arc::default() }
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub fn decrypt(&self, vaulted: &[u8]) -> Result<Vec<u8>> {
        if vaulted.len() > REMEMBERED_SIZE {
            return self.open(vaulted).map(|(plain, _)| plain);
        }
        if let Some(plain) = self.opened.lock().get(vaulted) {
            return Ok(plain.clone());
        }
        let (plain, _) = self.open(vaulted)?;
        self.opened.lock().insert(vaulted.to_vec(), plain.clone());
        Ok(plain)
    }

    /// The plain bytes, and the password that opened them under the vault's own label.
    pub fn open(&self, vaulted: &[u8]) -> Result<(Vec<u8>, Secret)> {
        let (label, sealed) = parse(vaulted)?;
        if self.secrets.is_empty() {
            return Err(Diagnostic::new("Attempting to decrypt but no vault secrets found")
                .hint("give the password with `--vault-password-file`, `--vault-id` or `--ask-vault-pass`"));
        }
        let labelled = self.secrets.iter().filter(|secret| secret.label == label);
        let others = self.secrets.iter().filter(|secret| secret.label != label && !self.match_labels);
        let opened = labelled.chain(others).find_map(|secret| {
            let plain = sealed.open(&secret.password)?;
            Some((plain, Secret { label: label.to_owned(), password: secret.password.clone() }))
        });
        opened.ok_or_else(|| {
            Diagnostic::new("Decryption failed (no vault secrets were found that could decrypt).")
                .hint(format!("no password that was given opens this vault, whose id is `{label}`"))
        })
    }
}

impl Secret {
    /// The vault's text. The salt is random unless one is given.
    pub fn encrypt(&self, plain: &[u8], salt: Option<&[u8]>) -> Result<String> {
        let mut text = match self.label.as_str() {
            "" | DEFAULT_LABEL => format!("{MAGIC};1.1;AES256\n"),
            label => format!("{MAGIC};1.2;AES256;{label}\n"),
        };
        let body = cipher::Sealed::new(plain, &self.password, salt)?.to_hex();
        for line in body.as_bytes().chunks(LINE_WIDTH) {
            text.extend(line.iter().copied().map(char::from).chain(['\n']));
        }
        Ok(text)
    }
}

/// A vault's label and content.
fn parse(vaulted: &[u8]) -> Result<(&str, cipher::Sealed)> {
    let text = str::from_utf8(vaulted).map(str::trim_start).ok().filter(|text| is_encrypted(text.as_bytes()));
    let text = text.ok_or_else(|| Diagnostic::new("Input is not vault encrypted data."))?;
    let (header, body) = text.split_once('\n').unwrap_or((text, ""));
    let label = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
        [_, _, "AES256"] => DEFAULT_LABEL,
        [_, _, "AES256", label, ..] => label,
        _ => {
            return Err(Diagnostic::new("the vault's first line is not a header for the AES256 cipher")
                .hint("write an inline value as `!vault |`, with the header on a line of its own"));
        }
    };
    let sealed = cipher::Sealed::from_hex(body).ok_or_else(|| {
        Diagnostic::new("Vault format unhexlify error: the vault is damaged")
            .hint("the lines after its header must be whole, and hold only hexadecimal digits")
    })?;
    Ok((label, sealed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(label: &str, password: &str) -> Secret {
        Secret { label: label.into(), password: password.into() }
    }

    #[test]
    fn every_length_round_trips_with_either_line_end() {
        let vault = Vault::new(vec![secret("other", "wrong"), secret("default", "right")], false);
        for length in [0, 15, 16, 17] {
            let plain = vec![b'x'; length];
            let text = secret("prod", "right").encrypt(&plain, None).unwrap();
            assert!(text.starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
            assert_eq!(vault.decrypt(text.replace('\n', "\r\n").as_bytes()).unwrap(), plain);
        }
    }

    #[test]
    fn refuses_wrong_passwords_other_labels_and_damage() {
        let text = secret("prod", "right").encrypt(b"x", None).unwrap();
        let message = |vault: Vault, text: &str| vault.decrypt(text.as_bytes()).unwrap_err().message.clone();
        assert!(message(Vault::default(), &text).contains("no vault secrets found"));
        assert!(
            message(Vault::new(vec![secret("prod", "wrong")], false), &text).contains("Decryption failed")
        );
        assert!(message(Vault::new(vec![secret("dev", "right")], true), &text).contains("Decryption failed"));
        assert!(message(Vault::default(), &text[..text.len() - 2]).contains("damaged"));
    }
}
