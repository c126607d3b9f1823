//! Reads the result that one of Ansible's modules or action plugins gives.

use super::{Effect, ModuleContext, TaskResult};
use crate::event::Diff;
use crate::host::Output;
use crate::scope::{Notice, TaskRules, TaskScope};
use crate::value::{Map, Value};
use crate::yaml::json;

/// The note of an `async` job whose output is a module's result.
pub const MODULE_JOB: &str = "module";

/// From this verbosity, a Python error is shown with its traceback.
pub const TRACEBACK_VERBOSITY: u8 = 3;

impl TaskResult {
    /// From what a module printed: a JSON object, perhaps with other lines around it.
    pub fn from_printed(output: &Output, task: &ModuleContext) -> Self {
        let stdout = output.stdout_text();
        let Some((mut reply, rest)) = first_object(&stdout) else {
            return Self::failed("Module result deserialization failed: it printed no JSON object")
                .with("module_stdout", &*stdout)
                .with("module_stderr", &*output.stderr_text())
                .with("rc", output.status);
        };
        if !rest.trim().is_empty() {
            task.warn(format!("the module printed junk after the JSON data: {}", rest.trim()));
        }
        if let Some(message) = reply.get("exception").and_then(event_message) {
            reply.entry("msg".into()).or_insert(message);
            let summary = reply.take("exception").unwrap_or_default();
            let traceback = summary.get("event").and_then(|event| event.get("formatted_traceback"));
            reply.extend(
                traceback.filter(|text| text.is_truthy()).map(|text| ("exception".into(), text.clone())),
            );
        }
        Self::from_reply(reply, task)
    }

    pub fn from_reply(mut reply: Map, task: &ModuleContext) -> Self {
        let always_show = reply.flag("_ansible_verbose_always");
        let no_log = task.scope.no_log() || reply.flag("_ansible_no_log");
        let invocation = reply.take("invocation");
        reply.retain(|key, _| !is_private(key));
        report_warnings(&mut reply, &task.scope.with_rules(TaskRules { no_log, ..task.scope.rules() }), task);
        let traceback = reply.get("exception").and_then(Value::as_str).filter(|text| text.contains('\n'));
        if let (Some(traceback), false) = (traceback, no_log) {
            task.scope.terminal().say(TRACEBACK_VERBOSITY, traceback);
        }
        let diffs = reply.get("diff").filter(|_| task.diff).map(Value::one_or_many).unwrap_or_default();
        let diff = diffs.iter().filter_map(Value::as_map).flat_map(diffs_of).collect();
        Self {
            effects: effects_of(&reply),
            diff,
            always_show,
            no_log,
            invocation,
            ..Self::from_values(reply)
        }
    }
}

fn is_private(key: &Value) -> bool {
    key.as_str().is_some_and(|key| key.starts_with("_ansible_"))
}

/// The object that starts at the first line with an opening brace, and the text after it.
fn first_object(text: &str) -> Option<(Map, &str)> {
    let is_junk = |line: &&str| !line.trim_start().starts_with('{');
    let start: usize = text.split_inclusive('\n').take_while(is_junk).map(str::len).sum();
    let (value, rest) = json::parse_prefix(text.get(start..)?.trim_start()).ok()?;
    Some((value.as_map()?.clone(), rest))
}

/// The message in a warning or an error, as a Python module writes those.
fn event_message(summary: &Value) -> Option<Value> {
    summary.get("event")?.get("msg").cloned()
}

/// Hands the reply's warnings to the task, which has its own too.
fn report_warnings(reply: &mut Map, scope: &TaskScope, task: &ModuleContext) {
    for notice in Notice::ALL {
        for entry in reply.take(notice.field()).unwrap_or_default().one_or_many() {
            scope.announce(
                notice,
                &event_message(entry).unwrap_or_else(|| entry.clone()),
                task.origin.as_ref(),
            );
        }
    }
}

fn diffs_of(diff: &Map) -> Vec<Diff> {
    let header = |key| diff.get(key).map(Value::to_string);
    let too_large = |side, key| diff.get(key).map(|size| format!("{side} file size is greater than {size}"));
    let binary = |side, key| diff.get(key).map(|_| format!("{side} file appears to be binary"));
    let reasons = [
        binary("destination", "dst_binary"),
        binary("source", "src_binary"),
        too_large("destination", "dst_larger"),
        too_large("source", "src_larger"),
    ];
    let skipped =
        reasons.into_iter().flatten().map(|reason| Diff::Prepared(format!("diff skipped: {reason}\n")));
    let text_or_map = |side: &Value| if side.is_null() { "".into() } else { side.clone() };
    let compared = diff.get("before").zip(diff.get("after")).map(|(before, after)| Diff::Compared {
        before: text_or_map(before),
        after: text_or_map(after),
        before_header: header("before_header"),
        after_header: header("after_header"),
    });
    skipped.chain(compared).chain(header("prepared").map(Diff::Prepared)).collect()
}

fn effects_of(reply: &Map) -> Vec<Effect> {
    let part = |key| reply.get(key).and_then(Value::as_map);
    let mut effects = Vec::from_iter(part("ansible_facts").cloned().map(Effect::Facts));
    effects.extend(part("ansible_stats").map(|stats| Effect::Stats {
        data: stats.get("data").and_then(Value::as_map).cloned().unwrap_or_default(),
        per_host: stats.flag("per_host"),
        aggregate: stats.get("aggregate").is_none_or(Value::is_truthy),
    }));
    effects
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_result_among_other_lines() {
        let (reply, rest) = first_object("warming up\n  {\"a\":\n 1}\nbye\n").unwrap();
        assert_eq!((reply.get("a"), rest.trim()), (Some(&1.into()), "bye"));
        assert!(first_object("{\"a\": ").is_none());
        assert!(first_object("[1]").is_none());
    }
}
