//! What became of a task on one host, from the module that makes it to the report that shows it.

use std::sync::Arc;

use super::ModuleContext;
use super::footprint::Traces;
use crate::diagnostic::{Diagnostic, Kind};
use crate::event::{Diff, Status};
use crate::value::{Map, Text, Value};

#[derive(Clone, Debug, Default)]
pub struct TaskResult {
    pub status: Status,
    pub changed: bool,
    /// `msg` and the module's own fields. The status joins them only in `to_values`.
    pub fields: Map,
    pub diff: Vec<Diff>,
    pub effects: Vec<Effect>,
    /// The result is the point of the task, as with `debug`.
    pub always_show: bool,
    /// An action plugin raised this failure, so `failed_when` and `until` do not see it.
    pub is_final: bool,
    /// No report may show the values, because of the task's keyword or because they came from a vault.
    pub no_log: bool,
    /// The module's arguments. They join the fields only if they are asked for.
    pub invocation: Option<Value>,
    /// Why the task failed, when rplay knows more than `msg` says.
    pub error: Option<Diagnostic>,
    /// `ignore_errors` or `ignore_unreachable` covers the failure.
    pub is_ignored: bool,
    pub delegate: Option<DelegatedTo>,
    /// The rendered arguments, if a callback may read them.
    pub arguments: Option<Arc<Map>>,
}

#[derive(Clone, Debug)]
pub struct DelegatedTo {
    /// The inventory's name.
    pub name: Arc<str>,
    /// As `delegate_to` has it, which for the controller may be any of its names.
    pub written: String,
    /// `ansible_host`, if that differs from the name.
    pub address: Option<String>,
}

/// What one host wants included, for one item of a loop.
#[derive(Clone, Debug)]
pub struct IncludeRequest {
    pub arguments: Map,
    pub item_variables: Arc<Map>,
    /// Shown after the list of hosts.
    pub label: Option<Value>,
}

/// Why a module ends early.
#[derive(Debug)]
pub enum ModuleError {
    /// A failure with fields of its own, such as a program's `rc` and `stderr`.
    Failed(Box<TaskResult>),
    Error(Diagnostic),
    /// Valid for Ansible but not built in, so Ansible's own module may run instead.
    Unsupported(Diagnostic),
}

pub type ModuleResult<T> = Result<T, ModuleError>;

/// A change to the run itself, which the executor applies.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Facts that came from a host, and so cannot set connection variables.
    Facts(Map),
    SetFacts {
        variables: Map,
        cacheable: bool,
    },
    IncludeVars(Map),
    AddHost {
        name: String,
        groups: Vec<String>,
        variables: Map,
    },
    GroupBy {
        group: String,
        parents: Vec<String>,
    },
    Stats {
        data: Map,
        per_host: bool,
        aggregate: bool,
    },
    /// The effect belongs to this host, under `delegate_facts`.
    OnDelegate(Arc<str>, Box<Effect>),
    Register(Map),
    /// Counts only if the task as a whole changed something.
    Notify(Text),
    Include(IncludeRequest),
    /// Only for the journal: the run itself has noted these already.
    Traced(Arc<Traces>),
}

impl TaskResult {
    pub fn ok() -> Self {
        Self::default()
    }

    pub fn changed(changed: bool) -> Self {
        Self::ok().with_changed(changed)
    }

    /// A failure that has fields to return. Without any, return a `Diagnostic`.
    pub fn failed(message: impl Into<Value>) -> Self {
        Self::ok().fail(message)
    }

    pub fn skipped(message: impl Into<Value>) -> Self {
        Self::ok().skip().with("msg", message)
    }

    /// Reads the status from the keys that one of Ansible's modules returned.
    pub fn from_values(mut values: Map) -> Self {
        let exited_badly =
            values.get("rc").is_some_and(|code| !matches!(code.to_string().as_str(), "0" | "None"));
        let failed = values.take("failed").map_or(exited_badly, |failed| failed.is_truthy());
        let changed = values.take("changed").is_some_and(|changed| changed.is_truthy());
        let status = if failed {
            Status::Failed
        } else if values.flag("skipped") {
            values.take("skipped");
            Status::Skipped
        } else {
            Status::Ok
        };
        Self { status, changed, fields: values, ..Self::default() }
    }

    /// The result as `register`, the reports and Python see it.
    pub fn to_values(&self) -> Map {
        let mut values = Map::with_capacity(self.fields.len() + 3).with("changed", self.changed);
        match self.status {
            Status::Ok => values.set("failed", false),
            Status::Skipped => values = values.with("failed", false).with("skipped", true),
            Status::Failed => values.set("failed", true),
            Status::Unreachable => values = values.with("failed", false).with("unreachable", true),
        }
        values.update(&self.fields);
        values
    }

    pub fn fail(self, message: impl Into<Value>) -> Self {
        Self { status: Status::Failed, ..self }.with("msg", message)
    }

    pub fn skip(self) -> Self {
        Self { status: Status::Skipped, ..self }
    }

    pub fn with_changed(self, changed: bool) -> Self {
        Self { changed, ..self }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.fields.set(key, value);
        self
    }

    /// Sets the field only if there is a value for it.
    pub fn with_some(self, key: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub fn with_all(mut self, fields: &Map) -> Self {
        self.fields.update(fields);
        self
    }

    /// For a module that has `diff` in its result even without `--diff`, or a change.
    pub fn with_comparison(
        self,
        task: &ModuleContext,
        before: impl Into<Value>,
        after: impl Into<Value>,
    ) -> Self {
        let (before, after) = (before.into(), after.into());
        let diff = Diff::Compared { before, after, before_header: None, after_header: None };
        let is_shown = task.diff && self.changed;
        self.with("diff", diff_field(&diff)).with_diff(is_shown.then_some(diff))
    }

    pub fn with_diff(mut self, diff: impl Into<Option<Diff>>) -> Self {
        self.diff.extend(diff.into());
        self
    }

    /// Repeats the diff among the fields, unless the module has put one there.
    pub fn with_diff_field(self) -> Self {
        let field = match self.diff.as_slice() {
            _ if self.fields.contains_key("diff") => None,
            [] => None,
            [diff] => Some(diff_field(diff)),
            several => Some(Value::list(several.iter().map(diff_field))),
        };
        self.with_some("diff", field)
    }

    pub fn with_effect(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self
    }

    pub fn is_failed(&self) -> bool {
        self.status == Status::Failed
    }

    pub fn is_unignored_failure(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Unreachable) && !self.is_ignored
    }

    /// A failure sets nothing. What the other items of its loop include is still loaded.
    pub fn drop_effects(&mut self) {
        self.effects.retain(|effect| matches!(effect, Effect::Include(_)));
    }

    pub fn includes(&self) -> impl Iterator<Item = &IncludeRequest> {
        self.effects
            .iter()
            .filter_map(|effect| if let Effect::Include(it) = effect { Some(it) } else { None })
    }

    /// The names that the task notifies.
    pub fn notifications(&self) -> impl Iterator<Item = &Text> {
        let effects = if self.status == Status::Ok && self.changed { self.effects.as_slice() } else { &[] };
        effects.iter().filter_map(|effect| if let Effect::Notify(name) = effect { Some(name) } else { None })
    }
}

/// A diff as Ansible has it in a result.
pub fn diff_field(diff: &Diff) -> Value {
    match diff {
        Diff::Prepared(text) => Map::new().with("prepared", text).into(),
        Diff::Compared { before, after, before_header, after_header } => {
            let headers = [("before_header", before_header), ("after_header", after_header)];
            let headers: Map =
                headers.into_iter().filter_map(|(key, header)| Some((key, header.as_ref()?))).collect();
            headers.with("before", before).with("after", after).into()
        }
    }
}

impl ModuleError {
    /// Adds what Ansible's module returns with any failure. An error that the executor acts on stays as it is.
    pub fn with_fields(self, fields: &Map) -> Self {
        match self {
            Self::Failed(result) => result.with_all(fields).into(),
            Self::Error(error) if matches!(error.kind, Kind::General | Kind::Denied) => {
                error.hint.settle();
                let result = TaskResult::failed(&error.message).with_all(fields);
                TaskResult { error: Some(error), ..result }.into()
            }
            other => other,
        }
    }
}

impl From<Diagnostic> for ModuleError {
    fn from(error: Diagnostic) -> Self {
        if error.kind == Kind::Unsupported { Self::Unsupported(error) } else { Self::Error(error) }
    }
}

impl From<TaskResult> for ModuleError {
    fn from(failure: TaskResult) -> Self {
        Self::Failed(Box::new(failure))
    }
}
