//! Shows plain text to the user's editor, and leaves none of it behind.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

use crate::diagnostic::{Diagnostic, Result};
use crate::scratch::Scratch;

/// The shell's exit codes for a command that it cannot run or find.
const NOT_STARTED: [i32; 2] = [126, 127];

/// The text as the editor left it. The copy has the vault's own name, so that the editor knows its syntax.
pub fn edit(editor: &str, vault: &Path, plain: &[u8]) -> Result<Vec<u8>> {
    let failed = |error: io::Error| Diagnostic::io("edit", vault, &error);
    let folder = Scratch::new("vault").map_err(failed)?;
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
