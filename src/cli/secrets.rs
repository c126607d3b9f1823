//! Passwords from files, scripts and prompts.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Args;

use super::absolute;
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::report;
use crate::value::{PathText, to_text};
use crate::vault::{self, Secret, Vault};

#[derive(Args)]
#[command(next_help_heading = "Vault")]
pub struct VaultFlags {
    /// A password as [LABEL@]SOURCE, where the source is a file, a script or `prompt`. Repeatable
    #[arg(long, value_name = "ID")]
    pub vault_id: Vec<String>,
    /// A file or script that gives a vault password. Repeatable
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    pub vault_password_file: Vec<PathBuf>,
    /// Ask for a vault password
    #[arg(short = 'J', long, alias = "ask-vault-pass", conflicts_with = "vault_password_file")]
    pub ask_vault_password: bool,
}

/// Where a vault password comes from.
pub struct VaultId {
    /// `None` for the default label.
    label: Option<String>,
    /// A path, or `prompt`.
    source: String,
}

impl VaultId {
    pub fn parse(id: &str) -> Self {
        match id.split_once('@') {
            Some((label, source)) => {
                Self { label: Some(label.into()).filter(|_| !label.is_empty()), source: source.into() }
            }
            None => Self { label: None, source: id.into() },
        }
    }

    pub fn file(path: &Path) -> Self {
        Self { label: None, source: absolute(path).to_text().into() }
    }

    pub fn prompt() -> Self {
        Self::parse("prompt")
    }

    /// `earlier` opens a password file that is itself a vault. A `new` password is typed twice.
    fn read(&self, settings: &Settings, earlier: &[Secret], new: bool) -> Result<Secret> {
        let label = self.label.clone().unwrap_or_else(|| settings.vault_identity.clone());
        let password = if self.source == "prompt" {
            let suffix = self.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
            if new { ask_twice(&suffix)? } else { ask(&format!("Vault password{suffix}: "))? }.trim().into()
        } else {
            let path = absolute(&self.source);
            let is_client =
                path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"-client"));
            let arguments: &[&str] = if is_client { &["--vault-id", &label] } else { &[] };
            match read_password(&path, arguments)? {
                vaulted if vault::is_encrypted(&vaulted) => {
                    Vault::new(earlier.to_vec(), false).decrypt(&vaulted)?.trim_ascii().to_vec()
                }
                plain => plain,
            }
        };
        if password.is_empty() {
            return Err(Diagnostic::new("Invalid vault password was provided: it is empty"));
        }
        Ok(Secret { label, password })
    }
}

/// The ids of the configuration and the flags, in the order in which they are tried.
pub fn vault_ids(settings: &Settings, flags: &VaultFlags) -> Vec<VaultId> {
    let named = settings.vault_identity_list.iter().chain(&flags.vault_id).map(|id| VaultId::parse(id));
    let files =
        flags.vault_password_file.iter().chain(&settings.vault_password_file).map(|path| VaultId::file(path));
    let asked = (flags.ask_vault_password || settings.ask_vault_pass).then(VaultId::prompt);
    named.chain(files).chain(asked).collect()
}

pub fn vault(settings: &Settings, flags: &VaultFlags) -> Result<Vault> {
    read_vault(settings, &vault_ids(settings, flags), false)
}

/// An id that cannot be read is only a warning while another one can.
pub fn read_vault(settings: &Settings, ids: &[VaultId], new: bool) -> Result<Vault> {
    let (mut secrets, mut problems) = (Vec::new(), Vec::new());
    for id in ids {
        match id.read(settings, &secrets, new) {
            Ok(secret) => secrets.push(secret),
            Err(problem) if id.source == "prompt" => return Err(problem),
            Err(problem) => problems.push(problem),
        }
    }
    let fatal = if secrets.is_empty() { problems.pop() } else { None };
    problems.iter().for_each(report::warning);
    fatal.map_or_else(|| Ok(Vault::new(secrets, settings.vault_id_match)), Err)
}

/// Asks for or reads the login and become passwords.
pub fn fill_passwords(settings: &mut Settings) -> Result<()> {
    let from_file = |path: &Path| read_password(path, &[]).map(|bytes| to_text(&bytes).into_owned());
    if settings.ask_pass {
        settings.connection_password = Some(ask("SSH password: ")?);
    } else if let Some(path) = &settings.connection_password_file {
        settings.connection_password = Some(from_file(path)?);
    }
    if settings.become_ask_pass {
        let typed = ask(if settings.ask_pass {
            "BECOME password[defaults to SSH password]: "
        } else {
            "BECOME password: "
        })?;
        let same = typed.is_empty() && settings.ask_pass;
        settings.become_password = if same { settings.connection_password.clone() } else { Some(typed) };
    } else if let Some(path) = &settings.become_password_file {
        settings.become_password = Some(from_file(path)?);
    }
    settings.connection_password.take_if(|password| password.is_empty());
    settings.become_password.take_if(|password| password.is_empty());
    Ok(())
}

/// What a script prints, or else the file's content, without the space around it.
fn read_password(path: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let unreadable = |error| Diagnostic::io("read the password file", path, &error);
    let mut password = Vec::new();
    if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut password).map_err(unreadable)?;
    } else if path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0) {
        password = run_script(path, arguments)?;
        while password.pop_if(|byte| b"\r\n".contains(byte)).is_some() {}
        return non_empty(password, path);
    } else {
        password = std::fs::read(path).map_err(unreadable)?;
    }
    non_empty(password.trim_ascii().to_vec(), path)
}

fn non_empty(password: Vec<u8>, path: &Path) -> Result<Vec<u8>> {
    if password.is_empty() {
        return Err(Diagnostic::new(format!("{} gives an empty password", path.display())));
    }
    Ok(password)
}

fn run_script(path: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let not_run =
        |error: Diagnostic| error.hint("if it holds the password itself, remove its executable bit");
    // Some systems would hand a bare password to a shell as a command.
    if !crate::inventory::is_program(path) {
        return Err(not_run(Diagnostic::new(format!("{} is executable, but not a program", path.display()))));
    }
    let mut script = Command::new(absolute(path));
    let output = script.args(arguments).stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| not_run(Diagnostic::io("run the password script", path, &error)))?;
    if !output.status.success() {
        return Err(Diagnostic::new(format!(
            "the password script {} ended with {}",
            path.display(),
            output.status
        )));
    }
    Ok(output.stdout)
}

/// Reads a line from the terminal without echo, or from standard input where there is no terminal.
pub fn ask(prompt: &str) -> Result<String> {
    let failure = |why: &dyn std::fmt::Display| {
        Diagnostic::new(format!("no answer to `{}`: {why}", prompt.trim_end_matches([' ', ':'])))
            .hint("without a terminal, give passwords in files")
    };
    if std::fs::File::open("/dev/tty").is_ok() {
        return rpassword::prompt_password(prompt).map_err(|error| failure(&error));
    }
    report::remark(prompt);
    let line = std::io::stdin().lines().next().ok_or_else(|| failure(&"the input has ended"))?;
    line.map_err(|error| failure(&error))
}

fn ask_twice(suffix: &str) -> Result<String> {
    let password = ask(&format!("New Vault password{suffix}: "))?;
    if password != ask(&format!("Confirm New Vault password{suffix}: "))? {
        return Err(Diagnostic::new("Passwords do not match"));
    }
    Ok(password)
}
