//! The password that a command encrypts with.

use crate::config::Settings;
use crate::diagnostic::Result;
use crate::vault::Secret;

/// Encrypts with one password.
pub struct Sealer<'a> {
    pub secret: Secret,
    pub settings: &'a Settings,
}

impl Sealer<'_> {
    pub fn seal(&self, plain: &[u8]) -> Result<String> {
        self.secret.encrypt(plain, self.settings.vault_encrypt_salt.as_deref().map(str::as_bytes))
    }
}
