//! What can happen in a run.

mod detail;
mod task;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use detail::{Detail, VariableSource};
pub use task::{
    CENSORED, Delegate, Diff, HostStats, Item, NO_TRACEBACK, RoleInfo, Status, TaskInfo, TaskReport,
};

use crate::diagnostic::Diagnostic;
use crate::value::{Map, Origin, Value};

#[derive(Debug)]
pub enum Event {
    PlaybookStarted {
        path: PathBuf,
    },
    /// A `vars_prompt` is about to be asked. `options` is its entry, templated.
    Prompting {
        options: Value,
    },
    /// Once for each batch of a play.
    PlayStarted {
        /// The same for all its batches.
        id: u64,
        name: String,
        pattern: String,
        origin: Option<Origin>,
        hosts: Vec<Arc<str>>,
        check_mode: bool,
        lockstep: bool,
        detail: Option<Detail>,
    },
    NoHostsMatched,
    NoHostsRemaining,
    /// `hosts` is how many will run it. Outside lockstep, results of earlier tasks may still follow.
    TaskStarted {
        task: Arc<TaskInfo>,
        hosts: usize,
    },
    HostStarted {
        task: Arc<TaskInfo>,
        host: Arc<str>,
    },
    /// The report adds this just before a result that `is_diffed`, so that no other host comes between them.
    Diffed(Box<TaskReport>),
    /// One item of a loop, or the whole task on one host.
    Finished(Box<TaskReport>),
    Retrying {
        result: Box<TaskReport>,
        retries_left: u64,
    },
    /// `result` has the job's status.
    AsyncPolled {
        job: String,
        result: Box<TaskReport>,
    },
    AsyncEnded {
        job: String,
        result: Box<TaskReport>,
    },
    /// A notification has found its handler, which the host had not notified yet.
    Notified {
        handler: Arc<TaskInfo>,
        host: Arc<str>,
    },
    /// `what` is a file's path or a role's name. `variables` are the loop's, and empty under `no_log`.
    Included {
        task: u64,
        what: String,
        hosts: Vec<Arc<str>>,
        item: Option<Value>,
        variables: Arc<Map>,
    },
    /// What a running command printed. Never sent under `no_log`.
    Output {
        host: Arc<str>,
        stderr: bool,
        bytes: Vec<u8>,
    },
    Transfer {
        host: Arc<str>,
        path: String,
        done: u64,
        total: u64,
    },
    /// A line of plain output, shown from this verbosity up.
    Message {
        text: String,
        verbosity: u8,
    },
    /// What an overlay changed. Sent only under `--diff`, and censored under `no_log`.
    Patched(Diff),
    Warning(Diagnostic),
    Error(Diagnostic),
    /// `custom` holds the data of `set_stats`, by host or under `_run`.
    Recap {
        hosts: Vec<(Arc<str>, HostStats)>,
        custom: Map,
    },
    /// A signal has stopped the run. The recap that follows is of a run that did not finish.
    Interrupted,
    /// Nothing follows but warnings about the report itself.
    Ended,
}

/// Something to ask the person at the terminal.
#[derive(Debug)]
pub struct Question {
    pub prompt: String,
    pub echo: bool,
}

/// How a wait at the terminal ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    Continue,
    Abort,
}

/// Receives events, in order, on the thread that emits them.
pub trait Sink: Send + Sync {
    fn emit(&self, event: Event);

    /// Whether there is somebody to ask.
    fn is_attended(&self) -> bool {
        false
    }

    /// Whether a callback or a program reads the events, and so wants more than a person is shown.
    fn wants_detail(&self) -> bool {
        false
    }

    /// Whether anything shows or stores the result that sums up a loop that has succeeded.
    fn wants_whole_results(&self) -> bool {
        true
    }

    /// Whether `emit` only queues the event.
    fn is_queued(&self) -> bool {
        false
    }

    /// Blocks until all that was emitted has been handled.
    fn catch_up(&self) {}

    /// Blocks for a line of input. `None` when there is nobody to ask.
    fn ask(&self, _question: &Question) -> Option<String> {
        None
    }

    /// As `ask`, but the answer may also come from a pipe or a file.
    fn read_answer(&self, _prompt: &str) -> Option<String> {
        None
    }

    /// Blocks while the person at the terminal may cut the wait short. `None` at once without one.
    fn wait(&self, _duration: Duration) -> Option<Waited> {
        None
    }
}

/// A handle on the run's sink. The default one discards everything.
#[derive(Clone, Default)]
pub struct Events(Option<Arc<dyn Sink>>);

impl Events {
    pub fn new(sink: Arc<dyn Sink>) -> Self {
        Self(Some(sink))
    }

    pub fn emit(&self, event: Event) {
        if let Some(sink) = &self.0 {
            sink.emit(event);
        }
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.emit(Event::Warning(warning));
    }

    pub fn error(&self, error: Diagnostic) {
        self.emit(Event::Error(error));
    }

    pub fn say(&self, verbosity: u8, text: impl Into<String>) {
        self.emit(Event::Message { text: text.into(), verbosity });
    }

    pub fn is_attended(&self) -> bool {
        self.0.as_ref().is_some_and(|sink| sink.is_attended())
    }

    pub fn wants_detail(&self) -> bool {
        self.0.as_ref().is_some_and(|sink| sink.wants_detail())
    }

    pub fn wants_whole_results(&self) -> bool {
        self.0.as_ref().is_some_and(|sink| sink.wants_whole_results())
    }

    /// Waits until the callback plugins have seen all that was emitted.
    pub async fn catch_up(&self) {
        if let Some(sink) = &self.0
            && sink.is_queued()
        {
            let sink = Arc::clone(sink);
            _ = tokio::task::spawn_blocking(move || sink.catch_up()).await;
        }
    }

    /// The answer, or `None` when there is nobody to ask.
    pub async fn ask(&self, question: Question) -> Option<String> {
        let sink = self.0.clone()?;
        tokio::task::spawn_blocking(move || sink.ask(&question)).await.ok().flatten()
    }

    /// The next line of standard input, whatever that is, or `None` at its end.
    pub async fn read_answer(&self, prompt: String) -> Option<String> {
        let sink = self.0.clone()?;
        tokio::task::spawn_blocking(move || sink.read_answer(&prompt)).await.ok().flatten()
    }

    /// Waits, unless the person at the terminal says to continue early or to abort.
    pub async fn wait(&self, duration: Duration) -> Waited {
        let sink = self.0.clone();
        if let Ok(Some(waited)) = tokio::task::spawn_blocking(move || sink?.wait(duration)).await {
            return waited;
        }
        tokio::time::sleep(duration).await;
        Waited::Continue
    }
}
