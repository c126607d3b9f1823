//! Starts a task, and runs it on one host.

use std::sync::Arc;
use std::time::Instant;

use super::executor::TaskExecutor;
use super::prepared::PreparedTask;
use super::{delegation, fields, item, journaling, looping, register, reporting, title};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, TaskReport};
use crate::executor::batch::SerialBatch;
use crate::executor::{HostName, describe};
use crate::modules::{DelegatedTo, TaskResult};
use crate::playbook::{Keyword, Task, TaskKind};
use crate::template::Context;

/// Also gives the variables of `first`, the host that the task's name is templated for.
pub fn prepare(
    batch: &Arc<SerialBatch>,
    task: &Arc<Task>,
    first: &HostName,
    upcoming: Vec<Arc<Task>>,
) -> Result<(Arc<PreparedTask>, Context)> {
    let (project, unnamed) = (&batch.run.project, Arc::new(PreparedTask::unnamed(batch, task)));
    let executor = TaskExecutor::new(&unnamed, first);
    let context = executor.context(executor.variables(first)?);
    let name = task.name().map(|name| title::render_name(&name, &context)).unwrap_or_default();
    // What cannot be rendered or resolved here fails the task only on a host that runs it.
    let check_mode = executor.keywords(&context).flag(Keyword::CheckMode).ok().flatten();
    let written = context.render(&(&task.action).into());
    let action = match &written {
        Ok(name) if task.kind == TaskKind::Module => {
            project.plugins.action_quietly(&name.to_text(), &unnamed.collections).ok()
        }
        _ => None,
    };
    let mut info = describe::task(project, task, &name, action.as_deref(), &batch.play_layers());
    if let Ok(written) = written {
        info.action = written.to_string();
    }
    info.check_mode = check_mode.unwrap_or(project.settings.check);
    let (info, upcoming) = (Arc::new(info), upcoming.into());
    Ok((Arc::new(PreparedTask { info, action, name, upcoming, ..PreparedTask::clone(&unnamed) }), context))
}

/// The report is for the caller to emit, once it knows that the result's notifications are sound.
pub async fn run(executor: &TaskExecutor) -> (TaskResult, Box<TaskReport>) {
    let round_trips = || executor.run().connections.round_trips(&executor.host);
    let (started, trips_before) = (Instant::now(), round_trips());
    let task = Arc::clone(&executor.prepared.info);
    executor.run().emit(Event::HostStarted { task, host: Arc::clone(&executor.host) });
    let (result, sums_up_loop) = journaling::guarding_handlers(executor, || result_of(executor)).await;
    let mut report = reporting::report(executor, &result);
    report.sums_up_loop = sums_up_loop;
    report.elapsed = started.elapsed();
    report.round_trips = round_trips().saturating_sub(trips_before);
    (result, report)
}

/// Also says whether the result sums up a loop.
pub async fn result_of(executor: &TaskExecutor) -> (TaskResult, bool) {
    match (executor.variables(&executor.host), &executor.task().loop_) {
        (Err(error), _) => (TaskResult { no_log: executor.scope.no_log(), ..fields::failure(error) }, false),
        (Ok(variables), Some(loop_)) => looping::run(executor, loop_, variables).await,
        (Ok(variables), None) => {
            let mut result = item::run(executor, variables.clone(), Arc::default(), 0).await;
            fields::sort(&mut result.fields, &[]);
            register::add_to(&mut result, executor, &variables, None);
            (result, false)
        }
    }
}

/// Whether the conditions of a `meta` task hold.
pub fn is_wanted(executor: &TaskExecutor) -> Result<bool> {
    let variables = delegation::with_connection_defaults(executor, executor.variables(&executor.host)?, None);
    Ok(executor.false_condition(&executor.context(variables))?.is_none())
}

pub fn report_skip(executor: &TaskExecutor, reason: &str, message: &str) {
    let result = fields::skipped(reason).with("msg", message);
    executor.run().emit(Event::Finished(reporting::report(executor, &result)));
}

/// Reports a failure that came after the task had run, such as that of the file it includes.
pub fn report_failure(executor: &TaskExecutor, context: &Context, error: Diagnostic) {
    // An include is never delegated, but Ansible's line names the delegate of the block around it.
    let written = executor.keywords(context).text(Keyword::DelegateTo).ok().flatten();
    let delegate = written.filter(|name| **name != *executor.host);
    let delegate =
        delegate.map(|written| DelegatedTo { name: written.as_str().into(), written, address: None });
    let result = TaskResult { delegate, ..fields::failure(error) };
    executor.run().emit(Event::Finished(reporting::report(executor, &result)));
}
