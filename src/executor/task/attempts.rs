//! Judges a module's result with `changed_when` and `failed_when`, and repeats it with `until`.

use std::time::Duration;

use super::call::Call;
use super::item_context::ItemContext;
use super::{fields, invoke, journaling, register, reporting};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Status};
use crate::journal::Item;
use crate::modules::TaskResult;
use crate::playbook::Keyword;
use crate::scope::Notice;
use crate::template::Context;

const DEFAULT_RETRIES: u64 = 3;
const DEFAULT_DELAY_SECONDS: f64 = 5.0;

pub async fn run(item: &ItemContext<'_>, in_loop: &Item) -> Result<TaskResult> {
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
        if journal.counts_as_done(&executor.host, executor.task(), in_loop) {
            return Ok(TaskResult::changed(true)
                .with("msg", "Counted as done. Its output was lost with the earlier run."));
        }
        journal.command_started(&executor.host, &executor.prepared.task, in_loop);
        // If the run has ended meanwhile, its journal may have been saved without that.
        item.scope().cancellation().check()?;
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
                run_out(&mut result, item, attempt);
            }
            return Ok(result);
        }
        report_retry(result, item, retries, attempt);
        let delay = keywords.number(Keyword::Delay)?.unwrap_or(DEFAULT_DELAY_SECONDS);
        tokio::time::sleep(Duration::try_from_secs_f64(delay).unwrap_or(Duration::from_secs(1))).await;
    }
}

/// A failure of the last attempt explains itself. A success does not.
fn run_out(result: &mut TaskResult, item: &ItemContext<'_>, attempts: u64) {
    if !result.is_failed() {
        let until = item.executor.task().own(Keyword::Until).and_then(|until| until.origin.as_ref());
        let error = Diagnostic::new(format!("`until` is still false after {attempts} attempts")).at(until);
        (result.status, result.error) = (Status::Failed, Some(error));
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
            Err(error) => return fields::fail_condition(result, keyword.name(), error),
        }
    }
}

fn context_after(result: &TaskResult, item: &ItemContext<'_>) -> Context {
    // While the task runs, Ansible has both lists even if they are empty.
    let mut values = result.to_values();
    if !item.scope().is_legacy() {
        for field in Notice::ALL.map(Notice::field) {
            values.entry(field.into()).or_insert_with(|| Vec::new().into());
        }
    }
    values.update(&item.loop_variables);
    let progress = register::Progress::of_unfinished(result, item.executor);
    let variables =
        register::with_result(item.executor.task(), item.variables.clone(), values.into(), progress);
    item.executor.context(register::with_effects(variables, &result.effects))
}
