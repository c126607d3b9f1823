//! Checks that need more than the loader knows: modules, strategies and Python.

use super::Project;
use super::play::Strategy;
use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::{Keyword, Play, Playbook, Task, TaskKind};
use crate::plugins::Resolved;
use crate::value::Value;

impl Project {
    pub fn preflight(&self, playbooks: &[Playbook]) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            let strategy =
                play.setting(Keyword::Strategy).filter(|setting| !setting.value.to_text().is_template());
            let strategy = strategy.map(|setting| {
                Strategy::named(&setting.value.to_string())
                    .map(drop)
                    .map_err(|error| error.at(setting.origin.as_ref()))
            });
            let mut has_hosts = None;
            let tasks = play
                .tasks()
                .into_iter()
                .map(|task| self.check_task(task, || *has_hosts.get_or_insert_with(|| self.has_hosts(play))));
            for error in strategy.into_iter().chain(tasks).filter_map(Result::err) {
                if !errors.contains(&error) {
                    errors.push(error);
                }
            }
        }
        errors
    }

    /// A module that cannot run is an error, unless the run may never reach it.
    pub(super) fn check_task(&self, task: &Task, has_hosts: impl FnOnce() -> bool) -> Result<()> {
        let defaults =
            task.level.settings(Keyword::ModuleDefaults).flat_map(|setting| setting.value.one_or_many());
        for key in defaults.filter_map(Value::as_map).flat_map(|map| map.keys()) {
            self.plugins.check_defaults_key(&key.to_text())?;
        }
        self.warn_of_missing_plugins(task);
        self.allow_old_invocation(task)?;
        let Some(problem) = self.module_problem(task) else { return Ok(()) };
        // `when: false` switches a task off rather than guarding it, and Ansible refuses that too.
        let is_guarded = task.conditions().iter().any(|condition| condition.as_bool().is_none())
            || (!task.is_handler && !self.tags().selects(&task.level.tags))
            || !has_hosts();
        if !is_guarded {
            return Err(problem);
        }
        self.policy.tolerate(problem.note("the task will fail if it is reached", None))
    }

    fn module_problem(&self, task: &Task) -> Option<Diagnostic> {
        if task.kind != TaskKind::Module || task.action.is_template() {
            return None;
        }
        let problem = match self.plugins.resolve_module(&task.action, &task.level.collections()) {
            Resolved::Builtin(_) => return None,
            Resolved::External(module) => self.bridge.missing(&module)?,
            Resolved::Unknown { why } => why,
        };
        Some(problem.at(task.action.origin().or(task.origin.as_ref())))
    }

    fn has_hosts(&self, play: &Play) -> bool {
        self.play_pattern(play, &[])
            .and_then(|pattern| self.hosts_of(&pattern))
            .is_ok_and(|hosts| !hosts.is_empty())
    }
}
