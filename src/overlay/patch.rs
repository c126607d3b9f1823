//! One patch, and what has become of it.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::diagnostic::{Diagnostic, Note, Result};
use crate::template::Context;
use crate::value::{Map, Origin, Text, Value};

/// How many of the nearest candidates an error lists.
const CANDIDATES: usize = 3;

pub struct Patch {
    pub origin: Origin,
    pub(super) name: Option<Text>,
    pub role: Option<Text>,
    pub(super) file: Option<FileName>,
    pub(super) action: Action,
    pub(super) conditions: Vec<Value>,
    pub(super) count: Count,
    pub(super) no_log: bool,
    pub(super) progress: Mutex<Progress>,
}

/// A file within the role, or beside the playbook.
#[derive(Clone)]
pub struct FileName {
    pub name: Text,
    pub is_template: bool,
}

#[derive(Clone)]
pub enum Action {
    Merge(Selector, Value),
    Append(Value),
    Replace { old: Text, new: Text },
    Supply { content: Content, is_new: bool },
    Splice { task: Text, splice: Splice },
    Set(Arc<Map>),
}

/// Each list is of alternatives; an empty one accepts anything.
#[derive(Clone, Default)]
pub struct Selector {
    pub kinds: Value,
    pub names: Value,
}

#[derive(Clone)]
pub enum Content {
    Inline(Text),
    File(PathBuf),
}

#[derive(Clone)]
pub enum Splice {
    Before(Vec<Value>),
    After(Vec<Value>),
    Replace(Vec<Value>),
    Skip,
}

/// How many matches a patch should have.
#[derive(Clone, Copy)]
pub enum Count {
    Exactly(usize),
    All,
}

#[derive(Default)]
pub struct Progress {
    matches: Vec<Note>,
    is_reached: bool,
    /// Why its `when` could not be decided.
    obstacle: Option<Diagnostic>,
}

impl Patch {
    /// How messages name it.
    pub fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("the patch \"{name}\""),
            None => format!(
                "the patch at line {} of {}",
                self.origin.line,
                self.origin.source.path.file_name().unwrap_or_default().display()
            ),
        }
    }

    pub fn file_name(&self) -> Option<&str> {
        self.file.as_ref().map(|file| file.name.as_str())
    }

    pub fn is_conditional(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Whether it sets variables for every task and host.
    pub(super) fn is_universal(&self) -> bool {
        matches!(self.action, Action::Set(_)) && !self.is_conditional() && self.role.is_none()
    }

    pub fn holds(&self, context: &Context) -> Result<bool> {
        for condition in &self.conditions {
            if !context.condition(condition).map_err(|error| self.blame(error))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn reach(&self) {
        self.progress.lock().is_reached = true;
    }

    pub(super) fn postpone(&self, obstacle: Diagnostic) {
        self.progress.lock().obstacle = Some(obstacle);
    }

    /// What it is known to match.
    pub fn matches(&self) -> Vec<Note> {
        self.progress.lock().matches.clone()
    }

    /// A file that conditional patches change is read in several versions, of which the first counts.
    pub(super) fn record(&self, text: String, origin: Option<&Origin>) {
        let is_known = |known: &Note| match (known.origin.as_ref(), origin) {
            (Some(known), Some(new)) => {
                known == new || (known.source.path == new.source.path && known.source.text != new.source.text)
            }
            _ => known.text == text,
        };
        let matches = &mut self.progress.lock().matches;
        if !matches.iter().any(is_known) {
            matches.push(Note { text, origin: origin.cloned() });
        }
    }

    pub(super) fn unreached(&self) -> Option<Diagnostic> {
        let progress = self.progress.lock();
        if progress.is_reached || self.is_universal() {
            return None;
        }
        let subject = match (&self.action, &self.file, &progress.obstacle) {
            (_, _, Some(obstacle)) => format!("its `when` could not be decided: {obstacle}"),
            (Action::Splice { task, .. }, ..) => format!("no host came to the task \"{task}\""),
            (_, Some(file), _) => format!("nothing used {}", file.name),
            _ => "no task that it applies to ran".into(),
        };
        Some(Diagnostic::new(format!("{} was never reached: {subject}", self.title())).at(&self.origin))
    }

    /// An error whose message goes on from the patch's name.
    pub fn error(&self, problem: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::syntax(format!("{} {problem}", self.title())).at(&self.origin)
    }

    /// Says that an error came from this patch.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.origin).note(format!("in {}", self.title()), &self.origin)
    }

    /// `sought` is a noun with its description, such as `task "Restart"`.
    pub(super) fn matches_nothing(&self, sought: &str, wanted: &str, candidates: Vec<Note>) -> Diagnostic {
        with_nearest(self.error(format!("finds no {sought}")), wanted, candidates)
    }

    /// Fails unless there are as many matches as there should be. `narrow` says how to get fewer.
    pub(super) fn check_count(&self, matches: Vec<Note>, narrow: &str) -> Result<()> {
        let found = matches.len();
        let Count::Exactly(wanted) = self.count else { return Ok(()) };
        if found == wanted {
            return Ok(());
        }
        let times = |count: usize| if count == 1 { "once".into() } else { format!("{count} times") };
        let mut error = self.error(format!("should match {}, but matches {}", times(wanted), times(found)));
        error.notes = matches;
        Err(error.hint(if found > wanted {
            format!("{narrow}, or write `count: {found}` or `count: all`")
        } else {
            format!("write `count: {found}` if that is right")
        }))
    }
}

/// Adds the candidates whose text is most like `wanted`.
pub fn with_nearest(error: Diagnostic, wanted: &str, mut candidates: Vec<Note>) -> Diagnostic {
    let wanted = wanted.to_lowercase();
    let likeness = |note: &Note| (strsim::sorensen_dice(&wanted, &note.text.to_lowercase()) * 1000.0) as u32;
    candidates.sort_by_cached_key(|note| std::cmp::Reverse(likeness(note)));
    candidates.dedup();
    candidates
        .iter()
        .take(CANDIDATES)
        .fold(error, |error, note| error.note(format!("nearest: {}", note.text), note.origin.as_ref()))
}

/// A candidate or a match that has no place in a file.
pub fn unplaced(text: impl Into<String>) -> Note {
    Note { text: text.into(), origin: None }
}
