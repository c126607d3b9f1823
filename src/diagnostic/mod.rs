//! The one located error, with a hint.

mod allow;

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::path::Path;

pub use allow::{WRONG_MACHINE, is_allowed};

use crate::value::{Hint, Origin, Text, Undefined};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The sorts of error that callers treat differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    General,
    /// A file that does not parse, or is not a valid playbook.
    Syntax,
    /// A wrong flag or setting.
    Usage,
    /// A template used something undefined.
    Undefined,
    /// A file that the controller does not have.
    FileNotFound,
    /// A host's file that the task's user may not reach.
    Denied,
    /// The connection to a host failed.
    Unreachable,
    /// Valid for Ansible but not built in, so the Python bridge may serve it.
    Unsupported,
    /// Templates or expressions nest beyond the limit. Nothing forgives it, since going on would repeat it.
    TooDeep,
    /// `--strict` refuses a look at the wrong machine. `errors='ignore'` is what hid it, so that does not apply.
    WrongMachine,
    /// The user ended the run from the debugger.
    Interrupted,
    /// Goes the way of a warning, but reports nothing that is wrong.
    Note,
}

/// An error or a warning. Boxed, so that a `Result` stays small.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub kind: Kind,
    pub message: String,
    pub origin: Option<Origin>,
    /// How many characters at the origin are at fault; 0 if unknown.
    pub width: usize,
    /// What was being done, innermost first.
    pub notes: Vec<Note>,
    pub hint: Hint,
    /// For `Kind::Undefined`, the variable or key that is missing.
    pub undefined_name: Option<Text>,
    /// For a key that Ansible has dropped, the one that does the same today.
    pub modern_key: Option<&'static str>,
    /// One of the notes is a Python traceback, which the user asked for.
    pub has_traceback: bool,
    /// For `Kind::Unreachable`: a request had been sent, and may have been carried out.
    pub was_under_way: bool,
    /// For a warning that shares one line with those about other plugins.
    pub missing: Option<MissingPlugin>,
    /// Where the task with a missing module starts, which is the line that ansible-lint marks.
    pub task_origin: Option<Origin>,
}

/// A plugin that cannot be loaded, and that the run may never need.
#[derive(Clone, Debug, PartialEq)]
pub enum MissingPlugin {
    Module(String),
    /// A filter, a test or a lookup.
    InTemplate(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub text: String,
    pub origin: Option<Origin>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(Kind::General, message)
    }

    pub fn of(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), ..Details::default() }))
    }

    pub fn syntax(message: impl Into<String>) -> Self {
        Self::of(Kind::Syntax, message)
    }

    /// A failed operation on one of the controller's files: "cannot `verb` `path`: ...".
    pub fn io(verb: &str, path: &Path, error: &std::io::Error) -> Self {
        let kind =
            if error.kind() == std::io::ErrorKind::NotFound { Kind::FileNotFound } else { Kind::General };
        Self::of(kind, format!("cannot {verb} {}: {error}", path.display()))
    }

    /// Locates the error, unless it already has a place: the innermost is the most exact.
    pub fn at<'a>(mut self, origin: impl Into<Option<&'a Origin>>) -> Self {
        if self.origin.is_none() {
            self.origin = origin.into().cloned();
        }
        self
    }

    pub fn spanning(mut self, width: usize) -> Self {
        self.width = width;
        self
    }

    pub fn note<'a>(mut self, text: impl Into<String>, origin: impl Into<Option<&'a Origin>>) -> Self {
        self.notes.push(Note { text: text.into(), origin: origin.into().cloned() });
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into()).into();
        self
    }

    pub fn about(mut self, missing: MissingPlugin) -> Self {
        self.missing = Some(missing);
        self
    }

    /// Hints at the candidate that `word` is probably a misspelling of.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(word, candidates) {
            Some(candidate) => self.hint(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }
}

/// The candidate nearest to `word`, if any is near enough to be a slip of the hand.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = word.chars().count();
    let tolerance = (length / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .filter(|(distance, _)| (1..=tolerance).contains(distance))
        .min()
        .map(|(_, candidate)| candidate)
}

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl From<&Undefined> for Diagnostic {
    fn from(undefined: &Undefined) -> Self {
        let kind = if undefined.is_failure { Kind::General } else { Kind::Undefined };
        let mut error = Self::of(kind, &undefined.message).at(undefined.origin.as_ref());
        error.hint.clone_from(&undefined.hint);
        error.undefined_name.clone_from(&undefined.name);
        error
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(error: Diagnostic) -> Self {
        vec![error]
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_words() {
        assert_eq!(closest("etcd_port", ["etcd_host", "etcd_ports"]), Some("etcd_ports"));
        assert_eq!(closest("port", ["host", "user"]), None);
    }
}
