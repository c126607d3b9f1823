//! The helper's workers. Each serves one call at a time, and is kept for the next.

use std::fs;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use super::server::Server;
use super::wire;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Value, to_text};

/// How much of a worker's output explains its death.
const LAST_LINES: usize = 20;

pub struct Worker {
    stream: UnixStream,
    pid: i32,
    server: Arc<Server>,
}

impl Worker {
    fn connect(server: &Arc<Server>) -> io::Result<Self> {
        Ok(Self { stream: server.connect()?, pid: 0, server: Arc::clone(server) })
    }

    /// An error means that the worker was already dead, so the call has not run.
    fn begin(mut self, call: &Value) -> io::Result<Self> {
        let pid = self.receive()?.get("pid").and_then(Value::as_int);
        self.pid = pid.and_then(|pid| pid.try_into().ok()).ok_or(io::ErrorKind::InvalidData)?;
        self.send(call)?;
        Ok(self)
    }

    pub fn send(&mut self, message: &Value) -> io::Result<()> {
        wire::write(&mut self.stream, message)
    }

    pub fn receive(&mut self) -> io::Result<Value> {
        wire::read(&mut self.stream)
    }

    /// What it has printed since this was last asked.
    pub fn take_output(&self) -> String {
        let log = self.server.log(Some(self.pid));
        let output = last_lines(&log);
        if !output.is_empty() {
            _ = fs::write(log, "");
        }
        output
    }

    pub fn group(&self) -> ProcessGroup {
        ProcessGroup(self.pid)
    }
}

/// A worker and whatever it has started.
#[derive(Clone, Copy)]
pub struct ProcessGroup(i32);

impl ProcessGroup {
    pub fn kill(self) {
        if let Some(leader) = Pid::from_raw(self.0.max(0)).filter(|pid| !pid.is_init()) {
            _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

#[derive(Default)]
pub struct Pool {
    /// With the settings that it was started with.
    server: Mutex<Option<(Value, Arc<Server>)>>,
    idle: Mutex<Vec<Worker>>,
}

impl Pool {
    /// Hands a call to a worker. Starts the helper if it has not run yet, has died or has other settings.
    pub fn begin(&self, python: &Path, settings: &Value, call: &Value) -> Result<Worker> {
        let current = self.server.lock().clone().filter(|(given, _)| given == settings);
        let current = current.map(|(_, server)| server);
        while let Some(worker) = self.take_idle() {
            let is_current = current.as_ref().is_some_and(|server| Arc::ptr_eq(server, &worker.server));
            if let Some(Ok(worker)) = is_current.then(|| worker.begin(call)) {
                return Ok(worker);
            }
        }
        let mut server = self.server.lock();
        let running = server.as_ref().filter(|(given, _)| given == settings);
        if let Some(Ok(worker)) = running.map(|(_, server)| Worker::connect(server)?.begin(call)) {
            return Ok(worker);
        }
        let started =
            Server::start(python, settings).map_err(|error| Diagnostic::io("start", python, &error))?;
        let (_, started) = server.insert((settings.clone(), Arc::new(started)));
        Worker::connect(started).and_then(|worker| worker.begin(call)).map_err(|_| {
            let said = last_lines(&started.log(None));
            Diagnostic::new(format!("{} could not load Ansible: {said}", python.display()))
        })
    }

    /// Starts the helper without waiting for it. The first call reports any failure.
    pub fn start_early(&self, python: &Path, settings: Value) {
        // Whoever holds the lock is starting it, or using it.
        if let Some(mut server) = self.server.try_lock().filter(|server| server.is_none()) {
            *server = Server::start(python, &settings).ok().map(|started| (settings, Arc::new(started)));
        }
    }

    fn take_idle(&self) -> Option<Worker> {
        self.idle.lock().pop()
    }

    pub fn give_back(&self, worker: Worker) {
        self.idle.lock().push(worker);
    }
}

fn last_lines(log: &Path) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let text = to_text(&bytes);
    let lines: Vec<_> = text.trim().lines().collect();
    lines.rchunks(LAST_LINES).next().unwrap_or_default().join("\n")
}
