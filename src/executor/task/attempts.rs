//! Judges a module's result with `changed_when` and `failed_when`, and repeats it with `until`.

use std::time::Duration;

use super::call::Call;
use super::item_context::ItemContext;
use super::{fields, invoke, journaling, register, reporting};
use crate::diagnostic::Result;
use crate::event::{Event, Status};
use crate::modules::TaskResult;
use crate::playbook::Keyword;
use crate::template::Context;
use crate::value::Value;

const DEFAULT_RETRIES: u64 = 3;
const DEFAULT_DELAY_SECONDS: f64 = 5.0;

/// `value` is the loop's item, or null.
pub async fn run(item: &ItemContext<'_>, value: &Value) -> Result<TaskResult> {
    let keywords = item.executor.keywords(&item.context);
    let until = item.executor.conditions(Keyword::Until);
    let retries =
        keywords.count(Keyword::Retries)?.unwrap_or(if until.is_some() { DEFAULT_RETRIES } else { 0 });
    let call = Call::new(item)?;
    let (executor, journal) = (item.executor, &item.executor.run().journal);
    if journal.is_recording()
        && !call.task.check_mode
        && !journaling::is_safe_to_repeat(&call.action, call.task.async_limit.is_some())
    {
        item.scope().permit()?;
        if journal.counts_as_done(&executor.host, executor.task(), value) {
            return Ok(TaskResult::changed(true)
                .with("msg", "Counted as done. Its output was lost with the earlier run."));
        }
        journal.command_started(&executor.host, &executor.prepared.task, value);
    }
    let mut attempt = 0;
    loop {
        attempt += 1;
        let mut result = invoke::run(&call, item).await?;
        result.arguments = call.shown_arguments.clone();
        if result.is_final {
            return Ok(result);
        }
        call.add_invocation(&mut result);
        result.fields.update(&item.scope().notices());
        if retries > 0 {
            result.fields.set("attempts", attempt);
        }
        judge(&mut result, item);
        let is_done = match until {
            _ if retries == 0 => true,
            Some(until) => item.executor.all_hold(until, &context_after(&result, item))?,
            None => !result.is_failed(),
        };
        if is_done {
            return Ok(result);
        }
        if attempt > retries {
            result.fields.set("attempts", retries);
            // `failed_when` has the last word, even when the retries run out.
            if !result.fields.contains_key("failed_when_result") {
                fields::set_failed(&mut result);
            }
            return Ok(result);
        }
        report_retry(result, item, retries, attempt);
        let delay = keywords.number(Keyword::Delay)?.unwrap_or(DEFAULT_DELAY_SECONDS);
        tokio::time::sleep(Duration::try_from_secs_f64(delay).unwrap_or(Duration::from_secs(1))).await;
    }
}

fn report_retry(mut result: TaskResult, item: &ItemContext<'_>, retries: u64, attempt: u64) {
    result.fields.set("retries", retries + 1);
    result.no_log |= item.scope().no_log();
    result.delegate = item.delegate.as_ref().map(|delegate| delegate.shown.clone());
    // Older releases counted the retry that is about to start as still left.
    let retries_left =
        retries - attempt + u64::from(item.scope().is_legacy() || item.scope().has_old_syntax());
    item.executor
        .run()
        .emit(Event::Retrying { result: reporting::report(item.executor, &result), retries_left });
}

fn judge(result: &mut TaskResult, item: &ItemContext<'_>) {
    if result.status == Status::Skipped {
        return;
    }
    for keyword in [Keyword::ChangedWhen, Keyword::FailedWhen] {
        let Some(conditions) = item.executor.conditions(keyword) else { continue };
        let field = format!("{}_result", keyword.name());
        match item.executor.all_hold(conditions, &context_after(result, item)) {
            Ok(holds) => {
                if keyword == Keyword::ChangedWhen {
                    result.changed = holds;
                } else {
                    fields::apply_failed_when(result, holds);
                }
                result.fields.set(field, holds);
            }
            Err(error) => {
                result.fields.set(field, &error.message);
                return fields::fail(result, error);
            }
        }
    }
}

fn context_after(result: &TaskResult, item: &ItemContext<'_>) -> Context {
    let variables =
        register::with_result(item.executor.task(), item.variables.clone(), result.to_values().into(), None);
    item.executor.context(register::with_effects(variables, &result.effects))
}
