//! Carries out file requests on the fake machine, as `local` does on the controller.

use std::io::Write as _;
use std::sync::Arc;

use super::files::{Files, Node};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::host::download::Incoming;
use crate::host::observer::Observer;
use crate::host::{
    Algorithm, Attributes, Change, Command, Content, Declined, Download, Expect, FileInfo, FileKind,
    HostPath, Inspect, MakeFolder, MakeLink, MakeTemporary, Operation, Output, Reply, SetAttributes, Time,
    Touch, Tree, Walk, Write,
};

const NO_SUCH_FILE: &str = "No such file or directory";

type Validate<'a> = &'a mut dyn FnMut(&Command, &mut Files) -> Result<Output>;

fn unchanged(before: Option<FileInfo>) -> Change {
    Change { after: before.clone(), before, ..Change::default() }
}

fn declined(before: Option<FileInfo>, reason: Declined) -> Change {
    Change { declined: Some(reason), ..unchanged(before) }
}

fn made(before: Option<FileInfo>, after: Option<FileInfo>) -> Change {
    Change { before, after, replaced: true, ..Change::default() }
}

impl Files {
    pub(super) fn reply(&mut self, operation: &Operation, validate: Validate<'_>) -> Result<Reply> {
        let change = match operation {
            Operation::Inspect(it) => return Ok(Reply::File(self.inspect(it).into())),
            Operation::Walk(it) => return Ok(Reply::Tree(self.walk(it).into())),
            Operation::MakeTemporary(it) => {
                let path = self.make_temporary(it).ok_or_else(|| operation.failure(NO_SUCH_FILE))?;
                return Ok(Reply::Path(path.into()));
            }
            Operation::Write(it) => self.write(it, validate)?,
            Operation::MakeFolder(it) => self.make_folder(it)?,
            Operation::MakeLink(it) => self.make_link(it),
            Operation::SetAttributes(it) => self.set_attributes(it)?,
            Operation::Touch(it) => self.touch(it).ok_or_else(|| operation.failure(NO_SUCH_FILE))?,
            Operation::Download(it) => self.download(it)?,
            Operation::Remove(it) => {
                let before = self.look(&it.path, false);
                self.remove(&it.path);
                Change { replaced: before.is_some(), before, ..Change::default() }
            }
            Operation::Command(_) => return Err(operation.failure("it is no file request")),
        };
        Ok(Reply::Change(change.into()))
    }

    fn is_folder(&self, path: &str) -> bool {
        self.look(path, true).is_some_and(|file| file.kind == FileKind::Folder)
    }

    /// Of the regular file that the path leads to.
    fn content(&self, path: &str) -> Option<Arc<[u8]>> {
        let node = self.get(&self.resolve(path, true))?;
        (node.kind == FileKind::File).then(|| Arc::clone(&node.content))
    }

    fn describe(&self, path: &str, follow: bool, algorithm: Option<Algorithm>) -> Option<FileInfo> {
        let mut file = self.look(path, follow)?;
        if let (FileKind::File, Some(algorithm)) = (file.kind, algorithm) {
            file.checksum = Some(algorithm.of(&self.content(path)?));
        }
        Some(file)
    }

    fn inspect(&self, request: &Inspect) -> Option<FileInfo> {
        let mut file = self.describe(&request.path, request.follow, request.checksum)?;
        if let Some(end) = self.look(&request.path, true) {
            (file.readable, file.writable, file.executable) = (true, true, end.mode & 0o111 != 0);
        }
        file.resolved = request.resolve.then(|| self.resolve(&request.path, true).into());
        if file.kind == FileKind::File && request.content_up_to.is_some_and(|limit| file.size <= limit) {
            file.content = self.content(&request.path);
        }
        Some(file)
    }

    fn walk(&self, request: &Walk) -> Option<Tree> {
        let root = self.look(&request.path, true).filter(|file| file.kind == FileKind::Folder)?;
        let describe = |name: &str, follow| self.describe(&request.path.join(name), follow, request.checksum);
        let mut tree = Tree::default();
        let mut folders = Vec::new();
        match &request.only {
            Some(names) => {
                tree.entries.extend(names.iter().filter_map(|it| Some((it.clone(), describe(it, false)?))))
            }
            None => folders.push((String::new(), vec![root.inode])),
        }
        while let Some((prefix, above)) = folders.pop() {
            for name in self.names_in(&request.path.join(&prefix)) {
                let name = format!("{prefix}{name}");
                let file = describe(&name, request.follow).or_else(|| describe(&name, false))?;
                if above.contains(&file.inode) {
                    tree.problems.push(format!("./{name}: File system loop detected"));
                    continue;
                }
                if file.kind == FileKind::Folder && request.depth.is_none_or(|it| above.len() < it as usize) {
                    folders.push((format!("{name}/"), [&above[..], &[file.inode]].concat()));
                }
                tree.entries.push((name, file));
            }
        }
        tree.entries.sort_by(|(left, _), (right, _)| left.cmp(right));
        Some(tree)
    }

    /// Gives a file the attributes, and describes it afterwards.
    fn settle(&mut self, path: &str, attributes: &Attributes, follow: bool) -> Result<Option<FileInfo>> {
        let path = self.resolve(path, follow);
        if let Some(node) = self.get(&path) {
            let settled = node.clone().with(attributes)?;
            if settled != *node {
                self.put(&path, settled);
            }
        }
        Ok(self.look(&path, false))
    }

    fn set_attributes(&mut self, request: &SetAttributes) -> Result<Change> {
        let is_link = self.get(&request.path).is_some_and(|node| node.kind == FileKind::Link);
        Ok(match self.look(&request.path, request.follow) {
            None => declined(None, Declined::Missing),
            before if request.unless_link && is_link => declined(before, Declined::WrongKind),
            before => Change {
                after: self.settle(&request.path, &request.attributes, request.follow)?,
                ..unchanged(before)
            },
        })
    }

    fn make_folder(&mut self, MakeFolder { path, attributes }: &MakeFolder) -> Result<Change> {
        let before = self.look(path, true).or_else(|| self.look(path, false));
        if self.is_folder(path) {
            return Ok(Change { after: self.settle(path, attributes, true)?, ..unchanged(before) });
        }
        if before.is_some() {
            return Ok(declined(before, Declined::WrongKind));
        }
        let parent = MakeFolder { path: path.parent(), attributes: attributes.clone() };
        if !self.is_folder(&parent.path) && self.make_folder(&parent)?.declined.is_some() {
            return Err(Diagnostic::new(format!("cannot make {path}: Not a directory")));
        }
        self.put(path, Node::folder().with(attributes)?);
        Ok(made(None, self.look(path, true)))
    }

    fn make_link(&mut self, request: &MakeLink) -> Change {
        let (before, folder) = (self.look(&request.path, false), request.path.parent());
        let obstacle = match &before {
            _ if !request.force && self.look(&folder.join(&request.target), true).is_none() => {
                Some(Declined::Missing)
            }
            None => (!self.is_folder(&folder)).then_some(Declined::NoParent),
            Some(file) if file.link_target.as_ref() == Some(&request.target) => return unchanged(before),
            Some(file) if file.kind == FileKind::Link => None,
            Some(file) => (file.kind == FileKind::Folder || !request.force).then_some(Declined::WrongKind),
        };
        if let Some(reason) = obstacle {
            return declined(before, reason);
        }
        self.put(&request.path, Node::link(&request.target));
        made(before, self.look(&request.path, false))
    }

    /// `None` if the folder is missing.
    fn touch(&mut self, request: &Touch) -> Option<Change> {
        let path = self.resolve(&request.path, true);
        let before = self.look(&path, false);
        let mut node = match self.get(&path) {
            Some(node) => node.clone(),
            None if !request.create => return Some(declined(None, Declined::Missing)),
            None => self.is_folder(&HostPath::new(&path).parent()).then(|| Node::file(""))?,
        };
        for (time, wanted) in [(&mut node.accessed, request.accessed), (&mut node.modified, request.modified)]
        {
            match wanted {
                Some(Time::Now) => *time = self.tick(),
                Some(Time::At(seconds)) => *time = seconds,
                None => {}
            }
        }
        self.put(&path, node);
        Some(Change {
            replaced: before.is_none(),
            before,
            after: self.look(&path, false),
            ..Change::default()
        })
    }

    /// The names are `tmp1`, `tmp2` and so on, so that a test can know them.
    fn make_temporary(&mut self, request: &MakeTemporary) -> Option<HostPath> {
        let folder = request.within.clone().unwrap_or_else(|| "/tmp".into());
        if !self.is_folder(&folder) {
            return None;
        }
        let mut paths =
            (1..=u16::MAX).map(|it| folder.join(&format!("{}tmp{it}{}", request.prefix, request.suffix)));
        let path = paths.find(|path| self.get(path).is_none())?;
        let node = if request.folder { Node::folder() } else { Node::file("") };
        self.put(&path, Node { mode: node.mode & 0o700, ..node });
        Some(path)
    }

    fn write(&mut self, write: &Write, validate: Validate<'_>) -> Result<Change> {
        let path = HostPath::new(self.resolve(&write.path, write.follow));
        let mut before = self.look(&path, false);
        if let Some(reason) = self.obstacle(&path, &mut before, write) {
            return Ok(declined(before, reason));
        }
        let content: Arc<[u8]> = match &write.content {
            Content::Bytes(bytes) => Arc::clone(bytes),
            Content::Upload(source) => {
                std::fs::read(source).map_err(|error| Diagnostic::io("read", source, &error))?.into()
            }
            Content::Copy(source) => self
                .content(source)
                .ok_or_else(|| Diagnostic::new(format!("cannot write {path}: Is a directory")))?,
        };
        let checksum = Some(Algorithm::Sha1.of(&content));
        let old = self.get(&path).filter(|node| node.kind == FileKind::File).cloned();
        if old.as_ref().is_some_and(|old| old.content == content) {
            return Ok(Change {
                after: self.settle(&path, &write.attributes, false)?,
                checksum,
                ..unchanged(before)
            });
        }
        let model = old.unwrap_or_else(|| Node::file(""));
        let new = Node { content, inode: 0, accessed: 0, modified: 0, ..model }.with(&write.attributes)?;
        if let Some(mut validation) = write.validation() {
            let temporary = path.parent().join(&write.temporary_name());
            validation.words.iter_mut().for_each(|word| *word = word.replace("%s", &temporary));
            self.put(&temporary, new.clone());
            let output = validate(&validation, self);
            self.remove(&temporary);
            let output = output?;
            if !output.succeeded() {
                return Ok(Change { checksum, ..declined(before, Declined::Invalid(output.into())) });
            }
        }
        if let (Some(backup), Some(old)) = (&write.backup, self.get(&self.resolve(&path, true)).cloned()) {
            self.put(backup, Node { inode: 0, ..old });
        }
        if new.is_mount_point && write.allows_unsafe_writes() != Some(true) {
            return Err(Diagnostic::new(format!("cannot write {path}: Device or resource busy")));
        }
        self.put(&path, new);
        Ok(Change { checksum, ..made(before, self.look(&path, false)) })
    }

    fn obstacle(&self, path: &HostPath, before: &mut Option<FileInfo>, write: &Write) -> Option<Declined> {
        if self.is_folder(path) {
            return Some(Declined::WrongKind);
        }
        let is_as_expected = match (&write.expect, before.as_mut()) {
            (Expect::Anything, _) | (Expect::Nothing, None) => true,
            (Expect::Content(expected), Some(file)) if file.kind == FileKind::File => {
                file.content = self.content(path);
                file.content.as_ref() == Some(expected)
            }
            _ => false,
        };
        match &write.content {
            _ if !is_as_expected => Some(Declined::Stale),
            Content::Copy(source) if self.look(source, true).is_none() => Some(Declined::Missing),
            _ => (!self.is_folder(&path.parent())).then_some(Declined::NoParent),
        }
    }

    fn download(&self, request: &Download) -> Result<Change> {
        let wants_checksum = request.checksum || request.unless_checksum.is_some();
        let before = self.describe(&request.path, true, wants_checksum.then_some(Algorithm::Sha1));
        let Some(content) = self.content(&request.path) else {
            let reason = if before.is_some() { Declined::WrongKind } else { Declined::Missing };
            return Ok(declined(before, reason));
        };
        let checksum = Some(Algorithm::Sha1.of(&content));
        if checksum == request.unless_checksum {
            return Ok(Change { checksum, ..unchanged(before) });
        }
        let is_growing = self.get(&request.path).is_some_and(|node| node.is_growing);
        let content = [&content[..], &b"+"[..usize::from(is_growing)]].concat();
        let observer = Observer { events: Events::default(), host: "fake".into() };
        let mut incoming = Incoming::new(request, before.as_ref(), observer.progress(&request.path, 0))?;
        incoming.write_all(&content).map_err(|error| incoming.failure(&error))?;
        Ok(Change { checksum: Some(incoming.finish()?), ..made(before.clone(), before) })
    }
}
