//! Copies a project's folder, with some files changed.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Files;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::overlay::copies::write_like;
use crate::scratch::Scratch;

/// `into` appears whole or not at all.
pub fn write(root: &Path, files: &Files, into: &Path) -> Result<()> {
    if into.read_dir().map_or(into.exists(), |mut entries| entries.next().is_some()) {
        let error =
            Diagnostic::of(Kind::Usage, format!("{} exists, and is not an empty folder", into.display()));
        return Err(error.hint("name a new folder; an export overwrites nothing"));
    }
    let root = root.canonicalize().map_err(|error| Diagnostic::io("read", root, &error))?;
    let changed =
        files.iter().map(|(path, bytes)| Ok((within(&root, path)?, bytes))).collect::<Result<Vec<_>>>()?;
    let write = || {
        let parent = into.parent().unwrap_or(into);
        std::fs::create_dir_all(parent)?;
        let scratch = Scratch::inside(&parent.canonicalize()?)?;
        let copy = scratch.path().join("tree");
        copy_tree(&root, &copy, scratch.path(), into)?;
        changed.iter().try_for_each(|(name, bytes)| write_like(&root.join(name), &copy.join(name), bytes))?;
        std::fs::rename(copy, into)
    };
    write().map_err(|error: io::Error| Diagnostic::io("write", into, &error))
}

/// Where a file is under `root`, with the links to its folder followed. A link at its own place is replaced.
fn within(root: &Path, path: &Path) -> Result<PathBuf> {
    let real = path
        .ancestors()
        .skip(1)
        .find_map(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
    real.and_then(|real| Some(real.strip_prefix(root).ok()?.to_owned())).ok_or_else(|| {
        Diagnostic::syntax(format!(
            "{} is patched, but a link leads it out of {}",
            path.display(),
            root.display()
        ))
    })
}

fn copy_tree(root: &Path, copy: &Path, scratch: &Path, into: &Path) -> io::Result<()> {
    let is_wanted =
        |entry: &walkdir::DirEntry| entry.file_name() != ".git" && ![scratch, into].contains(&entry.path());
    for entry in WalkDir::new(root).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let (from, kind) = (entry.path(), entry.file_type());
        let to = copy.join(from.strip_prefix(root).map_err(io::Error::other)?);
        if kind.is_dir() {
            std::fs::create_dir_all(to)?;
        } else if kind.is_symlink() {
            symlink(link_target(from, root, into)?, to)?;
        } else if kind.is_file() {
            std::fs::copy(from, to)?;
        }
    }
    Ok(())
}

/// A link within the tree leads into the copy, and one out of it leads where it did.
fn link_target(link: &Path, root: &Path, into: &Path) -> io::Result<PathBuf> {
    let written = link.read_link()?;
    let target = ControllerPath::new(link.with_file_name(&written));
    Ok(match target.strip_prefix(root) {
        Ok(_) if written.is_relative() => written,
        Ok(rest) => into.join(rest),
        Err(_) => target.to_path_buf(),
    })
}
