//! One pass through a task: the whole of it, or one item of its loop.

use std::sync::Arc;

use super::executor::TaskExecutor;
use super::item_context::ItemContext;
use super::reporting::CENSORED_LABEL;
use super::{arguments, attempts, delegation, fields, journaling, register};
use crate::diagnostic::{Diagnostic, Result};
use crate::executor::optimizer::Route;
use crate::journal;
use crate::modules::{Effect, IncludeRequest, TaskResult};
use crate::playbook::Keyword;
use crate::scope::TaskRules;
use crate::template::Context;
use crate::value::Map;
use crate::vars::Variables;

/// `loop_variables` are among `variables` already.
pub async fn run(
    executor: &TaskExecutor,
    variables: Variables,
    loop_variables: Arc<Map>,
    index: usize,
) -> TaskResult {
    run_by(None, executor, variables.in_scope(executor.scope.for_item()), loop_variables, index).await
}

/// As `run`, in the scope that the variables have.
pub async fn run_by(
    route: Option<Route>,
    executor: &TaskExecutor,
    variables: Variables,
    loop_variables: Arc<Map>,
    index: usize,
) -> TaskResult {
    let (delegate, undelegated) = match delegation::delegate(executor, &variables, &loop_variables) {
        Ok(delegate) => (delegate, None),
        Err(error) => (None, Some(error)),
    };
    let mut item =
        ItemContext { route, ..ItemContext::new(executor, variables, Arc::clone(&loop_variables), delegate) };
    let no_log = executor.no_log(&item.context);
    let value = loop_variables
        .get("ansible_loop_var")
        .and_then(|name| loop_variables.get(name))
        .cloned()
        .unwrap_or_default();
    let in_loop = journal::Item { value, index };
    if no_log == Ok(false) && item.scope().no_log() {
        item.set_scope(item.scope().with_rules(TaskRules { no_log: false, ..item.scope().rules() }));
    }
    let is_undelegated = undelegated.is_some();
    let skipped = skipped_before_start(&item, undelegated);
    let never_started = skipped.is_err();
    let result = match skipped {
        Ok(Some(skipped)) => Ok(skipped),
        Ok(None) => match no_log {
            Ok(_) if executor.task().is_include() => request_include(&item, loop_variables),
            Ok(_) => run_module(&item, &in_loop).await,
            Err(error) => Err(error),
        },
        Err(error) => Err(error),
    };
    let mut result = result.unwrap_or_else(fields::failure);
    fields::ensure_message(&mut result);
    register::apply_ignore_errors(&mut result, executor, &item.context);
    if never_started {
        register::require_plain_switch(&mut result, executor);
    }
    let is_live = !item.scope().is_early() && item.scope().cancellation().check().is_ok();
    if result.is_unignored_failure() && is_live && !journaling::may_have_run(executor, &result) {
        executor.run().journal.command_failed(&executor.host, &executor.prepared.task, &in_loop);
    }
    result.fields.update(&item.scope().notices());
    result.no_log |= item.scope().no_log();
    result.delegate = match item.delegate {
        Some(delegate) => Some(delegate.shown),
        None if is_undelegated && result.is_failed() => delegation::as_written(executor),
        None => None,
    };
    result
}

/// `undelegated` is why `delegate_to` could not be templated.
fn skipped_before_start(
    item: &ItemContext<'_>,
    undelegated: Option<Diagnostic>,
) -> Result<Option<TaskResult>> {
    let skipped = skipped(item.executor, &item.context)?;
    let Some(error) = undelegated else { return Ok(skipped) };
    if skipped.is_none() {
        return Err(error);
    }
    let what = "`delegate_to` cannot be templated, which now fails even a task that is skipped";
    item.scope().old_usage(error.origin.as_ref(), what, "add `| default(omit)`")?;
    Ok(skipped)
}

/// The result, if a condition does not hold.
pub fn skipped(executor: &TaskExecutor, context: &Context) -> Result<Option<TaskResult>> {
    let condition = executor.false_condition(context)?;
    Ok(condition
        .map(|condition| fields::skipped("Conditional result was False").with("false_condition", condition)))
}

async fn run_module(item: &ItemContext<'_>, in_loop: &journal::Item) -> Result<TaskResult> {
    let notify = item.executor.keywords(&item.context).value(Keyword::Notify)?.unwrap_or_default();
    let result = attempts::run(item, in_loop).await?;
    let written =
        item.executor.task().level.settings(Keyword::Notify).next().and_then(|it| it.origin.as_ref());
    let names = notify.one_or_many().iter().map(|name| name.to_text().at(name.origin().or(written).cloned()));
    Ok(names.map(Effect::Notify).fold(result, TaskResult::with_effect))
}

fn request_include(item: &ItemContext<'_>, item_variables: Arc<Map>) -> Result<TaskResult> {
    // What is applied is templated later, by each task that it reaches.
    let written = Map::clone(&item.executor.task().arguments);
    let arguments = arguments::render(written, &item.context, |name| name == "apply")?;
    let label = item.scope().no_log().then(|| CENSORED_LABEL.into());
    Ok(TaskResult::ok().with_effect(Effect::Include(IncludeRequest { arguments, item_variables, label })))
}
