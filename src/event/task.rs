//! Tasks and their results, as a report sees them.

use std::sync::Arc;
use std::time::Duration;

use crate::diagnostic::Diagnostic;
use crate::value::{Map, Origin, Value};

#[derive(Debug, Default)]
pub struct TaskInfo {
    /// Unique within the run.
    pub id: u64,
    /// As in the banner, with the role's name in front.
    pub title: String,
    pub role: Option<String>,
    /// The module's name as written.
    pub action: String,
    /// The built-in module that `action` refers to, if it refers to one.
    pub builtin: Option<&'static str>,
    pub origin: Option<Origin>,
    pub is_handler: bool,
    /// An include, whose success is shown by `Event::Included` alone.
    pub is_include: bool,
    pub check_mode: bool,
    /// The arguments before templating; null under `no_log`.
    pub arguments: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Ok,
    Skipped,
    Failed,
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub label: Value,
    /// The loop variable's name.
    pub variable: Arc<str>,
}

#[derive(Clone, Debug)]
pub struct TaskReport {
    pub task: Arc<TaskInfo>,
    pub host: Arc<str>,
    /// As shown after the arrow: a name, with its address in brackets if that differs.
    pub delegate: Option<String>,
    pub status: Status,
    pub changed: bool,
    /// Set for one item of a loop.
    pub item: Option<Item>,
    /// The whole of a loop, whose items have each been reported.
    pub sums_up_loop: bool,
    /// The values as registered. Under `no_log` the executor has already censored
    /// these, the label, the diff and the error, so that no report can leak them.
    pub values: Map,
    pub diff: Vec<Diff>,
    /// Why the task failed, when rplay knows more than the `msg` in the values.
    pub error: Option<Diagnostic>,
    /// The values are the point of the task, as with `debug`.
    pub always_show: bool,
    /// The failure is forgiven by `ignore_errors` or `ignore_unreachable`.
    pub ignored: bool,
    pub no_log: bool,
    pub elapsed: Duration,
    pub round_trips: u64,
}

/// What a task changed, or would change.
#[derive(Clone, Debug)]
pub enum Diff {
    /// `before` and `after` are text, or maps that are shown as JSON.
    Compared { before: Value, after: Value, before_header: Option<String>, after_header: Option<String> },
    /// Shown as it is: a program's own diff, or why there is none.
    Prepared(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostStats {
    pub ok: u64,
    pub changed: u64,
    pub unreachable: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

impl HostStats {
    /// Each count with its name, in the recap's order.
    pub fn counts(&self) -> [(&'static str, u64); 7] {
        [
            ("ok", self.ok),
            ("changed", self.changed),
            ("unreachable", self.unreachable),
            ("failed", self.failed),
            ("skipped", self.skipped),
            ("rescued", self.rescued),
            ("ignored", self.ignored),
        ]
    }
}
