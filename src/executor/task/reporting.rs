//! Turns a result into the event that reports see, censored under `no_log`.

use std::sync::Arc;
use std::time::Duration;

use super::executor::TaskExecutor;
use crate::diagnostic::{Diagnostic, Kind};
use crate::event::{CENSORED, Delegate, Status, TaskReport};
use crate::modules::TaskResult;
use crate::playbook::Task;
use crate::value::{Map, Origin, Value};

pub const CENSORED_LABEL: &str = "(censored due to no_log)";

pub fn report(executor: &TaskExecutor, result: &TaskResult) -> Box<TaskReport> {
    let is_failure = matches!(result.status, Status::Failed | Status::Unreachable);
    let delegate = result.delegate.as_ref().map(|delegate| Delegate {
        name: delegate.written.clone(),
        address: if result.status == Status::Unreachable { None } else { delegate.address.clone() },
    });
    let mut report = Box::new(TaskReport {
        task: Arc::clone(&executor.prepared.info),
        host: Arc::clone(&executor.host),
        delegate,
        arguments: result.arguments.clone(),
        status: result.status,
        changed: result.changed,
        item: None,
        sums_up_loop: false,
        values: result.to_values(),
        diff: result.diff.clone(),
        error: result.error.clone().map(|error| error.at(executor.task().origin.as_ref())),
        always_show: result.always_show,
        ignored: is_failure && result.is_ignored,
        no_log: result.no_log,
        elapsed: Duration::ZERO,
        round_trips: 0,
    });
    if result.no_log {
        report.values = censored(&report.values);
        report.arguments = None;
        report.diff.clear();
        report.always_show = false;
        report.error = is_failure.then(|| failure_without_values(executor.task(), result));
    }
    report
}

/// Says what sort of failure it was and where, but quotes neither values nor source.
fn failure_without_values(task: &Task, result: &TaskResult) -> Diagnostic {
    let error = result.error.as_ref();
    let kind = error.map_or(Kind::General, |error| error.kind);
    let what = match (kind, result.fields.get("rc").and_then(Value::as_int)) {
        (Kind::Undefined, _) => "a variable is undefined".into(),
        (Kind::Syntax, _) => "a template or a keyword is malformed".into(),
        (Kind::FileNotFound, _) => "a file is missing on the controller".into(),
        (Kind::Unreachable, _) => "the host is unreachable".into(),
        _ if result.fields.contains_key("timedout") => "the task timed out".into(),
        _ if result.fields.flag("failed_when_result") => "`failed_when` holds".into(),
        (_, Some(code)) if code != 0 => format!("the command exited with status {code}"),
        _ => format!("`{}` failed", task.action),
    };
    let place = error.and_then(|error| error.origin.as_ref()).or(task.origin.as_ref());
    Diagnostic::of(kind, format!("{what}; `no_log` hides the details"))
        .at(place.map(Origin::unquoted).as_ref())
}

fn censored(values: &Map) -> Map {
    let mut shown = Map::new().with("censored", CENSORED);
    for key in ["attempts", "changed", "retries"] {
        shown.extend(
            values.get(key).filter(|value| value.as_int().is_some()).map(|value| (key.into(), value.clone())),
        );
    }
    if let Some(items) = values.get("results").and_then(Value::as_list) {
        shown.set("results", Value::list(items.iter().filter_map(Value::as_map).map(censored)));
    }
    shown
}
