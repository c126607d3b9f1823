//! Shows plain text to the user's editor, and leaves none of it behind.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

use crate::diagnostic::{Diagnostic, Result};
use crate::scratch::Scratch;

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
    if !status.success() {
        let problem =
            format!("the editor `{editor}` ended with {status}, so {} was not saved", vault.display());
        return Err(Diagnostic::new(problem).hint("EDITOR names the editor"));
    }
    Ok(edited)
}
