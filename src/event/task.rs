//! Tasks and their results, as a report sees them.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::detail::Detail;
use crate::diagnostic::Diagnostic;
use crate::value::{Map, Origin, Value};

/// What stands for the values under `no_log`.
pub const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";

/// What Ansible puts under `exception` in every failed result.
pub const NO_TRACEBACK: &str = "(traceback unavailable)";

#[derive(Debug, Default)]
pub struct TaskInfo {
    /// Unique within the run.
    pub id: u64,
    /// As in the banner, with the role's name in front.
    pub title: String,
    /// The name alone, templated; empty if the task has none.
    pub name: String,
    pub role: Option<RoleInfo>,
    /// The module's name as written.
    pub action: String,
    /// Its full name, after redirects. `None` if that is unknown when the task starts.
    pub resolved_action: Option<String>,
    /// `items` for `with_items`; none for `loop`.
    pub loop_with: Option<String>,
    /// The built-in module that `action` refers to, if it refers to one.
    pub builtin: Option<&'static str>,
    pub origin: Option<Origin>,
    pub is_handler: bool,
    /// An include, whose success is shown by `Event::Included` alone.
    pub is_include: bool,
    pub check_mode: bool,
    pub diff: bool,
    /// True unless the keyword is plainly false. A result may find that it is false after all.
    pub no_log: bool,
    /// The arguments before templating; null under `no_log`.
    pub arguments: Value,
    pub detail: Option<Detail>,
}

impl TaskInfo {
    pub fn gathers_facts(&self) -> bool {
        matches!(self.builtin, Some("setup" | "gather_facts"))
    }

    /// The arguments as `name=value, name=value`. `None` under `no_log`.
    pub fn arguments_text(&self) -> Option<String> {
        let pairs = self.arguments.as_map()?.iter().map(|(name, value)| format!("{name}={value}"));
        Some(pairs.collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Debug)]
pub struct RoleInfo {
    pub name: String,
    pub collection: Option<String>,
    /// With the collection's name in front.
    pub qualified_name: String,
    pub path: PathBuf,
}

/// The host that a task was delegated to. It displays as it is shown after the arrow.
#[derive(Clone, Debug)]
pub struct Delegate {
    /// As `delegate_to` has it.
    pub name: String,
    /// `ansible_host`, if that differs from the name.
    pub address: Option<String>,
}

impl fmt::Display for Delegate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.address {
            Some(address) => write!(formatter, "{}({address})", self.name),
            None => formatter.write_str(&self.name),
        }
    }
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
    pub delegate: Option<Delegate>,
    /// The module's arguments, rendered. Only if the sink wants detail, and never under `no_log`.
    pub arguments: Option<Arc<Map>>,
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

impl TaskReport {
    /// In diff mode, Ansible tells the callbacks of every item, even of one that has no diff.
    pub fn is_diffed(&self) -> bool {
        let counts_as_one = self.task.diff && (self.item.is_some() || self.values.contains_key("diff"));
        self.status == Status::Ok && !self.sums_up_loop && (counts_as_one || !self.diff.is_empty())
    }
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
