//! Patches that miss: noticed as soon as their `when` holds, or else when the run ends.

use std::path::Path;
use std::sync::Arc;

use super::Overlays;
use super::patch::{Action, Patch, unplaced};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::Context;

impl Overlays {
    /// The patches whose target is not there, and whose `when` a task of these roles has to ask.
    pub fn misses(&self, roles: &[impl AsRef<Path>]) -> Vec<&Arc<Patch>> {
        let missing = self.patches.iter().filter(|patch| patch.has_missed());
        // A role that does not exist has no task to ask.
        missing.filter(|patch| self.concerns(patch, roles) || self.folders_of(patch).is_empty()).collect()
    }

    /// Judges the patches after a run in which nothing failed. `is_whole` is false if flags left tasks out.
    pub fn conclude(&self, is_whole: bool, is_strict: bool) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for patch in &self.patches {
            errors.extend(patch.forgiven_failure());
            let (problem, is_error) = match (patch.too_few_objects(), patch.unreached()) {
                (Some(problem), _) => (problem, true),
                (None, Some(problem)) => (problem, is_strict),
                (None, None) => continue,
            };
            if is_error && is_whole { errors.push(problem) } else { self.events.warn(problem) }
        }
        errors
    }
}

impl Patch {
    /// Fails if the patch's target is not there and its `when` holds.
    pub fn require_target(&self, context: &Context) -> Result<()> {
        let Some(miss) = self.progress.lock().miss.clone() else { return Ok(()) };
        if !self.holds_yet(context)? {
            return Ok(());
        }
        Err(self.fail(miss.note("its `when` holds now", None)))
    }

    fn forgiven_failure(&self) -> Option<Diagnostic> {
        let progress = self.progress.lock();
        let failure =
            progress.failure.clone().map(|error| error.note("the playbook went on regardless", None));
        failure.or(progress.bypass.clone().filter(|_| !progress.is_reached && !self.is_optional()))
    }

    /// Which objects pass is known only once the run is over.
    pub fn too_few_objects(&self) -> Option<Diagnostic> {
        let Action::Merge(selector, _) = &self.action else { return None };
        let others: Vec<_> = self.progress.lock().passed_over.iter().map(unplaced).collect();
        let matches = self.matches();
        let was_wanted = !(self.is_conditional() && others.is_empty() && matches.is_empty());
        if !self.patches_objects() || self.is_optional() || !was_wanted {
            return None;
        }
        if !matches.is_empty() {
            return self.check_count(matches, "narrow `select`").err();
        }
        let sought = format!("{} in {}", selector.describe(), self.passage());
        Some(self.matches_nothing(&sought, &selector.describe(), others))
    }

    /// Where a patch of objects looks for them.
    pub(super) fn passage(&self) -> String {
        match &self.lookup {
            Some(lookup) => format!("what the `{lookup}` lookup gives"),
            None => "what is handed to `k8s`".into(),
        }
    }

    fn unreached(&self) -> Option<Diagnostic> {
        let progress = self.progress.lock();
        let is_reported = progress.failure.is_some() || progress.bypass.is_some();
        if progress.is_reached || is_reported || self.is_universal() || self.is_optional() {
            return None;
        }
        let subject = match (&self.action, &self.file, &progress.obstacle) {
            (_, _, Some(obstacle)) => format!("its `when` could not be decided: {obstacle}"),
            (Action::Splice { task, .. }, ..) => format!("no host came to the task {}", task.describe()),
            (_, Some(file), _) => format!("nothing used {}", file.name),
            _ => "no task that it applies to ran".into(),
        };
        Some(self.error(format!("was never reached: {subject}")))
    }
}
