//! Shows plain text to the user's editor, and leaves none of it behind.

use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::diagnostic::{Diagnostic, Result};

/// The shell's exit codes for a command that it cannot run or find.
const NOT_STARTED: [i32; 2] = [126, 127];

/// The text as the editor left it. The copy has the vault's own name, so that the editor knows its syntax.
pub fn edit(editor: &str, vault: &Path, plain: &[u8]) -> Result<Vec<u8>> {
    let failed = |error: io::Error| Diagnostic::io("edit", vault, &error);
    let private = std::fs::Permissions::from_mode(0o700);
    let folder =
        tempfile::Builder::new().prefix("rplay-vault-").permissions(private).tempdir().map_err(failed)?;
    let _janitor = Janitor::watch(folder.path()).map_err(failed)?;
    let copy = folder.path().join(vault.file_name().unwrap_or("vault".as_ref()));
    let file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&copy);
    file.and_then(|mut file| file.write_all(plain)).map_err(failed)?;
    let status = Command::new("/bin/sh").arg("-c").arg(format!("exec {editor} \"$0\"")).arg(&copy).status();
    let status = status.map_err(failed)?;
    let edited = std::fs::read(&copy).map_err(failed)?;
    let zeros = vec![0; edited.len()];
    _ = std::fs::File::options()
        .write(true)
        .open(&copy)
        .and_then(|mut file| file.write_all(&zeros).and(file.sync_all()));
    // Some editors exit with an error after a good save, so only one that died or never ran counts as failed.
    if status.code().is_none_or(|code| NOT_STARTED.contains(&code)) {
        return Err(Diagnostic::new(format!("the editor `{editor}` ended with {status}")).hint("set EDITOR"));
    }
    Ok(edited)
}

/// A process that removes a folder, swap files and all, when its input closes: even if rplay is killed.
struct Janitor(Child);

impl Janitor {
    fn watch(folder: &Path) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT TERM; read -r _; rm -rf \"$0\""]).arg(folder);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map(Self)
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.0.wait();
    }
}
