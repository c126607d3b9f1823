//! What a source folder holds.

use std::path::{Path, PathBuf};

use crate::config::ControllerPath;
use crate::host::{Algorithm, Content, FileKind, Walk};
use crate::modules::files::source::{checksum, mode_of};
use crate::modules::prelude::*;
use crate::value::PathText;

/// How much of a folder's content is held in memory at once.
const MEMORY: usize = 16 << 20;

/// Parents come before what they hold.
#[derive(Default)]
pub struct Listing {
    /// Where under `dest` the source folder itself goes; empty for `dest` itself.
    pub top: String,
    pub entries: Vec<Entry>,
    /// Whether the entries describe what links lead to.
    pub follows: bool,
}

pub struct Entry {
    /// Relative to `dest`.
    pub name: String,
    pub item: Item,
    pub mode: u32,
}

pub enum Item {
    /// With its path, if it is on the host.
    Folder(Option<HostPath>),
    Link(String),
    File {
        content: Content,
        checksum: Option<String>,
    },
}

struct Scan<'a> {
    follow: bool,
    decrypt: bool,
    task: &'a ModuleContext,
    /// The real paths of the folders that lead here, to notice a link that goes in a circle.
    above: Vec<PathBuf>,
    held: usize,
    entries: Vec<Entry>,
}

impl Listing {
    pub fn of_controller(
        path: &Path,
        top: &str,
        follow: bool,
        decrypt: bool,
        task: &ModuleContext,
    ) -> Result<Self> {
        let mut scan = Scan { follow, decrypt, task, above: Vec::new(), held: 0, entries: Vec::new() };
        scan.folder(path, top)?;
        Ok(Self { top: top.into(), entries: scan.entries, follows: follow })
    }

    pub async fn of_host(path: &HostPath, top: &str, follow: bool, task: &ModuleContext) -> Result<Self> {
        let walk = Walk { path: path.clone(), follow, checksum: Some(Algorithm::Sha1), ..Walk::default() };
        let tree = task.host.request(walk).await?.unwrap_or_default();
        if let Some(problem) = tree.problems.first() {
            return Err(Diagnostic::new(format!("cannot read all of {path}: {problem}")));
        }
        let mut entries = Vec::new();
        for (name, file) in tree.entries {
            let item = match file.kind {
                FileKind::Folder => Item::Folder(Some(path.join(&name))),
                FileKind::Link => Item::Link(file.link_target.unwrap_or_default()),
                FileKind::File => {
                    Item::File { content: Content::Copy(path.join(&name)), checksum: file.checksum }
                }
                _ => return Err(Diagnostic::new(format!("{} is not a regular file", path.join(&name)))),
            };
            entries.push(Entry { name: below(top, &name), item, mode: file.mode });
        }
        Ok(Self { top: top.into(), entries, follows: follow })
    }
}

fn below(folder: &str, name: &str) -> String {
    HostPath::new(folder).join(name).to_string()
}

impl Scan<'_> {
    fn folder(&mut self, path: &Path, name: &str) -> Result<()> {
        let fault = |error| Diagnostic::io("read", path, &error);
        let children =
            std::fs::read_dir(path).map_err(fault)?.map(|child| child.map(|child| child.file_name()));
        let mut children = children.collect::<Result<Vec<_>, _>>().map_err(fault)?;
        children.sort();
        self.above.push(path.canonicalize().map_err(fault)?);
        for child in children {
            let path = path.join(&child);
            self.entry(&path, below(name, &child.to_text()))?;
        }
        self.above.pop();
        Ok(())
    }

    fn entry(&mut self, path: &Path, name: String) -> Result<()> {
        if let Ok(target) = path.read_link() {
            let leads_on = path
                .canonicalize()
                .is_ok_and(|real| !self.above.iter().any(|above| above.starts_with(&real)));
            if !(self.follow && leads_on) {
                self.entries.push(Entry { name, item: Item::Link(target.to_text().into()), mode: 0o777 });
                return Ok(());
            }
        }
        let source = ControllerPath::new(path);
        let mode = mode_of(&source)?;
        if path.is_dir() {
            self.entries.push(Entry { name: name.clone(), item: Item::Folder(None), mode });
            return self.folder(path, &name);
        }
        if !path.is_file() {
            return Err(Diagnostic::new(format!("{} is not a regular file", path.display())));
        }
        let item = self.file(source)?;
        self.entries.push(Entry { name, item, mode });
        Ok(())
    }

    fn file(&mut self, path: ControllerPath) -> Result<Item> {
        let Content::Bytes(bytes) = self.task.content_of(&path, self.decrypt)? else {
            return Ok(Item::File {
                checksum: Some(checksum(&path, Algorithm::Sha1)?),
                content: Content::Upload(path),
            });
        };
        let checksum = Some(Algorithm::Sha1.of(&bytes));
        self.held += bytes.len();
        // What was decrypted is shorter than its file, and exists nowhere but in memory.
        let on_disk =
            self.held > MEMORY && path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64);
        Ok(Item::File {
            content: if on_disk { Content::Upload(path) } else { Content::Bytes(bytes) },
            checksum,
        })
    }
}
