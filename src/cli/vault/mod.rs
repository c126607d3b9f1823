//! `rplay vault`, which stands in for `ansible-vault`.

mod editor;
mod files;
mod sealer;
mod strings;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use self::sealer::Sealer;
use super::flags::Verbosity;
use super::secrets::VaultFlags;
use super::secrets::{self, VaultId};
use super::usage;
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::replace::Permissions;
use crate::report;
use crate::value::to_text;
use crate::vault::{Vault, is_encrypted};

#[derive(Subcommand)]
pub enum Action {
    /// Write a new vault in an editor
    Create {
        file: PathBuf,
        /// Start the editor even without a terminal
        #[arg(long)]
        skip_tty_check: bool,
        #[command(flatten)]
        keys: EncryptingKeys,
    },
    /// Encrypt files in place
    Encrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        keys: EncryptingKeys,
    },
    /// Decrypt files in place
    Decrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        keys: Keys,
    },
    /// Print what vaults hold
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        keys: Keys,
    },
    /// Change vaults in an editor
    Edit {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        keys: EncryptingKeys,
    },
    /// Change the password of vaults
    Rekey {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// The new password, as for --vault-id
        #[arg(long, value_name = "ID")]
        new_vault_id: Option<String>,
        /// A file or script that gives the new password
        #[arg(long, value_name = "FILE", conflicts_with = "new_vault_id")]
        new_vault_password_file: Option<PathBuf>,
        #[command(flatten)]
        keys: EncryptingKeys,
    },
    /// Encrypt values for use inside YAML
    #[command(name = "encrypt_string")]
    EncryptString {
        #[command(flatten)]
        strings: strings::Flags,
        #[command(flatten)]
        keys: EncryptingKeys,
    },
}

#[derive(Args)]
pub struct Conversion {
    /// With none, or with -, standard input goes to standard output
    files: Vec<PathBuf>,
    /// Write to this file instead; - for standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Keys {
    #[command(flatten)]
    vault: VaultFlags,
    #[command(flatten)]
    verbosity: Verbosity,
}

#[derive(Args)]
pub struct EncryptingKeys {
    /// The label of the password to encrypt with
    #[arg(long, value_name = "LABEL", help_heading = "Vault")]
    encrypt_vault_id: Option<String>,
    #[command(flatten)]
    keys: Keys,
}

impl Action {
    pub fn run(self, settings: &Settings) -> Result<()> {
        match self {
            Self::Create { file, skip_tty_check, keys } => {
                create(&file, skip_tty_check, &keys.sealer(settings)?)
            }
            Self::Encrypt { files, keys } => {
                let sealer = keys.sealer(settings)?;
                files.convert("Encryption", |plain| match is_encrypted(plain) {
                    true => Err(Diagnostic::new("input is already encrypted")),
                    false => sealer.seal(plain).map(String::into_bytes),
                })
            }
            Self::Decrypt { files, keys } => {
                let vault = keys.vault(settings, false)?;
                files.convert("Decryption", |vaulted| vault.decrypt(vaulted))
            }
            Self::View { files, keys } => view(&files, &keys.vault(settings, false)?),
            Self::Edit { files, keys } => {
                let vault = keys.keys.vault(settings, false)?;
                let chosen = keys.label(settings).map(|_| keys.choose(&vault, settings)).transpose()?;
                files.iter().try_for_each(|file| edit(file, &vault, chosen.as_ref(), settings))
            }
            Self::Rekey { files, new_vault_id, new_vault_password_file, keys } => {
                let new_id = new_vault_id.as_deref().map(VaultId::parse);
                rekey(
                    &files,
                    new_id.or(new_vault_password_file.as_deref().map(VaultId::file)),
                    &keys,
                    settings,
                )
            }
            Self::EncryptString { strings, keys } => strings.run(&keys.sealer(settings)?),
        }
    }
}

impl Keys {
    /// With no password given, one is asked for.
    fn vault(&self, settings: &Settings, new: bool) -> Result<Vault> {
        let mut ids = secrets::vault_ids(settings, &self.vault);
        if ids.is_empty() {
            ids.push(VaultId::prompt());
        }
        secrets::read_vault(settings, &ids, new)
    }
}

impl EncryptingKeys {
    fn label<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        self.encrypt_vault_id.as_deref().or(settings.vault_encrypt_identity.as_deref())
    }

    fn sealer<'a>(&self, settings: &'a Settings) -> Result<Sealer<'a>> {
        self.choose(&self.keys.vault(settings, true)?, settings)
    }

    fn choose<'a>(&self, vault: &Vault, settings: &'a Settings) -> Result<Sealer<'a>> {
        let labels = vault.secrets().iter().map(|secret| secret.label.as_str()).collect::<Vec<_>>().join(",");
        let secret = match (self.label(settings), vault.secrets()) {
            (Some(label), secrets) => {
                secrets.iter().find(|secret| secret.label == label).ok_or_else(|| {
                    Diagnostic::new(format!("no password has the label `{label}`"))
                        .hint(format!("there are: {labels}"))
                })?
            }
            (None, [only]) => only,
            (None, _) => {
                let error = usage(format!("The vault-ids {labels} are available to encrypt"));
                return Err(error.hint("choose one with `--encrypt-vault-id`"));
            }
        };
        Ok(Sealer { secret: secret.clone(), settings })
    }
}

impl Conversion {
    fn convert(mut self, what: &str, change: impl Fn(&[u8]) -> Result<Vec<u8>>) -> Result<()> {
        if self.output.is_some() && self.files.len() > 1 {
            return Err(usage("At most one input file may be used with the --output option"));
        }
        if self.files.is_empty() {
            self.files.push(files::STANDARD_STREAM.into());
        }
        for (file, content) in files::read_all(&self.files, change)? {
            files::write(self.output.as_deref().unwrap_or(file), &content, Permissions::Private)?;
        }
        if std::io::stdout().is_terminal() {
            report::remark(format!("{what} successful"));
        }
        Ok(())
    }
}

fn create(file: &Path, skip_tty_check: bool, sealer: &Sealer) -> Result<()> {
    if !skip_tty_check && !std::io::stdout().is_terminal() {
        return Err(usage("not a tty, editor cannot be opened").hint("`--skip-tty-check` opens it anyway"));
    }
    if file.exists() {
        return Err(
            Diagnostic::new(format!("{} exists", file.display())).hint("change it with `rplay vault edit`")
        );
    }
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("make", folder, &error))?;
    }
    let plain = editor::edit(&sealer.settings.editor, file, b"")?;
    files::write(file, sealer.seal(&plain)?.as_bytes(), Permissions::Private)
}

fn view(files: &[PathBuf], vault: &Vault) -> Result<()> {
    for (_, plain) in files::read_all(files, |vaulted| vault.decrypt(vaulted))? {
        report::print(to_text(&plain))?;
    }
    Ok(())
}

/// The vault keeps its password and label, unless another was chosen.
fn edit(file: &Path, vault: &Vault, chosen: Option<&Sealer>, settings: &Settings) -> Result<()> {
    let (plain, secret) = files::read(file, |vaulted| vault.open(vaulted))?;
    let edited = editor::edit(&settings.editor, file, &plain)?;
    if edited == plain && chosen.is_none() {
        return Ok(());
    }
    let vaulted = chosen.unwrap_or(&Sealer { secret, settings }).seal(&edited)?;
    files::write(file, vaulted.as_bytes(), Permissions::Kept)
}

fn rekey(
    files: &[PathBuf],
    new_id: Option<VaultId>,
    keys: &EncryptingKeys,
    settings: &Settings,
) -> Result<()> {
    let old = keys.keys.vault(settings, false)?;
    let new_ids = match new_id {
        Some(id) => vec![id],
        None if keys.label(settings).is_some() && !settings.vault_identity_list.is_empty() => {
            settings.vault_identity_list.iter().map(|id| VaultId::parse(id)).collect()
        }
        None => vec![VaultId::prompt()],
    };
    let sealer = keys.choose(&secrets::read_vault(settings, &new_ids, true)?, settings)?;
    for (file, vaulted) in files::read_all(files, |vaulted| sealer.seal(&old.decrypt(vaulted)?))? {
        files::write(file, vaulted.as_bytes(), Permissions::Kept)?;
    }
    report::remark("Rekey successful");
    Ok(())
}
