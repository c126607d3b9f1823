//! Turns an outcome into the event that reports see, censored under `no_log`.

use std::sync::Arc;
use std::time::Duration;

use super::item::ItemOutcome;
use super::{TaskExecutor, result};
use crate::diagnostic::{Diagnostic, Kind};
use crate::event::{Status, TaskReport};
use crate::value::{Map, Origin, Value};

const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";
pub const CENSORED_LABEL: &str = "(censored due to no_log)";

impl TaskExecutor {
    pub(super) fn report(&self, outcome: &ItemOutcome) -> Box<TaskReport> {
        let status = result::status(&outcome.values);
        let mut report = Box::new(TaskReport {
            task: Arc::clone(&self.prepared.info),
            host: Arc::clone(&self.host),
            delegate: outcome.delegate.as_ref().map(|delegate| delegate.label(status != Status::Unreachable)),
            status,
            changed: outcome.values.flag("changed"),
            item: None,
            sums_up_loop: outcome.sums_up_loop,
            values: outcome.values.clone(),
            diff: outcome.diff.clone(),
            error: outcome.error.clone().map(|error| error.at(self.task().origin.as_ref())),
            always_show: outcome.always_show,
            ignored: outcome.is_forgiven && matches!(status, Status::Failed | Status::Unreachable),
            no_log: outcome.no_log,
            elapsed: Duration::ZERO,
            round_trips: 0,
        });
        if outcome.no_log {
            report.values = censored(&outcome.values);
            report.diff.clear();
            report.always_show = false;
            report.error = matches!(status, Status::Failed | Status::Unreachable)
                .then(|| self.failure_without_values(outcome));
        }
        report
    }

    /// Says what sort of failure it was and where, but quotes neither values nor source.
    fn failure_without_values(&self, outcome: &ItemOutcome) -> Diagnostic {
        let error = outcome.error.as_ref();
        let kind = error.map_or(Kind::General, |error| error.kind);
        let what = match (kind, outcome.values.get("rc").and_then(Value::as_int)) {
            (Kind::Undefined, _) => "a variable is undefined".into(),
            (Kind::Syntax, _) => "a template or a keyword is malformed".into(),
            (Kind::FileNotFound, _) => "a file is missing on the controller".into(),
            (Kind::Unreachable, _) => "the host is unreachable".into(),
            _ if outcome.values.contains_key("timedout") => "the task timed out".into(),
            _ if outcome.values.flag("failed_when_result") => "`failed_when` holds".into(),
            (_, Some(code)) if code != 0 => format!("the command exited with status {code}"),
            _ => format!("`{}` failed", self.task().action),
        };
        let place = error.and_then(|error| error.origin.as_ref()).or(self.task().origin.as_ref());
        let place = place.map(Origin::unquoted);
        Diagnostic::of(kind, format!("{what}; `no_log` hides the details")).at(place.as_ref())
    }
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
