//! What to do with playbooks written for an older Ansible: the one place that applies `--strict` and `--compat`.

use std::sync::atomic::Ordering;

use super::TaskScope;
use crate::config::Compat;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Origin;

/// It differs in each run from the start, so that no host can make an argument drop out by printing it.
pub(super) fn omit_text(seed: u64) -> String {
    format!("__omit_place_holder__{seed:016x}")
}

impl TaskScope {
    /// Whether values are those of ansible-core 2.18.
    pub fn is_older(&self) -> bool {
        self.compat() == Compat::V2_18
    }

    /// For finding out what 2.18 made of a template.
    pub fn as_older(&self) -> Self {
        self.derive(|scope| scope.compat = Compat::V2_18)
    }

    /// Whether `--compat 2.18` is given together with `jinja2_native`.
    pub fn has_native_types(&self) -> bool {
        self.0.run.has_native_types
    }

    /// Under `--compat 2.18`, `omit` is a variable with this text.
    pub fn omit_text(&self) -> Option<&str> {
        self.0.run.omit_text.as_deref()
    }

    /// Whether only an older Ansible could load the task's play or role, or `--compat` asks for one.
    pub fn is_legacy(&self) -> bool {
        self.rules().legacy || self.is_older()
    }

    /// Whether this very item has used syntax that only an older Ansible ran.
    pub fn has_old_syntax(&self) -> bool {
        self.0.notices.as_ref().is_some_and(|notices| notices.has_old_syntax.load(Ordering::Relaxed))
    }

    /// Whether ansible-core 2.21 would fail the task over old syntax and still run the playbook to its end.
    pub fn expects_failure(&self) -> bool {
        self.rules().ignore_errors && !self.is_legacy()
    }

    /// Accepts syntax that ansible-core 2.21 refuses, with a warning that gives the modern spelling.
    pub fn old_syntax(
        &self,
        origin: Option<&Origin>,
        what: impl Into<String>,
        modern: impl Into<String>,
    ) -> Result<()> {
        if let Some(notices) = &self.0.notices {
            notices.has_old_syntax.store(true, Ordering::Relaxed);
        }
        self.tolerate(Diagnostic::syntax(what).at(origin).hint(modern))
    }

    /// As `old_syntax`, but where `ignore_errors` lets 2.21 fail the task and go on, so does rplay.
    pub fn old_usage(
        &self,
        origin: Option<&Origin>,
        what: impl Into<String>,
        modern: impl Into<String>,
    ) -> Result<()> {
        if self.expects_failure() {
            let why = "ansible-core 2.21 fails this task and goes on; `--compat 2.18` runs it the older way";
            return Err(Diagnostic::new(what).at(origin).note(why, None).hint(modern));
        }
        self.old_syntax(origin, what, modern)
    }

    /// Warns, or fails under `--strict`.
    pub fn tolerate(&self, problem: Diagnostic) -> Result<()> {
        if self.is_strict() {
            return Err(problem.note("`--strict` makes this an error", None));
        }
        self.warn(problem);
        Ok(())
    }

    /// Whether to convert a value that ansible-core 2.18 converted and 2.21 leaves alone.
    /// Without `--compat` the answer is no, with a warning: `what` says what 2.18 did.
    pub fn converts(&self, origin: Option<&Origin>, what: impl FnOnce() -> String) -> bool {
        if self.compat() == Compat::Current {
            let hint = "convert it with a filter, or run with `--compat 2.18`";
            self.warn(Diagnostic::new(what()).at(origin).hint(hint));
        }
        self.is_older()
    }
}
