//! A command to run on a host, and what came of it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::HostPath;

/// How long a finished command's pipes may stay open, as in Ansible.
pub(super) const LINGER: Duration = Duration::from_secs(1);

/// A program and its arguments. Its environment and input appear in no argument list.
///
/// Dropping the future that runs it kills its process group.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    pub folder: Option<HostPath>,
    /// On top of the task's environment.
    pub environment: Vec<(String, String)>,
    pub stdin: Option<Arc<[u8]>>,
    pub umask: Option<u32>,
    /// Do not run if this glob matches something. Both guards are relative to `folder`.
    pub creates: Option<String>,
    /// Do not run unless this glob matches something.
    pub removes: Option<String>,
    /// Check the folder and the guards, but run nothing.
    pub dry_run: bool,
    /// Emit `Event::Output` as it prints.
    pub live: bool,
    /// See `Command::probe`.
    pub is_probe: bool,
}

impl Command {
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A script for `/bin/sh`. Further arguments become `$1`, `$2` and so on.
    pub fn script(script: impl Into<String>) -> Self {
        Self::new(["/bin/sh".into(), "-c".into(), script.into(), "sh".into()])
    }

    /// A short script of rplay's own that only looks. It saves four processes by running within the
    /// host's shell, so it has no guards, input or standard error, and cannot be interrupted.
    pub fn probe(script: impl Into<String>) -> Self {
        Self { is_probe: true, ..Self::script(script) }
    }

    pub fn arg(mut self, word: impl Into<String>) -> Self {
        self.words.push(word.into());
        self
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn stdin(self, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { stdin: Some(bytes.into()), ..self }
    }

    pub fn in_folder(self, folder: impl Into<HostPath>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The exit status: 128 plus the number after a signal, and as `NotRun::status` if it never ran.
    pub status: i32,
    /// What killed it. Through a shell, SIGINT and SIGPIPE look like plain exits.
    pub signal: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub not_run: Option<NotRun>,
    /// Output beyond `Output::LIMIT` was dropped. `Host` has warned of it.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotRun {
    /// `creates` matched.
    Created,
    /// `removes` did not match.
    Removed,
    DryRun,
    NoFolder,
    NoProgram,
    NotExecutable,
}

impl NotRun {
    fn status(self) -> i32 {
        match self {
            Self::Created | Self::Removed | Self::DryRun => 0,
            Self::NoFolder => 1,
            Self::NotExecutable => 126,
            Self::NoProgram => 127,
        }
    }
}

impl From<NotRun> for Output {
    fn from(reason: NotRun) -> Self {
        Self { status: reason.status(), not_run: Some(reason), ..Self::default() }
    }
}

impl Output {
    /// How much of each stream is kept.
    pub const LIMIT: usize = 32 << 20;

    pub fn succeeded(&self) -> bool {
        self.status == 0
    }

    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }

    pub(super) fn capture(&mut self, stderr: bool, bytes: &[u8]) {
        let stream = if stderr { &mut self.stderr } else { &mut self.stdout };
        let room = Self::LIMIT.saturating_sub(stream.len());
        self.truncated |= bytes.len() > room;
        stream.extend_from_slice(bytes.get(..room).unwrap_or(bytes));
    }
}
