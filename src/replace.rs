//! Replaces a file on the controller in one step, so that a full disk cannot leave half of it.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Permissions {
    /// For the owner alone.
    Private,
    Kept,
}

pub fn replace(path: &Path, content: &[u8], permissions: Permissions) -> io::Result<()> {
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
