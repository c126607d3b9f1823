//! The state of a run, and the questions that it answers.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};

use crate::event::HostStats;
use crate::executor::HostName;
use crate::playbook::{HandlerGroup, Role};
use crate::value::{Map, Text, Value};
use crate::vars::Layer;

#[derive(Default)]
pub struct RunState {
    pub stats: BTreeMap<HostName, HostStats>,
    /// The data of `set_stats`.
    pub custom_stats: Map,
    /// The hosts that earlier batches lost.
    pub failed: BTreeSet<HostName>,
    pub unreachable: BTreeSet<HostName>,
    /// The task that `--start-at-task` still waits for.
    pub start_at: Option<String>,
    pub stepping: bool,
    pub batch: BatchState,
}

/// The hosts of a play that `serial` runs together.
#[derive(Default)]
pub struct BatchState {
    pub hosts: IndexMap<HostName, HostState>,
    /// `ansible_play_hosts_all`, which `add_host` extends.
    pub play_hosts: IndexSet<HostName>,
    pub roles: Vec<Arc<Role>>,
    pub handlers: Vec<HandlerGroup>,
    pub stop: Option<Stop>,
    /// The variables that follow from the fields above. Emptied when they change.
    pub play_layers: OnceLock<Arc<[Layer]>>,
}

#[derive(Default)]
pub struct HostState {
    pub status: HostStatus,
    /// Left out of `ansible_play_hosts`, even while it runs an `always`.
    pub is_removed: bool,
    /// Has failed with nothing more to run, which `max_fail_percentage` counts.
    pub is_finished_failing: bool,
    /// How often `clear_host_errors` has run on it.
    pub errors_cleared: u64,
    pub tasks_run: u64,
    pub finished_roles: HashSet<Value>,
    /// Matched to handlers only when those run, since a later role may add one.
    pub notified_names: IndexSet<Text>,
    pub notified_handlers: HashSet<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostStatus {
    #[default]
    Running,
    /// Skips tasks until a `rescue` or an `always` takes it.
    Failing,
    /// Skips the rest of the innermost role.
    LeavingRole,
    Unreachable,
    /// By `end_host`, or lost before this batch.
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Batch,
    Play,
    TooManyFailures,
}

/// What the blocks around a task will do for a host that fails.
#[derive(Clone, Copy, Default)]
pub struct EnclosingBlocks {
    pub has_rescue: bool,
    pub has_always: bool,
    pub forces_handlers: bool,
}

impl RunState {
    pub fn was_lost_earlier(&self, host: &str) -> bool {
        self.failed.contains(host) || self.unreachable.contains(host)
    }

    pub fn batch_hosts(&self) -> Vec<HostName> {
        self.batch.hosts.keys().cloned().collect()
    }

    /// Those of `hosts` whose state passes the test. None once the batch is stopped.
    pub fn select(&self, hosts: &[HostName], test: impl Fn(&HostState) -> bool) -> Vec<HostName> {
        if self.batch.stop.is_some() {
            return Vec::new();
        }
        hosts.iter().filter(|host| self.batch.hosts.get(*host).is_some_and(&test)).cloned().collect()
    }

    pub fn with_status(&self, hosts: &[HostName], status: HostStatus) -> Vec<HostName> {
        self.select(hosts, |host| host.status == status)
    }

    /// The hosts that another's failure takes with it. No `rescue` in a role reaches one that is leaving it.
    pub fn failing_along(&self, blocks: EnclosingBlocks) -> Vec<HostName> {
        self.select(&self.batch_hosts(), |host| {
            host.status == HostStatus::Running
                || (host.status == HostStatus::LeavingRole && !blocks.has_rescue)
        })
    }

    /// Each host with one of its counts, to compare with later.
    pub fn counts(&self, hosts: &[HostName], count: impl Fn(&HostState) -> u64) -> Vec<(HostName, u64)> {
        hosts.iter().filter_map(|host| Some((Arc::clone(host), count(self.batch.hosts.get(host)?)))).collect()
    }

    /// Whether the host is in `ansible_play_hosts`.
    pub fn is_in_play(&self, host: &str) -> bool {
        self.batch.hosts.get(host).map_or_else(|| !self.was_lost_earlier(host), |host| !host.is_removed)
    }
}
