//! The primitives that a host offers for files, and their answers.

use std::sync::Arc;

use super::{Algorithm, Attributes, Command, FileInfo, HostPath, Output, random_name};
use crate::config::ControllerPath;
use crate::diagnostic::Result;
use crate::value::Value;

/// Looks at a path. Answers `None` if nothing is there.
#[derive(Clone, Debug, Default)]
pub struct Inspect {
    pub path: HostPath,
    /// Describe what a link leads to.
    pub follow: bool,
    pub resolve: bool,
    pub checksum: Option<Algorithm>,
    /// Also read a regular file, unless it is larger than this.
    pub content_up_to: Option<u64>,
    /// Leave out the content unless it can be read with no change to the access time.
    pub keeps_access_time: bool,
}

impl Inspect {
    /// The most that is ever read into memory.
    pub const CONTENT_LIMIT: u64 = 256 << 20;

    pub fn new(path: impl Into<HostPath>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub fn following(self) -> Self {
        Self { follow: true, ..self }
    }

    pub fn with_content(self) -> Self {
        Self { content_up_to: Some(Self::CONTENT_LIMIT), ..self }
    }
}

/// Something that a task is expected to ask about, so that it can be prefetched.
pub struct Look {
    pub path: HostPath,
    /// A `Command::probe` whose first argument is that path.
    pub probe: Option<Command>,
}

impl Look {
    pub fn at(path: HostPath) -> Self {
        Self { path, probe: None }
    }
}

/// Lists everything below a folder, parents first. Answers `None` if the path is not a folder.
#[derive(Clone, Debug, Default)]
pub struct Walk {
    pub path: HostPath,
    /// 1 for the folder's own entries.
    pub depth: Option<u32>,
    /// Descend into links to folders, and describe what links lead to.
    pub follow: bool,
    pub checksum: Option<Algorithm>,
    /// Describe just these relative paths, those that exist, without descending or following.
    pub only: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Paths relative to the folder, sorted.
    pub entries: Vec<(String, FileInfo)>,
    /// A line for each place that could not be read.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Content {
    Bytes(Arc<[u8]>),
    /// Streamed as it is on disk, and only if the host's file differs.
    Upload(ControllerPath),
    /// Another file on the same host.
    Copy(HostPath),
}

/// What must be at the path for a `Write` to go ahead.
#[derive(Clone, Debug, Default)]
pub enum Expect {
    #[default]
    Anything,
    Nothing,
    /// Compare and swap.
    Content(Arc<[u8]>),
}

/// Replaces a file by rename unless its content already matches, then settles its attributes.
///
/// The new file keeps the old one's owner, mode, ACL and label. An upload that arrives with another
/// checksum than it had at first is a failure. A failure leaves the old file whole.
#[derive(Clone, Debug)]
pub struct Write {
    pub path: HostPath,
    pub content: Content,
    pub attributes: Attributes,
    /// Write to where a link leads. Otherwise the link is replaced, unless it leads to a folder.
    pub follow: bool,
    pub expect: Expect,
    /// Where to keep the old content, if it changes.
    pub backup: Option<HostPath>,
    /// A command that must accept the new content. `%s` in its words stands for the temporary file.
    pub validate: Option<Vec<String>>,
    /// Overwrite in place where renaming fails, as on a bind mount. `None` leaves it to the environment.
    pub unsafe_writes: Option<bool>,
    /// For the validation command, on top of the task's environment.
    pub environment: Vec<(String, String)>,
}

impl Write {
    pub fn new(path: impl Into<HostPath>, content: Content) -> Self {
        Self {
            path: path.into(),
            content,
            attributes: Attributes::default(),
            follow: true,
            expect: Expect::Anything,
            backup: None,
            validate: None,
            unsafe_writes: None,
            environment: Vec::new(),
        }
    }

    pub fn bytes(path: impl Into<HostPath>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::new(path, Content::Bytes(bytes.into()))
    }

    /// What the task says of `unsafe_writes`. With `None`, the host's own environment decides.
    pub(super) fn allows_unsafe_writes(&self) -> Option<bool> {
        let variable = self.environment.iter().rfind(|(name, _)| name == UNSAFE_WRITES);
        self.unsafe_writes.or(variable.map(|(_, value)| is_switched_on(value)))
    }

    pub(super) fn validation(&self) -> Option<Command> {
        let words = self.validate.as_ref()?;
        Some(Command { environment: self.environment.clone(), keeps_path: true, ..Command::new(words) })
    }

    /// Keeps the extension, which some validators go by.
    pub(super) fn temporary_name(&self) -> String {
        let extension =
            self.path.name().rsplit_once('.').filter(|(stem, rest)| !stem.is_empty() && rest.len() < 32);
        extension.map_or(".source".into(), |(_, extension)| format!(".source.{extension}"))
    }
}

pub(super) const UNSAFE_WRITES: &str = "ANSIBLE_UNSAFE_WRITES";

pub(super) fn is_switched_on(text: &str) -> bool {
    Value::from(text).to_switch() == Some(true)
}

/// Makes a folder and its missing parents, all with the attributes, or settles those of one that exists.
#[derive(Clone, Debug, Default)]
pub struct MakeFolder {
    pub path: HostPath,
    pub attributes: Attributes,
}

/// Makes a symbolic link, or repoints one.
#[derive(Clone, Debug, Default)]
pub struct MakeLink {
    pub path: HostPath,
    pub target: String,
    /// Also replace a file, and accept a target that does not exist.
    pub force: bool,
}

/// Settles the attributes of whatever is at a path.
#[derive(Clone, Debug, Default)]
pub struct SetAttributes {
    pub path: HostPath,
    pub attributes: Attributes,
    pub follow: bool,
    /// Decline if the path is a link.
    pub unless_link: bool,
}

/// Sets a file's times, in seconds since 1970. `None` leaves a time alone.
#[derive(Clone, Debug, Default)]
pub struct Touch {
    pub path: HostPath,
    /// Make an empty file if nothing is there.
    pub create: bool,
    pub accessed: Option<Time>,
    pub modified: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    Now,
    At(i64),
}

/// Removes a file, a link or a whole folder, if it is there.
#[derive(Clone, Debug, Default)]
pub struct Remove {
    pub path: HostPath,
}

/// Makes a file or folder with a new name that only its owner can read. Answers with its path.
#[derive(Clone, Debug, Default)]
pub struct MakeTemporary {
    /// By default the first of `$TMPDIR`, `/tmp`, `/var/tmp`, `/dev/shm` and the home folder that is writable.
    pub within: Option<HostPath>,
    pub prefix: String,
    pub suffix: String,
    pub folder: bool,
}

impl MakeTemporary {
    pub(super) fn new_name(&self) -> Result<String> {
        let middle: String = random_name()?.chars().take(8).collect();
        Ok(format!("{}{middle}{}", self.prefix, self.suffix))
    }
}

/// Streams a file to the controller, where it replaces `to` by rename. Links are followed.
///
/// Missing folders above `to` are made. `Change::after` describes the host's file.
#[derive(Clone, Debug)]
pub struct Download {
    pub path: HostPath,
    pub to: ControllerPath,
    /// Transfer nothing if the file has this SHA-1 checksum.
    pub unless_checksum: Option<String>,
    /// Give a new file the permissions of the host's, as sftp does.
    pub keep_mode: bool,
    /// Have the host compute the file's checksum before sending it, for `Change::after`.
    pub checksum: bool,
}

/// What a request that may change something found and did.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub before: Option<FileInfo>,
    pub after: Option<FileInfo>,
    /// Content was written, or something was made, repointed or removed.
    pub replaced: bool,
    /// The SHA-1 checksum of the content, for `Write` and `Download`.
    pub checksum: Option<String>,
    /// Why nothing was done, if a guard stopped it.
    pub declined: Option<Declined>,
}

impl Change {
    pub fn changed(&self) -> bool {
        let attributes = |file: &Option<FileInfo>| file.as_ref().map(|file| (file.uid, file.gid, file.mode));
        self.declined.is_none() && (self.replaced || attributes(&self.before) != attributes(&self.after))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Declined {
    /// The path, a link's target or a copy's source does not exist.
    Missing,
    /// The folder that should hold the path does not exist.
    NoParent,
    /// Something of another kind is in the way; `before` describes it.
    WrongKind,
    /// `Expect` did not hold; `before` is what is there, with its content after `Expect::Content`.
    Stale,
    /// The validation command refused the content.
    Invalid(Box<Output>),
}
