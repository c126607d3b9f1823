//! A command to run on a host, and what came of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::path::HostPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::to_text;

/// A program and its arguments. Its environment and input appear in no argument list.
///
/// Dropping the future that runs it kills its process group, unless it is a `transaction`.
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
    /// See `Command::transaction`.
    pub is_transaction: bool,
    /// The user's own program, which gets the task's `PATH` as it is. Any other command gets the host's
    /// folders after the task's, and a script hands the task's on with `Command::RESTORE_PATH`.
    pub keeps_path: bool,
    /// It gets the locale that one of Ansible's modules would give it. See `locale.sh`.
    pub chooses_locale: bool,
}

impl Command {
    /// Shell code for a script to run just before it starts a program of the user's.
    pub const RESTORE_PATH: &str = "PATH=${RPLAY_TASK_PATH-$PATH}; unset RPLAY_TASK_PATH";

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

    /// Once started, it runs to its end on the host, through Ctrl-C, a timeout or a lost connection.
    /// rplay warns when it stops waiting for one.
    pub fn transaction(self) -> Self {
        Self { is_transaction: true, ..self }
    }

    /// The words that the host runs.
    pub(super) fn full_words(&self) -> impl Iterator<Item = &str> {
        let wrapper: &[&str] =
            if self.is_transaction { &["/bin/sh", "-c", include_str!("transaction.sh"), "sh"] } else { &[] };
        wrapper.iter().copied().chain(self.words.iter().map(String::as_str))
    }

    /// The task's `PATH`, if the host's folders must be added to it.
    pub(super) fn path_to_widen(&self) -> Option<&str> {
        if self.keeps_path {
            return None;
        }
        self.environment.iter().rev().find(|(name, _)| name == "PATH").map(|(_, path)| path.as_str())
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
    /// A command that prints more than this on one stream is stopped, and its request fails.
    pub const LIMIT: usize = 256 << 20;

    pub fn succeeded(&self) -> bool {
        self.status == 0
    }

    pub fn stdout_text(&self) -> Cow<'_, str> {
        to_text(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        to_text(&self.stderr)
    }

    pub(super) fn capture(&mut self, stderr: bool, bytes: &[u8]) -> Result<()> {
        let stream = if stderr { &mut self.stderr } else { &mut self.stdout };
        if stream.len() + bytes.len() > Self::LIMIT {
            let message = format!("the output is over the limit of {} MiB", Self::LIMIT >> 20);
            return Err(Diagnostic::new(message).hint("save it in a file on the host, and `fetch` that"));
        }
        stream.extend_from_slice(bytes);
        Ok(())
    }
}
