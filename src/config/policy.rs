//! What to do with playbooks written for an older Ansible.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::Origin;

/// Whose value conversions apply where Ansible's releases disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compat {
    #[default]
    Current,
    /// ansible-core 2.18, the last release before templates kept their types.
    V2_18,
}

/// The one place that applies `--strict` and `--compat`.
#[derive(Clone, Default)]
pub struct Policy {
    pub strict: bool,
    pub compat: Compat,
    pub events: Events,
    pub met_old_syntax: Arc<AtomicBool>,
}

impl Policy {
    pub fn new(strict: bool, compat: Compat, events: Events) -> Self {
        Self { strict, compat, events, met_old_syntax: Arc::default() }
    }

    /// Whether only an older Ansible would have got this far, or `--compat` asks for one.
    pub fn runs_as_older(&self) -> bool {
        self.compat == Compat::V2_18 || self.met_old_syntax.load(Ordering::Relaxed)
    }

    /// Accepts syntax that ansible-core 2.21 refuses, with a warning that gives the modern spelling.
    pub fn old_syntax(
        &self,
        origin: Option<&Origin>,
        what: impl Into<String>,
        modern: impl Into<String>,
    ) -> Result<()> {
        self.met_old_syntax.store(true, Ordering::Relaxed);
        self.tolerate(Diagnostic::syntax(what).at(origin).hint(modern))
    }

    /// As `old_syntax`, but where `ignore_errors` lets 2.21 fail the task and go on, so does rplay.
    pub fn old_syntax_in(
        &self,
        is_forgiven: bool,
        origin: Option<&Origin>,
        what: impl Into<String>,
        modern: impl Into<String>,
    ) -> Result<()> {
        if is_forgiven && !self.runs_as_older() {
            let why = "ansible-core 2.21 fails this task and goes on; `--compat 2.18` runs it the older way";
            return Err(Diagnostic::new(what).at(origin).note(why, None).hint(modern));
        }
        self.old_syntax(origin, what, modern)
    }

    /// Warns, or fails under `--strict`.
    pub fn tolerate(&self, problem: Diagnostic) -> Result<()> {
        if self.strict {
            return Err(problem.note("`--strict` makes this an error", None));
        }
        self.events.warn(problem);
        Ok(())
    }

    /// Whether to convert a value that ansible-core 2.18 converted and 2.21 leaves alone.
    /// Without `--compat` the answer is no, with a warning: `what` says what 2.18 did.
    pub fn converts(&self, origin: Option<&Origin>, what: impl FnOnce() -> String) -> bool {
        if self.compat == Compat::Current {
            let hint = "convert it with a filter, or run with `--compat 2.18`";
            self.events.warn(Diagnostic::new(what()).at(origin).hint(hint));
        }
        self.compat == Compat::V2_18
    }
}
