//! What a look at a host found, and the requests that this is enough to answer.

use std::collections::HashMap;

use crate::diagnostic::Result;
use crate::host::{
    Algorithm, Change, Command, Content, Expect, FileInfo, FileKind, HostPath, Inspect, Look, MakeLink,
    NotRun, Operation, Output, Reply, Step, Stop, Write,
};

/// A look may turn out to be needless, so it reads no large file.
const LARGEST: u64 = 16 << 10;
const MOST_LOOKS: usize = 24;
/// Reading a file under these can block, or can itself change something.
const SPECIAL_FOLDERS: [&str; 3] = ["proc", "sys", "dev"];

/// Linux sets a file's access time on the first read after a change, and then once a day.
const SETTLED_MINUTES: u32 = 23 * 60;
/// A probe may read its file, so it runs only where that would leave the access time alone.
const PROBE_GUARD: &str = r#"if [ -f "$1" ]; then
  [ -n "$(find -H "$1" -prune -neweram "$1" -newerac "$1" -amin -MINUTES 2>/dev/null)" ] || exit STATUS
fi
"#;
const HELD_BACK: i32 = 75;

/// The requests that fill a cache. They change nothing, not even an access time.
pub fn steps_for(looks: Vec<Look>) -> Vec<Step> {
    let (mut paths, mut steps) = (Vec::new(), Vec::new());
    for Look { path, probe } in looks.into_iter().filter(|look| is_plain(&look.path)).take(MOST_LOOKS) {
        if !paths.contains(&path) {
            let inspect = Inspect {
                resolve: true,
                content_up_to: Some(LARGEST),
                keeps_access_time: true,
                ..Inspect::new(&path)
            };
            steps.push(Step::new(inspect, Stop::Never));
            paths.push(path);
        }
        steps.extend(probe.map(|probe| Step::new(guarded(probe), Stop::Never)));
    }
    steps
}

/// The request that reads these files, as the tasks that were answered from a cache would have.
pub fn reading(paths: &[HostPath]) -> Option<Step> {
    let script = r#"for file; do [ ! -f "$file" ] || read -r line <"$file"; done 2>/dev/null; :"#;
    let probe = Command::probe(script).args(paths.iter().map(HostPath::as_str));
    (!paths.is_empty()).then(|| Step::new(probe, Stop::Never))
}

fn guarded(mut probe: Command) -> Command {
    if let Some(script) = probe.words.get_mut(2) {
        let guard = PROBE_GUARD.replace("MINUTES", &SETTLED_MINUTES.to_string());
        script.insert_str(0, &guard.replace("STATUS", &HELD_BACK.to_string()));
    }
    probe
}

/// Whether the path needs no expanding, and leads to ordinary files.
fn is_plain(path: &HostPath) -> bool {
    let mut names = path.split('/').filter(|name| !name.is_empty());
    path.starts_with('/')
        && !path.contains(['$', '\0'])
        && !path.ends_with('/')
        && !names.clone().any(|name| [".", ".."].contains(&name))
        && names.next().is_some_and(|top| !SPECIAL_FOLDERS.contains(&top))
}

/// Whether reading the file now would leave its access time as it is.
fn is_settled(file: &FileInfo) -> bool {
    let age = jiff::Timestamp::now().as_duration().as_secs_f64() - file.accessed;
    file.accessed > file.modified.max(file.status_changed) && age < f64::from(SETTLED_MINUTES * 60)
}

#[derive(Default)]
pub struct PrefetchCache {
    /// `None` where nothing is there.
    files: HashMap<HostPath, Option<FileInfo>>,
    probes: Vec<(Command, Output)>,
}

impl PrefetchCache {
    pub fn add(&mut self, look: &Operation, reply: Result<Reply>) {
        match (look, reply) {
            (Operation::Inspect(look), Ok(Reply::File(mut file))) => {
                if let Some(file) = file.as_mut() {
                    let size = file.size;
                    file.content.take_if(|content| content.len() as u64 != size);
                }
                self.files.insert(look.path.clone(), *file);
            }
            (Operation::Command(probe), Ok(Reply::Output(output))) if output.status != HELD_BACK => {
                self.probes.push((probe.clone(), *output));
            }
            _ => {}
        }
    }

    /// Takes a request that was answered from here. If it would have set a file's access time, this
    /// forgets the file and gives its path.
    pub fn note_read(&mut self, operation: &Operation) -> Option<HostPath> {
        let path = match operation {
            Operation::Inspect(it) if it.checksum.is_some() || it.content_up_to.is_some() => &it.path,
            Operation::Write(it) => &it.path,
            _ => return None,
        };
        let file = self.files.get(path)?.as_ref()?;
        if file.kind != FileKind::File || is_settled(file) {
            return None;
        }
        self.files.remove_entry(path).map(|(path, _)| path)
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
            let wanted = guarded(command.clone());
            let is_same =
                |probe: &Command| probe.words == wanted.words && probe.environment == wanted.environment;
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
