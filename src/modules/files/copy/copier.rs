//! Where each entry of a folder goes, and what it gets there.

use std::collections::HashMap;

use super::delivery::CopyOptions;
use super::listing::{Entry, Item, Listing};
use crate::host::FileInfo;
use crate::modules::files::{Mode, SaveOptions};
use crate::modules::prelude::*;

/// What the host has under `dest`, by relative name.
pub type Found = HashMap<String, FileInfo>;

pub struct Copier<'a> {
    pub listing: &'a Listing,
    pub delivery: &'a CopyOptions,
    pub task: &'a ModuleContext,
    pub keeps_modes: bool,
}

impl Copier<'_> {
    pub fn path(&self, entry: &Entry) -> HostPath {
        self.delivery.dest.join(&entry.name)
    }

    /// What an entry should get when it is made or replaced.
    pub fn options(&self, entry: &Entry) -> SaveOptions {
        let mut options = self.delivery.options_for(entry.mode);
        options.attributes.mode = match entry.item {
            Item::Link(_) => None,
            _ if self.keeps_modes => Some(Mode::Octal(entry.mode)),
            Item::Folder(_) => self.delivery.directory_mode.clone(),
            Item::File { .. } => options.attributes.mode,
        };
        options
    }
}

/// `a` and `a/b` for `a/b/c`.
pub fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(index, _)| name.split_at(index).0)
}
