//! The fields that every task's result has, whatever its module.

use crate::diagnostic::{Diagnostic, Kind};
use crate::event::{Notice, Status};
use crate::pycompat::split_lines;
use crate::value::{Map, Value};

/// What Ansible puts under `exception` in every failed result.
const NO_TRACEBACK: &str = "(traceback unavailable)";

/// Ansible lists these first, then the loop's variables, then the module's own fields.
/// The order shows wherever a result is printed as text, as in the label of a loop over results.
const LEADING_FIELDS: [&str; 19] = [
    "changed",
    "failed",
    "skipped",
    "unreachable",
    "warnings",
    "deprecations",
    "skip_reason",
    "false_condition",
    "exception",
    "ansible_facts",
    "msg",
    "rc",
    "attempts",
    "changed_when_result",
    "failed_when_result",
    "break_when_result",
    "failed_when_suppressed_exception",
    "ansible_loop_var",
    "ansible_index_var",
];

pub fn sort_fields(values: &mut Map, loop_variables: &[&str]) {
    let rank = |key: &Value| {
        LEADING_FIELDS.iter().chain(loop_variables).position(|field| key.as_str() == Some(field))
    };
    values.sort_by_cached_key(|key, _| rank(key).unwrap_or(usize::MAX));
}

pub fn plain() -> Map {
    Map::new().with("changed", false).with("failed", false)
}

pub fn skipped(reason: &str) -> Map {
    plain().with("skipped", true).with("skip_reason", reason)
}

pub fn of_error(error: &Diagnostic) -> Map {
    match error.kind {
        Kind::Unreachable => {
            Map::new().with("changed", false).with("unreachable", true).with("msg", &error.message)
        }
        _ => of_module(Map::new().with("failed", true).with("msg", &error.message)),
    }
}

/// Completes what a module returned.
pub fn of_module(returned: Map) -> Map {
    let exited_badly =
        returned.get("rc").is_some_and(|code| !matches!(code.to_string().as_str(), "0" | "None"));
    let failed = returned.get("failed").map_or(exited_badly, Value::is_truthy);
    let mut values = Map::new().with("changed", returned.flag("changed")).with("failed", failed);
    if failed {
        values.set("exception", NO_TRACEBACK);
    }
    values
        .extend(returned.into_iter().filter(|(key, _)| !matches!(key.as_str(), Some("changed" | "failed"))));
    for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if let Some(text) =
            values.get(stream).and_then(Value::as_text).filter(|_| !values.contains_key(lines)).cloned()
        {
            values.set(lines, Value::list(split_lines(&text, false)));
        }
    }
    values
}

pub fn set_failed(values: &mut Map) {
    values.set("failed", true);
    values.entry("exception".into()).or_insert_with(|| NO_TRACEBACK.into());
}

/// `failed_when` replaces the module's own verdict.
pub fn suppress_failure(values: &mut Map) {
    values.set("failed", false);
    if let Some(exception) = values.take("exception") {
        values.set("failed_when_suppressed_exception", exception);
    }
}

pub fn status(values: &Map) -> Status {
    let flags =
        [("unreachable", Status::Unreachable), ("failed", Status::Failed), ("skipped", Status::Skipped)];
    flags.into_iter().find(|(flag, _)| values.flag(flag)).map_or(Status::Ok, |(_, status)| status)
}

/// The result of a whole loop.
pub fn of_loop(items: &[Value]) -> Map {
    if items.is_empty() {
        let reason = "No items in the list";
        return skipped(reason).with("skipped_reason", reason).with("results", Value::list(items));
    }
    let has = |flag: &'static str| move |item: &Value| item.get(flag).is_some_and(Value::is_truthy);
    let failed = items.iter().any(has("failed"));
    let mut values = Map::new().with("changed", items.iter().any(has("changed"))).with("failed", failed);
    let message = if items.iter().all(has("skipped")) {
        values.set("skipped", true);
        "All items skipped"
    } else if failed {
        "One or more items failed"
    } else {
        "All items completed"
    };
    if items.iter().any(has("unreachable")) {
        values.set("unreachable", true);
    }
    for field in Notice::ALL.map(Notice::field) {
        let entries: Vec<_> =
            items.iter().filter_map(|it| it.get(field)).flat_map(Value::one_or_many).collect();
        values.extend((!entries.is_empty()).then(|| (field.into(), Value::list(entries))));
    }
    values.with("msg", message).with("results", Value::list(items))
}
