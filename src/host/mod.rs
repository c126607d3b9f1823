//! Does things on a machine.
//!
//! A `Host` takes requests (`Inspect`, `Write`, `Command`...), one or a `Batch` to a round trip.

mod batch;
mod command;
mod file;
mod path;
mod request;
mod target;
mod words;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use batch::{Answers, Batch, Request, Ticket};
use batch::{Reply, Step, Stop};
pub use command::{Command, NotRun, Output};
pub use file::{Algorithm, Attributes, FileInfo, FileKind};
use futures_util::future::BoxFuture;
pub use path::HostPath;
pub use request::{
    Change, Content, Declined, Download, Expect, Inspect, MakeFolder, MakeLink, MakeTemporary, Remove,
    SetAttributes, Time, Touch, Tree, Walk, Write,
};
pub use target::{Become, BecomeMethod, Container, Engine, Secret, SshOptions, Target, Transport};
pub use words::{quote, split_words};

use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;

/// What is learnt of a host on connecting.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub utilities: Utilities,
    /// The acting user's id and umask.
    pub uid: u32,
    pub umask: u32,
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

/// A command that runs on in the background, for `async`.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: String,
    pub results_file: HostPath,
}

#[derive(Clone, Debug)]
pub enum JobState {
    Unknown,
    Running,
    TimedOut,
    /// `note` is what `start_job` was given; the times are seconds since 1970.
    Finished {
        output: Output,
        note: String,
        started: i64,
        ended: i64,
    },
}

/// One machine, as one user.
#[derive(Clone)]
pub struct Host {
    target: Arc<Target>,
}

fn pending<T>() -> Result<T> {
    Err(Diagnostic::new("connections are not built yet"))
}

impl Host {
    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn is_local(&self) -> bool {
        matches!(self.target.transport, Transport::Local { .. })
    }

    /// The same host, with the task's `environment` added for its commands.
    pub fn with_environment(&self, _variables: Vec<(String, String)>) -> Self {
        self.clone()
    }

    /// The same host as the login user.
    pub fn without_become(&self) -> Self {
        self.clone()
    }

    /// Starts connecting in the background.
    pub fn connect_ahead(&self) {}

    pub async fn request<R: Request>(&self, request: R) -> Result<R::Answer> {
        let step = Step { operation: request.into(), stop: Stop::OnError };
        batch::answer_of::<R>(self.exchange(vec![step], false).await?.pop())
    }

    /// As `request`, with a promise: unless this fails or is declined, the module asks nothing more
    /// of the host. That lets the next item of a loop share the round trip.
    pub async fn last_request<R: Request>(&self, request: R) -> Result<R::Answer> {
        let step = Step { operation: request.into(), stop: Stop::OnError };
        batch::answer_of::<R>(self.exchange(vec![step], true).await?.pop())
    }

    pub fn batch(&self) -> Batch<'_> {
        Batch::new(self)
    }

    pub async fn run(&self, command: Command) -> Result<Output> {
        self.request(command).await
    }

    /// A file's content, following links, or `None` if nothing is there.
    pub async fn read(&self, _path: &HostPath) -> Result<Option<Arc<[u8]>>> {
        pending()
    }

    /// The content last read from or sent to a path. Only a guess, for `Expect::Content`.
    pub fn remembered(&self, _path: &HostPath) -> Option<Arc<[u8]>> {
        None
    }

    /// Costs no round trip once connected.
    pub async fn platform(&self) -> Result<Arc<Platform>> {
        pending()
    }

    /// Expands `$VAR`, `${VAR}` and then `~`, as Ansible does for paths and `command`'s words.
    pub async fn expand(&self, _text: &str) -> Result<String> {
        pending()
    }

    pub async fn expand_path(&self, text: &str) -> Result<HostPath> {
        self.expand(text).await.map(HostPath::new)
    }

    /// Whether the host can open a TCP connection. `None` if the transport cannot tell.
    pub async fn probe_port(&self, _address: &str, _port: u16, _limit: Duration) -> Result<Option<bool>> {
        pending()
    }

    /// Closes the connection, so that the next request logs in again.
    pub async fn reset(&self) {}

    /// Starts a command that outlives the connection and is killed after `limit`.
    pub async fn start_job(&self, _command: Command, _limit: Duration, _note: &str) -> Result<Job> {
        pending()
    }

    pub async fn job_state(&self, _id: &str) -> Result<(Job, JobState)> {
        pending()
    }

    pub async fn remove_job(&self, _id: &str) -> Result<Job> {
        pending()
    }

    fn exchange(&self, _steps: Vec<Step>, _last: bool) -> BoxFuture<'_, Result<Vec<Result<Reply>>>> {
        Box::pin(async { pending() })
    }
}

/// Runs a loop's items with the effect of running them one by one, but lets them share round trips.
///
/// An item starts once all before it have finished or wait on their `last_request`.
pub async fn in_order<'a, T: Send + 'a>(
    items: impl Iterator<Item = BoxFuture<'a, T>> + Send,
    mut finished: impl FnMut(T) + Send,
) {
    for item in items {
        finished(item.await);
    }
}

/// The run's connections.
#[derive(Clone)]
pub struct Connections {}

impl Connections {
    pub fn new(_events: Events) -> Self {
        Self {}
    }

    /// Does no I/O: a host connects on first use.
    pub fn host(&self, target: &Target) -> Host {
        Host { target: Arc::new(target.clone()) }
    }

    /// Closes the connections to the host of this inventory name.
    pub async fn reset(&self, _name: &str) {}

    pub async fn close(&self) {}

    /// How many round trips the host of this inventory name has cost so far.
    pub fn round_trips(&self, _name: &str) -> u64 {
        0
    }
}
