//! How a task's own result reaches templates: `register`, `_task`, and the variables that its module sets.

use std::sync::Arc;

use super::executor::TaskExecutor;
use super::fields;
use super::loop_summary::{LoopSummary, SharedSummary};
use crate::event::Status;
use crate::modules::{Effect, TaskResult};
use crate::playbook::{Keyword, Task};
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, TASK_VARIABLE, Variables};

/// Where a result stands in its task's loop, which decides what `_task` has beside it.
pub enum Progress {
    NoLoop,
    /// The result is that of the last of the finished items.
    Between(SharedSummary),
    /// The result, which has this status and `changed`, is that of an item that has yet to finish.
    Within(SharedSummary, Status, bool),
    /// The loop has ended, and come to this.
    Ended(Value),
}

impl Progress {
    pub fn of_unfinished(result: &TaskResult, executor: &TaskExecutor) -> Self {
        match &executor.finished_items {
            Some(summary) => Self::Within(Arc::clone(summary), result.status, result.changed),
            None => Self::NoLoop,
        }
    }

    /// Asked only if a template reads `_task`, as it grows with the loop.
    fn loop_result(&self, latest: &Value) -> Option<Value> {
        let whole = match self {
            Self::NoLoop => return None,
            Self::Ended(whole) => return Some(whole.clone()),
            Self::Between(summary) => summary.lock().result(),
            Self::Within(summary, status, changed) => {
                summary.lock().result_after(*status, *changed, latest.clone())
            }
        };
        Some(whole.to_values().into())
    }
}

/// The names under which a template can read the task's result.
pub fn names(task: &Task) -> Arc<[Text]> {
    let registered = match task.own(Keyword::Register).map(|register| &register.value) {
        Some(Value::Map(projections)) => projections.keys().map(Value::to_text).collect(),
        name => Vec::from_iter(name.map(Value::to_text)),
    };
    registered.into_iter().chain([TASK_VARIABLE.into()]).collect()
}

/// The variables with a result in them, under its registered name and as `_task`.
pub fn with_result(task: &Task, variables: Variables, result: Value, progress: Progress) -> Variables {
    let mut layer = Map::new();
    match task.own(Keyword::Register).map(|register| &register.value) {
        Some(Value::Map(projections)) => {
            for (name, expression) in projections.iter() {
                match expression.as_text() {
                    Some(text) => layer.set(name, text.derive(format!("{{{{ {text} }}}}"))),
                    None => layer.set(name, expression),
                }
            }
        }
        Some(name) => layer.set(name, &result),
        None => {}
    }
    variables.with(Layer::new(Precedence::Item, layer)).with_task(move || {
        let polymorphic = if let Progress::Ended(whole) = &progress { whole } else { &result };
        let mut task = Map::new().with("result", &result).with("polymorphic_result", polymorphic);
        task.extend(progress.loop_result(&result).map(|whole| ("loop_result".into(), whole)));
        task.into()
    })
}

/// The variables of a loop's first item, for which `_task` has no result yet.
pub fn before_any_result(variables: Variables) -> Variables {
    variables.with_task(|| Map::new().with("loop_result", LoopSummary::default().result().to_values()).into())
}

/// The variables once these effects are applied, for the task's own conditions and later items.
pub fn with_effects(mut variables: Variables, effects: &[Effect]) -> Variables {
    for effect in effects {
        match effect {
            Effect::Facts(facts) => variables.add_facts(facts),
            Effect::SetFacts { variables: set, .. } => variables.update(Precedence::SetFact, set),
            Effect::IncludeVars(included) => variables.update(Precedence::IncludeVars, included),
            _ => {}
        }
    }
    variables
}

/// Adds the effect of `register`. `last_item` is given when the result sums up a loop.
pub fn add_to(
    result: &mut TaskResult,
    executor: &TaskExecutor,
    variables: &Variables,
    last_item: Option<Value>,
) {
    drop_effects_of_failure(result);
    let Some(register) = executor.task().own(Keyword::Register) else { return };
    let (whole, mut registered) = (Value::from(result.to_values()), Map::new());
    let Value::Map(projections) = &register.value else {
        registered.set(&register.value, whole);
        return result.effects.push(Effect::Register(registered));
    };
    let variables = match last_item {
        Some(item) => with_result(executor.task(), variables.clone(), item, Progress::Ended(whole)),
        None => with_result(executor.task(), variables.clone(), whole, Progress::NoLoop),
    };
    let (context, had_failed) = (executor.context(variables), result.is_failed());
    for (name, expression) in projections.iter() {
        match expression.as_text().map_or_else(|| Ok(expression.clone()), |text| context.expression(text)) {
            Ok(value) => registered.set(name, value),
            Err(error) => {
                // What an earlier task left under this name must not pass for this one's.
                registered.set(name, Text::trusted("{{ undef('its `register` expression failed') }}"));
                fields::fail(
                    result,
                    error.note(format!("in the registered variable `{name}`"), name.origin()),
                );
            }
        }
    }
    if !had_failed {
        apply_ignore_errors(result, executor, &context);
        drop_effects_of_failure(result);
    }
    result.effects.push(Effect::Register(registered));
}

/// A failed task sets no variables, ignored or not. The later items of its loop have seen them all the same.
fn drop_effects_of_failure(result: &mut TaskResult) {
    if excusing(result.status).is_some() {
        result.drop_effects();
    }
}

/// Applies `ignore_errors` and `ignore_unreachable`.
pub fn apply_ignore_errors(result: &mut TaskResult, executor: &TaskExecutor, context: &Context) {
    let Some(keyword) = excusing(result.status) else { return };
    match executor.keywords(context).flag(keyword) {
        Ok(is_ignored) => result.is_ignored = is_ignored.unwrap_or(false),
        Err(error) => fields::fail(result, error),
    }
}

/// The keyword that can excuse a result with this status.
pub fn excusing(status: Status) -> Option<Keyword> {
    match status {
        Status::Unreachable => Some(Keyword::IgnoreUnreachable),
        Status::Failed => Some(Keyword::IgnoreErrors),
        Status::Ok | Status::Skipped => None,
    }
}

/// For a failure in `loop` or `when`. ansible-core 2.21 has not yet rendered `ignore_errors` then, so a
/// template there excuses nothing.
pub fn require_plain_switch(result: &mut TaskResult, executor: &TaskExecutor) {
    let written = executor.task().level.settings(Keyword::IgnoreErrors).next();
    if written.is_some_and(|it| it.value.as_text().is_some_and(Text::is_template))
        && !executor.scope.is_legacy()
    {
        result.is_ignored = false;
    }
}
