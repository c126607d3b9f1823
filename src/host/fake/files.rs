//! The fake machine's file system. Anyone may do anything in it, and reading sets no access time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use crate::diagnostic::Result;
use crate::host::file::{unknown_group, unknown_user};
use crate::host::{Attributes, FileInfo, FileKind, HostPath};
use crate::value::to_text;

pub const HOME: &str = "/root";
pub const UMASK: u32 = 0o022;
/// Each is a user and a group.
const ACCOUNTS: [(&str, u32); 3] = [("root", 0), ("app", 1000), ("web", 1001)];
/// The clock starts here, and goes on by a second with each change.
const EPOCH: i64 = 1_700_000_000;
const MOST_LINKS: usize = 40;

#[derive(Clone, Default, PartialEq)]
pub struct Node {
    pub kind: FileKind,
    /// A file's content, or what a link says.
    pub content: Arc<[u8]>,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// `Files::put` chooses each of these three if it is 0.
    pub inode: u64,
    pub accessed: i64,
    pub modified: i64,
    /// Nothing can be renamed over it.
    pub is_mount_point: bool,
    /// A download gets one byte more than the host took the checksum of.
    pub is_growing: bool,
}

impl Node {
    pub fn file(content: impl AsRef<[u8]>) -> Self {
        Self { content: content.as_ref().into(), mode: 0o666 & !UMASK, ..Self::default() }
    }

    pub fn folder() -> Self {
        Self { kind: FileKind::Folder, mode: 0o777 & !UMASK, ..Self::default() }
    }

    pub fn link(target: &str) -> Self {
        Self { kind: FileKind::Link, mode: 0o777, ..Self::file(target) }
    }

    pub fn text(&self) -> String {
        to_text(&self.content).into_owned()
    }

    pub fn with(mut self, attributes: &Attributes) -> Result<Self> {
        let id = |name: &str| {
            ACCOUNTS.iter().find(|(known, _)| *known == name).map(|(_, id)| *id).or(name.parse().ok())
        };
        if let Some(owner) = &attributes.owner {
            self.uid = id(owner).ok_or_else(|| unknown_user(owner))?;
        }
        if let Some(group) = &attributes.group {
            self.gid = id(group).ok_or_else(|| unknown_group(group))?;
        }
        if self.kind != FileKind::Link {
            self.mode = attributes.mode.unwrap_or(self.mode);
        }
        Ok(self)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} {:o} {}:{} {:?}", self.kind, self.mode, self.uid, self.gid, self.text())
    }
}

#[derive(Clone)]
pub struct Files {
    /// By absolute path, with no link on the way.
    nodes: BTreeMap<String, Node>,
    ticks: u32,
}

impl Default for Files {
    fn default() -> Self {
        let mut files = Self { nodes: BTreeMap::new(), ticks: 0 };
        for folder in ["/", "/etc", HOME, "/srv", "/tmp"] {
            files.put(folder, Node::folder());
        }
        files
    }
}

impl Files {
    /// Also makes the folders above it.
    pub fn put(&mut self, path: &str, mut node: Node) {
        let path = self.resolve(path, false);
        let parent = HostPath::new(&path).parent();
        if path != "/" && !self.nodes.contains_key(parent.as_str()) {
            self.put(&parent, Node::folder());
        }
        let now = self.tick();
        if node.inode == 0 {
            node.inode = 1000 + u64::from(self.ticks);
        }
        for time in [&mut node.accessed, &mut node.modified] {
            if *time == 0 {
                *time = now;
            }
        }
        self.nodes.insert(path, node);
    }

    pub fn remove(&mut self, path: &str) {
        let path = self.resolve(path, false);
        let below = format!("{path}/");
        self.nodes.retain(|other, _| *other != path && !other.starts_with(&below));
    }

    pub fn get(&self, path: &str) -> Option<&Node> {
        self.nodes.get(&self.resolve(path, false))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.nodes.keys().map(String::as_str)
    }

    pub fn changed_since(&self, before: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.nodes.keys().chain(before.nodes.keys()).collect();
        paths.into_iter().filter(|path| self.nodes.get(*path) != before.nodes.get(*path)).cloned().collect()
    }

    pub fn look(&self, path: &str, follow: bool) -> Option<FileInfo> {
        let node = self.nodes.get(&self.resolve(path, follow))?;
        let name = |id| ACCOUNTS.iter().find(|(_, known)| *known == id).map(|(name, _)| (*name).to_owned());
        (!path.is_empty()).then(|| FileInfo {
            kind: node.kind,
            mode: node.mode,
            uid: node.uid,
            gid: node.gid,
            owner: name(node.uid),
            group: name(node.gid),
            size: node.content.len() as u64,
            inode: node.inode,
            device: 1,
            links: self.nodes.values().filter(|other| other.inode == node.inode).count() as u64,
            accessed: node.accessed as f64,
            modified: node.modified as f64,
            status_changed: node.modified as f64,
            link_target: (node.kind == FileKind::Link).then(|| node.text()),
            ..FileInfo::default()
        })
    }

    pub(super) fn tick(&mut self) -> i64 {
        self.ticks += 1;
        EPOCH + i64::from(self.ticks)
    }

    pub(super) fn names_in(&self, folder: &str) -> Vec<String> {
        let prefix = format!("{}/", self.resolve(folder, true).trim_end_matches('/'));
        let below = self.paths().filter_map(|path| path.strip_prefix(&prefix));
        below.filter(|name| !name.is_empty() && !name.contains('/')).map(str::to_owned).collect()
    }

    pub(super) fn has_match(&self, pattern: &str) -> bool {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        self.get(pattern).is_some()
            || glob::Pattern::new(pattern)
                .is_ok_and(|glob| self.paths().any(|it| glob.matches_with(it, options)))
    }

    /// The absolute path with its links resolved, as far as it exists. `follow` includes the last name.
    pub(super) fn resolve(&self, path: &str, follow: bool) -> String {
        let reversed = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let (mut pending, mut done, mut links) =
            (reversed(&HostPath::new(HOME).join(path)), String::new(), 0);
        while let Some(name) = pending.pop() {
            let next = format!("{done}/{name}");
            match (name.as_str(), self.nodes.get(&next)) {
                ("" | ".", _) => {}
                ("..", _) => done.truncate(done.rfind('/').unwrap_or(0)),
                (_, Some(node))
                    if node.kind == FileKind::Link
                        && (follow || !pending.is_empty())
                        && links < MOST_LINKS =>
                {
                    links += 1;
                    if node.content.starts_with(b"/") {
                        done.clear();
                    }
                    pending.extend(reversed(&node.text()));
                }
                _ => done = next,
            }
        }
        if done.is_empty() { "/".into() } else { done }
    }
}
