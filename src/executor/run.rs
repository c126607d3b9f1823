//! What all the plays of one run share.

use std::sync::Arc;

use super::optimizer::Optimizer;
use super::state::{RunState, SharedState, StateChange};
use super::wrong_machine::PathLog;
use crate::event::Event;
use crate::host::{Connections, EditLocks, Host, Target};
use crate::journal::Journal;
use crate::project::Project;

pub struct Run {
    pub project: Arc<Project>,
    pub connections: Connections,
    pub journal: Journal,
    pub(super) optimizer: Box<dyn Optimizer>,
    pub(super) path_log: PathLog,
    pub(super) edit_locks: Arc<EditLocks>,
    pub(super) state: SharedState,
    /// Held by the host that is in the debugger.
    pub(super) debugger_has_quit: tokio::sync::Mutex<bool>,
}

impl Run {
    pub fn new(
        project: Arc<Project>,
        connections: Connections,
        optimizer: Box<dyn Optimizer>,
        journal: Journal,
    ) -> Arc<Self> {
        let settings = &project.settings;
        let start = RunState {
            start_at: settings.start_at_task.clone(),
            stepping: settings.step,
            ..RunState::default()
        };
        let state = SharedState::new(start, Arc::clone(&project.variables));
        if settings.flush_cache && !journal.is_rehearsal() {
            let hosts = [project.variables.host_names(), vec!["localhost".into()]].concat();
            state.apply(StateChange::FactsCleared(&hosts));
        }
        Arc::new(Self {
            project,
            connections,
            journal,
            optimizer,
            path_log: PathLog::default(),
            edit_locks: Arc::default(),
            state,
            debugger_has_quit: false.into(),
        })
    }

    pub fn recap(&self) {
        let state = self.state.read();
        let hosts = state.stats.iter().map(|(host, stats)| (Arc::clone(host), *stats)).collect();
        self.emit(Event::Recap { hosts, custom: state.custom_stats.clone() });
    }

    pub(super) fn emit(&self, event: Event) {
        self.project.events.emit(event);
    }

    pub(super) fn host(&self, target: &Target) -> Host {
        self.optimizer.host(self.connections.host(target), None)
    }
}
