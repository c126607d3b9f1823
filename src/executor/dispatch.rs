//! Runs one task on a set of hosts, and accounts for the results.

use std::sync::Arc;

use super::batch::SerialBatch;
use super::host_loop::HostLoop;
use super::state::{EnclosingBlocks, StateChange, Stop};
use super::task::{self, PreparedTask, TaskExecutor};
use super::upcoming::Upcoming;
use super::{Flow, HostName, prompts};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Event;
use crate::journal::Ending;
use crate::modules::{Effect, IncludeRequest, TaskResult};
use crate::playbook::{Keyword, Task};
use crate::project::Keywords;
use crate::template::Context;
use crate::value::Map;

/// The keywords that concern all of a task's hosts. The first host's variables decide them.
struct HostLoopOptions {
    run_once: bool,
    /// As `add_host` and `pause` do: it runs once, but unlike with `run_once` the others get no result.
    bypass_host_loop: bool,
    any_errors_fatal: bool,
    throttle: usize,
}

/// Gives what an include asks for, by host.
pub async fn run(
    batch: &Arc<SerialBatch>,
    task: &Arc<Task>,
    hosts: &[HostName],
    blocks: EnclosingBlocks,
    upcoming: Upcoming<'_>,
) -> Flow<Vec<(HostName, IncludeRequest)>> {
    let Some(first) = hosts.first() else { return Ok(Vec::new()) };
    let upcoming = upcoming.tasks(batch.run.optimizer.upcoming_tasks());
    let (prepared, context) = task::prepare(batch, task, first, upcoming)?;
    let options = HostLoopOptions::of(&prepared, &context)?;
    drop(context);
    let journal = &batch.run.journal;
    let is_once = options.run_once || options.bypass_host_loop;
    let runners = is_once.then(|| journal.runners(task, hosts));
    let hosts = runners.as_deref().unwrap_or(hosts);
    let to_run = hosts.iter().filter(|host| !journal.has_result(host, task)).count();
    if to_run > 0 {
        if !prompts::confirm_step(&batch.run, &prepared.info.title).await? {
            return Ok(Vec::new());
        }
        batch.run.emit(Event::TaskStarted { task: Arc::clone(&prepared.info), hosts: to_run });
        // A task may count on what a callback does at its start, as `ara_record` does.
        batch.run.project.events.catch_up().await;
    }
    let results = run_on(&prepared, hosts, options.throttle, blocks, is_once).await?;
    // A callback that reads variables must not race with their change.
    batch.run.project.events.catch_up().await;

    // Variables change only now, so that no host's result depends on which finished first.
    let mut includes = Vec::new();
    for (host, result) in hosts.iter().zip(&results) {
        let hosts = &if options.run_once { batch.hosts() } else { vec![Arc::clone(host)] };
        batch.apply(StateChange::EffectsApplied { hosts, effects: &result.effects });
        if result.is_unignored_failure() && blocks.has_rescue {
            let failure = Map::new()
                .with("ansible_failed_task", prepared.describe())
                .with("ansible_failed_result", result.to_values());
            batch.apply(StateChange::EffectsApplied { hosts, effects: &[Effect::Register(failure)] });
        }
        includes.extend(result.includes().map(|request| (Arc::clone(host), request.clone())));
    }
    if results.iter().any(TaskResult::is_unignored_failure) {
        if options.any_errors_fatal || is_once {
            fail_all(batch, blocks);
        }
        check_failure_threshold(batch);
    }
    Ok(includes)
}

/// Fails hosts over something that the task's module has no part in, such as the file that it includes.
pub fn fail_outside_task(
    batch: &Arc<SerialBatch>,
    task: &Arc<Task>,
    hosts: &[HostName],
    errors: &[Diagnostic],
    blocks: EnclosingBlocks,
) -> Flow {
    let (events, Some((first, others))) = (&batch.run.project.events, errors.split_first()) else {
        return Ok(());
    };
    others.iter().for_each(|error| events.error(error.clone()));
    let mut is_fatal = false;
    for host in hosts {
        let (prepared, context) = task::prepare(batch, task, host, Vec::new())?;
        if task.loop_.is_some() {
            // Ansible prints no result line for an item.
            events.error(first.clone());
        } else {
            task::report_failure(&TaskExecutor::new(&prepared, host), &context, first.clone());
        }
        batch.apply(StateChange::FailedOutsideTask { host, blocks });
        let options = HostLoopOptions::of(&prepared, &context)?;
        let is_excused = Keywords { level: &task.level, context: &context }.flag(Keyword::IgnoreErrors)?;
        is_fatal |= (options.any_errors_fatal || options.run_once) && is_excused != Some(true);
    }
    if is_fatal {
        fail_all(batch, blocks);
    }
    check_failure_threshold(batch);
    Ok(())
}

impl HostLoopOptions {
    fn of(prepared: &PreparedTask, context: &Context) -> Result<Self> {
        let (task, project) = (&prepared.task, &prepared.batch.run.project);
        let keywords = Keywords { level: &task.level, context };
        let mut options = Self {
            bypass_host_loop: prepared
                .action
                .as_ref()
                .is_some_and(|action| project.plugins.bypass_host_loop(action)),
            run_once: keywords.flag(Keyword::RunOnce)?.unwrap_or(false),
            any_errors_fatal: keywords
                .flag(Keyword::AnyErrorsFatal)?
                .unwrap_or(project.settings.any_errors_fatal),
            throttle: match keywords.count(Keyword::Throttle)? {
                None | Some(0) => usize::MAX,
                Some(limit) => limit.try_into().unwrap_or(usize::MAX),
            },
        };
        if prepared.batch.is_linear() {
            return Ok(options);
        }
        if options.bypass_host_loop {
            let message = format!(
                "`{}` acts for all hosts at once, so it needs the `linear` strategy",
                prepared.info.action
            );
            return Err(Diagnostic::new(message).at(task.origin.as_ref()));
        }
        for (name, flag) in
            [("run_once", &mut options.run_once), ("any_errors_fatal", &mut options.any_errors_fatal)]
        {
            if std::mem::take(flag) {
                let message = format!("`{name}` has no effect unless the strategy is `linear`");
                project.events.warn(Diagnostic::new(message).at(task.origin.as_ref()));
            }
        }
        Ok(options)
    }
}

/// Reports each result as it comes, and gives them all in the order of the hosts.
async fn run_on(
    prepared: &Arc<PreparedTask>,
    hosts: &[HostName],
    throttle: usize,
    blocks: EnclosingBlocks,
    is_once: bool,
) -> Result<Vec<TaskResult>> {
    let batch = &prepared.batch;
    let (shared, names) = (Arc::clone(prepared), hosts.to_vec());
    let host_loop = HostLoop {
        hosts: hosts.len(),
        limits: [batch.throttle(&prepared.task, throttle), Arc::clone(&batch.forks)],
        start: Box::new(move |index, waiter| {
            let executor = TaskExecutor::new(&shared, &names[index]).in_turn(Some(waiter));
            Box::pin(async move { run_and_account(&executor, blocks, is_once).await })
        }),
    };
    // The other strategies walk every host on the calling task.
    if batch.is_linear() { host_loop.run().await } else { host_loop.run_apart().await }
}

async fn run_and_account(
    executor: &TaskExecutor,
    blocks: EnclosingBlocks,
    is_once: bool,
) -> Result<TaskResult> {
    let (result, replayed, report) = match task::replay(executor).await? {
        Some((result, number)) => (result, Some(number), None),
        None => {
            let (result, report) = task::run(executor).await?;
            (result, None, report)
        }
    };
    // What an interrupted task gives is no result.
    executor.scope.cancellation().check()?;
    task::record(
        executor,
        &result,
        Ending { replayed, has_rescue: blocks.has_rescue, is_once, ..Ending::default() },
    );
    let batch = &executor.prepared.batch;
    for name in result.notifications() {
        match batch.handler_index()?.check(name) {
            Err(missing) if !batch.run.project.settings.error_on_missing_handler => {
                executor.scope.warn(missing)
            }
            checked => checked?,
        }
    }
    batch.apply(StateChange::TaskFinished { host: &executor.host, result: &result, blocks });
    // What a handler notifies is due in this same flush.
    if executor.task().is_handler {
        batch.match_notifications(&executor.host)?;
    }
    report.into_iter().for_each(|report| batch.run.emit(Event::Finished(report)));
    Ok(result)
}

fn fail_all(batch: &SerialBatch, blocks: EnclosingBlocks) {
    let hosts = batch.run.state.read().failing_along(blocks);
    batch.run.journal.failed(&hosts, blocks.has_rescue, false);
    batch.apply(StateChange::AllFailed(blocks));
}

fn check_failure_threshold(batch: &SerialBatch) {
    let Some(limit) = batch.settings.max_fail_percentage else { return };
    let hosts = batch.hosts();
    let failed = batch.run.state.read().select(&hosts, |host| host.is_finished_failing).len();
    if batch.is_linear() && failed as f64 / hosts.len() as f64 > limit / 100.0 {
        fail_all(batch, EnclosingBlocks::default());
        batch.apply(StateChange::Stopped(Stop::TooManyFailures));
        // Ansible says it twice: for the threshold, and for the hosts that this failed.
        (0..2).for_each(|_| batch.run.emit(Event::NoHostsRemaining));
    }
}
