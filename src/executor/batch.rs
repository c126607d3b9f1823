//! One batch of a play's hosts: what its tasks share while it runs.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::handlers::{Handler, HandlerIndex};
use super::run::Run;
use super::state::{HostStatus, RunState, StateChange};
use super::{HostName, describe};
use crate::diagnostic::Result;
use crate::event::Event;
use crate::playbook::{Play, Role, Task};
use crate::plugins::Strategy;
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// The play's keywords, templated once for all its batches.
pub struct PlaySettings {
    pub name: String,
    pub pattern: String,
    /// Every host that the pattern and the limit select, in the inventory's order.
    pub hosts: Vec<HostName>,
    pub strategy: Strategy,
    /// The strategy is `debug`.
    pub is_debugged: bool,
    pub gathers_facts: bool,
    pub force_handlers: bool,
    pub max_fail_percentage: Option<f64>,
    pub check_mode: bool,
    /// The answers to `vars_prompt`.
    pub answers: Vec<Layer>,
}

pub struct SerialBatch {
    pub run: Arc<Run>,
    pub settings: Arc<PlaySettings>,
    pub concurrency: usize,
    pub forks: Arc<Semaphore>,
    /// By the place of the task, which under `free` each host may have loaded for itself.
    throttles: Mutex<HashMap<String, Arc<Semaphore>>>,
    handler_index: Mutex<Arc<HandlerIndex>>,
}

impl SerialBatch {
    pub fn start(run: &Arc<Run>, play: &Play, settings: &Arc<PlaySettings>, hosts: &[HostName]) -> Arc<Self> {
        run.state.apply(StateChange::BatchStarted { play, hosts, play_hosts: &settings.hosts });
        let concurrency = run.project.settings.concurrency(hosts.len()).clamp(1, Semaphore::MAX_PERMITS);
        Arc::new(Self {
            run: Arc::clone(run),
            settings: Arc::clone(settings),
            concurrency,
            forks: Arc::new(Semaphore::new(concurrency)),
            throttles: Mutex::default(),
            handler_index: Mutex::default(),
        })
    }

    pub fn apply(&self, change: StateChange<'_>) {
        self.run.state.apply(change);
    }

    pub fn hosts(&self) -> Vec<HostName> {
        self.run.state.read().batch_hosts()
    }

    pub fn running(&self, hosts: &[HostName]) -> Vec<HostName> {
        self.run.state.read().with_status(hosts, HostStatus::Running)
    }

    pub fn failing(&self, hosts: &[HostName]) -> Vec<HostName> {
        self.run.state.read().with_status(hosts, HostStatus::Failing)
    }

    pub fn is_linear(&self) -> bool {
        self.settings.strategy == Strategy::Linear
    }

    /// What holds a task to its `throttle`. Outside `linear` each host starts the task alone, so they share one.
    pub fn throttle(&self, task: &Task, limit: usize) -> Arc<Semaphore> {
        let new = || Arc::new(Semaphore::new(limit.min(self.concurrency)));
        if self.is_linear() {
            return new();
        }
        let place = task.origin.as_ref().map(ToString::to_string).unwrap_or_default();
        Arc::clone(self.throttles.lock().entry(place).or_insert_with(new))
    }

    /// The play's handlers by name. It is made again when a role has added more.
    pub fn handler_index(&self) -> Result<Arc<HandlerIndex>> {
        let known = Arc::clone(&self.handler_index.lock());
        if known.groups() == self.run.state.read().batch.handlers.len() {
            return Ok(known);
        }
        let groups = self.run.state.read().batch.handlers.clone();
        let index = Arc::new(HandlerIndex::new(&groups, &self.run.project, &self.play_layers())?);
        *self.handler_index.lock() = Arc::clone(&index);
        Ok(index)
    }

    /// Turns the names that the host has notified into handlers.
    pub fn match_notifications(&self, host: &HostName) -> Result<()> {
        let (names, mut notified) = match self.run.state.read().batch.hosts.get(host) {
            Some(state) if !state.notified_names.is_empty() => {
                (state.notified_names.clone(), state.notified_handlers.clone())
            }
            _ => return Ok(()),
        };
        let (index, project) = (self.handler_index()?, &self.run.project);
        for Handler { task, name, .. } in names.iter().flat_map(|name| index.matching(name)) {
            if notified.insert(task.id) {
                let action = project.action_of(task);
                let handler = describe::task(project, task, name, action.as_deref(), &self.play_layers());
                self.run.emit(Event::Notified { handler: Arc::new(handler), host: Arc::clone(host) });
            }
        }
        self.apply(StateChange::HandlersMatched { host, handlers: notified.into_iter().collect() });
        Ok(())
    }

    /// The variables that all the play's tasks share.
    pub fn play_layers(&self) -> Arc<[Layer]> {
        let state = self.run.state.read();
        Arc::clone(state.batch.play_layers.get_or_init(|| {
            let mut layers = Role::public_layers(&state.batch.roles);
            layers.extend_from_slice(&self.settings.answers);
            layers.push(Layer::new(Precedence::Magic, self.magic_variables(&state)));
            layers.into()
        }))
    }

    fn magic_variables(&self, state: &RunState) -> Map {
        let (batch, is_in_play) = (&state.batch, |name: &&HostName| state.is_in_play(name));
        let in_batch = Value::list(batch.hosts.keys().filter(is_in_play));
        let own: Vec<_> = batch.roles.iter().map(|role| role.qualified_name()).collect();
        let dependencies = batch.roles.iter().flat_map(|role| role.all_dependencies());
        let dependencies: IndexSet<_> = dependencies.map(|role| role.qualified_name()).collect();
        let (mut current, mut failed) = (Vec::new(), Vec::new());
        for (name, host) in &batch.hosts {
            match host.status {
                HostStatus::Unreachable => {}
                _ if host.is_finished_failing => failed.push(name),
                _ => current.push(name),
            }
        }
        Map::new()
            .with("ansible_current_hosts", Value::list(current))
            .with("ansible_failed_hosts", Value::list(failed))
            .with("ansible_forks", self.concurrency)
            .with("ansible_play_name", &self.settings.name)
            .with("ansible_play_hosts_all", Value::list(&batch.play_hosts))
            .with("ansible_play_hosts", Value::list(batch.play_hosts.iter().filter(is_in_play)))
            .with("ansible_play_batch", &in_batch)
            .with("play_hosts", in_batch)
            .with("ansible_role_names", Value::list(own.iter().chain(&dependencies).collect::<IndexSet<_>>()))
            .with("ansible_play_role_names", Value::list(&own))
            .with("role_names", Value::list(&own))
            .with("ansible_dependent_role_names", Value::list(&dependencies))
    }
}
