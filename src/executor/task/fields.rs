//! The fields that every task's result has, whatever its module.

use crate::diagnostic::{Diagnostic, Kind};
use crate::event::{NO_TRACEBACK, Status};
use crate::modules::TaskResult;
use crate::pycompat::split_lines;
use crate::value::{Map, Value};

/// Ansible lists these after the status, then the loop's variables, then the module's own fields.
/// The order shows wherever a result is printed as text, as in the label of a loop over results.
const LEADING_FIELDS: [&str; 17] = [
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
    "changed_when_suppressed_exception",
    "failed_when_suppressed_exception",
    "break_when_suppressed_exception",
    "ansible_loop_var",
    "ansible_index_var",
];

pub fn sort(values: &mut Map, loop_variables: &[&str]) {
    let rank = |key: &Value| {
        LEADING_FIELDS.iter().chain(loop_variables).position(|field| key.as_str() == Some(field))
    };
    values.sort_by_cached_key(|key, _| rank(key).unwrap_or(usize::MAX));
}

pub fn skipped(reason: &str) -> TaskResult {
    TaskResult::ok().skip().with("skip_reason", reason)
}

pub fn failure(error: Diagnostic) -> TaskResult {
    let mut result = TaskResult::ok();
    if error.kind == Kind::Unreachable {
        result.status = Status::Unreachable;
    } else {
        set_failed(&mut result);
    }
    result.fields.set("msg", &error.message);
    // The result may last for the whole run, and must not hold the task's variables.
    error.hint.settle();
    TaskResult { error: Some(error), ..result }
}

pub fn timed_out(seconds: u64) -> TaskResult {
    let result = failure(Diagnostic::new(format!("Task failed: Timed out after {seconds} second(s).")));
    TaskResult { is_final: true, ..result.with("timedout", Map::new().with("period", seconds)) }
}

/// Adds to what a module returned.
pub fn completed(mut result: TaskResult) -> TaskResult {
    if result.is_failed() {
        set_failed(&mut result);
    }
    for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if !result.fields.contains_key(lines)
            && let Some(text) = result.fields.get(stream).and_then(Value::as_text).cloned()
        {
            result.fields.set(lines, Value::list(split_lines(&text, false)));
        }
    }
    result
}

/// Fails a result that the module has already filled in.
pub fn fail(result: &mut TaskResult, error: Diagnostic) {
    set_failed(result);
    result.fields.entry("msg".into()).or_insert_with(|| (&error.message).into());
    error.hint.settle();
    result.error = Some(error);
}

/// A `rescue` can count on `ansible_failed_result.msg`, unless it was `until` that gave up.
pub fn ensure_message(result: &mut TaskResult) {
    let has_message = result.fields.get("msg").is_some_and(Value::is_truthy);
    if result.is_failed() && result.fields.contains_key("exception") && !has_message {
        let is_judged = result.fields.flag("failed_when_result");
        result.fields.set("msg", if is_judged { "`failed_when` is true" } else { "the task failed" });
    }
}

/// Fails a result because its `changed_when`, `failed_when` or `break_when` cannot be evaluated.
pub fn fail_condition(result: &mut TaskResult, keyword: &str, error: Diagnostic) {
    if let Some(exception) = result.fields.take("exception") {
        result.fields.set(format!("{keyword}_suppressed_exception"), exception);
    }
    result.fields.set(format!("{keyword}_result"), &error.message);
    fail(result, error);
}

fn set_failed(result: &mut TaskResult) {
    result.status = Status::Failed;
    result.fields.entry("exception".into()).or_insert_with(|| NO_TRACEBACK.into());
}

/// `failed_when` replaces the module's own verdict.
pub fn apply_failed_when(result: &mut TaskResult, holds: bool) {
    if let Some(exception) = result.fields.take("exception") {
        result.fields.set("failed_when_suppressed_exception", exception);
    }
    if holds {
        set_failed(result);
    } else {
        (result.status, result.error) = (Status::Ok, None);
    }
}
