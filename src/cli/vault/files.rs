//! Reading vault files, and replacing them in one step.

use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
use crate::report;

pub const STANDARD_STREAM: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub enum Permissions {
    /// For the owner alone.
    Private,
    Kept,
}

/// What `change` makes of the file's content. Its errors name the file.
pub fn read<T>(path: &Path, change: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let mut content = Vec::new();
    let outcome = match path == Path::new(STANDARD_STREAM) {
        true => io::stdin().read_to_end(&mut content),
        false => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut content)),
    };
    outcome.map_err(|error| Diagnostic::io("read", path, &error))?;
    change(&content).map_err(|mut error| {
        error.message = format!("{}: {}", path.display(), error.message);
        error
    })
}

/// Converts every file before any is written, so that a wrong password leaves all as they were.
pub fn read_all<T>(paths: &[PathBuf], change: impl Fn(&[u8]) -> Result<T>) -> Result<Vec<(&Path, T)>> {
    paths.iter().map(|path| Ok((path.as_path(), read(path, &change)?))).collect()
}

pub fn write(path: &Path, content: &[u8], permissions: Permissions) -> Result<()> {
    if path == Path::new(STANDARD_STREAM) {
        return report::print_bytes(content);
    }
    replace(path, content, permissions).map_err(|error| Diagnostic::io("write", path, &error))
}

fn replace(path: &Path, content: &[u8], permissions: Permissions) -> io::Result<()> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return std::fs::write(path, content);
    }
    // A link stays a link: the file that it leads to is replaced.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("/")))?;
    new.write_all(content)?;
    if let Some(old) = old {
        // Only root may give a file away; anyone else's rewrite makes it theirs, as in any editor.
        _ = std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        if permissions == Permissions::Kept {
            new.as_file().set_permissions(old.permissions())?;
        }
    }
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|failure| failure.error)
}
