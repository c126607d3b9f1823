//! What the steps of one sync share.

use std::fs;
use std::path::{Path, PathBuf};

use super::layout::{Layout, is_own};
use super::lock::{Lock, Pin};
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::{Fetcher, Staging, digest};

pub struct Workspace<'a> {
    pub settings: &'a Settings,
    pub layout: &'a Layout,
    pub fetcher: &'a Fetcher,
    pub staging: &'a Staging,
    /// The versions to keep to. With `--upgrade` it has none.
    pub lock: &'a Lock,
}

/// A role or a collection that the project will have.
pub struct Item {
    pub pin: Pin,
    pub place: PathBuf,
    /// Where it is now: its place, or a folder in the staging area.
    pub folder: PathBuf,
}

impl Workspace<'_> {
    /// The project's own copy of a role or a collection, which is then not fetched.
    /// A run looks `beside` the playbooks before it looks in `.rplay`, and in the `configured` folders after that.
    pub fn own_copy(
        &self,
        beside: &Path,
        configured: impl Iterator<Item = PathBuf>,
        marker: &str,
    ) -> Option<PathBuf> {
        let near = self.layout.folders.iter().map(|folder| folder.join(beside));
        let root = &self.layout.synced.root;
        near.chain(configured.filter(|folder| folder.starts_with(root))).find(|folder| is_own(folder, marker))
    }

    /// Warns if an earlier install has left a copy where a run looks first.
    pub fn warn_if_hidden(&self, beside: &Path, pin: &Pin) {
        let mut copies = self.layout.playbooks.iter().map(|playbook| playbook.with_file_name(beside));
        if let Some(copy) = copies.find(|copy| copy.is_dir()) {
            let message =
                format!("a run takes {} in place of the locked {pin}", self.layout.relative(&copy).display());
            self.fetcher.progress.warn(&Diagnostic::new(message).hint("remove that folder"));
        }
    }
}

/// The checksum of what has just been fetched. Compiled Python is removed first: the checksum leaves it out,
/// because runs add it, and yet Python would run it.
pub fn seal(folder: &Path) -> Result<String> {
    let entries = walkdir::WalkDir::new(folder).contents_first(true).into_iter().flatten();
    for cache in entries.filter(|entry| entry.file_name() == "__pycache__") {
        let path = cache.path();
        let removed =
            if cache.file_type().is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.map_err(|error| Diagnostic::io("remove", path, &error))?;
    }
    digest(folder)
}
