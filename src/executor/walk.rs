//! Walks a play's sections, blocks, roles, includes and handlers with a set of hosts.
//!
//! `linear` is one walk with all the hosts. `free` and `host_pinned` are one walk for each host.

use std::collections::HashSet;
use std::slice;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt, TryStreamExt};

use super::batch::SerialBatch;
use super::state::{EnclosingBlocks, StateChange};
use super::upcoming::Upcoming;
use super::{Flow, HostName, dispatch, guards, includes, meta};
use crate::config::Gathering;
use crate::diagnostic::Result;
use crate::playbook::{Block, Play, Role, Step, Task, TaskKind};
use crate::plugins::Strategy;

pub async fn play(batch: &Arc<SerialBatch>, play: &Play) -> Flow {
    let (hosts, walk) = (
        batch.hosts(),
        Walk { batch, blocks: EnclosingBlocks::default(), upcoming: Upcoming::default(), repeating: None },
    );
    let at_once = match batch.settings.strategy {
        Strategy::Linear => return walk.sections(play, &hosts).await,
        Strategy::Free => hosts.len(),
        Strategy::HostPinned => batch.concurrency,
    };
    let walks: Vec<_> = hosts.iter().map(|host| walk.sections(play, slice::from_ref(host))).collect();
    stream::iter(walks).buffer_unordered(at_once).try_collect().await
}

/// A place in the play: what is around it, and what comes after it.
#[derive(Clone, Copy)]
struct Walk<'a> {
    batch: &'a Arc<SerialBatch>,
    blocks: EnclosingBlocks,
    upcoming: Upcoming<'a>,
    /// The hosts that have run the innermost role already, and so pass over its own tasks.
    repeating: Option<&'a HashSet<HostName>>,
}

impl<'a> Walk<'a> {
    async fn sections(self, play: &Play, hosts: &[HostName]) -> Flow {
        let start_at = self.batch.run.state.read().start_at.clone();
        let start =
            start_at.as_ref().map(|start| play.steps().flat_map(Step::tasks).find(|it| is_start(it, start)));
        if !matches!(start, Some(None)) {
            self.gather_facts(play, hosts).await?;
        }
        // `--start-at-task` does not pass over the check of the play that it starts in.
        if let (Some(Some(start)), Some(check)) = (start, &play.argument_check)
            && start.id != check.id
            && self.batch.run.project.tags().selects(&check.level.tags)
        {
            self.task_or_implicit(check, &self.batch.running(hosts), true).await?;
        }
        let force_handlers = self.batch.settings.force_handlers;
        for section in &play.sections {
            let hosts = self.batch.running(hosts);
            let blocks = EnclosingBlocks { forces_handlers: force_handlers, ..EnclosingBlocks::default() };
            Walk { blocks, ..self }.steps(section, &hosts).await?;
            let failed = if force_handlers { self.suspend_failures(&hosts) } else { Vec::new() };
            self.flush_handlers(&hosts).await?;
            self.batch.apply(StateChange::FailuresResumed(&failed));
        }
        Ok(())
    }

    async fn gather_facts(self, play: &Play, hosts: &[HostName]) -> Flow {
        let project = &self.batch.run.project;
        let is_selected = project.tags().selects(&play.gather_facts.level.tags);
        if !self.batch.settings.gathers_facts || !is_selected {
            return Ok(());
        }
        let mut hosts = self.batch.running(hosts);
        if project.settings.gathering == Gathering::Smart {
            // The fact cache may have what an earlier run gathered here, whose result has still to be counted.
            let journal = &self.batch.run.journal;
            let is_due = |host| journal.is_rehearsal() || journal.has_result(host, &play.gather_facts);
            hosts = hosts
                .iter()
                .filter(|host| !project.variables.has_gathered(host) || is_due(host))
                .cloned()
                .collect();
        }
        let first = play.sections.iter().find(|section| !section.is_empty());
        let upcoming = Upcoming::only(first.map_or(&[], Vec::as_slice));
        Walk { upcoming, ..self }.task_or_implicit(&play.gather_facts, &hosts, true).await
    }

    fn steps(self, steps: &'a [Step], hosts: &'a [HostName]) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let mut steps = steps.iter();
            while let Some(step) = steps.next() {
                let walk = Walk { upcoming: self.upcoming.after(steps.as_slice()), ..self };
                let mut hosts = self.batch.running(hosts);
                if hosts.is_empty() {
                    break;
                }
                if let (Step::Task(_), Some(repeating)) = (step, self.repeating) {
                    hosts.retain(|host| !repeating.contains(host));
                }
                match step {
                    Step::Task(task) if hosts.is_empty() || !self.is_selected(task) => {}
                    Step::Task(task) => walk.task(task, &hosts).await?,
                    Step::Block(block) => walk.block(block, &hosts).await?,
                    Step::Role(role, steps) => walk.role(role, steps, &hosts).await?,
                }
            }
            Ok(())
        })
    }

    fn fits_tags(self, task: &Task) -> bool {
        task.is_handler || self.batch.run.project.tags().selects(&task.level.tags)
    }

    /// A `rescue` of which the tags leave nothing rescues no host. An imported role always counts.
    fn has_selected(self, steps: &[Step]) -> bool {
        steps.iter().any(|step| match step {
            Step::Task(task) => self.fits_tags(task),
            Step::Block(block) => {
                [&block.steps, &block.rescue, &block.always].into_iter().any(|it| self.has_selected(it))
            }
            Step::Role(..) => true,
        })
    }

    fn is_selected(self, task: &Task) -> bool {
        if !self.fits_tags(task) {
            return false;
        }
        let Some(start) = self.batch.run.state.read().start_at.clone() else { return true };
        let is_start = is_start(task, &start);
        if is_start {
            self.batch.apply(StateChange::StartReached);
        }
        is_start
    }

    async fn task(self, task: &Arc<Task>, hosts: &[HostName]) -> Flow {
        self.task_or_implicit(task, hosts, false).await
    }

    async fn task_or_implicit(self, task: &Arc<Task>, hosts: &[HostName], is_implicit: bool) -> Flow {
        let Walk { batch, blocks, upcoming, .. } = self;
        batch.run.project.scope.cancellation().check()?;
        // Tasks that need no I/O never wait, and under `free` the other hosts' walks have to go on.
        tokio::task::yield_now().await;
        guards::require_targets(batch, task, hosts)?;
        let mut admitted = guards::admitted(batch, task, hosts, blocks)?;
        if batch.run.journal.is_rehearsal() {
            // With nothing left to pair, it ends without an error.
            admitted = batch.run.journal.rehearse(task, &admitted, is_implicit).ok_or_else(Vec::new)?;
        }
        let hosts = &admitted;
        match task.kind {
            _ if hosts.is_empty() => Ok(()),
            TaskKind::Module => dispatch::run(batch, task, hosts, blocks, upcoming).await.map(drop),
            TaskKind::IncludeTasks | TaskKind::IncludeRole => self.include(task, hosts).await,
            TaskKind::Meta => self.flush_handlers(&meta::run(batch, task, hosts)?).await,
        }?;
        // Its result may be what a patch's `when` was waiting for.
        guards::require_targets(batch, task, hosts)
    }

    async fn include(self, task: &Arc<Task>, hosts: &[HostName]) -> Flow {
        let is_replayed = hosts.iter().all(|host| self.batch.run.journal.has_result(host, task));
        let requests = dispatch::run(self.batch, task, hosts, self.blocks, Upcoming::default()).await?;
        let loaded = includes::load(self.batch, task, requests, self.blocks, is_replayed)?;
        for (index, (steps, hosts)) in loaded.iter().enumerate() {
            let upcoming = match loaded.get(index + 1) {
                None => self.upcoming,
                Some((next, others)) if others == hosts => Upcoming::only(next),
                Some(_) => Upcoming::default(),
            };
            Walk { upcoming, ..self }.steps(steps, hosts).await?;
        }
        Ok(())
    }

    async fn block(self, block: &Block, hosts: &[HostName]) -> Flow {
        let (outer, upcoming) = (self.blocks, self.upcoming.after(&block.always));
        let (has_rescue, has_always) = (self.has_selected(&block.rescue), self.has_selected(&block.always));
        let in_rescue = EnclosingBlocks { has_always: outer.has_always || has_always, ..outer };
        let in_block = EnclosingBlocks { has_rescue: outer.has_rescue || has_rescue, ..in_rescue };
        Walk { blocks: in_block, upcoming, ..self }.steps(&block.steps, hosts).await?;
        if has_rescue {
            let failed = self.batch.failing(hosts);
            self.batch.apply(StateChange::Rescued(&failed));
            self.batch.run.journal.rescue_started(&failed);
            Walk { blocks: in_rescue, upcoming, ..self }.steps(&block.rescue, &failed).await?;
            self.batch.run.journal.rescue_ended(&failed);
        }
        if has_always {
            let failed = self.suspend_failures(hosts);
            self.steps(&block.always, hosts).await?;
            self.batch.apply(StateChange::FailuresResumed(&failed));
        }
        Ok(())
    }

    /// Lets failed hosts run an `always` or forced handlers. Gives what `FailuresResumed` needs.
    fn suspend_failures(self, hosts: &[HostName]) -> Vec<(HostName, u64)> {
        let hosts = &self.batch.failing(hosts);
        self.batch.apply(StateChange::FailuresSuspended { hosts, has_rescue: self.blocks.has_rescue });
        self.batch.run.state.read().counts(hosts, |host| host.errors_cleared)
    }

    /// A role runs once on a host, unless it allows duplicates or every task of it was skipped.
    /// The roles that it imports decide that for themselves, even when it is passed over.
    async fn role(self, role: &Role, steps: &[Step], hosts: &[HostName]) -> Flow {
        let state = &self.batch.run.state;
        let repeating = state
            .read()
            .select(hosts, |host| !role.allow_duplicates && host.finished_roles.contains(&role.identity));
        let repeating = HashSet::from_iter(repeating);
        let before = state.read().counts(hosts, |host| host.tasks_run);
        Walk { repeating: Some(&repeating), ..self }.steps(steps, hosts).await?;
        state.apply(StateChange::RoleFinished { role, hosts: &before });
        Ok(())
    }

    /// Runs the notified handlers in the order written. One that notifies a later one brings it along.
    fn flush_handlers(self, hosts: &'a [HostName]) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let state = &self.batch.run.state;
            self.match_notifications(hosts)?;
            if state.read().select(hosts, |host| !host.notified_handlers.is_empty()).is_empty() {
                return Ok(());
            }
            let handlers = state.read().batch.handlers.concat();
            for handler in &handlers {
                let running = self.batch.running(hosts);
                let notified =
                    state.read().select(&running, |host| host.notified_handlers.contains(&handler.id));
                let hosts = &notified;
                if !hosts.is_empty() {
                    state.apply(StateChange::HandlerStarted { handler: handler.id, hosts });
                    Walk { upcoming: Upcoming::default(), ..self }.task(handler, hosts).await?;
                    self.match_notifications(hosts)?;
                }
            }
            Ok(())
        })
    }

    fn match_notifications(self, hosts: &[HostName]) -> Result<()> {
        hosts.iter().try_for_each(|host| self.batch.match_notifications(host))
    }
}

fn is_start(task: &Task, wanted: &str) -> bool {
    let name = task.name();
    let pattern = glob::Pattern::new(wanted).ok();
    let matches =
        |name: &str| name == wanted || pattern.as_ref().is_some_and(|pattern| pattern.matches(name));
    name.as_deref().is_some_and(matches) || matches(&task.title(name.as_deref()))
}
