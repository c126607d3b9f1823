//! Reads a text file, lets a pure function decide its new text, and saves that.

use std::sync::Arc;

use super::saved::text_diff;
use super::{SaveOptions, Saved};
use crate::event::Diff;
use crate::host::{Declined, EditLock, Expect, FileInfo, FileKind, Inspect, MakeFolder, Write};
use crate::modules::prelude::*;
use crate::pycompat::{Encoding, universal_newlines};

/// How often an edit starts again because another program has changed the file meanwhile.
const ATTEMPTS: usize = 100;

/// Beyond this size, sending a guess at the content costs more than the round trip that it saves.
const LARGEST_GUESS: usize = 64 << 10;

/// A host's file as it was read.
pub struct TextFile {
    pub path: HostPath,
    /// `None` if there is no such file.
    pub text: Option<String>,
    /// Also `None` while the content is only a guess.
    pub info: Option<FileInfo>,
    bytes: Option<Arc<[u8]>>,
    encoding: Encoding,
    follow: bool,
}

/// The file that a module edits.
pub struct Subject<'a> {
    pub path: &'a HostPath,
    pub encoding: Encoding,
    /// Write to where a link leads, instead of replacing it. It is read through the link either way.
    pub follow: bool,
}

impl TextFile {
    fn new(subject: &Subject<'_>, bytes: Option<Arc<[u8]>>) -> Result<Self> {
        let Subject { path, encoding, follow } = *subject;
        let undecodable = |_| {
            Diagnostic::new(format!("{path} is not valid text in its encoding"))
                .hint("give the file's `encoding`, such as `latin-1`")
        };
        let text = bytes.as_ref().map(|bytes| encoding.decode(bytes).map_err(undecodable)).transpose()?;
        Ok(Self { path: path.clone(), text, info: None, bytes, encoding, follow })
    }

    fn found(subject: &Subject<'_>, info: Option<FileInfo>) -> Result<Self> {
        let bytes = info.as_ref().map(|file| content_of(subject.path, file)).transpose()?;
        Ok(Self { info, ..Self::new(subject, bytes)? })
    }

    fn write_of(&self, bytes: Arc<[u8]>) -> Write {
        let expect = self.bytes.clone().map_or(Expect::Nothing, Expect::Content);
        Write { expect, follow: self.follow, ..Write::bytes(&self.path, bytes) }
    }
}

/// The content of a file that was inspected with it, or why there is none.
pub fn content_of(path: &HostPath, file: &FileInfo) -> Result<Arc<[u8]>> {
    let problem = match file.kind {
        FileKind::Folder => "is a directory",
        FileKind::File if file.size > Inspect::CONTENT_LIMIT => "is too large to read into memory",
        FileKind::File => "is not readable",
        _ => "is not a regular file",
    };
    file.content.clone().ok_or_else(|| Diagnostic::new(format!("{path} {problem}")))
}

/// What a module makes of a file's text.
pub enum Decision {
    /// Report this, and touch nothing.
    Stop(TaskResult),
    /// Keep the content, settle the attributes, and report these fields.
    Keep(Map),
    Write(String, Map),
}

/// An edit that `ModuleContext::edit` has carried out.
pub enum Edited {
    Stopped(TaskResult),
    Saved(Box<Saved>, Map),
}

/// A link has no content to compare with what was expected.
fn met_link(saved: &Saved) -> bool {
    saved.change.before.as_ref().is_some_and(|file| file.kind == FileKind::Link)
}

/// The failure for a file that must exist.
pub fn missing(noun: &str, path: &HostPath) -> Decision {
    Decision::Stop(TaskResult::failed(format!("{noun} {path} does not exist !")).with("rc", 257))
}

impl ModuleContext {
    /// Keeps the run's other hosts from editing on this machine. A module that reads a file, changes
    /// it and saves it holds this throughout, and takes it only once.
    pub async fn lock_edits(&self) -> Result<Option<EditLock>> {
        if self.check_mode {
            return Ok(None);
        }
        let platform = self.host.platform().await?;
        Ok(Some(self.edit_locks.lock(&platform.machine, &self.host_name).await))
    }

    /// Reads a file, following links. Bytes that are not UTF-8 are kept.
    pub async fn read_text(&self, path: &HostPath) -> Result<TextFile> {
        let found = self.host.request(Inspect::new(path).following().with_content()).await?;
        TextFile::found(
            &Subject { path, encoding: Encoding::UTF8.keeping_stray_bytes(), follow: true },
            found,
        )
    }

    /// Gives a file that was read this text, making it and its folders if need be. A refusal is an error.
    pub async fn save(&self, file: &TextFile, text: &str, options: &SaveOptions) -> Result<Saved> {
        self.store(file, Some(text), options, false).await?.accepted()
    }

    /// Edits a file by compare-and-swap: in one round trip if its content is known from earlier in the run.
    ///
    /// `decide` gets the text, or `None` if there is no file. It may be called again.
    pub(super) async fn edit(
        &self,
        subject: &Subject<'_>,
        options: &SaveOptions,
        decide: &(dyn Fn(Option<&str>) -> Result<Decision> + Sync),
    ) -> Result<Edited> {
        options.attributes.check()?;
        let _lock = self.lock_edits().await?;
        let path = subject.path;
        let decide = |file: &TextFile| decide(file.text.as_deref());
        let mut found = match self.edit_by_guess(subject, options, &decide).await? {
            Some((saved, fields)) if saved.change.declined.is_none() => {
                return Ok(Edited::Saved(saved.into(), fields));
            }
            Some((saved, _)) if saved.change.declined == Some(Declined::Stale) && !met_link(&saved) => {
                saved.change.before
            }
            _ => self.host.request(Inspect::new(path).following().with_content()).await?,
        };
        for _ in 0..ATTEMPTS {
            if found.as_ref().is_some_and(|file| file.kind == FileKind::Folder) {
                return Ok(Edited::Stopped(
                    TaskResult::failed(format!("Path {path} is a directory !")).with("rc", 256),
                ));
            }
            let file = TextFile::found(subject, found)?;
            let (text, fields) = match decide(&file)? {
                Decision::Stop(outcome) => return Ok(Edited::Stopped(outcome)),
                Decision::Keep(fields) => (None, fields),
                Decision::Write(text, fields) => (Some(text), fields),
            };
            let saved = self.store(&file, text.as_deref(), options, true).await?;
            if saved.change.declined != Some(Declined::Stale) {
                let saved = Saved { kept: file.text.filter(|_| self.diff), ..saved.accepted()? };
                return Ok(Edited::Saved(saved.into(), fields));
            }
            found = self.host.request(Inspect::new(path).following().with_content()).await?;
        }
        Err(Diagnostic::new(format!("{path} kept changing while the task tried to edit it")))
    }

    async fn edit_by_guess(
        &self,
        subject: &Subject<'_>,
        options: &SaveOptions,
        decide: &(dyn Fn(&TextFile) -> Result<Decision> + Sync),
    ) -> Result<Option<(Saved, Map)>> {
        let usable = |guess: &Arc<[u8]>| !self.check_mode && guess.len() <= LARGEST_GUESS;
        let (Some(guess), Some(attributes)) =
            (self.host.remembered(subject.path).filter(usable), options.attributes.fixed(false))
        else {
            return Ok(None);
        };
        // Whatever goes wrong with a guess is judged again on the real content.
        let Ok(file) = TextFile::new(subject, Some(Arc::clone(&guess))) else { return Ok(None) };
        let (bytes, diff, fields) = match decide(&file) {
            Ok(Decision::Keep(fields)) => (guess, None, fields),
            Ok(Decision::Write(text, fields)) => match subject.encoding.encode(&text) {
                Ok(bytes) => (bytes.into(), self.text_diff(&file, &text), fields),
                Err(_) => return Ok(None),
            },
            _ => return Ok(None),
        };
        let saved = self.write(Write { attributes, ..file.write_of(bytes) }, options, true).await?;
        if matches!(saved.change.declined, Some(Declined::Invalid(_))) {
            return saved.accepted().map(|_| None);
        }
        Ok(Some((Saved { diff, kept: file.text.filter(|_| self.diff), ..saved }, fields)))
    }

    async fn store(
        &self,
        file: &TextFile,
        text: Option<&str>,
        options: &SaveOptions,
        last: bool,
    ) -> Result<Saved> {
        let Some(text) = text.filter(|text| file.text.as_deref() != Some(text)) else {
            return match file.info.clone() {
                Some(info) => self.settle_known(&file.path, info, &options.attributes).await,
                None => Ok(Saved::new(&file.path, Default::default())),
            };
        };
        let write = file.write_of(file.encoding.encode(text)?.into());
        let mut saved = self.replace(write.clone(), file.info.clone(), options, last).await?;
        if saved.change.declined == Some(Declined::NoParent) {
            self.host.request(MakeFolder { path: file.path.parent(), ..MakeFolder::default() }).await?;
            saved = self.replace(write, None, options, last).await?;
        } else if saved.change.declined == Some(Declined::Stale) && met_link(&saved) {
            // The file that takes the link's place must be as private as the one that was read.
            let inherited =
                file.info.as_ref().map(|info| options.with_attributes(options.attributes.or_those_of(info)));
            let write = Write { expect: Expect::Anything, ..write };
            saved = self.replace(write, None, inherited.as_ref().unwrap_or(options), last).await?;
        }
        if let Some(info) = file.info.clone().filter(|_| self.check_mode) {
            saved.difference = self.settle_known(&file.path, info, &options.attributes).await?.difference;
        }
        self.note_new_attributes(&mut saved, &options.attributes).await?;
        Ok(Saved { diff: self.text_diff(file, text), ..saved })
    }

    fn text_diff(&self, file: &TextFile, text: &str) -> Option<Diff> {
        self.diff.then(|| {
            let header = format!("{} (content)", file.path);
            let before = file.text.as_deref().unwrap_or_default();
            // Ansible does not show that a module has rewritten the line ends.
            let before = if text.contains('\r') { before.into() } else { universal_newlines(before) };
            text_diff(&before, text, &header, &header)
        })
    }
}

impl Edited {
    /// As `outcome`, with the list of two diffs that `lineinfile` and `blockinfile` always return.
    pub fn outcome_with_diffs(self, task: &ModuleContext, backup_key: &str) -> TaskResult {
        let diffs = match &self {
            Self::Saved(saved, _) => {
                Some(Value::list([saved.content_field(), saved.difference.field(&saved.path)]))
            }
            Self::Stopped(_) => None,
        };
        self.outcome(task, backup_key).with_some("diff", diffs)
    }

    /// The result that `lineinfile` and its kin share. `backup_key` is each one's name for the backup.
    pub fn outcome(self, task: &ModuleContext, backup_key: &str) -> TaskResult {
        let (saved, mut fields) = match self {
            Self::Stopped(outcome) => return outcome,
            Self::Saved(saved, fields) => (saved, fields),
        };
        let attributes = saved.difference.with_header(&saved.path);
        if attributes.is_some() {
            let said = fields.get("msg").map(Value::to_string).filter(|_| saved.change.replaced);
            let start = said.map(|said| format!("{said} and ")).unwrap_or_default();
            fields.set("msg", format!("{start}ownership, perms or SE linux context changed"));
        }
        let backup = saved.backup.as_deref();
        let outcome = saved.outcome().with_all(&fields).with_some(backup_key, backup);
        outcome.with_diff(attributes.filter(|_| task.diff))
    }
}
