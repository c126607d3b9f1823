//! Runs a module once, built in or bridged, within `timeout` and `async`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::call::Call;
use super::executor::TaskExecutor;
use super::item_context::ItemContext;
use super::{fields, reporting};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Event;
use crate::executor::wrong_machine::Watch;
use crate::modules::{self, Effect, ModuleContext, TaskResult};
use crate::plugins::{External, Plugin};
use crate::value::{Map, Value};

/// A job is first asked sooner than `poll` says, since asking costs little.
const FIRST_POLL: Duration = Duration::from_millis(50);

/// An error here is final: `failed_when` and `until` do not see it.
pub async fn run(call: &Call, item: &ItemContext<'_>) -> Result<TaskResult> {
    let executor = item.executor;
    let returned = if call.timeout == 0 {
        run_watched(call, executor).await
    } else {
        match Box::pin(run_within_timeout(call, item)).await {
            Some(returned) => returned,
            None => return Ok(fields::timed_out(call.timeout)),
        }
    };
    let mut result = match returned {
        Ok(result) => fields::completed(result),
        Err(error) if matches!(error.kind, Kind::Unreachable | Kind::Undefined | Kind::FileNotFound) => {
            return Err(error);
        }
        Err(error) if call.action.builtin().is_none() => return Err(error),
        Err(error) => return Ok(fields::failure(error)),
    };
    if call
        .action
        .builtin()
        .is_some_and(|builtin| !call.action.spec.controller && !is_unparsed(builtin.name()))
    {
        item.scope().check_utf8(result.fields.values())?;
    }
    // Hosts and groups are added at once, because the task's `changed` is whether the inventory changed.
    result.changed = executor.change_inventory(&result.effects, item.scope())?.unwrap_or(result.changed);
    if call.delegate_facts && call.keywords.delegate_to.is_some() {
        // Under `run_once` it matters even that the delegate is the task's own host: the others get nothing.
        let owner = item.delegate.as_ref().map_or(&executor.host, |delegate| &delegate.shown.name);
        let on_delegate = |effect| Effect::OnDelegate(Arc::clone(owner), Box::new(effect));
        result.effects = result.effects.into_iter().map(on_delegate).collect();
    }
    if !call.task.diff {
        result.diff.clear();
    }
    Ok(result)
}

/// Whether Ansible takes the output as it comes, and not as a module's JSON.
fn is_unparsed(builtin: &str) -> bool {
    matches!(builtin, "raw" | "script")
}

/// `None` if the time ran out. As in Ansible, rendering the arguments does not count towards it.
async fn run_within_timeout(call: &Call, item: &ItemContext<'_>) -> Option<Result<TaskResult>> {
    let (limit, scope) = (Duration::from_secs(call.timeout), item.scope().cancellable());
    let template = item.executor.context(item.variables.clone().in_scope(scope.clone()));
    let task = ModuleContext { template, scope: scope.clone(), ..call.task.clone() };
    let call = Call { task, ..call.clone() };
    // A lookup blocks this task, which could then not see its own timer.
    let cancellation = scope.cancellation().clone();
    let _timer = JoinSet::from_iter([async move {
        tokio::time::sleep(limit).await;
        cancellation.cancel();
    }]);
    let returned = tokio::time::timeout(limit, run_watched(&call, item.executor)).await.ok()?;
    // The module may have swallowed the error that cancellation gave it.
    (!scope.cancellation().is_cancelled()).then_some(returned)
}

/// Runs the module, keeping track of which machine has which file.
async fn run_watched(call: &Call, executor: &TaskExecutor) -> Result<TaskResult> {
    let watch = Watch::start(executor, &call.action, &call.arguments, &call.task).await?;
    let arguments = watch.borrowed_source().map(|source| call.arguments.clone().with("src", source));
    let redirected = arguments.map(|arguments| Box::new(Call { arguments, ..call.clone() }));
    let call = redirected.as_deref().unwrap_or(call);
    let returned = match call.task.async_limit {
        Some(limit) => Box::pin(run_as_job(call, limit, executor)).await,
        None => run_plugin(call, &call.action.plugin, executor).await,
    };
    watch.finish(returned).await
}

async fn run_as_job(call: &Call, limit: u64, executor: &TaskExecutor) -> Result<TaskResult> {
    let action = &call.action;
    if action.spec.controller {
        return Err(Diagnostic::new(format!(
            "`{}` runs on the controller, so it cannot be `async`",
            action.written
        )));
    }
    let starter = if action.builtin().is_some() && !action.spec.starts_jobs {
        let needs_python =
            |missing: Diagnostic| missing.note(format!("`async` on `{}` needs Python", action.written), None);
        Plugin::External(python_fallback(call, executor).map_err(needs_python)?)
    } else {
        action.plugin.clone()
    };
    let started = run_plugin(call, &starter, executor).await?;
    match started.fields.get("ansible_job_id") {
        Some(job) if call.poll > 0 && !started.is_failed() => await_job(job, limit, call, executor).await,
        _ => Ok(started),
    }
}

async fn await_job(job: &Value, limit: u64, call: &Call, executor: &TaskExecutor) -> Result<TaskResult> {
    let task = ModuleContext { async_limit: None, check_mode: false, ..call.task.clone() };
    let status = modules::find("async_status").ok_or_else(|| Diagnostic::new("`async_status` is missing"))?;
    let ask = |mode: &str| status.run(Map::new().with("jid", job).with("mode", mode), &task);
    let report = |result: &TaskResult| {
        let (no_log, arguments) = (task.scope.no_log(), call.shown_arguments.clone());
        reporting::report(executor, &TaskResult { no_log, arguments, ..fields::completed(result.clone()) })
    };
    let (started, interval) = (Instant::now(), Duration::from_secs(call.poll));
    let mut pause = FIRST_POLL;
    let result = loop {
        tokio::time::sleep(pause).await;
        let result = ask("status").await?;
        if result.fields.flag("finished") || result.is_failed() {
            ask("cleanup").await?;
            break result;
        }
        if started.elapsed().as_secs() > limit {
            let message = format!("async task did not complete within the requested time - {limit}s");
            break TaskResult::failed(message).with("async_result", fields::completed(result).to_values());
        }
        if pause == interval && !task.scope.no_log() {
            task.scope.emit(Event::AsyncPolled { job: job.to_string(), result: report(&result) });
        }
        pause = interval.min(pause * 2);
    };
    task.scope.emit(Event::AsyncEnded { job: job.to_string(), result: report(&result) });
    Ok(result)
}

/// A built-in that meets something it lacks hands the task to Ansible's own module.
async fn run_plugin(call: &Call, plugin: &Plugin, executor: &TaskExecutor) -> Result<TaskResult> {
    let task = &ModuleContext { host: call.task.host.in_scope(&call.task.scope), ..call.task.clone() };
    let external = match plugin {
        Plugin::External(external) => Arc::clone(external),
        Plugin::Builtin(builtin) => match builtin.run(call.arguments.clone(), task).await {
            // After a change, Ansible's module would find its work half done and report too little.
            Err(error) if error.kind == Kind::Unsupported && !task.host.has_changed() => {
                python_fallback(call, executor).map_err(|missing| error.note(&missing.message, None))?
            }
            returned => return returned,
        },
    };
    task.scope.permit()?;
    executor.project().bridge.run_module(&external, call.arguments.clone(), task, &call.keywords).await
}

fn python_fallback(call: &Call, executor: &TaskExecutor) -> Result<Arc<External>> {
    let module = call.action.python_fallback(&executor.prepared.collections);
    executor.project().bridge.missing(&module).map_or(Ok(module), Err)
}
