//! The `meta` actions, which steer the run itself.

use std::slice;
use std::sync::Arc;

use super::batch::SerialBatch;
use super::state::{StateChange, Stop};
use super::task::{self, TaskExecutor};
use super::{Flow, HostName};
use crate::diagnostic::Diagnostic;
use crate::event::{Event, Status};
use crate::journal::Ending;
use crate::modules::TaskResult;
use crate::names::FREE_FORM;
use crate::playbook::Task;
use crate::value::Value;

/// Each action, and whether every host takes it. The others are asked of the first host alone.
const ACTIONS: [(&str, bool); 10] = [
    ("clear_facts", false),
    ("clear_host_errors", false),
    ("end_batch", false),
    ("end_host", true),
    ("end_play", false),
    ("end_role", true),
    ("flush_handlers", true),
    ("noop", true),
    ("refresh_inventory", false),
    ("reset_connection", true),
];

/// Gives the hosts whose handlers are to be flushed now.
pub fn run(batch: &Arc<SerialBatch>, task: &Arc<Task>, hosts: &[HostName]) -> Flow<Vec<HostName>> {
    let written = task.arguments.get(FREE_FORM).map(Value::to_string).unwrap_or_default();
    let Some((action, is_per_host)) = ACTIONS.into_iter().find(|(name, _)| *name == written.trim()) else {
        let error =
            Diagnostic::new(format!("`{written}` is not an action of `meta`")).at(task.origin.as_ref());
        return Err(error.suggest(&written, ACTIONS.map(|(name, _)| name)).into());
    };
    let mut taking = Vec::new();
    let journal = &batch.run.journal;
    let asked = journal.runner(task, hosts).or(hosts.first()).map_or(hosts, slice::from_ref);
    for host in if is_per_host { hosts } else { asked } {
        let (prepared, _) = task::prepare(batch, task, host, Vec::new())?;
        let executor = TaskExecutor::new(&prepared, host).in_turn(None);
        let (result, replayed) = match task::earlier_result(&executor) {
            Some((result, number)) => (result, Some(number)),
            None => (decide(&executor, action)?, None),
        };
        task::record(&executor, &result, Ending { replayed, is_once: !is_per_host, ..Ending::default() });
        if result.status != Status::Ok {
            continue;
        }
        // Callbacks hear of each host's handlers before the next host starts.
        if action == "flush_handlers" {
            batch.match_notifications(host)?;
        }
        taking.push(Arc::clone(host));
    }
    if action == "flush_handlers" || taking.is_empty() {
        return Ok(taking);
    }
    take(batch, action, &taking)?;
    Ok(Vec::new())
}

/// The result is skipped if the host does not take the action.
fn decide(executor: &TaskExecutor, action: &str) -> Flow<TaskResult> {
    let (events, host) = (&executor.project().events, &executor.host);
    if executor.prepared.batch.is_linear() {
        events.emit(Event::TaskStarted { task: Arc::clone(&executor.prepared.info), hosts: 0 });
    }
    // Ansible ignores a condition on these two.
    if matches!(action, "noop" | "refresh_inventory") || task::is_wanted(executor)? {
        events.say(2, format!("META: {}", narration(action, host)));
        return Ok(TaskResult::ok());
    }
    let reason = skip_reason(action, host);
    events.say(2, format!("META: {reason}"));
    // `end_host` has a message of its own in Ansible.
    let message = if action == "end_host" { reason.replacen("False", "false", 1) } else { action.into() };
    task::report_skip(executor, &reason, &message);
    Ok(TaskResult::ok().skip())
}

fn take(batch: &SerialBatch, action: &str, hosts: &[HostName]) -> Flow {
    match action {
        "clear_facts" => batch.apply(StateChange::FactsCleared(&batch.hosts())),
        "clear_host_errors" => {
            batch.run.journal.errors_cleared(&batch.hosts());
            batch.apply(StateChange::ErrorsCleared);
        }
        "end_batch" => batch.apply(StateChange::Stopped(Stop::Batch)),
        "end_play" => batch.apply(StateChange::Stopped(Stop::Play)),
        "end_host" => batch.apply(StateChange::HostsEnded(hosts)),
        "end_role" => batch.apply(StateChange::LeavingRole(hosts)),
        "refresh_inventory" => {
            batch.run.state.refresh_inventory()?;
            batch.apply(StateChange::PlayHostsReplaced(batch.run.project.hosts_of(&batch.settings.pattern)?));
        }
        "reset_connection" => hosts.iter().for_each(|host| batch.run.connections.reset(host)),
        _ => {}
    }
    Ok(())
}

fn narration(action: &str, host: &str) -> String {
    match action {
        "end_host" => format!("ending play for {host}"),
        "end_play" => "ending play".into(),
        "end_batch" => "ending batch".into(),
        other => format!("{other} for {host}"),
    }
}

fn skip_reason(action: &str, host: &str) -> String {
    let instead = match action {
        "end_play" => "continuing play".into(),
        _ => format!("continuing execution for {host}"),
    };
    format!("{action} conditional evaluated to False, {instead}")
}
