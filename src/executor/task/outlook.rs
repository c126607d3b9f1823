//! Guesses which paths the next tasks will ask a host about.
//!
//! Their arguments are rendered early, by an engine that has no lookups or plugins and cannot warn, so
//! guessing has no effect of its own.

use std::sync::Arc;

use super::TaskExecutor;
use crate::event::notices;
use crate::host::{Look, Outlook};
use crate::modules::Builtin;
use crate::playbook::{Keyword, Task};
use crate::template::{Context, Site};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence, Variables};

/// The most items of a loop that are looked ahead to.
const ITEMS: usize = 16;

enum Expectation {
    /// It will probably leave the host alone.
    Nothing,
    Looks(Vec<Look>),
    /// It may do anything, so no look beyond it would be of use.
    Unknown,
}

impl TaskExecutor {
    /// One for all the items and attempts of the task.
    pub(super) fn outlook(&self, variables: &Variables) -> Option<Arc<Outlook>> {
        if self.prepared.upcoming.is_empty() {
            return None;
        }
        // Reading these files again could have effects, and the play's tasks all share them.
        let is_from_a_file =
            |layer: &&Layer| matches!(layer.precedence, Precedence::VarsFiles | Precedence::Overlay);
        let files: Vec<_> = variables.layers().iter().filter(is_from_a_file).cloned().collect();
        let executor = Self::new(&self.prepared, &self.host);
        Some(Arc::new(Outlook::new(self.prepared.is_alone, move |reach| {
            notices::apart(|| executor.looks(reach, &files))
        })))
    }

    fn looks(&self, reach: usize, files: &[Layer]) -> Vec<Look> {
        let tags = self.batch().run.project.tags();
        let mut looks = Vec::new();
        let mut is_current = !self.sets_variables(self.task());
        for task in self.prepared.upcoming.iter().filter(|task| tags.selects(&task.level.tags)) {
            match self.expectation(task, files, is_current) {
                Expectation::Nothing => {}
                Expectation::Looks(more) => looks.push(more),
                Expectation::Unknown => break,
            }
            if looks.len() == reach {
                break;
            }
            is_current &= !self.sets_variables(task);
        }
        looks.into_iter().flatten().collect()
    }

    /// `is_current` says that the task will see the variables as they are now.
    fn expectation(&self, task: &Task, files: &[Layer], is_current: bool) -> Expectation {
        let Some(module) = self.module_of(task) else { return Expectation::Unknown };
        if module.spec().controller || task.level.settings(Keyword::DelegateTo).next().is_some() {
            return Expectation::Nothing;
        }
        // Each attempt has to see the host anew.
        if [Keyword::Until, Keyword::Retries].into_iter().any(|keyword| task.own(keyword).is_some()) {
            return Expectation::Unknown;
        }
        let met = self.task().conditions();
        let mut conditions = task.conditions();
        conditions.retain(|condition| !met.iter().any(|it| std::ptr::eq(*it, *condition)));
        // A condition may be what keeps a task from a path that it is unwise to touch.
        if !conditions.is_empty() && !is_current {
            return Expectation::Nothing;
        }
        let Some(mut passes) = self.passes(task, files) else { return Expectation::Unknown };
        passes.retain(|context| conditions.iter().all(|it| context.condition(it).unwrap_or_default()));
        let foresee =
            |context: &Context| module.foresee(rendered(&task.arguments, context), context.policy());
        let looks: Vec<_> = passes.iter().flat_map(foresee).collect();
        match () {
            () if passes.is_empty() => Expectation::Nothing,
            () if looks.is_empty() => Expectation::Unknown,
            () => Expectation::Looks(looks),
        }
    }

    /// The variables of the task, or of each of its first items.
    fn passes(&self, task: &Task, files: &[Layer]) -> Option<Vec<Context>> {
        let project = &self.batch().run.project;
        let mut layers = [&self.batch().play_layers()[..], &task.level.layers(), files].concat();
        layers.sort_by_key(|layer| layer.precedence);
        let site = Site { search: self.prepared.site.search.clone(), ..Site::default() };
        let variables = project.variables.for_host(&self.host, layers, site).ok()?;
        let context = project.inert_templar().context(Arc::new(variables));
        let Some(loop_) = &task.loop_ else { return Some(vec![context]) };
        if loop_.lookup.as_ref().is_some_and(|lookup| lookup.as_str() != "items") {
            return None;
        }
        let name = task.own(Keyword::LoopControl).and_then(|control| control.value.get("loop_var"));
        let name = name.and_then(Value::as_str).unwrap_or("item");
        let items = context.render(&loop_.source).ok()?;
        let items = items.one_or_many().iter().take(ITEMS);
        Some(items.map(|item| context.with_variables(Map::new().with(name, item))).collect())
    }

    fn module_of(&self, task: &Task) -> Option<&'static Builtin> {
        self.batch().run.project.action_of(task)?.builtin()
    }

    fn sets_variables(&self, task: &Task) -> bool {
        task.own(Keyword::Register).is_some()
            || self.module_of(task).is_none_or(|module| !module.spec().sets_no_variables)
    }
}

/// Those arguments that can be rendered already.
fn rendered(arguments: &Map, context: &Context) -> Map {
    let render = |(name, value): (&Value, &Value)| Some((name.clone(), context.render(value).ok()?));
    arguments.iter().filter_map(render).filter(|(_, value)| !matches!(value, Value::Omit)).collect()
}
