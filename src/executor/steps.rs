//! Walks a play's sections, blocks and roles with a set of hosts.
//!
//! `linear` is one walk with all the hosts. `free` and `host_pinned` are one walk for each host.

use std::slice;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt, TryStreamExt};

use super::ahead::Ahead;
use super::batch::{HostStatus, SerialBatch};
use super::{Flow, HostName};
use crate::config::Gathering;
use crate::playbook::{Block, Play, Role, Step, Task, TaskKind};
use crate::plugins::Strategy;

/// What the enclosing blocks will do for a host that fails.
#[derive(Clone, Copy, Default)]
pub struct EnclosingBlocks {
    pub has_rescue: bool,
    pub has_always: bool,
}

impl SerialBatch {
    pub async fn run_play(self: &Arc<Self>, play: &Play) -> Flow {
        let hosts = self.hosts();
        let at_once = match self.settings.strategy {
            Strategy::Linear => return self.sections(play, &hosts).await,
            Strategy::Free => hosts.len(),
            Strategy::HostPinned => self.concurrency,
        };
        let walks: Vec<_> = hosts.iter().map(|host| self.sections(play, slice::from_ref(host))).collect();
        stream::iter(walks).buffer_unordered(at_once).try_collect().await
    }

    async fn sections(self: &Arc<Self>, play: &Play, hosts: &[HostName]) -> Flow {
        self.gather_facts(play, hosts).await?;
        let forced = self.settings.force_handlers;
        for section in &play.sections {
            let hosts = self.standing(hosts, HostStatus::Running);
            self.steps(
                section,
                &hosts,
                EnclosingBlocks { has_rescue: false, has_always: forced },
                Ahead::default(),
            )
            .await?;
            let failed = if forced { self.suspend_failures(&hosts, true) } else { Vec::new() };
            self.flush_handlers(&hosts, EnclosingBlocks::default()).await?;
            self.resume_failures(failed);
        }
        Ok(())
    }

    async fn gather_facts(self: &Arc<Self>, play: &Play, hosts: &[HostName]) -> Flow {
        let project = &self.run.project;
        let start_at = self.run.state.lock().start_at.clone();
        let starts_later = start_at
            .is_some_and(|start| !play.steps().flat_map(Step::tasks).any(|task| is_start(task, &start)));
        if !self.settings.gathers_facts
            || starts_later
            || !project.tags().selects(&play.gather_facts.level.tags)
        {
            return Ok(());
        }
        let mut hosts = self.standing(hosts, HostStatus::Running);
        hosts.retain(|host| {
            project.settings.gathering != Gathering::Smart || !project.variables.has_gathered(host)
        });
        let first = play.sections.iter().find(|section| !section.is_empty());
        let ahead = first.map(|steps| Ahead::only(steps)).unwrap_or_default();
        self.run_task(&play.gather_facts, &hosts, EnclosingBlocks::default(), ahead).await
    }

    pub fn steps<'a>(
        self: &'a Arc<Self>,
        steps: &'a [Step],
        hosts: &'a [HostName],
        blocks: EnclosingBlocks,
        ahead: Ahead<'a>,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let mut steps = steps.iter();
            while let Some(step) = steps.next() {
                let ahead = ahead.after(steps.as_slice());
                let hosts = self.standing(hosts, HostStatus::Running);
                match step {
                    _ if hosts.is_empty() => break,
                    Step::Task(task) if !self.is_selected(task) => {}
                    Step::Task(task) => self.run_task(task, &hosts, blocks, ahead).await?,
                    Step::Block(block) => self.block(block, &hosts, blocks, ahead).await?,
                    Step::Role(role, steps) => self.role(role, steps, &hosts, blocks, ahead).await?,
                }
            }
            Ok(())
        })
    }

    pub async fn run_task(
        self: &Arc<Self>,
        task: &Arc<Task>,
        hosts: &[HostName],
        blocks: EnclosingBlocks,
        ahead: Ahead<'_>,
    ) -> Flow {
        // Tasks that need no I/O never wait, and Ctrl-C has to be seen between them.
        tokio::task::yield_now().await;
        let hosts = &self.admitted(task, hosts, blocks)?;
        match task.kind {
            _ if hosts.is_empty() => Ok(()),
            TaskKind::Meta => self.meta(task, hosts, blocks).await,
            TaskKind::Module => self.dispatch(task, hosts, blocks, ahead).await.map(drop),
            TaskKind::IncludeTasks | TaskKind::IncludeRole => {
                let requests = self.dispatch(task, hosts, blocks, Ahead::default()).await?;
                self.include(task, requests, blocks, ahead).await
            }
        }
    }

    fn is_selected(&self, task: &Task) -> bool {
        let mut run = self.run.state.lock();
        let is_selected = task.is_handler || self.run.project.tags().selects(&task.level.tags);
        run.start_at.take_if(|start| is_selected && is_start(task, start));
        is_selected && run.start_at.is_none()
    }

    async fn block(
        self: &Arc<Self>,
        block: &Block,
        hosts: &[HostName],
        outer: EnclosingBlocks,
        ahead: Ahead<'_>,
    ) -> Flow {
        let in_rescue = EnclosingBlocks { has_always: outer.has_always || !block.always.is_empty(), ..outer };
        let in_block =
            EnclosingBlocks { has_rescue: outer.has_rescue || !block.rescue.is_empty(), ..in_rescue };
        self.steps(&block.steps, hosts, in_block, ahead.after(&block.always)).await?;
        if !block.rescue.is_empty() {
            let failed = self.standing(hosts, HostStatus::Failing);
            self.place(&failed, HostStatus::Running, false);
            self.steps(&block.rescue, &failed, in_rescue, ahead.after(&block.always)).await?;
        }
        if !block.always.is_empty() {
            let failed = self.suspend_failures(hosts, !outer.has_rescue);
            self.steps(&block.always, hosts, outer, ahead).await?;
            self.resume_failures(failed);
        }
        Ok(())
    }

    /// Lets failed hosts run an `always` or forced handlers. Gives each with its count of errors_cleared.
    fn suspend_failures(&self, hosts: &[HostName], is_removed: bool) -> Vec<(HostName, u64)> {
        let failed = self.standing(hosts, HostStatus::Failing);
        self.place(&failed, HostStatus::Running, is_removed);
        failed
            .into_iter()
            .map(|host| (Arc::clone(&host), self.with_host(&host, |host| host.errors_cleared)))
            .collect()
    }

    /// They have still failed, unless `clear_host_errors` ran in between.
    fn resume_failures(&self, failed: Vec<(HostName, u64)>) {
        for (host, errors_cleared) in failed {
            self.with_host(&host, |host| {
                if host.standing != HostStatus::Unreachable && host.errors_cleared == errors_cleared {
                    host.standing = HostStatus::Failing;
                }
            });
        }
    }

    /// A role runs once on a host, unless it allows duplicates or every task of it was skipped.
    async fn role(
        self: &Arc<Self>,
        role: &Role,
        steps: &[Step],
        hosts: &[HostName],
        blocks: EnclosingBlocks,
        ahead: Ahead<'_>,
    ) -> Flow {
        let hosts =
            self.select(hosts, |host| role.allow_duplicates || !host.finished_roles.contains(&role.identity));
        let before: Vec<u64> = hosts.iter().map(|host| self.with_host(host, |host| host.tasks_run)).collect();
        self.steps(steps, &hosts, blocks, ahead).await?;
        for (host, before) in hosts.iter().zip(before) {
            self.with_host(host, |host| {
                if host.standing == HostStatus::LeavingRole {
                    host.standing = HostStatus::Running;
                }
                if host.standing == HostStatus::Running && host.tasks_run > before {
                    host.finished_roles.insert(role.identity.clone());
                }
            });
        }
        Ok(())
    }
}

fn is_start(task: &Task, wanted: &str) -> bool {
    let name = task.name();
    let pattern = glob::Pattern::new(wanted).ok();
    let matches =
        |name: &str| name == wanted || pattern.as_ref().is_some_and(|pattern| pattern.matches(name));
    name.as_deref().is_some_and(matches) || matches(&task.title(name.as_deref()))
}
