//! Every way in which the state of a run can change.

use std::slice;
use std::sync::{Arc, OnceLock};

use parking_lot::{RwLock, RwLockReadGuard};

use super::effects;
use super::model::{BatchState, EnclosingBlocks, HostState, HostStatus, RunState, Stop};
use crate::diagnostic::Result;
use crate::event::{Events, HostStats, Status};
use crate::executor::HostName;
use crate::inventory::Inventory;
use crate::modules::{Effect, TaskResult};
use crate::playbook::{HandlerGroup, Play, Role};
use crate::value::Map;
use crate::vars::VariableManager;

pub enum StateChange<'a> {
    BatchStarted {
        play: &'a Play,
        hosts: &'a [HostName],
        play_hosts: &'a [HostName],
    },
    /// The hosts that it lost stay out of later plays.
    BatchEnded,
    Stopped(Stop),
    /// Counts the result and notifies its handlers. Its other effects wait for `EffectsApplied`.
    TaskFinished {
        host: &'a HostName,
        result: &'a TaskResult,
        blocks: EnclosingBlocks,
    },
    EffectsApplied {
        hosts: &'a [HostName],
        effects: &'a [Effect],
    },
    /// An include's file or role was loaded for these hosts.
    Included {
        hosts: &'a [HostName],
        handlers: Vec<HandlerGroup>,
        roles: Vec<Arc<Role>>,
    },
    /// As when an include cannot be loaded. Ansible counts this as a failure even when a `rescue` follows.
    FailedOutsideTask {
        host: &'a HostName,
        blocks: EnclosingBlocks,
    },
    /// One host's failure fails all that are still running.
    AllFailed(EnclosingBlocks),
    Rescued(&'a [HostName]),
    /// Failed hosts run an `always`, or forced handlers.
    FailuresSuspended {
        hosts: &'a [HostName],
        has_rescue: bool,
    },
    /// They have still failed, unless their count of `clear_host_errors` has grown.
    FailuresResumed(&'a [(HostName, u64)]),
    ErrorsCleared,
    HostsEnded(&'a [HostName]),
    LeavingRole(&'a [HostName]),
    /// Each host comes with the number of tasks that it had run before the role.
    RoleFinished {
        role: &'a Role,
        hosts: &'a [(HostName, u64)],
    },
    /// The names that the host had notified turned out to mean these handlers.
    HandlersMatched {
        host: &'a HostName,
        handlers: Vec<u64>,
    },
    HandlerStarted {
        handler: u64,
        hosts: &'a [HostName],
    },
    FactsCleared(&'a [HostName]),
    PlayHostsReplaced(Vec<HostName>),
    StartReached,
    SteppingEnded,
}

/// The changes that can be refused, and whose task has to know whether they changed anything.
pub enum InventoryChange<'a> {
    HostAdded { name: &'a str, groups: &'a [String], variables: &'a Map },
    HostGrouped { host: &'a HostName, group: &'a str, parents: &'a [String] },
}

/// Anyone may read the state, and only this file can write to it.
pub struct SharedState {
    state: RwLock<RunState>,
    variables: Arc<VariableManager>,
}

impl SharedState {
    pub fn new(state: RunState, variables: Arc<VariableManager>) -> Self {
        Self { state: RwLock::new(state), variables }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, RunState> {
        self.state.read()
    }

    pub fn apply(&self, change: StateChange<'_>) {
        self.state.write().apply(change, &self.variables);
    }

    /// Says whether the inventory changed.
    pub fn change_inventory(&self, change: InventoryChange<'_>, events: Events) -> Result<bool> {
        match change {
            InventoryChange::HostAdded { name, groups, variables } => {
                let batch = &mut self.state.write().batch;
                batch.play_hosts.insert(name.into());
                batch.play_layers = OnceLock::new();
                self.variables.change_inventory(|inventory| {
                    inventory.warning_to(events, |it| it.add_host(name, groups, variables))
                })
            }
            InventoryChange::HostGrouped { host, group, parents } => {
                self.variables.change_inventory(|inventory| {
                    inventory.warning_to(events, |it| it.add_to_group(host, group, parents))
                })
            }
        }
    }

    pub fn refresh_inventory(&self) -> Result<()> {
        self.variables.change_inventory(Inventory::refresh)
    }
}

impl RunState {
    fn apply(&mut self, change: StateChange<'_>, variables: &VariableManager) {
        match change {
            StateChange::BatchStarted { play, hosts, play_hosts } => {
                self.start_batch(play, hosts, play_hosts)
            }
            StateChange::BatchEnded => self.end_batch(),
            StateChange::Stopped(stop) => self.batch.stop = Some(stop),
            StateChange::TaskFinished { host, result, blocks } => self.finish_task(host, result, blocks),
            StateChange::EffectsApplied { hosts, effects } => {
                effects.iter().for_each(|it| effects::apply(it, hosts, variables, &mut self.custom_stats));
            }
            StateChange::Included { hosts, handlers, roles } => {
                hosts.iter().for_each(|host| self.stats_of(host).ok += 1);
                self.batch.handlers.extend(handlers);
                if !roles.is_empty() {
                    self.batch.roles.extend(roles);
                    self.batch.play_layers = OnceLock::new();
                }
            }
            StateChange::FailedOutsideTask { host, blocks } => {
                self.stats_of(host).failed += 1;
                self.fail(host, blocks);
            }
            StateChange::AllFailed(blocks) => {
                let running = self.failing_along(blocks);
                self.move_hosts(&running, HostStatus::Failing, Listing::kept_if(blocks.has_rescue));
                if !blocks.has_rescue {
                    let ended = self.with_status(&self.batch_hosts(), HostStatus::Ended);
                    for name in running.iter().chain(&ended) {
                        self.change_host(name, |host| host.is_finished_failing = true);
                    }
                }
            }
            StateChange::Rescued(hosts) => self.move_hosts(hosts, HostStatus::Running, Listing::Kept),
            StateChange::FailuresSuspended { hosts, has_rescue } => {
                self.move_hosts(hosts, HostStatus::Running, Listing::kept_if(has_rescue));
            }
            StateChange::FailuresResumed(hosts) => self.compare(hosts, |host, errors_cleared| {
                if host.status != HostStatus::Unreachable && host.errors_cleared == errors_cleared {
                    host.status = HostStatus::Failing;
                }
            }),
            StateChange::ErrorsCleared => self.clear_errors(),
            StateChange::HostsEnded(hosts) => self.move_hosts(hosts, HostStatus::Ended, Listing::Removed),
            StateChange::LeavingRole(hosts) => self.move_hosts(hosts, HostStatus::LeavingRole, Listing::Kept),
            StateChange::RoleFinished { role, hosts } => self.compare(hosts, |host, tasks_run| {
                if host.status == HostStatus::LeavingRole {
                    host.status = HostStatus::Running;
                }
                if host.status == HostStatus::Running && host.tasks_run > tasks_run {
                    host.finished_roles.insert(role.identity.clone());
                }
            }),
            StateChange::HandlersMatched { host, handlers } => self.change_host(host, |host| {
                host.notified_names.clear();
                host.notified_handlers.extend(handlers);
            }),
            StateChange::HandlerStarted { handler, hosts } => {
                for host in hosts {
                    self.change_host(host, |host| _ = host.notified_handlers.remove(&handler));
                }
            }
            StateChange::FactsCleared(hosts) => hosts.iter().for_each(|host| variables.clear_facts(host)),
            StateChange::PlayHostsReplaced(hosts) => {
                self.batch.play_hosts = hosts.into_iter().collect();
                self.batch.play_layers = OnceLock::new();
            }
            StateChange::StartReached => self.start_at = None,
            StateChange::SteppingEnded => self.stepping = false,
        }
    }

    fn start_batch(&mut self, play: &Play, hosts: &[HostName], play_hosts: &[HostName]) {
        let hosts = hosts.iter().map(|host| {
            let is_removed = self.was_lost_earlier(host);
            let status = if is_removed { HostStatus::Ended } else { HostStatus::Running };
            (Arc::clone(host), HostState { status, is_removed, ..HostState::default() })
        });
        self.batch = BatchState {
            hosts: hosts.collect(),
            play_hosts: play_hosts.iter().cloned().collect(),
            roles: play.roles.clone(),
            handlers: play.handlers.clone(),
            ..BatchState::default()
        };
    }

    fn end_batch(&mut self) {
        for (name, host) in &self.batch.hosts {
            match host.status {
                HostStatus::Unreachable => _ = self.unreachable.insert(Arc::clone(name)),
                HostStatus::Failing => _ = self.failed.insert(Arc::clone(name)),
                HostStatus::Ended if host.is_finished_failing => _ = self.failed.insert(Arc::clone(name)),
                HostStatus::Running | HostStatus::LeavingRole | HostStatus::Ended => {}
            }
        }
    }

    fn finish_task(&mut self, name: &HostName, result: &TaskResult, blocks: EnclosingBlocks) {
        let (stats, changed) = (self.stats_of(name), u64::from(result.changed));
        match result.status {
            // Each file or role that it loads is counted instead.
            Status::Ok if result.includes().next().is_some() => {}
            Status::Ok => (stats.ok, stats.changed) = (stats.ok + 1, stats.changed + changed),
            Status::Skipped => stats.skipped += 1,
            Status::Failed | Status::Unreachable if result.is_ignored => {
                (stats.ok, stats.changed) = (stats.ok + 1, stats.changed + changed);
                stats.ignored += 1;
            }
            Status::Unreachable => stats.unreachable += 1,
            Status::Failed if blocks.has_rescue => stats.rescued += 1,
            Status::Failed => stats.failed += 1,
        }
        self.change_host(name, |host| {
            host.tasks_run += u64::from(matches!(result.status, Status::Ok | Status::Failed));
            host.notified_names.extend(result.notifications().cloned());
        });
        match result.status {
            _ if !result.is_unignored_failure() => {}
            Status::Unreachable => {
                self.move_hosts(slice::from_ref(name), HostStatus::Unreachable, Listing::Removed)
            }
            _ => self.fail(name, blocks),
        }
    }

    fn fail(&mut self, name: &HostName, blocks: EnclosingBlocks) {
        self.move_hosts(slice::from_ref(name), HostStatus::Failing, Listing::kept_if(blocks.has_rescue));
        self.change_host(name, |host| {
            let is_notified = !host.notified_names.is_empty() || !host.notified_handlers.is_empty();
            let has_more = blocks.has_rescue || blocks.has_always || (blocks.forces_handlers && is_notified);
            host.is_finished_failing = !has_more;
        });
    }

    /// The hosts come back for the next play, not for this one.
    fn clear_errors(&mut self) {
        for (name, host) in &mut self.batch.hosts {
            host.errors_cleared += 1;
            if matches!(host.status, HostStatus::Failing | HostStatus::Unreachable) {
                (host.status, host.is_removed, host.is_finished_failing) = (HostStatus::Ended, true, false);
            }
            self.failed.remove(name);
            self.unreachable.remove(name);
        }
        self.batch.play_layers = OnceLock::new();
    }

    fn move_hosts(&mut self, names: &[HostName], status: HostStatus, listing: Listing) {
        for name in names {
            let Some(host) = self.batch.hosts.get_mut(name) else { continue };
            // A failed host that is rescued from something else in its `always` has still failed.
            let is_removed = host.is_removed || listing == Listing::Removed;
            if host.is_removed != is_removed {
                self.batch.play_layers = OnceLock::new();
            }
            (host.status, host.is_removed) = (status, is_removed);
        }
    }

    fn compare(&mut self, hosts: &[(HostName, u64)], change: impl Fn(&mut HostState, u64)) {
        hosts.iter().for_each(|(name, count)| self.change_host(name, |host| change(host, *count)));
    }

    fn change_host(&mut self, name: &HostName, change: impl FnOnce(&mut HostState)) {
        if let Some(host) = self.batch.hosts.get_mut(name) {
            change(host);
        }
    }

    fn stats_of(&mut self, host: &HostName) -> &mut HostStats {
        self.stats.entry(Arc::clone(host)).or_default()
    }
}

/// Whether a host stays in `ansible_play_hosts`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Kept,
    Removed,
}

impl Listing {
    fn kept_if(will_be_rescued: bool) -> Self {
        if will_be_rescued { Self::Kept } else { Self::Removed }
    }
}
