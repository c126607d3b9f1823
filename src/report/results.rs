//! Results and the recap in the form in which Ansible gives them to callbacks.

use std::path::Path;
use std::sync::Arc;

use super::values;
use crate::event::{HostStats, NO_TRACEBACK, Status, TaskInfo, TaskReport};
use crate::value::{Map, Value};

/// An ad-hoc command has no path.
pub fn playbook_name(path: &Path) -> Value {
    if path.as_os_str().is_empty() { "__adhoc_playbook__".into() } else { path.into() }
}

/// The name of the callback's method for this result, without `v2_`.
pub fn method(result: &TaskReport) -> &'static str {
    match (result.item.is_some(), result.status) {
        (true, Status::Ok) => "runner_item_on_ok",
        (true, Status::Skipped) => "runner_item_on_skipped",
        (true, Status::Failed | Status::Unreachable) => "runner_item_on_failed",
        (false, Status::Ok) => "runner_on_ok",
        (false, Status::Skipped) => "runner_on_skipped",
        (false, Status::Failed) => "runner_on_failed",
        (false, Status::Unreachable) => "runner_on_unreachable",
    }
}

/// As `method`, for the start of a task.
pub fn start_method(task: &TaskInfo) -> &'static str {
    if task.is_handler { "playbook_on_handler_task_start" } else { "playbook_on_task_start" }
}

/// As `method`, for the end of an `async` job.
pub fn async_method(result: &TaskReport) -> &'static str {
    if result.status == Status::Failed { "runner_on_async_failed" } else { "runner_on_async_ok" }
}

/// Ansible reports a poll as the result of a task of its own, which never starts.
pub fn as_poll(job: &str, result: &TaskReport) -> TaskReport {
    let task = TaskInfo {
        id: u64::MAX,
        title: "async_status".into(),
        action: "async_status".into(),
        resolved_action: Some("ansible.builtin.async_status".into()),
        origin: result.task.origin.clone(),
        arguments: Map::new().with("jid", job).into(),
        ..TaskInfo::default()
    };
    TaskReport { task: Arc::new(task), arguments: None, ..result.clone() }
}

/// A callback finds how many retries are left by taking `attempts` from `retries`.
pub fn as_retry(result: &TaskReport, retries_left: u64) -> TaskReport {
    let mut result = result.clone();
    if let Some(retries) = result.values.get("retries").and_then(Value::as_int) {
        result.values.set("attempts", Value::Int(retries - i128::from(retries_left)));
    }
    result
}

/// The values. Every error has an `exception` here, even where `register` or `no_log` leaves none.
pub fn fields(result: &TaskReport) -> Map {
    let mut values = values::without_status(&result.values);
    if error(result).is_some() {
        values.entry("exception".into()).or_insert_with(|| NO_TRACEBACK.into());
    }
    values
}

/// The same, with the `_ansible_*` keys that tell a callback how to show them.
pub fn for_callbacks(result: &TaskReport) -> Map {
    let mut values = fields(result);
    if result.no_log {
        return values.with("_ansible_no_log", true);
    }
    if values::is_the_point(result) {
        values.set("_ansible_verbose_always", true);
    }
    if result.task.gathers_facts() && result.status == Status::Ok {
        values.set("_ansible_verbose_override", true);
    }
    if let Some(item) = &result.item {
        values.set("_ansible_item_label", &item.label);
    }
    if let Some(delegate) = &result.delegate {
        let address = delegate.address.as_ref().unwrap_or(&delegate.name);
        let variables =
            Map::new().with("ansible_delegated_host", &delegate.name).with("ansible_host", address);
        values.set("_ansible_delegated_vars", variables);
    }
    values
}

/// Why the result failed. A loop has no error of its own.
pub fn error(result: &TaskReport) -> Option<String> {
    if !matches!(result.status, Status::Failed | Status::Unreachable) || result.sums_up_loop {
        return None;
    }
    let said = result.values.get("msg").filter(|message| message.is_truthy()).map(ToString::to_string);
    let known = || result.error.as_ref().map(|error| error.message.clone());
    Some(said.or_else(known).unwrap_or_else(|| "Task failed.".into()))
}

/// For each count, the hosts where it is not zero.
pub fn stats(hosts: &[(Arc<str>, HostStats)]) -> Map {
    let mut data = Map::new();
    for (position, (label, _)) in HostStats::default().counts().into_iter().enumerate() {
        let counted = hosts.iter().filter_map(|(host, stats)| Some((host, stats.counts().get(position)?.1)));
        let label = match label {
            "unreachable" => "dark",
            "failed" => "failures",
            other => other,
        };
        data.set(label, counted.filter(|(_, count)| *count > 0).collect::<Map>());
    }
    data.with("processed", hosts.iter().map(|(host, _)| (host, 1)).collect::<Map>())
}

/// The arguments of `v2_playbook_on_vars_prompt`, in order, from an entry of `vars_prompt`.
pub fn prompt_arguments(options: &Value) -> Map {
    let switch = |name, usual| options.get(name).and_then(Value::to_switch).unwrap_or(usual);
    Map::new()
        .with("varname", options.get("name"))
        .with("private", switch("private", true))
        .with("prompt", options.get("prompt").or(options.get("name")))
        .with("encrypt", options.get("encrypt"))
        .with("confirm", switch("confirm", false))
        .with("salt_size", options.get("salt_size"))
        .with("salt", options.get("salt"))
        .with("default", options.get("default"))
        .with("unsafe", switch("unsafe", false))
}

/// The variables of an include's loop, with the item's label.
pub fn include_variables(variables: &Map, label: Option<&Value>) -> Map {
    let mut variables = variables.clone();
    variables.sort_by_cached_key(|name, _| name.to_text().starts_with("ansible_"));
    variables.extend(label.map(|label| ("_ansible_item_label".into(), label.clone())));
    variables
}
