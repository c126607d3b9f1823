//! What some looks at a host found, and the requests that this is enough to answer.

use std::collections::HashMap;

use super::batch::{Operation, Reply, Step, Stop};
use super::{
    Algorithm, Change, Command, Content, Expect, FileInfo, FileKind, HostPath, Inspect, MakeLink, NotRun,
    Output, Write,
};
use crate::diagnostic::Result;

/// A look may turn out to be needless, so it reads no large file.
const LARGEST: u64 = 16 << 10;
const MOST_LOOKS: usize = 24;
/// Reading a file under these can block, or can itself change something.
const SPECIAL_FOLDERS: [&str; 3] = ["proc", "sys", "dev"];

/// Something that a task is expected to ask about.
pub struct Look {
    pub path: HostPath,
    /// A `Command::probe` of that path.
    pub probe: Option<Command>,
}

impl Look {
    pub fn at(path: HostPath) -> Self {
        Self { path, probe: None }
    }

    /// Whether the path needs no expanding, and leads to ordinary files.
    fn is_plain(&self) -> bool {
        let mut names = self.path.split('/').filter(|name| !name.is_empty());
        self.path.starts_with('/')
            && !self.path.contains(['$', '\0'])
            && !self.path.ends_with('/')
            && !names.clone().any(|name| [".", ".."].contains(&name))
            && names.next().is_some_and(|top| !SPECIAL_FOLDERS.contains(&top))
    }
}

#[derive(Default)]
pub struct Sightings {
    /// `None` where nothing is there.
    files: HashMap<HostPath, Option<FileInfo>>,
    probes: Vec<(Command, Output)>,
}

impl Sightings {
    pub fn steps_for(looks: Vec<Look>) -> Vec<Step> {
        let (mut paths, mut operations) = (Vec::new(), Vec::<Operation>::new());
        for Look { path, probe } in looks.into_iter().filter(Look::is_plain).take(MOST_LOOKS) {
            if !paths.contains(&path) {
                operations.push(
                    Inspect { resolve: true, content_up_to: Some(LARGEST), ..Inspect::new(&path) }.into(),
                );
                paths.push(path);
            }
            operations.extend(probe.map(Into::into));
        }
        operations.into_iter().map(|operation| Step { operation, stop: Stop::Never }).collect()
    }

    pub fn add(&mut self, look: &Operation, reply: Result<Reply>) {
        match (look, reply) {
            (Operation::Inspect(look), Ok(Reply::File(file))) => {
                _ = self.files.insert(look.path.clone(), *file)
            }
            (Operation::Command(probe), Ok(Reply::Output(output))) => {
                self.probes.push((probe.clone(), *output))
            }
            _ => {}
        }
    }

    /// What the host would reply, if that is known and the request would change nothing.
    pub fn answer(&self, operation: &Operation) -> Option<Reply> {
        let unchanged = |file: Option<&FileInfo>| {
            let file = file.map(|file| FileInfo { content: None, resolved: None, ..file.clone() });
            Change { before: file.clone(), after: file, ..Change::default() }
        };
        let change = match operation {
            Operation::Inspect(it) => return Some(Reply::File(self.inspection(it)?.into())),
            Operation::Command(it) => return Some(Reply::Output(self.output(it)?.into())),
            Operation::Write(it) => {
                let (file, content) = self.already_written(it)?;
                Change { checksum: Some(Algorithm::Sha1.of(content)), ..unchanged(Some(file)) }
            }
            Operation::MakeFolder(it) => {
                let is_made =
                    |file: &&FileInfo| file.kind == FileKind::Folder && it.attributes.hold_for(file);
                unchanged(Some(self.solid(&it.path).filter(is_made)?))
            }
            Operation::SetAttributes(it) => {
                unchanged(Some(self.solid(&it.path).filter(|file| it.attributes.hold_for(file))?))
            }
            Operation::MakeLink(it) => unchanged(Some(self.already_linked(it)?)),
            Operation::Remove(it) if self.files.get(&it.path)?.is_none() => unchanged(None),
            _ => return None,
        };
        Some(Reply::Change(change.into()))
    }

    /// What is at the path, if that is known to be anything but a link.
    fn solid(&self, path: &HostPath) -> Option<&FileInfo> {
        self.files.get(path)?.as_ref().filter(|file| file.kind != FileKind::Link)
    }

    fn inspection(&self, asked: &Inspect) -> Option<Option<FileInfo>> {
        let Some(seen) = self.files.get(&asked.path)? else { return Some(None) };
        if asked.follow && seen.kind == FileKind::Link {
            return None;
        }
        let resolved = seen.resolved.clone().filter(|_| asked.resolve);
        let mut file = FileInfo { content: None, resolved, ..seen.clone() };
        if seen.kind == FileKind::File {
            if let Some(algorithm) = asked.checksum {
                file.checksum = Some(algorithm.of(seen.content.as_ref()?));
            }
            if asked.content_up_to.is_some_and(|limit| seen.size <= limit) {
                file.content = Some(seen.content.clone()?);
            }
        }
        Some(Some(file))
    }

    fn output(&self, command: &Command) -> Option<Output> {
        if command.is_probe {
            let is_same =
                |probe: &Command| probe.words == command.words && probe.environment == command.environment;
            return self.probes.iter().find(|(probe, _)| is_same(probe)).map(|(_, output)| output.clone());
        }
        let creates = command.creates.as_ref().filter(|glob| !glob.contains(['*', '?', '[', '\\']))?;
        let exists = self.files.get(&HostPath::new(creates))?.is_some();
        (exists && command.folder.is_none()).then(|| NotRun::Created.into())
    }

    fn already_written<'a>(&'a self, write: &'a Write) -> Option<(&'a FileInfo, &'a [u8])> {
        let (file, Content::Bytes(new)) = (self.solid(&write.path)?, &write.content) else { return None };
        let is_expected = match &write.expect {
            Expect::Anything => true,
            Expect::Nothing => false,
            Expect::Content(old) => old == new,
        };
        (is_expected && file.content.as_ref() == Some(new) && write.attributes.hold_for(file))
            .then_some((file, new))
    }

    fn already_linked(&self, link: &MakeLink) -> Option<&FileInfo> {
        let leads_somewhere = link.force || self.solid(&link.path.parent().join(&link.target)).is_some();
        let file = self.files.get(&link.path)?.as_ref()?;
        (leads_somewhere && file.link_target.as_ref() == Some(&link.target)).then_some(file)
    }
}
