//! Does things on a machine.
//!
//! A `Host` takes requests (`Inspect`, `Write`, `Command`...), one or a `Batch` to a round trip.

mod batch;
mod command;
mod connection;
mod connections;
#[cfg(test)]
mod contract;
mod download;
mod edit_locks;
mod expand;
mod file;
mod foresight;
mod job;
mod local;
mod memory;
mod observer;
mod ordered;
mod path;
mod process;
mod request;
mod shell;
mod sightings;
mod ssh;
mod target;
mod words;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use batch::{Answers, Batch, Request};
use batch::{Deliver, Operation, Reply, Step, Stop};
pub use command::{Command, NotRun, Output};
use connection::Connection;
pub use connections::Connections;
pub use edit_locks::{EditLock, EditLocks};
pub use file::{Algorithm, Attributes, FileInfo, FileKind};
pub use foresight::{Outlook, note_disturbance};
use futures_util::future::BoxFuture;
pub use job::{Job, JobState};
pub use ordered::{in_order, out_of_turn};
pub use path::HostPath;
pub use request::{
    Change, Content, Declined, Download, Expect, Inspect, MakeFolder, MakeLink, MakeTemporary, Remove,
    SetAttributes, Time, Touch, Tree, Walk, Write,
};
pub use sightings::Look;
pub use ssh::answer_ssh_prompt;
pub use target::{Become, BecomeMethod, Container, Engine, Secret, SshOptions, Target, Transport};
pub use words::{quote, split_words};

use crate::diagnostic::{Diagnostic, Result};

/// What is learnt of a host on connecting.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub utilities: Utilities,
    /// The acting user's id and umask.
    pub uid: u32,
    pub umask: u32,
    /// The id of the process that takes rplay's requests, and ends with the connection.
    pub process: u32,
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
    connection: Arc<Connection>,
    environment: Arc<Vec<(String, String)>>,
    outlook: Option<Arc<Outlook>>,
}

impl Host {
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

    /// The same host, which on a slow link looks ahead for the tasks that follow.
    pub fn with_outlook(self, outlook: Option<Arc<Outlook>>) -> Self {
        Self { outlook, ..self }
    }

    /// The same host as the login user.
    pub fn without_become(&self) -> Self {
        let target = Arc::new(Target { become_: None, ..self.target().clone() });
        Self { target, ..self.clone() }
    }

    pub async fn request<R: Request>(&self, request: R) -> Result<R::Answer> {
        batch::answer_of::<R>(self.single(request.into(), false).await)
    }

    /// As `request`, with a promise: unless this fails or is declined, the module asks nothing more
    /// of the host. That lets the next item of a loop share the round trip.
    pub async fn last_request<R: Request>(&self, request: R) -> Result<R::Answer> {
        batch::answer_of::<R>(self.single(request.into(), true).await)
    }

    pub fn batch(&self) -> Batch<'_> {
        Batch::new(self)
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

    /// The content last read from or sent to a path. Only a guess, for `Expect::Content`.
    pub fn remembered(&self, path: &HostPath) -> Option<Arc<[u8]>> {
        self.connection.memory.get(path)
    }

    /// Costs no round trip once connected.
    pub async fn platform(&self) -> Result<Arc<Platform>> {
        if self.as_local().is_some() {
            return Ok(local::platform().clone());
        }
        if self.connection.known_platform(&self.target.become_).is_none() {
            self.exchange(Vec::new()).await?;
        }
        self.connection
            .known_platform(&self.target.become_)
            .ok_or_else(|| Diagnostic::new("the connection was closed"))
    }

    /// Whether the host can open a TCP connection. `None` if the transport cannot tell.
    pub async fn probe_port(&self, address: &str, port: u16, limit: Duration) -> Result<Option<bool>> {
        if self.is_local() {
            let attempt = tokio::time::timeout(limit, tokio::net::TcpStream::connect((address, port))).await;
            return Ok(Some(matches!(attempt, Ok(Ok(_)))));
        }
        let to = format!("[{address}]:{port}");
        if let Some(is_open) = self.connection.probe(&to, limit).await? {
            return Ok(Some(is_open));
        }
        self.exchange(Vec::new()).await?;
        self.connection.probe(&to, limit).await
    }

    /// Closes the connection, so that the next request logs in again.
    pub async fn reset(&self) {
        self.connection.close();
    }

    fn as_local(&self) -> Option<local::Local> {
        let (Transport::Local { folder }, None) = (&self.target.transport, &self.target.become_) else {
            return None;
        };
        let (observer, processes) = (self.connection.observer.clone(), self.connection.processes.clone());
        Some(local::Local { folder: folder.clone(), observer, processes })
    }

    fn shares_shells_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.connection, &other.connection) && self.target.become_ == other.target.become_
    }

    fn add_environment(&self, operation: &mut Operation) {
        if let Operation::Command(Command { environment, .. }) | Operation::Write(Write { environment, .. }) =
            operation
        {
            environment.splice(..0, self.environment.iter().cloned());
        }
    }

    fn single(&self, mut operation: Operation, is_last: bool) -> BoxFuture<'_, Option<Result<Reply>>> {
        Box::pin(async move {
            if !is_last || self.is_local() || !ordered::is_queued() {
                let replies = self.exchange(vec![Step { operation, stop: Stop::OnError }]).await;
                return replies.map_or_else(|error| Some(Err(error)), |mut replies| replies.pop());
            }
            self.add_environment(&mut operation);
            let step = Step { operation, stop: Stop::OnError };
            match ordered::has_turn().then(|| self.foreseen(std::slice::from_ref(&step))).flatten() {
                Some(mut replies) => replies.pop(),
                None => Some(ordered::park(self, step).await),
            }
        })
    }

    fn exchange(&self, mut steps: Vec<Step>) -> BoxFuture<'_, Result<Vec<Result<Reply>>>> {
        Box::pin(async move {
            ordered::wait_for_turn().await;
            steps.iter_mut().for_each(|step| self.add_environment(&mut step.operation));
            if let Some(replies) = self.foreseen(&steps) {
                return Ok(replies);
            }
            let mut replies = Vec::new();
            self.perform(steps, &mut |reply| replies.push(reply)).await?;
            Ok(replies)
        })
    }

    fn foreseen(&self, steps: &[Step]) -> Option<Vec<Result<Reply>>> {
        let replies = self.connection.foresight.answer(steps, &self.target.become_)?;
        Some(replies.into_iter().map(Ok).collect())
    }

    fn looks_after(&self, steps: &[Step]) -> Vec<Step> {
        let Some(outlook) = self.outlook.as_ref().filter(|_| !self.is_local()) else { return Vec::new() };
        let mut looks = self.connection.foresight.looks_after(steps, outlook);
        looks.iter_mut().for_each(|look| self.add_environment(&mut look.operation));
        looks
    }

    fn perform<'a>(&'a self, mut steps: Vec<Step>, deliver: Deliver<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (Connection { memory, foresight, .. }, become_) = (&*self.connection, &self.target.become_);
            let asked = steps.len();
            steps.extend(self.looks_after(&steps));
            let (mut answered, mut trip) = (0, foresight.trip());
            let mut observe = |reply: Result<Reply>| {
                let Some(Step { operation, .. }) = steps.get(answered) else { return };
                answered += 1;
                memory.learn(operation, &reply);
                if answered > asked {
                    return trip.saw(operation, reply);
                }
                trip.note(&reply, operation);
                deliver(reply);
            };
            let outcome = match self.as_local() {
                Some(local) => {
                    local.run(&steps, &mut observe).await;
                    Ok(())
                }
                None => self.connection.run(become_, &steps, &mut observe).await,
            };
            match outcome {
                Ok(()) => trip.finish(become_),
                // The task had its answers, and only the looks were lost, as after a reboot.
                Err(_) if asked < steps.len() && answered >= asked => {}
                Err(error) => return Err(error),
            }
            Ok(())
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
