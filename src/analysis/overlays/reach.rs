//! Finds, before the run, the patches that the tasks would go past.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{hosts_of, is_on_controller, variables_of};
use crate::analysis::walk::{Visitor, Walk};
use crate::diagnostic::{Diagnostic, Result};
use crate::overlay::{Bypass, Patch, TaskOverlay};
use crate::playbook::{Playbook, Task, TaskKind};
use crate::project::{Project, bypasses};
use crate::template::{FileHook, NextLookup, PluginCall, Site};
use crate::value::{Map, Value};

struct Reach<'a> {
    project: &'a Project,
    playbooks: &'a [Playbook],
    host: Arc<str>,
    /// The patches of objects for which no task has been seen that could hand one to `k8s`.
    waiting: Vec<&'a Arc<Patch>>,
    errors: Vec<Diagnostic>,
}

/// Notes the lookups that would run a command on a patched file.
struct Lookups {
    overlay: Arc<TaskOverlay>,
    found: Mutex<Vec<Bypass>>,
}

impl FileHook for Lookups {
    fn lookup(&self, call: &PluginCall<'_>, next: NextLookup<'_>) -> Result<Value> {
        self.found.lock().extend(self.overlay.bypasses_by_lookup(call));
        next(call)
    }
}

/// Looks at each play as its first host. What a dynamic include brings is checked when it runs.
pub fn check_reach(project: &Project, playbooks: &[Playbook]) -> Vec<Diagnostic> {
    if !project.overlays.patches_what_tasks_use() {
        return Vec::new();
    }
    let waiting =
        project.overlays.patches().iter().filter(|patch| patch.waits_for_k8s() && !patch.is_optional());
    let mut reach = Reach {
        project,
        playbooks,
        host: "localhost".into(),
        waiting: waiting.collect(),
        errors: Vec::new(),
    };
    for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
        reach.host = hosts_of(project, play).into_iter().next().unwrap_or_else(|| "localhost".into());
        Walk::play(project, play, &mut reach);
    }
    let decide = |patch: &Patch| project.playbooks.holds_before_the_run(patch, playbooks);
    let unserved = reach.waiting.iter().filter_map(|patch| {
        let error = patch.error("names no file, and no task hands an object to `k8s`");
        patch.miss(error.hint("name the manifest with `template` or `file`, or its `lookup`"), &decide)
    });
    reach.errors.iter().cloned().chain(unserved).collect()
}

/// Includes are not followed, since loading one that the run would skip could change the run.
impl Visitor for Reach<'_> {
    fn visit(&mut self, task: &Arc<Task>, walk: &mut Walk<'_>) {
        let (project, roles) = (self.project, task.level.role_folders());
        let action = project.action_of(task);
        if task.kind != TaskKind::Meta && action.as_ref().is_none_or(|action| action.is_k8s()) {
            self.waiting
                .retain(|patch| task.kind == TaskKind::Module && !project.overlays.concerns(patch, &roles));
        }
        if !task.is_handler && !project.tags().selects(&task.level.tags) {
            return;
        }
        let overlay = project.overlays.for_preview(roles, None);
        let lookups = Arc::new(Lookups { overlay: Arc::clone(&overlay), found: Mutex::default() });
        let scope = project.scope.early();
        let site =
            Site { scope: Some(scope.clone()), hooks: [Arc::clone(&lookups) as _].into(), ..Site::default() };
        let Ok(variables) = variables_of(project, task, &self.host, walk.role_layers(), site) else { return };
        let context = project.templar.context(Arc::new(variables));
        let guards: Vec<_> = task.level.innermost_first().filter_map(|level| level.guard.as_ref()).collect();
        if guards.iter().any(|guard| guard.skips()) {
            return;
        }
        let rendered = task
            .arguments
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), context.render(value).ok()?)));
        let arguments = rendered.collect::<Map>().at(task.origin.clone());
        task.loop_.iter().for_each(|loop_| _ = context.render(&loop_.source));
        let mut found = std::mem::take(&mut *lookups.found.lock());
        if let Some(action) = action.filter(|_| is_on_controller(project, task, &context)) {
            found.extend(bypasses(&overlay, &action, &arguments, &context));
        }
        let may_not_run =
            task.is_handler || walk.is_conditional(task) || guards.iter().any(|it| it.patch.is_conditional());
        for Bypass { patch, problem, is_certain } in found {
            match project.playbooks.holds_before_the_run(&patch, self.playbooks) {
                Ok(false) => {}
                Ok(true) if is_certain && !may_not_run => {
                    self.errors.extend(Some(problem).filter(|it| !self.errors.contains(it)))
                }
                _ => project.scope.warn(problem),
            }
        }
    }
}
