//! Writes a file. Check mode, diff, backup, validation and attributes live here for every module.

use std::io::Read;
use std::sync::Arc;

use super::{FileAttributes, Saved};
use crate::event::Diff;
use crate::host::{
    Algorithm, Change, Content, Declined, Expect, FileInfo, FileKind, Inspect, Write, split_words,
};
use crate::modules::prelude::*;
use crate::value::to_text;

parameters! {
    /// The parameters that all modules share which replace a file's content.
    pub struct SaveOptions {
        /// Keep the old file under a name with the time in it.
        pub backup: bool = false,
        /// A command that must accept the new content first. `%s` stands for the temporary file.
        pub validate: Option<Validator>,
        pub attributes: FileAttributes,
    }
}

impl From<FileAttributes> for SaveOptions {
    fn from(attributes: FileAttributes) -> Self {
        Self { backup: false, validate: None, attributes }
    }
}

/// The words of a `validate` command; none if it is empty.
#[derive(Clone)]
pub struct Validator(Vec<String>);

impl Parameter for Validator {
    fn kind() -> String {
        String::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        let text = String::parse(value)?;
        if !text.is_empty() && !text.contains("%s") {
            return Err(Diagnostic::new(format!("validate must contain %s: {text}")));
        }
        let words = split_words(&text.replace("%%", "%"));
        words.map(Self).map_err(|error| Diagnostic::new(format!("Invalid command syntax: {error}")))
    }
}

impl SaveOptions {
    pub fn with_attributes(&self, attributes: FileAttributes) -> Self {
        Self { backup: self.backup, validate: self.validate.clone(), attributes }
    }

    /// Adds the backup and the validation to a write.
    pub(super) async fn guard(&self, task: &ModuleContext, write: &mut Write) -> Result<()> {
        write.backup = self.backup.then(|| write.path.backup_name());
        write.unsafe_writes = self.attributes.unsafe_writes;
        for word in self.validate.iter().flat_map(|validator| &validator.0) {
            let word = task.host.expand(word).await?;
            write.validate.get_or_insert_default().push(word);
        }
        Ok(())
    }
}

/// One side of a diff, or why it cannot be shown.
enum Side {
    Text(String),
    Binary,
    TooLarge,
}

impl Side {
    fn of(content: Option<&[u8]>, limit: u64) -> Self {
        match content {
            Some(bytes) if bytes.len() as u64 > limit => Self::TooLarge,
            Some(bytes) if bytes.contains(&0) => Self::Binary,
            Some(bytes) => Self::Text(to_text(bytes).into()),
            None => Self::TooLarge,
        }
    }
}

impl ModuleContext {
    /// Carries out a write with these options, or in check mode foresees it. A guard's refusal is in the answer.
    pub async fn put(&self, write: Write, options: &SaveOptions) -> Result<Saved> {
        self.put_then(write, options, false).await
    }

    /// As `put`. `last` promises that the module asks nothing more of the host unless the write is refused.
    pub(super) async fn put_then(
        &self,
        mut write: Write,
        options: &SaveOptions,
        last: bool,
    ) -> Result<Saved> {
        let wanted = &options.attributes;
        wanted.check()?;
        if let Some(attributes) = wanted.fixed(false).filter(|_| !self.check_mode && !self.diff) {
            write.attributes = attributes;
            return self.write(write, options, last).await;
        }
        let content_up_to = self.diff.then(|| self.diff_limit());
        let look = Inspect {
            follow: write.follow,
            checksum: Some(Algorithm::Sha1),
            content_up_to,
            ..Inspect::new(&write.path)
        };
        let before = self.host.request(look).await?;
        let checksum = self.checksum_of(&write.content).await?;
        if let Some(declined) = self.obstacle(&write, before.as_ref()).await? {
            return Ok(Saved::new(
                &write.path,
                Change { before, declined: Some(declined), ..Change::default() },
            ));
        }
        if let Some(file) = before.clone().filter(|file| file.checksum.is_some() && file.checksum == checksum)
        {
            let mut saved = self.settle_known(&write.path, file, wanted).await?;
            saved.change.checksum = checksum;
            return Ok(saved);
        }
        let diff = if self.diff { self.content_diff(&write, before.clone()).await? } else { None };
        let saved = self.replace(write, before, options, last).await?;
        let checksum = saved.change.checksum.clone().or(checksum);
        Ok(Saved { diff, change: Change { checksum, ..saved.change }, ..saved })
    }

    /// Writes over a file that has just been looked at and has other content.
    pub(super) async fn replace(
        &self,
        mut write: Write,
        before: Option<FileInfo>,
        options: &SaveOptions,
        last: bool,
    ) -> Result<Saved> {
        if self.check_mode {
            let change = Change { after: before.clone(), before, replaced: true, ..Change::default() };
            return Ok(Saved::new(&write.path, change));
        }
        let umask = self.umask().await?;
        write.attributes = match before.filter(|file| file.kind != FileKind::Link) {
            Some(file) => options.attributes.for_existing(&file, umask),
            None => options.attributes.for_new(FileKind::File, umask),
        };
        self.write(write, options, last).await
    }

    pub(super) async fn write(&self, mut write: Write, options: &SaveOptions, last: bool) -> Result<Saved> {
        options.guard(self, &mut write).await?;
        let (path, backup) = (write.path.clone(), write.backup.clone());
        let change = if last {
            self.conclude(write, &options.attributes).await?
        } else {
            self.host.request(write).await?
        };
        let backup = backup.filter(|_| change.replaced && change.before.is_some());
        self.label(Saved { backup, ..Saved::new(&path, change) }, &options.attributes).await
    }

    async fn obstacle(&self, write: &Write, before: Option<&FileInfo>) -> Result<Option<Declined>> {
        let Some(before) = before else { return Ok(None) };
        let is_folder = before.kind == FileKind::Folder
            || before.kind == FileKind::Link && self.is_folder(&write.path).await?;
        Ok(match write.expect {
            _ if is_folder => Some(Declined::WrongKind),
            Expect::Nothing => Some(Declined::Stale),
            _ => None,
        })
    }

    /// Whether the path is a folder or a link to one.
    pub async fn is_folder(&self, path: &HostPath) -> Result<bool> {
        let found = self.host.request(Inspect::new(path).following()).await?;
        Ok(found.is_some_and(|file| file.kind == FileKind::Folder))
    }

    pub(super) async fn checksum_of(&self, content: &Content) -> Result<Option<String>> {
        match content {
            Content::Bytes(bytes) => Ok(Some(Algorithm::Sha1.of(bytes))),
            Content::Upload(path) => super::source::checksum(path, Algorithm::Sha1).map(Some),
            Content::Copy(path) => {
                let look = Inspect { checksum: Some(Algorithm::Sha1), ..Inspect::new(path).following() };
                Ok(self.host.request(look).await?.and_then(|file| file.checksum))
            }
        }
    }

    fn diff_limit(&self) -> u64 {
        Some(self.settings.max_diff_size).filter(|limit| *limit > 0).unwrap_or(Inspect::CONTENT_LIMIT)
    }

    async fn content_diff(&self, write: &Write, mut before: Option<FileInfo>) -> Result<Option<Diff>> {
        let limit = self.diff_limit();
        if before.as_ref().is_some_and(|file| file.kind == FileKind::Link) {
            before = self
                .host
                .request(Inspect { content_up_to: Some(limit), ..Inspect::new(&write.path).following() })
                .await?;
        }
        let (content, source): (Arc<[u8]>, _) = match &write.content {
            Content::Bytes(bytes) => (Arc::clone(bytes), write.path.to_string()),
            Content::Upload(path) => {
                let mut start = Vec::new();
                let read = std::fs::File::open(path)
                    .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut start));
                read.map_err(|error| Diagnostic::io("read", path, &error))?;
                (start.into(), path.display().to_string())
            }
            Content::Copy(_) => return Ok(None),
        };
        let before = before.as_ref().filter(|file| file.kind == FileKind::File);
        let old = before.map_or(Side::Text(String::new()), |file| Side::of(file.content.as_deref(), limit));
        let skipped = |reason: String| Diff::Prepared(format!("diff skipped: {reason}\n"));
        Ok(Some(match (old, Side::of(Some(&content), limit)) {
            (Side::Text(old), Side::Text(new)) => Diff::Compared {
                before: old.into(),
                after: new.into(),
                before_header: before.map(|_| write.path.to_string()),
                after_header: Some(source),
            },
            (Side::Binary, _) => skipped("destination file appears to be binary".into()),
            (_, Side::Binary) => skipped("source file appears to be binary".into()),
            (Side::TooLarge, _) => skipped(format!("destination file size is greater than {limit}")),
            (_, Side::TooLarge) => skipped(format!("source file size is greater than {limit}")),
        }))
    }
}
