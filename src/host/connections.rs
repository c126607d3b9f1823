//! The run's connections.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use super::connection::Connection;
use super::observer::Observer;
use super::process::{Processes, raise_open_file_limit};
use super::ssh::Ssh;
use super::{EditLocks, Host, Target, local};
use crate::event::Events;

#[derive(Clone)]
pub struct Connections(Arc<Pool>);

struct Pool {
    events: Events,
    processes: Arc<Processes>,
    ssh: Arc<Ssh>,
    edit_locks: EditLocks,
    /// By inventory name. A name has several if its login user or address changes.
    open: Mutex<HashMap<Arc<str>, Vec<Arc<Connection>>>>,
}

impl Connections {
    pub fn new(events: Events) -> Self {
        raise_open_file_limit();
        // Reading the umask changes it for a moment, so it is done before any task runs.
        local::platform();
        let processes = Arc::<Processes>::default();
        let ssh = Arc::new(Ssh::new(events.clone(), processes.clone()));
        Self(Arc::new(Pool {
            events,
            processes,
            ssh,
            edit_locks: EditLocks::default(),
            open: Mutex::default(),
        }))
    }

    /// Does no I/O: a host connects on first use.
    pub fn host(&self, target: &Target) -> Host {
        let connection = self.connection(target);
        Host { target: Arc::new(target.clone()), connection, environment: Arc::default(), outlook: None }
    }

    fn connection(&self, target: &Target) -> Arc<Connection> {
        let mut open = self.0.open.lock();
        let known = open.entry(target.name.clone()).or_default();
        if let Some(connection) = known.iter().find(|it| it.transport == target.transport) {
            return connection.clone();
        }
        let observer = Observer { events: self.0.events.clone(), host: target.name.clone() };
        let (processes, ssh) = (self.0.processes.clone(), self.0.ssh.clone());
        let connection = Arc::new(Connection::new(target.transport.clone(), observer, processes, ssh));
        known.push(connection.clone());
        connection
    }

    pub fn edit_locks(&self) -> &EditLocks {
        &self.0.edit_locks
    }

    /// Closes the connections to the host of this inventory name.
    pub async fn reset(&self, name: &str) {
        self.0.open.lock().get(name).into_iter().flatten().for_each(|connection| connection.close());
    }

    /// Closes every connection, and waits for the processes that served them or were running commands.
    pub async fn close(&self) {
        self.0.open.lock().values().flatten().for_each(|connection| connection.close());
        self.0.processes.finish().await;
    }

    /// How many round trips the host of this inventory name has cost so far.
    pub fn round_trips(&self, name: &str) -> u64 {
        let open = self.0.open.lock();
        open.get(name).into_iter().flatten().map(|it| it.round_trips.load(Ordering::Relaxed)).sum()
    }
}
