//! What a task tells the journal, and asks of it.

use std::cell::OnceCell;
use std::sync::Arc;

use super::executor::TaskExecutor;
use crate::diagnostic::Diagnostic;
use crate::event::Status;
use crate::journal::{EarlierItems, Ending, Use};
use crate::modules::TaskResult;
use crate::modules::footprint::FileUse;
use crate::playbook::Keyword;
use crate::plugins::Action;
use crate::template::Site;
use crate::value::Value;

/// Built-in modules that run no command, but do not compare before they act either.
const UNSAFE_TO_REPEAT: [&str; 2] = ["uri", "reboot"];

/// Calls `work` with a way to look up each variable as the task sees it now.
fn with_definitions<T>(executor: &TaskExecutor, work: impl FnOnce(&dyn Fn(&Use) -> Option<Value>) -> T) -> T {
    let own = OnceCell::new();
    let in_hostvars = |host: &str| {
        let site = Site { search: executor.prepared.site.search.clone(), ..Site::default() };
        executor.project().variables.for_host(&host.into(), Vec::new(), site).ok()
    };
    work(&|used| match used {
        Use::Variable { host: None, name, .. } => {
            own.get_or_init(|| executor.variables(&executor.host).ok()).as_ref()?.definition(name)
        }
        Use::Variable { host: Some(host), in_hostvars: true, name } => in_hostvars(host)?.definition(name),
        Use::Variable { host: Some(host), name, .. } => {
            executor.variables(&host.as_str().into()).ok()?.definition(name)
        }
        Use::OfFailedHost { host, name } => in_hostvars(host)?.learnt(name),
        Use::Keywords | Use::File(_) | Use::ObjectPatches => None,
    })
}

/// The result of an earlier run, and its number.
pub fn earlier_result(executor: &TaskExecutor) -> Option<(TaskResult, u32)> {
    let replayed = with_definitions(executor, |definitions| {
        executor.run().journal.replay(&executor.host, executor.task(), definitions)
    })?;
    if replayed.has_other_groups {
        let warning =
            Diagnostic::new("this task does not run again, although `groups` has changed since it read that");
        executor.scope.warn(warning.at(executor.task().origin.as_ref()));
    }
    Some((replayed.result, replayed.number))
}

pub fn earlier_items(executor: &TaskExecutor, list: &Value) -> Option<EarlierItems> {
    let (journal, task) = (&executor.run().journal, executor.task());
    let earlier = with_definitions(executor, |definitions| {
        journal.earlier_items(&executor.host, task, list, definitions)
    })?;
    if !earlier.results.is_empty() && !earlier.changes.is_empty() {
        let message = format!(
            "the items that had finished do not run again, although this has changed: {}",
            earlier.changes.join(", ")
        );
        executor.scope.warn(Diagnostic::new(message).at(task.origin.as_ref()));
    }
    Some(earlier)
}

pub fn record(executor: &TaskExecutor, result: &TaskResult, ending: Ending<'_>) {
    let task = &executor.prepared.task;
    let passes_on = executor.prepared.info.builtin == Some("fail") && task.own(Keyword::When).is_none();
    let ending = Ending { reads: executor.scope.reads(), passes_on, ..ending };
    executor.run().journal.finished(&executor.host, task, result, ending);
}

/// Nothing is known of a module that is not built in.
pub fn is_safe_to_repeat(action: &Action, is_async: bool) -> bool {
    let runs_command =
        action.spec.files.iter().any(|it| matches!(it, FileUse::RunsCommand | FileUse::RunsScript));
    !is_async
        && !runs_command
        && action.builtin().is_some_and(|builtin| !UNSAFE_TO_REPEAT.contains(&builtin.name()))
}

/// Whether the connection went while the host may have been at work.
pub fn may_have_run(executor: &TaskExecutor, result: &TaskResult) -> bool {
    // Python and an async job's polling do not say when it went.
    let is_opaque = executor.prepared.info.builtin.is_none()
        || executor.task().level.settings(Keyword::Async).next().is_some();
    result.status == Status::Unreachable
        && (is_opaque || result.error.as_ref().is_none_or(|error| error.was_under_way))
}

/// Runs a task that compares before it acts. If the run stops meanwhile, the repeat may find the work done
/// and report no change. It then counts as changed, because a restart too many does less harm than none.
pub async fn guarding_handlers<F>(executor: &TaskExecutor, work: impl FnOnce() -> F) -> (TaskResult, bool)
where
    F: Future<Output = (TaskResult, bool)>,
{
    let (journal, host, task) = (&executor.run().journal, &executor.host, &executor.prepared.task);
    let compares = |action: &Arc<Action>| !action.spec.controller && is_safe_to_repeat(action, false);
    if !journal.is_recording() || task.level.settings(Keyword::Notify).next().is_none() {
        return work().await;
    }
    let was_in_doubt = journal.was_in_doubt(host, task);
    if !was_in_doubt && !executor.prepared.action.as_ref().is_some_and(compares) {
        return work().await;
    }
    journal.in_doubt(host, task, true);
    let (mut result, sums_up_loop) = work().await;
    if was_in_doubt && result.status == Status::Ok && !result.changed {
        result.changed = true;
        let warning =
            Diagnostic::new("the earlier run may have made this change, so it notifies its handlers");
        executor.scope.warn(warning.at(task.origin.as_ref()));
    }
    if result.is_unignored_failure()
        && !(was_in_doubt || result.changed)
        && !may_have_run(executor, &result)
        && executor.scope.cancellation().check().is_ok()
    {
        journal.in_doubt(host, task, false);
    }
    (result, sums_up_loop)
}
