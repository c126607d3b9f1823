//! One batch of a play's hosts, and where each of them stands.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::handlers::{Handlers, Notifications};
use super::play::PlaySettings;
use super::{HostName, Run};
use crate::playbook::{Play, Role};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// How many hosts work at once unless `forks` is set. A host costs no process here, unlike in Ansible.
const DEFAULT_CONCURRENCY: usize = 50;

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

#[derive(Default)]
pub struct HostState {
    pub standing: HostStatus,
    /// Left out of `ansible_play_hosts`, even while it runs an `always`.
    pub is_removed: bool,
    /// Has failed with nothing more to run, which `max_fail_percentage` counts.
    pub is_finished_failing: bool,
    /// How often `clear_host_errors` has excused it.
    pub errors_cleared: u64,
    pub tasks_run: u64,
    pub finished_roles: HashSet<Value>,
    pub notifications: Notifications,
}

pub struct BatchState {
    pub hosts: IndexMap<HostName, HostState>,
    /// `ansible_play_hosts_all`, which `add_host` extends.
    pub all_hosts: IndexSet<HostName>,
    pub roles: Vec<Arc<Role>>,
    pub handlers: Handlers,
    pub stop: Option<Stop>,
    /// By the place of the task, for `throttle` outside `linear`.
    pub throttles: HashMap<String, Arc<Semaphore>>,
    /// Built from the fields above; cleared when they change.
    pub play_layers: Option<Arc<[Layer]>>,
}

pub struct SerialBatch {
    pub run: Arc<Run>,
    pub settings: Arc<PlaySettings>,
    pub concurrency: usize,
    pub forks: Semaphore,
    pub state: Mutex<BatchState>,
}

impl SerialBatch {
    pub fn new(run: &Arc<Run>, play: &Play, settings: &Arc<PlaySettings>, hosts: &[HostName]) -> Arc<Self> {
        let earlier = run.state.lock();
        let hosts = hosts.iter().map(|host| {
            let is_lost = earlier.failed.contains(host) || earlier.unreachable.contains(host);
            let standing = if is_lost { HostStatus::Ended } else { HostStatus::Running };
            (Arc::clone(host), HostState { standing, is_removed: is_lost, ..HostState::default() })
        });
        let state = BatchState {
            hosts: hosts.collect(),
            all_hosts: settings.hosts.iter().cloned().collect(),
            roles: play.roles.clone(),
            handlers: Handlers::new(&play.handlers),
            stop: None,
            throttles: HashMap::new(),
            play_layers: None,
        };
        let chosen = &run.project.settings;
        let concurrency = if chosen.forks_chosen {
            chosen.forks.clamp(1, Semaphore::MAX_PERMITS)
        } else {
            DEFAULT_CONCURRENCY
        };
        Arc::new(Self {
            run: Arc::clone(run),
            settings: Arc::clone(settings),
            concurrency,
            forks: Semaphore::new(concurrency),
            state: Mutex::new(state),
        })
    }

    pub fn stop(&self) -> Option<Stop> {
        self.state.lock().stop
    }

    pub fn hosts(&self) -> Vec<HostName> {
        self.state.lock().hosts.keys().cloned().collect()
    }

    pub fn has_one_host(&self) -> bool {
        self.state.lock().hosts.len() == 1
    }

    /// Those of `hosts` whose state passes the test. None once the batch is stopped.
    pub fn select(&self, hosts: &[HostName], test: impl Fn(&HostState) -> bool) -> Vec<HostName> {
        let state = self.state.lock();
        let passes = |host: &&HostName| state.stop.is_none() && state.hosts.get(*host).is_some_and(&test);
        hosts.iter().filter(passes).cloned().collect()
    }

    pub fn standing(&self, hosts: &[HostName], standing: HostStatus) -> Vec<HostName> {
        self.select(hosts, |host| host.standing == standing)
    }

    pub fn with_host<T: Default>(&self, host: &HostName, work: impl FnOnce(&mut HostState) -> T) -> T {
        self.state.lock().hosts.get_mut(host).map(work).unwrap_or_default()
    }

    /// Gives the hosts a new standing, and says whether they still count among the play's hosts.
    pub fn place(&self, hosts: &[HostName], standing: HostStatus, is_removed: bool) {
        let state = &mut *self.state.lock();
        for host in hosts {
            let Some(host) = state.hosts.get_mut(host) else { continue };
            if host.is_removed != is_removed {
                state.play_layers = None;
            }
            (host.standing, host.is_removed) = (standing, is_removed);
        }
    }

    /// Tells the run which hosts this batch lost, and gives their number.
    pub fn hand_over_failures(&self) -> usize {
        let state = self.state.lock();
        let run = &mut *self.run.state.lock();
        let lost = state.hosts.iter().filter(|(name, host)| match host.standing {
            HostStatus::Unreachable => run.unreachable.insert(Arc::clone(name)),
            HostStatus::Failing => run.failed.insert(Arc::clone(name)),
            _ => false,
        });
        lost.count()
    }

    /// The variables that all the play's tasks share.
    pub fn play_layers(&self) -> Arc<[Layer]> {
        let mut state = self.state.lock();
        if let Some(layers) = &state.play_layers {
            return Arc::clone(layers);
        }
        let mut layers = Role::public_layers(&state.roles);
        layers.extend_from_slice(&self.settings.answers);
        layers.push(Layer::new(Precedence::Magic, self.magic_variables(&state)));
        Arc::clone(state.play_layers.insert(layers.into()))
    }

    fn magic_variables(&self, state: &BatchState) -> Map {
        let earlier = self.run.state.lock();
        let is_present = |name: &&HostName| match state.hosts.get(*name) {
            Some(host) => !host.is_removed,
            None => !earlier.failed.contains(*name) && !earlier.unreachable.contains(*name),
        };
        let batch = Value::list(state.hosts.keys().filter(is_present));
        let own: Vec<_> = state.roles.iter().map(|role| role.qualified_name()).collect();
        let dependencies: IndexSet<_> = state
            .roles
            .iter()
            .flat_map(|role| role.all_dependencies())
            .map(|role| role.qualified_name())
            .collect();
        Map::new()
            .with("ansible_play_name", &self.settings.name)
            .with("ansible_play_hosts_all", Value::list(&state.all_hosts))
            .with("ansible_play_hosts", Value::list(state.all_hosts.iter().filter(is_present)))
            .with("ansible_play_batch", &batch)
            .with("play_hosts", batch)
            .with("ansible_role_names", Value::list(own.iter().chain(&dependencies).collect::<IndexSet<_>>()))
            .with("ansible_play_role_names", Value::list(&own))
            .with("role_names", Value::list(&own))
            .with("ansible_dependent_role_names", Value::list(&dependencies))
    }
}
