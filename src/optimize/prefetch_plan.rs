//! Which paths the next tasks will ask a host about. A wrong answer costs time, and nothing else.
//!
//! Their arguments are rendered in an early scope, so this has no effect of its own.

use std::sync::Arc;

use crate::executor::TaskView;
use crate::host::Look;
use crate::modules::Builtin;
use crate::playbook::{Keyword, Task};
use crate::project::{LoopVariables, loop_value};
use crate::template::{Context, Site};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// The most items of a loop that are prefetched for.
const ITEMS: usize = 16;

pub struct PrefetchPlan(pub Arc<TaskView>);

enum Expectation {
    /// It will probably leave the host alone.
    Nothing,
    Looks(Vec<Look>),
    /// It may do anything, so no look beyond it would be of use.
    Unknown,
}

impl PrefetchPlan {
    /// For so many of the next tasks that need the host.
    pub fn looks(&self, reach: usize) -> Vec<Look> {
        let TaskView { project, task, upcoming, .. } = &*self.0;
        let mut looks = Vec::new();
        let mut variables_are_final = !self.sets_variables(task);
        for task in upcoming.iter().filter(|task| project.tags().selects(&task.level.tags)) {
            if looks.len() == reach {
                break;
            }
            match self.expectation(task, variables_are_final) {
                Expectation::Nothing => {}
                Expectation::Looks(more) => looks.push(more),
                Expectation::Unknown => break,
            }
            variables_are_final &= !self.sets_variables(task);
        }
        looks.into_iter().flatten().collect()
    }

    fn expectation(&self, task: &Task, variables_are_final: bool) -> Expectation {
        let Some(module) = self.module_of(task) else { return Expectation::Unknown };
        if module.spec().controller || task.level.settings(Keyword::DelegateTo).next().is_some() {
            return Expectation::Nothing;
        }
        // Each attempt has to see the host anew.
        if [Keyword::Until, Keyword::Retries].into_iter().any(|keyword| task.own(keyword).is_some()) {
            return Expectation::Unknown;
        }
        let (met, mut conditions) = (self.0.task.conditions(), task.conditions());
        conditions.retain(|condition| !met.iter().any(|it| std::ptr::eq(*it, *condition)));
        // A condition may be what keeps a task from a path that it is unwise to touch.
        if !conditions.is_empty() && !variables_are_final {
            return Expectation::Nothing;
        }
        let Some(mut items) = self.items(task) else { return Expectation::Unknown };
        items
            .retain(|item| conditions.iter().all(|it| known(item, || item.condition(it).ok()) == Some(true)));
        if items.is_empty() {
            return Expectation::Nothing;
        }
        let foresee = |item: &Context| module.foresee(known_arguments(task, item), item.task_scope());
        let looks: Vec<_> = items.iter().flat_map(foresee).collect();
        if looks.is_empty() { Expectation::Unknown } else { Expectation::Looks(looks) }
    }

    /// The variables of the task, or of each of its first items.
    fn items(&self, task: &Task) -> Option<Vec<Context>> {
        let TaskView { project, host, variables, play_layers, .. } = &*self.0;
        // Reading these files again could have effects, and the play's tasks all share them.
        let is_from_a_file =
            |layer: &&Layer| matches!(layer.precedence, Precedence::VarsFiles | Precedence::Overlay);
        let mut layers = [&play_layers[..], &task.level.layers()].concat();
        layers.extend(variables.layers().iter().filter(is_from_a_file).cloned());
        let site =
            Site { search: task.level.search_path(), scope: Some(project.scope.early()), ..Site::default() };
        let context = project.templar.context(Arc::new(project.variables.for_host(host, layers, site).ok()?));
        let Some(loop_) = &task.loop_ else { return Some(vec![context]) };
        let items = known(&context, || loop_value(loop_, &context).ok())?;
        let names = LoopVariables::of(task, &context).ok()?;
        let indices = 0..items.one_or_many().len().min(ITEMS);
        Some(indices.map(|index| context.with_variables(names.for_item(&items, index))).collect())
    }

    fn module_of(&self, task: &Task) -> Option<&'static Builtin> {
        self.0.project.action_of(task)?.builtin()
    }

    fn sets_variables(&self, task: &Task) -> bool {
        task.own(Keyword::Register).is_some()
            || self.module_of(task).is_none_or(|module| !module.spec().sets_no_variables)
    }
}

/// What `render` gives, unless any part of it has to wait for the task's turn.
fn known<T>(context: &Context, render: impl FnOnce() -> Option<T>) -> Option<T> {
    let (value, is_known) = context.task_scope().is_repeatable(render);
    if is_known { value } else { None }
}

fn known_arguments(task: &Task, context: &Context) -> Map {
    let render = |(name, value): (&Value, &Value)| {
        Some((name.clone(), known(context, || context.render(value).ok())?))
    };
    task.arguments.iter().filter_map(render).filter(|(_, value)| !matches!(value, Value::Omit)).collect()
}
