//! What lint reports, and the comments that silence it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::repairs::{Modern, Repairs, WrongRead};
use crate::diagnostic::{Details, Diagnostic, Kind, WRONG_MACHINE, is_allowed};
use crate::event::{Event, Sink};
use crate::value::{Origin, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    /// Worth knowing, but no fault.
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    Overlay,
    NeedsPython,
    OldSyntax,
    UnknownName,
    Error,
    WrongMachine,
}

impl Rule {
    pub const ALL: [Self; 6] = [
        Self::WrongMachine,
        Self::Error,
        Self::UnknownName,
        Self::OldSyntax,
        Self::NeedsPython,
        Self::Overlay,
    ];

    /// Its id, its level and what it means.
    pub fn describe(self) -> (&'static str, Level, &'static str) {
        match self {
            Self::WrongMachine => {
                (WRONG_MACHINE, Level::Error, "A file is read on a machine that does not have it")
            }
            Self::Error => {
                ("invalid", Level::Error, "A file does not load, or a task or template is not valid")
            }
            Self::UnknownName => {
                ("unknown-name", Level::Error, "A module, filter, test or lookup is not installed")
            }
            Self::Overlay => ("overlay", Level::Note, "What a patch of an overlay matches"),
            Self::OldSyntax => ("old-syntax", Level::Warning, "Only an older Ansible accepts this"),
            Self::NeedsPython => {
                ("needs-python", Level::Note, "This is not built in, so it runs through ansible-core")
            }
        }
    }

    pub fn id(self) -> &'static str {
        self.describe().0
    }

    pub fn level(self) -> Level {
        self.describe().1
    }
}

pub struct Finding {
    pub rule: Rule,
    pub diagnostic: Diagnostic,
}

/// Collects findings. As the sink of the loader's events, it hears of old syntax too.
#[derive(Default)]
pub struct Findings(Mutex<State>);

/// A file, a line and a column.
type Place = (PathBuf, u32, u32);

#[derive(Default)]
struct State {
    found: Vec<Finding>,
    seen: HashSet<(Rule, Option<Place>, String)>,
    /// Warnings that are about the settings or the inventory rather than the playbook.
    remarks: Vec<Diagnostic>,
    repairs: Repairs,
    real_files: HashMap<PathBuf, Arc<Source>>,
}

impl State {
    /// Projects link their roles into several folders, and a finding belongs to the one real file.
    fn resolve_links(&mut self, origin: &mut Origin) {
        let Source { path, text, secret } = &*origin.source;
        let real = || Source {
            path: path.canonicalize().unwrap_or_else(|_| path.clone()),
            text: text.clone(),
            secret: *secret,
        };
        origin.source = Arc::clone(self.real_files.entry(path.clone()).or_insert_with(|| real().into()));
    }
}

impl Findings {
    /// Each place is reported once. `task` is a second place where a comment may silence it.
    pub fn add(&self, rule: Rule, mut diagnostic: Diagnostic, task: Option<&Origin>) {
        let mut state = self.0.lock();
        let Details { origin, notes, .. } = &mut *diagnostic;
        origin
            .iter_mut()
            .chain(notes.iter_mut().flat_map(|note| &mut note.origin))
            .for_each(|at| state.resolve_links(at));
        let place = diagnostic.origin.as_ref().map(|at| (at.source.path.clone(), at.line, at.column));
        let key = match rule {
            Rule::WrongMachine => (rule, place, String::new()),
            Rule::NeedsPython => (rule, None, diagnostic.message.clone()),
            _ => (rule, place, diagnostic.message.clone()),
        };
        if !state.seen.contains(&key)
            && !diagnostic.origin.iter().chain(task).any(|origin| is_allowed(rule.id(), origin))
        {
            state.seen.insert(key);
            state.found.push(Finding { rule, diagnostic });
        }
    }

    pub(super) fn add_read(&self, mut read: WrongRead) {
        if [&read.origin, &read.task_origin].iter().any(|origin| is_allowed(WRONG_MACHINE, origin)) {
            return;
        }
        let mut state = self.0.lock();
        state.resolve_links(&mut read.origin);
        state.resolve_links(&mut read.task_origin);
        state.repairs.reads.push(read);
    }

    pub(super) fn add_respelling(&self, mut origin: Origin, modern: Modern) {
        if !is_allowed(Rule::OldSyntax.id(), &origin) {
            let mut state = self.0.lock();
            state.resolve_links(&mut origin);
            state.repairs.respellings.push((origin, modern));
        }
    }

    pub(super) fn update_repairs(&self, update: impl FnOnce(&mut Repairs)) {
        update(&mut self.0.lock().repairs);
    }

    /// The findings, with the gravest last, where a terminal leaves them in sight. Then the other warnings.
    pub fn take(&self) -> (Vec<Finding>, Vec<Diagnostic>, Repairs) {
        let State { mut found, remarks, repairs, .. } = std::mem::take(&mut *self.0.lock());
        found.sort_by_cached_key(|finding| {
            (
                finding.rule,
                finding.diagnostic.origin.as_ref().map(|at| (at.source.path.clone(), at.line, at.column)),
            )
        });
        (found, remarks, repairs)
    }
}

impl Sink for Findings {
    fn emit(&self, event: Event) {
        match event {
            Event::Warning(warning) if warning.kind == Kind::Syntax => {
                if let (Some(origin), Some(key)) = (&warning.origin, warning.modern_key) {
                    self.add_respelling(origin.clone(), Modern::Key(key));
                }
                self.add(Rule::OldSyntax, warning, None);
            }
            Event::Warning(warning) if !self.0.lock().remarks.contains(&warning) => {
                self.0.lock().remarks.push(warning)
            }
            _ => {}
        }
    }
}
