//! Writes files that come from elsewhere into a new folder, and nowhere else.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::diagnostic::{Diagnostic, Result};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Links are made last, so nothing is ever written through one.
pub struct Tree {
    root: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Tree {
    pub fn new(root: &Path) -> Result<Self> {
        make_folder(root)?;
        Ok(Self { root: root.to_owned(), links: Vec::new() })
    }

    pub fn folder(&mut self, name: &Path) -> Result<()> {
        make_folder(&self.root.join(inside(name)?))
    }

    pub fn file(&mut self, name: &Path, mut content: impl Read, mode: u32) -> Result<()> {
        let path = self.root.join(inside(name)?);
        make_folder(path.parent().unwrap_or(&self.root))?;
        let written = File::create(&path).and_then(|mut file| {
            io::copy(&mut content, &mut file)?;
            file.set_permissions(Permissions::from_mode(mode))
        });
        written.map_err(|error| Diagnostic::new(format!("cannot unpack {}: {error}", name.display())))
    }

    pub fn link(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.links.push((inside(name)?, target.to_owned()));
        Ok(())
    }

    /// Stands in for a hard link to a file that has been written.
    pub fn duplicate(&mut self, name: &Path, original: &Path) -> Result<()> {
        let path = self.root.join(inside(original)?);
        let read = path.metadata().and_then(|status| Ok((fs::read(&path)?, status.mode())));
        let (content, mode) = read.map_err(|error| Diagnostic::io("link to", original, &error))?;
        self.file(name, &content[..], mode)
    }

    /// Copies a file, a link or an empty folder from the same place under `source`.
    pub fn copy(&mut self, source: &Path, name: &Path, mode: fn(u32) -> u32) -> Result<()> {
        let path = source.join(inside(name)?);
        let unreadable = |error| Diagnostic::new(format!("cannot read {}: {error}", name.display()));
        let status = path.symlink_metadata().map_err(unreadable)?;
        if status.is_symlink() {
            self.link(name, &path.read_link().map_err(unreadable)?)
        } else if status.is_dir() {
            self.folder(name)
        } else if status.is_file() {
            self.file(name, File::open(&path).map_err(unreadable)?, mode(status.mode()))
        } else {
            Ok(())
        }
    }

    pub fn finish(self) -> Result<()> {
        for (name, target) in &self.links {
            if name.ancestors().skip(1).any(|parent| self.root.join(parent).is_symlink()) {
                return Err(Diagnostic::new(format!("{} lies behind a link", name.display())));
            }
            let path = self.root.join(name);
            make_folder(path.parent().unwrap_or(&self.root))?;
            std::os::unix::fs::symlink(target, &path)
                .map_err(|error| Diagnostic::io("link", name, &error))?;
        }
        // Only now can it be said where each leads, since it may lead through the others.
        match self.links.iter().find(|(name, _)| !stays_inside(&self.root, name)) {
            Some((name, target)) => Err(Diagnostic::new(format!(
                "the link {} leads outside its folder, to {}",
                name.display(),
                target.display()
            ))),
            None => Ok(()),
        }
    }
}

/// The path without any `.`, unless it is absolute or has a `..`.
pub fn inside(name: &Path) -> Result<PathBuf> {
    let parts = name.components().filter(|part| *part != Component::CurDir);
    if parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(parts.collect());
    }
    Err(Diagnostic::new(format!("the path {} leads outside its folder", name.display())))
}

/// Follows the path as the kernel would, but also where its end does not exist.
pub fn stays_inside(root: &Path, name: &Path) -> bool {
    let (mut reached, mut rest, mut links) = (PathBuf::new(), name.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return true };
        let mut next = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir if reached.pop() => {}
            Component::Normal(part) => match root.join(&reached).join(part).read_link() {
                Ok(_) if links == MOST_LINKS => return false,
                Ok(target) => (next, links) = (target.join(next), links + 1),
                Err(_) => reached.push(part),
            },
            _ => return false,
        }
        rest = next;
    }
}

pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Diagnostic::io("create", path, &error))
}

/// The paths under `root`, relative to it and sorted. Links are not followed.
pub fn walk(root: &Path, mut is_wanted: impl FnMut(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let relative =
        |entry: &walkdir::DirEntry| entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned();
    let entries = walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| is_wanted(&relative(entry)));
    let unreadable = |error| Diagnostic::new(format!("cannot list {}: {error}", root.display()));
    entries.map(|entry| entry.map(|entry| relative(&entry)).map_err(unreadable)).collect()
}

pub fn sha256(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
    Ok(hex::encode(Sha256::digest(bytes)))
}

/// One checksum for the names, contents and links in a folder, and for which files are executable.
/// What an install or a run adds is left out.
pub fn digest(root: &Path) -> Result<String> {
    let is_added = |name: &Path| {
        [".galaxy_install_info", "__pycache__", ".DS_Store"].iter().any(|it| name.ends_with(it))
    };
    let mut digest = Sha256::new();
    for name in walk(root, |name| !is_added(name))? {
        let path = root.join(&name);
        let status = path.symlink_metadata().map_err(|error| Diagnostic::io("read", &path, &error))?;
        let (kind, content) = match path.read_link() {
            Ok(target) => ("link", target.into_os_string().into_encoded_bytes()),
            Err(_) if !status.is_file() => continue,
            Err(_) => {
                (if status.mode() & 0o100 == 0 { "file" } else { "program" }, sha256(&path)?.into_bytes())
            }
        };
        digest.update([name.as_os_str().as_encoded_bytes(), kind.as_bytes(), &content, b""].join(&0));
    }
    Ok(hex::encode(digest.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_links(links: &[(&str, &str)]) -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let mut tree = Tree::new(&folder.path().join("tree"))?;
        tree.file(Path::new("./a/b/file"), &b""[..], 0o644)?;
        links.iter().try_for_each(|(name, target)| tree.link(Path::new(name), Path::new(target)))?;
        let outcome = tree.finish();
        assert_eq!(folder.path().read_dir().unwrap().count(), 1, "{links:?}");
        outcome
    }

    #[test]
    fn a_link_may_lead_anywhere_inside() {
        with_links(&[("a/b/top", "../.."), ("again", "a/b/top/a/b/file"), ("dangling", "a/none")]).unwrap();
    }

    #[test]
    fn no_link_leads_outside() {
        let bad: [&[_]; 7] = [
            &[("up", "..")],
            &[("root", "/")],
            &[("../beside", "tree")],
            &[("up", ".."), ("up/beside", "tree")],
            &[("sly", "a/b/top/.."), ("a/b/top", "../..")],
            &[("gone", "none/../../x")],
            &[("one", "two"), ("two", "one")],
        ];
        for links in bad {
            assert!(with_links(links).is_err(), "{links:?}");
        }
    }
}
