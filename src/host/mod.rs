//! Does things on a machine.
//!
//! A `Host` takes requests (`Inspect`, `Write`, `Command`...), one or a `Batch` to a round trip.

mod batch;
mod bridged;
mod command;
mod connection;
mod connections;
#[cfg(test)]
mod contract;
mod controller;
mod download;
mod edit_locks;
mod expand;
#[cfg(test)]
pub mod fake;
mod file;
mod job;
mod linger;
mod local;
mod observer;
mod operation;
mod path;
mod plugin;
mod process;
mod request;
mod shell;
mod shell_pool;
mod shells;
mod ssh;
mod target;
mod visit;
mod words;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use batch::{Answers, Batch};
pub use command::{Command, NotRun, Output};
pub use connection::{Connection, Sender};
pub use connections::Connections;
pub use edit_locks::{EditLock, EditLocks};
pub use file::{Algorithm, Attributes, FileInfo, FileKind};
use futures_util::future::BoxFuture;
pub use job::{Job, JobResults, JobState, NewJob};
pub use operation::{Deliver, Operation, Reply, Request, Step, Stop};
pub use path::HostPath;
pub use plugin::{BecomeCommand, Execution, HostPlugin, PluginConnection, PluginRunner, Printed};
pub use request::{
    Change, Content, Declined, Download, Expect, Inspect, Look, MakeFolder, MakeLink, MakeTemporary, Remove,
    SetAttributes, Time, Touch, Tree, Walk, Write,
};
pub use ssh::answer_ssh_prompt;
pub use target::{Become, BecomeMethod, Container, Engine, Secret, SshOptions, Target, Transport};
use visit::Visit;
pub use words::{quote, split_words};

use crate::diagnostic::{Diagnostic, Result};
use crate::scope::TaskScope;

/// What is learnt of a host on connecting.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub utilities: Utilities,
    /// The acting user's id and umask.
    pub uid: u32,
    pub umask: u32,
    /// The id of the process that takes rplay's requests, and ends with the connection.
    pub process: u32,
    /// That process ends with the task instead.
    pub ends_with_task: bool,
    /// The same for every name, address and user that reaches one machine's files. On Linux it is
    /// the kernel's boot id and the root's mount, which tells containers apart; elsewhere the host name.
    pub machine: String,
    /// Whether SELinux's `restorecon` is installed. It does nothing while SELinux is off.
    pub has_restorecon: bool,
    /// Without the task's own variables.
    pub environment: HashMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Utilities {
    #[default]
    Gnu,
    BusyBox,
    Bsd,
}

/// One machine, as one user.
#[derive(Clone)]
pub struct Host {
    target: Arc<Target>,
    connection: Arc<dyn Connection>,
    /// The connection itself, unless an optimisation stands in front of it.
    sender: Arc<dyn Sender>,
    environment: Arc<Vec<(String, String)>>,
    scope: TaskScope,
    has_changed: Arc<AtomicBool>,
    visit: Arc<Visit>,
}

impl Host {
    pub fn new(target: Target, connection: Arc<dyn Connection>) -> Self {
        Self {
            target: Arc::new(target),
            sender: Arc::clone(&connection) as _,
            visit: Visit::to(&connection),
            connection,
            environment: Arc::default(),
            scope: TaskScope::default(),
            has_changed: Arc::default(),
        }
    }

    /// The same host for one attempt at a task. Once that is cancelled, nothing more is sent.
    pub fn in_scope(&self, scope: &TaskScope) -> Self {
        Self {
            scope: scope.clone(),
            has_changed: Arc::default(),
            visit: Visit::to(&self.connection),
            ..self.clone()
        }
    }

    /// Whether a request has changed a file since `in_scope`.
    pub fn has_changed(&self) -> bool {
        self.has_changed.load(Ordering::Relaxed)
    }

    pub fn connection(&self) -> &Arc<dyn Connection> {
        &self.connection
    }

    pub fn sender(&self) -> &Arc<dyn Sender> {
        &self.sender
    }

    pub fn with_sender(self, sender: impl Sender + 'static) -> Self {
        Self { sender: Arc::new(sender), ..self }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn is_local(&self) -> bool {
        matches!(self.target.transport, Transport::Local { .. })
    }

    /// The same host, with the task's `environment` added for its commands.
    pub fn with_environment(&self, variables: Vec<(String, String)>) -> Self {
        Self { environment: Arc::new([self.environment.to_vec(), variables].concat()), ..self.clone() }
    }

    pub fn without_environment(&self) -> Self {
        Self { environment: Arc::default(), ..self.clone() }
    }

    /// The same host as the login user.
    pub fn without_become(&self) -> Self {
        let target = Arc::new(Target { become_: None, ..self.target().clone() });
        Self { target, ..self.clone() }
    }

    pub async fn request<R: Request>(&self, request: R) -> Result<R::Answer> {
        let step = Step::new(request, Stop::OnError);
        operation::answer_of::<R>(self.exchange(vec![step]).await?.pop())
    }

    /// As `request`, with a promise: unless this fails or is declined, the module asks nothing more
    /// of the host. That lets the next item of a loop share the round trip.
    pub async fn last_request<R: Request>(&self, request: R) -> Result<R::Answer> {
        let step = Step { is_last: true, ..Step::new(request, Stop::OnError) };
        operation::answer_of::<R>(self.exchange(vec![step]).await?.pop())
    }

    pub async fn run(&self, command: Command) -> Result<Output> {
        self.request(command).await
    }

    /// A file's content, following links, or `None` if nothing is there.
    pub async fn read(&self, path: &HostPath) -> Result<Option<Arc<[u8]>>> {
        let Some(file) = self.request(Inspect::new(path).following().with_content()).await? else {
            return Ok(None);
        };
        let why = if file.kind == FileKind::File { "it is too large" } else { "it is not a regular file" };
        file.content.map(Some).ok_or_else(|| Diagnostic::new(format!("cannot read {path}: {why}")))
    }

    /// See `Sender::guess_content`.
    pub fn remembered(&self, path: &HostPath) -> Option<Arc<[u8]>> {
        self.sender.guess_content(path)
    }

    /// Costs no round trip while a shell is open.
    pub async fn platform(&self) -> Result<Arc<Platform>> {
        // The end of another task on this connection can take the answer away before it is read.
        for _ in 0..5 {
            if let Some(platform) = self.connection.known_platform(&self.target.become_) {
                return Ok(platform);
            }
            self.exchange(Vec::new()).await?;
        }
        self.connection
            .known_platform(&self.target.become_)
            .ok_or_else(|| Diagnostic::new("the connection was closed"))
    }

    /// Whether the host can open a TCP connection. `None` if the transport cannot tell.
    pub async fn probe_port(&self, address: &str, port: u16, limit: Duration) -> Result<Option<bool>> {
        if let Some(is_open) = self.connection.probe_port(address, port, limit).await? {
            return Ok(Some(is_open));
        }
        self.exchange(Vec::new()).await?;
        self.connection.probe_port(address, port, limit).await
    }

    /// Closes the connection, so that the next request logs in again.
    pub async fn reset(&self) {
        self.connection.reset();
    }

    /// Gives a request the task's `environment`.
    pub fn add_environment(&self, operation: &mut Operation) {
        if let Operation::Command(Command { environment, .. }) | Operation::Write(Write { environment, .. }) =
            operation
        {
            environment.splice(..0, self.environment.iter().cloned());
        }
    }

    fn exchange(&self, mut steps: Vec<Step>) -> BoxFuture<'_, Result<Vec<Result<Reply>>>> {
        Box::pin(async move {
            self.scope.cancellation().check()?;
            self.visit.begin();
            steps.iter_mut().for_each(|step| self.add_environment(&mut step.operation));
            let mut replies = Vec::new();
            self.sender.send(&steps, &self.target.become_, &mut |reply| replies.push(reply)).await?;
            if replies.iter().any(|reply| matches!(reply, Ok(Reply::Change(change)) if change.changed())) {
                self.has_changed.store(true, Ordering::Relaxed);
            }
            Ok(replies)
        })
    }
}

/// Runs work that blocks, away from the threads that serve other hosts.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Diagnostic::new(error.to_string()))
}

fn random_number() -> Result<u64> {
    getrandom::u64().map_err(|error| Diagnostic::new(format!("cannot get random bytes: {error}")))
}

/// Sixteen characters that nobody can guess.
fn random_name() -> Result<String> {
    Ok(format!("{:016x}", random_number()?))
}
