//! How a task's own result reaches templates: `register`, `_task`, and the variables that its module sets.

use std::sync::Arc;

use super::executor::TaskExecutor;
use super::fields;
use crate::event::Status;
use crate::modules::{Effect, TaskResult};
use crate::playbook::{Keyword, Task};
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, TASK_VARIABLE, Variables};

/// Gives the result of the loop so far. Asked only if a template reads `_task`, as it grows with the loop.
pub type LoopResult = Arc<dyn Fn() -> Value + Send + Sync>;

/// The names under which a template can read the task's result.
pub fn names(task: &Task) -> Arc<[Text]> {
    let registered = match task.own(Keyword::Register).map(|register| &register.value) {
        Some(Value::Map(projections)) => projections.keys().map(Value::to_text).collect(),
        name => Vec::from_iter(name.map(Value::to_text)),
    };
    registered.into_iter().chain([TASK_VARIABLE.into()]).collect()
}

/// The variables with a result in them, under its registered name and as `_task`.
pub fn with_result(
    task: &Task,
    variables: Variables,
    result: Value,
    of_loop: Option<LoopResult>,
) -> Variables {
    let mut layer = Map::new();
    match task.own(Keyword::Register).map(|register| &register.value) {
        Some(Value::Map(projections)) => {
            for (name, expression) in projections.iter() {
                layer.set(name, expression.to_text().derive(format!("{{{{ {expression} }}}}")));
            }
        }
        Some(name) => layer.set(name, &result),
        None => {}
    }
    variables.with(Layer::new(Precedence::Item, layer)).with_task(move || {
        let task = Map::new().with("result", &result);
        match of_loop.as_ref().map(|of_loop| of_loop()) {
            Some(whole) => task.with("polymorphic_result", &whole).with("loop_result", whole).into(),
            None => task.with("polymorphic_result", &result).into(),
        }
    })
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
        Some(item) => {
            with_result(executor.task(), variables.clone(), item, Some(Arc::new(move || whole.clone())))
        }
        None => with_result(executor.task(), variables.clone(), whole, None),
    };
    let (context, had_failed) = (executor.context(variables), result.is_failed());
    for (name, expression) in projections.iter() {
        match expression.as_text().map_or_else(|| Ok(expression.clone()), |text| context.expression(text)) {
            Ok(value) => registered.set(name, value),
            Err(error) => fields::fail(
                result,
                error.note(format!("in the registered variable `{name}`"), name.origin()),
            ),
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
