//! One patch, and what has become of it.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::Mutex;

use super::pattern::TaskPattern;
use crate::diagnostic::{Diagnostic, Kind, Note, Result};
use crate::template::Context;
use crate::value::{Map, Origin, Text, Value};

/// How many of the nearest candidates an error lists.
const CANDIDATES: usize = 3;

pub struct Patch {
    pub origin: Origin,
    pub(super) name: Option<Text>,
    pub role: Option<Text>,
    pub(super) file: Option<FileName>,
    /// The lookup whose output it patches.
    pub(super) lookup: Option<Text>,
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
    Splice { task: TaskPattern, splice: Splice },
    Vars(Arc<Map>),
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
    Set(Arc<Map>),
    Skip,
}

/// How many matches a patch should have.
#[derive(Clone, Copy)]
pub enum Count {
    Exactly(usize),
    AtLeast(usize),
}

/// A task that a patch has matched, and where it was read.
#[derive(Clone)]
pub struct MatchedTask {
    pub entry: Map,
    pub role: Option<PathBuf>,
    pub is_handler: bool,
}

#[derive(Default)]
pub struct Progress {
    matches: Vec<Note>,
    pub tasks: Vec<MatchedTask>,
    pub is_reached: bool,
    /// Why its `when` could not be decided.
    pub obstacle: Option<Diagnostic>,
    /// What it names is not there, which is an error once its `when` holds.
    pub miss: Option<Diagnostic>,
    /// It failed a task, which the playbook may have forgiven.
    pub failure: Option<Diagnostic>,
    /// Something may have opened its file directly.
    pub bypass: Option<Diagnostic>,
    /// The objects that it would have patched, had `select` chosen them.
    pub passed_over: IndexSet<String>,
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

    /// Whether its file is rendered before it is used.
    pub fn names_template(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.is_template || file.name.ends_with(".j2"))
    }

    pub(super) fn skips(&self) -> bool {
        matches!(self.action, Action::Splice { splice: Splice::Skip, .. })
    }

    pub fn is_conditional(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Whether it may match nothing, since only some releases need it.
    pub fn is_optional(&self) -> bool {
        matches!(self.count, Count::AtLeast(0))
    }

    /// Whether it changes the text of a file, before anything parses that.
    pub fn patches_text(&self) -> bool {
        matches!(self.action, Action::Replace { .. } | Action::Supply { .. })
    }

    /// Whether it changes the YAML documents in a file, or in what a template renders.
    pub fn patches_documents(&self) -> bool {
        matches!(self.action, Action::Merge(..) | Action::Append(_)) && self.file.is_some()
    }

    /// Whether it changes a file in either way.
    pub fn patches_file(&self) -> bool {
        self.patches_text() || self.patches_documents()
    }

    /// Whether it changes objects wherever they come from, as they pass `k8s` or a lookup.
    pub fn patches_objects(&self) -> bool {
        matches!(self.action, Action::Merge(..)) && self.file.is_none()
    }

    /// What `merge` writes, before templating.
    pub(super) fn merged_value(&self) -> Option<&Value> {
        if let Action::Merge(_, changes) = &self.action { Some(changes) } else { None }
    }

    pub fn waits_for_k8s(&self) -> bool {
        self.patches_objects() && self.lookup.is_none()
    }

    /// Whether nothing of what it writes may be shown.
    pub fn is_secret(&self) -> bool {
        self.no_log || self.origin.source.secret
    }

    /// Whether an error is about this patch itself, and not about a template or a variable.
    pub fn is_at_fault(&self, error: &Diagnostic) -> bool {
        error.origin.as_ref() == Some(&self.origin)
    }

    /// Whether it sets variables for every task and host.
    pub(super) fn is_universal(&self) -> bool {
        matches!(self.action, Action::Vars(_)) && !self.is_conditional() && self.role.is_none()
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

    /// As `holds`, but false while `when` reads something undefined, such as a fact that is yet to be gathered.
    pub(super) fn holds_yet(&self, context: &Context) -> Result<bool> {
        match self.holds(context) {
            Err(error) if error.kind == Kind::Undefined => {
                self.progress.lock().obstacle = Some(error);
                Ok(false)
            }
            verdict => verdict.inspect(|_| self.reach()),
        }
    }

    /// Remembers that the patch did not fit, so that `ignore_errors` or `rescue` cannot hide it.
    pub(super) fn fail(&self, error: Diagnostic) -> Diagnostic {
        if self.is_at_fault(&error) {
            self.progress.lock().failure = Some(error.clone());
        }
        error
    }

    /// What it is known to match.
    pub fn matches(&self) -> Vec<Note> {
        self.progress.lock().matches.clone()
    }

    /// A file that conditional patches change is read in several versions, of which the first counts.
    /// Says whether the match is new.
    pub(super) fn record(&self, text: String, origin: Option<&Origin>) -> bool {
        let is_known = |known: &Note| match (known.origin.as_ref(), origin) {
            (Some(known), Some(new)) => {
                known == new || (known.source.path == new.source.path && known.source.text != new.source.text)
            }
            _ => known.text == text,
        };
        let matches = &mut self.progress.lock().matches;
        let is_new = !matches.iter().any(is_known);
        matches.extend(is_new.then(|| Note { text, origin: origin.cloned() }));
        is_new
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

    /// Fails if it has too many matches already. More may follow, so it cannot have too few.
    pub(super) fn check_excess(&self, narrow: &str) -> Result<()> {
        let matches = self.matches();
        match self.count {
            Count::Exactly(wanted) if matches.len() > wanted => self.check_count(matches, narrow),
            _ => Ok(()),
        }
    }

    /// Fails unless there are as many matches as there should be. `narrow` says how to get fewer.
    pub(super) fn check_count(&self, matches: Vec<Note>, narrow: &str) -> Result<()> {
        let found = matches.len();
        let times = |count: usize| if count == 1 { "once".into() } else { format!("{count} times") };
        let (wanted, expected) = match self.count {
            Count::Exactly(wanted) if found != wanted => (wanted, times(wanted)),
            Count::AtLeast(wanted) if found < wanted => (wanted, format!("{} or more", times(wanted))),
            _ => return Ok(()),
        };
        let mut error = self.error(format!("should match {expected}, but matches {}", times(found)));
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
        .take(CANDIDATES.saturating_sub(error.notes.len()))
        .fold(error, |error, note| error.note(format!("nearest: {}", note.text), note.origin.as_ref()))
}

/// A candidate or a match that has no place in a file.
pub fn unplaced(text: impl Into<String>) -> Note {
    Note { text: text.into(), origin: None }
}
