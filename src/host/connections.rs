//! The run's connections.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::bridged::Bridged;
use super::connection::Connection;
use super::controller::Controller;
use super::local::{self, Local};
use super::observer::Observer;
use super::process::{Processes, raise_open_file_limit};
use super::shells::Shells;
use super::ssh::Ssh;
use super::{Host, Target, Transport};
use crate::event::Events;

type Connect = dyn Fn(&Target) -> Arc<dyn Connection> + Send + Sync;

pub struct Connections {
    connect: Box<Connect>,
    processes: Arc<Processes>,
    /// Has a receiver for each plugin's connection that is closing.
    closing: watch::Sender<()>,
    /// By inventory name. A name has several if its login user or address changes.
    open: Mutex<HashMap<Arc<str>, Vec<Open>>>,
    /// The names that were reset before they connected. A master from an earlier run may be open.
    reset_early: Mutex<HashSet<String>>,
    ssh: Option<Arc<Ssh>>,
}

type Open = (Transport, Arc<dyn Connection>);

impl Connections {
    pub fn new(events: Events) -> Self {
        raise_open_file_limit();
        // Reading the umask changes it for a moment, so it is done before any task runs.
        local::platform();
        let processes = Arc::<Processes>::default();
        let (ssh, shared) = (Arc::new(Ssh::new(events.clone(), processes.clone())), processes.clone());
        let closing = watch::Sender::default();
        let plugins_closing = closing.clone();
        let kept = Some(ssh.clone());
        let connect = move |target: &Target| -> Arc<dyn Connection> {
            let (observer, processes) =
                (Observer { events: events.clone(), host: target.name.clone() }, shared.clone());
            let shells =
                Shells::new(target.transport.clone(), observer.clone(), processes.clone(), ssh.clone());
            match target.transport.clone() {
                Transport::Local { folder } => Arc::new(Controller {
                    local: Local { folder, observer, processes, locales: Arc::default() },
                    shells,
                }),
                Transport::Plugin(plugin) => {
                    Arc::new(Bridged::new(*plugin, observer, plugins_closing.clone()))
                }
                _ => Arc::new(shells),
            }
        };
        Self { processes, closing, ssh: kept, ..Self::made_by(connect) }
    }

    pub fn made_by(connect: impl Fn(&Target) -> Arc<dyn Connection> + Send + Sync + 'static) -> Self {
        Self {
            connect: Box::new(connect),
            processes: Arc::default(),
            closing: watch::Sender::default(),
            open: Mutex::default(),
            reset_early: Mutex::default(),
            ssh: None,
        }
    }

    /// Does no I/O: a host connects on first use.
    pub fn host(&self, target: &Target) -> Host {
        let mut open = self.open.lock();
        let known = open.entry(target.name.clone()).or_default();
        let connection = match known.iter().find(|(transport, _)| *transport == target.transport) {
            Some((_, connection)) => Arc::clone(connection),
            None => {
                let connection = (self.connect)(target);
                if self.reset_early.lock().remove(&*target.name) {
                    connection.reset();
                }
                known.push((target.transport.clone(), Arc::clone(&connection)));
                connection
            }
        };
        Host::new(target.clone(), connection)
    }

    /// Closes the connections to the host of this inventory name.
    pub fn reset(&self, name: &str) {
        match self.open.lock().get(name) {
            Some(open) => open.iter().for_each(|(_, connection)| connection.reset()),
            None => _ = self.reset_early.lock().insert(name.into()),
        }
    }

    /// Closes every connection, and waits for the processes that served them or were running commands.
    pub async fn close(&self) {
        self.open.lock().values().flatten().for_each(|(_, connection)| connection.close());
        self.closing.closed().await;
        if let Some(ssh) = &self.ssh {
            ssh.finish().await;
        }
        self.processes.finish().await;
    }

    /// How many round trips the host of this inventory name has cost so far.
    pub fn round_trips(&self, name: &str) -> u64 {
        self.open.lock().get(name).into_iter().flatten().map(|(_, connection)| connection.round_trips()).sum()
    }
}
