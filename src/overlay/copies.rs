//! Private copies of files and folders with patches applied, for readers that need a path.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Overlays;
use crate::diagnostic::{Diagnostic, Result};
use crate::scratch::Scratch;

/// A file and its patched content.
pub type Patched = (PathBuf, Vec<u8>);

/// The private folder of each copy, by what was copied and how it was changed.
pub type Copies = HashMap<(Vec<PathBuf>, Vec<Patched>), Scratch>;

impl Overlays {
    /// Copies `originals`, writes `changed` over them, and says where `wanted` is in the copy.
    /// The copies stand to each other as the originals do, so relative paths between them hold.
    pub(super) fn copy_of(
        &self,
        wanted: &Path,
        originals: &[PathBuf],
        changed: Vec<Patched>,
    ) -> Result<PathBuf> {
        let (key, mut copies) = ((originals.to_vec(), changed), self.copies.lock());
        if let Some(folder) = copies.get(&key) {
            return Ok(inside(folder, wanted));
        }
        let folder = copy_patched(originals, &key.1)
            .map_err(|error| Diagnostic::io("make a patched copy of", wanted, &error))?;
        Ok(inside(copies.entry(key).or_insert(folder), wanted))
    }
}

fn inside(folder: &Scratch, original: &Path) -> PathBuf {
    folder.path().join(original.strip_prefix("/").unwrap_or(original))
}

fn copy_patched(originals: &[PathBuf], changed: &[Patched]) -> io::Result<Scratch> {
    let folder = Scratch::new("overlay")?;
    let is_outermost =
        |path: &&PathBuf| !originals.iter().any(|other| other != *path && path.starts_with(other));
    for original in originals.iter().filter(is_outermost).filter(|original| original.is_dir()) {
        // Links are followed, so that nothing written into the copy can reach the original.
        for entry in WalkDir::new(original).follow_links(true) {
            let entry = entry?;
            let copy = inside(&folder, entry.path());
            if entry.file_type().is_dir() {
                std::fs::create_dir_all(copy)?;
            } else {
                std::fs::copy(entry.path(), copy)?;
            }
        }
    }
    changed.iter().try_for_each(|(file, bytes)| write_like(file, &inside(&folder, file), bytes))?;
    Ok(folder)
}

/// Writes a file with the permissions of `original`, if that exists.
pub fn write_like(original: &Path, copy: &Path, bytes: &[u8]) -> io::Result<()> {
    copy.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    // The copy may be read-only, like its original.
    _ = std::fs::remove_file(copy);
    std::fs::write(copy, bytes)?;
    original.metadata().map_or(Ok(()), |status| std::fs::set_permissions(copy, status.permissions()))
}
