//! Checks that need more than the loader knows: modules, strategies and Python.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use super::needs::warn_of_missing_plugins;
use super::overlays::check_reach;
use super::walk::{Visitor, Walk};
use crate::diagnostic::{Diagnostic, MissingPlugin, Result};
use crate::playbook::{Contents, Keyword, Loaded, Play, Playbook, Task, TaskKind};
use crate::plugins::{External, Plugin};
use crate::project::Project;
use crate::value::Value;

struct Preflight<'a> {
    project: &'a Project,
    /// `None` for what is included during the run, which has reached some host.
    play: Option<&'a Play>,
    has_hosts: OnceCell<bool>,
    errors: &'a mut Vec<Diagnostic>,
}

/// Loads every playbook and checks what can be checked before anything connects.
pub fn load(project: &Project, paths: &[PathBuf]) -> Result<Vec<Playbook>, Vec<Diagnostic>> {
    load_assuming(project, paths, &OnceCell::new())
}

/// For `--syntax-check`, which is mostly run with no inventory. So a play without hosts guards nothing.
pub fn check_syntax(project: &Project, paths: &[PathBuf]) -> Result<Vec<Playbook>, Vec<Diagnostic>> {
    load_assuming(project, paths, &true.into())
}

fn load_assuming(
    project: &Project,
    paths: &[PathBuf],
    has_hosts: &OnceCell<bool>,
) -> Result<Vec<Playbook>, Vec<Diagnostic>> {
    let Loaded { value: playbooks, mut errors } = project.load(paths);
    for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
        let mut preflight =
            Preflight { project, play: Some(play), has_hosts: has_hosts.clone(), errors: &mut errors };
        preflight.keep(check_strategy(project, play));
        Walk::play(project, play, &mut preflight);
    }
    if errors.is_empty() {
        errors = check_reach(project, &playbooks);
    }
    if errors.is_empty() { Ok(playbooks) } else { Err(errors) }
}

/// Checks what an include has loaded during the run.
pub fn check_included(project: &Project, contents: &Contents) -> Result<()> {
    let mut errors = Vec::new();
    let mut preflight = Preflight { project, play: None, has_hosts: OnceCell::new(), errors: &mut errors };
    Walk::contents(project, contents, &mut preflight);
    errors.into_iter().next().map_or(Ok(()), Err)
}

impl Preflight<'_> {
    fn keep(&mut self, checked: Result<()>) {
        if let Err(error) = checked
            && !self.errors.contains(&error)
        {
            self.errors.push(error);
        }
    }
}

/// Includes are not followed: each is checked when the run loads it.
impl Visitor for Preflight<'_> {
    fn visit(&mut self, task: &Arc<Task>, _: &mut Walk<'_>) {
        let has_hosts = || self.play.is_none_or(|play| has_any_host(self.project, play));
        let checked = check_task(self.project, task, || *self.has_hosts.get_or_init(has_hosts));
        self.keep(checked);
    }
}

fn check_strategy(project: &Project, play: &Play) -> Result<()> {
    let Some(setting) = play.setting(Keyword::Strategy) else { return Ok(()) };
    let name = setting.value.to_text();
    if name.is_template() {
        return Ok(());
    }
    project.plugins.strategy(&name).map(drop).map_err(|error| error.at(setting.origin.as_ref()))
}

/// A module that cannot run is an error, unless the run may never reach it.
fn check_task(project: &Project, task: &Task, has_hosts: impl Fn() -> bool) -> Result<()> {
    let defaults =
        task.level.settings(Keyword::ModuleDefaults).flat_map(|setting| setting.value.one_or_many());
    for key in defaults.filter_map(Value::as_map).flat_map(|map| map.keys()) {
        project.plugins.check_defaults_key(&key.to_text())?;
    }
    warn_of_missing_plugins(project, task);
    let is_selected = || (task.is_handler || project.tags().selects(&task.level.tags)) && has_hosts();
    let problem = match external_module(project, task) {
        Ok(Some(module)) if !task.is_handler && is_selected() => {
            project.bridge.expect(&module);
            return Ok(());
        }
        Ok(_) => return Ok(()),
        Err(problem) => problem,
    };
    let problem = problem.at(task.action.origin().or(task.origin.as_ref()));
    let mut problem = problem.about(MissingPlugin::Module(task.action.to_string()));
    problem.task_origin.clone_from(&task.origin);
    // `when: false` switches a task off rather than guarding it, and Ansible refuses that too.
    let is_guarded = task.conditions().iter().any(|condition| condition.as_bool().is_none());
    if !is_guarded && is_selected() {
        return Err(problem);
    }
    project.scope.tolerate(problem.note("the task will fail if it is reached", None))
}

/// The task's module, if it is not built in. An error if it cannot run.
fn external_module(project: &Project, task: &Task) -> Result<Option<Arc<External>>> {
    if task.kind != TaskKind::Module || task.action.is_template() {
        return Ok(None);
    }
    match &project.plugins.action(&task.action, &task.level.collections())?.plugin {
        Plugin::Builtin(_) => Ok(None),
        Plugin::External(module) => project.bridge.missing(module).map_or(Ok(Some(Arc::clone(module))), Err),
    }
}

fn has_any_host(project: &Project, play: &Play) -> bool {
    project.play_pattern(play, &[]).is_ok_and(|pattern| project.variables.inventory().has_match(&pattern))
}
