//! Takes the files of a built collection, as its `FILES.json` lists them.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::manifest::{FILES, MANIFEST};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::archive;
use crate::galaxy::fetcher::Staging;
use crate::galaxy::tree::{Tree, inside, sha256};

#[derive(Deserialize)]
struct Listing {
    files: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: PathBuf,
    ftype: String,
    chksum_sha256: Option<String>,
}

/// Gives the collection's folder, in `staging`.
pub fn unpack(artifact: &Path, staging: &Staging) -> Result<PathBuf> {
    let (unpacked, folder) = (staging.fresh(), staging.fresh());
    archive::unpack(artifact, &unpacked)?;
    let (true, Ok(listing)) = (unpacked.join(MANIFEST).is_file(), std::fs::read(unpacked.join(FILES))) else {
        return Err(Diagnostic::new(format!("the archive has no {MANIFEST} and {FILES}"))
            .hint("a collection's archive is made by `ansible-galaxy collection build`"));
    };
    let listing: Listing = serde_json::from_slice(&listing)
        .map_err(|error| Diagnostic::new(format!("{FILES} is not valid: {error}")))?;
    let mut tree = Tree::new(&folder)?;
    for name in [MANIFEST, FILES] {
        tree.copy(&unpacked, Path::new(name), collection_mode)?;
    }
    for file in &listing.files {
        tree.copy(&unpacked, &file.name, collection_mode)?;
        if let ("file", Some(expected)) = (file.ftype.as_str(), &file.chksum_sha256)
            && sha256(&unpacked.join(inside(&file.name)?))? != *expected
        {
            return Err(Diagnostic::new(format!(
                "{} does not have the checksum in {FILES}",
                file.name.display()
            )));
        }
    }
    tree.finish().map(|()| folder)
}

pub fn collection_mode(mode: u32) -> u32 {
    if mode & 0o100 == 0 { 0o644 } else { 0o755 }
}
