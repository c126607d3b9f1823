//! Runs one task on a set of hosts, and accounts for the results.

use std::slice;
use std::sync::Arc;
use std::task::Poll;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::ahead::Ahead;
use super::batch::{HostStatus, SerialBatch, Stop};
use super::includes::IncludeRequest;
use super::steps::EnclosingBlocks;
use super::task::{Completion, PreparedTask, TaskExecutor};
use super::{Flow, HostName};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Status};
use crate::playbook::{Keyword, Task};
use crate::plugins::Strategy;
use crate::project::Keywords;
use crate::value::Map;

/// The keywords that concern all of a task's hosts. The first host's variables decide them.
pub struct HostLoopOptions {
    run_once: bool,
    /// `add_host` and `pause` run once too, but only `run_once` gives every host the result.
    shares_result: bool,
    pub is_fatal: bool,
    throttle: usize,
}

impl SerialBatch {
    /// Gives what an include asks for, by host.
    pub async fn dispatch(
        self: &Arc<Self>,
        task: &Arc<Task>,
        hosts: &[HostName],
        blocks: EnclosingBlocks,
        ahead: Ahead<'_>,
    ) -> Flow<Vec<(HostName, IncludeRequest)>> {
        let Some(first) = hosts.first() else { return Ok(Vec::new()) };
        let (prepared, context) = PreparedTask::before(ahead.tasks(), self, task, first)?;
        let spread = self.spread(&prepared, Keywords { level: &task.level, context: &context })?;
        drop(context);
        if !self.run.confirm_step(&prepared.info.title).await? {
            return Ok(Vec::new());
        }
        let runners = if spread.run_once { slice::from_ref(first) } else { hosts };
        self.run
            .project
            .events
            .emit(Event::TaskStarted { task: Arc::clone(&prepared.info), hosts: runners.len() });
        let completions = self.run_on(&prepared, runners, spread.throttle, blocks).await?;

        // Variables change only now, so that no host's result depends on which finished first.
        let mut includes = Vec::new();
        let mut any_lost = false;
        for completion in completions {
            let is_shared = spread.run_once && spread.shares_result;
            let sharers = if is_shared { self.hosts() } else { vec![Arc::clone(&completion.host)] };
            self.apply(&completion, &sharers);
            any_lost |= completion.is_lost();
            if completion.is_lost() && blocks.has_rescue {
                let failure = Map::new()
                    .with("ansible_failed_task", prepared.describe())
                    .with("ansible_failed_result", completion.values.clone());
                sharers.iter().for_each(|host| self.run.project.variables.set(host, &failure));
            }
            includes.extend(
                completion.includes.into_iter().map(|request| (Arc::clone(&completion.host), request)),
            );
        }
        if any_lost && (spread.is_fatal || spread.run_once) {
            self.fail_everyone(blocks);
        }
        self.check_failure_threshold(any_lost);
        Ok(includes)
    }

    pub fn spread(&self, prepared: &PreparedTask, keywords: Keywords<'_>) -> Result<HostLoopOptions> {
        let (task, plugins) = (&prepared.task, &self.run.project.plugins);
        let bypass_host_loop =
            prepared.action.as_ref().is_some_and(|action| plugins.bypass_host_loop(action));
        let shares_result = keywords.flag(Keyword::RunOnce)?.unwrap_or_default();
        let mut spread = HostLoopOptions {
            run_once: bypass_host_loop || shares_result,
            shares_result,
            is_fatal: keywords
                .flag(Keyword::AnyErrorsFatal)?
                .unwrap_or(self.run.project.settings.any_errors_fatal),
            throttle: keywords
                .count(Keyword::Throttle)?
                .filter(|limit| *limit > 0)
                .map_or(usize::MAX, |limit| limit as usize),
        };
        if self.settings.strategy != Strategy::Linear {
            if bypass_host_loop {
                let message = format!(
                    "`{}` acts for all hosts at once, so it needs the `linear` strategy",
                    prepared.info.action
                );
                return Err(Diagnostic::new(message).at(task.origin.as_ref()));
            }
            for (name, flag) in
                [("run_once", &mut spread.run_once), ("any_errors_fatal", &mut spread.is_fatal)]
            {
                if std::mem::take(flag) {
                    let message = format!("`{name}` has no effect unless the strategy is `linear`");
                    self.run.project.events.warn(Diagnostic::new(message).at(task.origin.as_ref()));
                }
            }
        }
        Ok(spread)
    }

    /// Reports each result as it comes, and gives them all in the order of the hosts.
    async fn run_on(
        self: &Arc<Self>,
        prepared: &Arc<PreparedTask>,
        hosts: &[HostName],
        throttle: usize,
        blocks: EnclosingBlocks,
    ) -> Flow<Vec<Completion>> {
        let gate = self.throttle_of(&prepared.task, throttle);
        let mut waiting = hosts.iter().enumerate();
        let mut running = JoinSet::new();
        let mut completions = Vec::with_capacity(hosts.len());
        loop {
            let next = if running.len() < throttle.min(self.concurrency) { waiting.next() } else { None };
            let (index, completion) = if let Some((index, host)) = next {
                let (executor, gate) = (TaskExecutor::new(prepared, host), gate.clone());
                let mut work = Box::pin(async move {
                    let _turn = match &gate {
                        Some(gate) => gate.acquire().await.ok(),
                        None => None,
                    };
                    (index, executor.run().await)
                });
                // Work that needs no I/O ends here, in the hosts' order and with no task of its own.
                match std::future::poll_fn(|waker| Poll::Ready(work.as_mut().poll(waker))).await {
                    Poll::Ready(finished) => finished,
                    Poll::Pending => {
                        running.spawn(work);
                        continue;
                    }
                }
            } else if let Some(joined) = running.join_next().await {
                joined
                    .map_err(|error| Diagnostic::new(format!("rplay failed while running a task: {error}")))?
            } else {
                break;
            };
            completions.push((index, self.account(completion, blocks)?));
        }
        completions.sort_by_key(|(index, _)| *index);
        Ok(completions.into_iter().map(|(_, completion)| completion).collect())
    }

    /// Outside `linear`, each host has a dispatch of its own, so they share a gate.
    fn throttle_of(&self, task: &Task, throttle: usize) -> Option<Arc<Semaphore>> {
        (throttle < self.concurrency && self.settings.strategy != Strategy::Linear).then(|| {
            let place = task.origin.as_ref().map(ToString::to_string).unwrap_or_default();
            Arc::clone(
                self.state
                    .lock()
                    .throttles
                    .entry(place)
                    .or_insert_with(|| Arc::new(Semaphore::new(throttle))),
            )
        })
    }

    fn account(&self, mut completion: Completion, blocks: EnclosingBlocks) -> Result<Completion> {
        let host = &Arc::clone(&completion.host);
        let (status, is_lost) = (completion.status, completion.is_lost());
        if status == Status::Ok && completion.values.flag("changed") {
            self.notify(host, &completion.notify)?;
        }
        let changed = u64::from(completion.values.flag("changed"));
        self.run.count(host, |stats| match status {
            // Each file or role that it loads is counted instead.
            Status::Ok if !completion.includes.is_empty() => {}
            Status::Ok => (stats.ok, stats.changed) = (stats.ok + 1, stats.changed + changed),
            Status::Skipped => stats.skipped += 1,
            Status::Unreachable if is_lost => stats.unreachable += 1,
            Status::Failed if is_lost && blocks.has_rescue => stats.rescued += 1,
            Status::Failed if is_lost => stats.failed += 1,
            Status::Failed | Status::Unreachable => {
                (stats.ok, stats.ignored, stats.changed) =
                    (stats.ok + 1, stats.ignored + 1, stats.changed + changed);
            }
        });
        self.with_host(host, |host| {
            host.tasks_run += u64::from(!matches!(status, Status::Skipped | Status::Unreachable))
        });
        match status {
            Status::Unreachable if is_lost => {
                self.place(slice::from_ref(host), HostStatus::Unreachable, true)
            }
            Status::Failed if is_lost => self.fail(host, blocks),
            _ => {}
        }
        if let Some(report) = completion.report.take() {
            self.run.project.events.emit(Event::Finished(report));
        }
        Ok(completion)
    }

    pub fn fail(&self, host: &HostName, blocks: EnclosingBlocks) {
        self.place(slice::from_ref(host), HostStatus::Failing, !blocks.has_rescue);
        self.with_host(host, |host| host.is_finished_failing = !blocks.has_rescue && !blocks.has_always);
    }

    pub fn fail_everyone(&self, blocks: EnclosingBlocks) {
        self.place(
            &self.standing(&self.hosts(), HostStatus::Running),
            HostStatus::Failing,
            !blocks.has_rescue,
        );
    }

    pub fn check_failure_threshold(&self, any_lost: bool) {
        let is_linear = self.settings.strategy == Strategy::Linear;
        let Some(limit) = self.settings.max_fail_percentage.filter(|_| any_lost && is_linear) else { return };
        let hosts = self.hosts();
        let failed = self.select(&hosts, |host| host.is_finished_failing).len();
        if failed as f64 / hosts.len() as f64 > limit / 100.0 {
            self.fail_everyone(EnclosingBlocks::default());
            self.state.lock().stop = Some(Stop::TooManyFailures);
            // Ansible says it twice: for the threshold, and for the hosts that this failed.
            (0..2).for_each(|_| self.run.project.events.emit(Event::NoHostsRemaining));
        }
    }
}
