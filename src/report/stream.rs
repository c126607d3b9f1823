//! `--events`: one JSON object a line. The book's page on output describes the fields.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::console::Console;
use super::observer::Observer;
use super::values;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Status, TaskInfo, TaskReport};
use crate::value::{Map, Origin, Value, to_text};

/// Raised when a field is removed or changes its meaning, not when one is added.
const VERSION: u32 = 1;

pub struct EventFile {
    path: PathBuf,
    file: Option<File>,
}

impl EventFile {
    pub fn create(path: &Path) -> Result<Self> {
        // It holds every result in full, which the usual output does not.
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
        let file = file.map_err(|error| Diagnostic::io("write the events to", path, &error))?;
        Ok(Self { path: path.to_owned(), file: Some(file) })
    }
}

impl Observer for EventFile {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        let (Some(file), Some((name, fields))) = (&mut self.file, describe(event)) else { return };
        let time = format!("{:.6}", jiff::Timestamp::now());
        let line = fields.with("version", VERSION).with("time", time).with("event", name);
        if let Err(error) = file.write_all((values::json_for_programs(&line.into(), None) + "\n").as_bytes())
        {
            self.file = None;
            console.report_lost_output(&Diagnostic::io("write the events to", &self.path, &error));
        }
    }
}

fn describe(event: &Event) -> Option<(&'static str, Map)> {
    let fields = Map::new();
    Some(match event {
        Event::PlaybookStarted { path } => ("playbook_started", fields.with("path", path.as_path())),
        Event::PlayStarted { name, hosts, origin, .. } => {
            ("play_started", located(origin.as_ref()).with("name", name).with("hosts", Value::list(hosts)))
        }
        Event::NoHostsMatched => ("no_hosts_matched", fields),
        Event::NoHostsRemaining => ("no_hosts_remaining", fields),
        Event::TaskStarted { task, .. } => ("task_started", of_task(task)),
        Event::HostStarted { task, host } => ("host_started", of_task(task).with("host", host)),
        Event::Finished(result) if result.item.is_some() => ("item_finished", of_result(result)),
        Event::Finished(result) => ("host_finished", of_result(result)),
        Event::Retrying { result, retries_left } => {
            ("retrying", of_result(result).with("retries_left", *retries_left))
        }
        // These have no `status`, by which programs tell a result.
        Event::Diffed(result) => ("diff", of_host(result).with("diff", result.values.get("diff"))),
        Event::AsyncPolled { job, result } => ("async_polled", of_job(job, result)),
        Event::AsyncEnded { job, result } => {
            ("async_finished", of_job(job, result).with("failed", result.status == Status::Failed))
        }
        Event::Notified { handler, host } => ("notified", of_task(handler).with("host", host)),
        Event::Interrupted => ("interrupted", fields),
        Event::Included { what, hosts, item, .. } => (
            "included",
            fields.with("name", what).with("hosts", Value::list(hosts)).with("item", item.as_ref()),
        ),
        Event::Output { host, stderr, bytes } => {
            let (stream, text) = (if *stderr { "stderr" } else { "stdout" }, to_text(bytes));
            ("output", fields.with("host", host).with("stream", stream).with("text", &*text))
        }
        Event::Warning(warning) => ("warning", of_diagnostic(warning)),
        Event::Error(error) => ("error", of_diagnostic(error)),
        Event::Recap { hosts, custom } => {
            let hosts: Map =
                hosts.iter().map(|(host, stats)| (host, Map::from_iter(stats.counts()))).collect();
            ("recap", fields.with("hosts", hosts).with("custom", custom.clone()))
        }
        Event::Prompting { .. }
        | Event::Ended
        | Event::Patched(_)
        | Event::Transfer { .. }
        | Event::Message { .. } => {
            return None;
        }
    })
}

fn located(origin: Option<&Origin>) -> Map {
    Map::new()
        .with("file", origin.map(|origin| origin.source.path.as_path()))
        .with("line", origin.map(|origin| origin.line))
}

fn of_task(task: &TaskInfo) -> Map {
    let described = located(task.origin.as_ref())
        .with("id", task.id)
        .with("name", &task.title)
        .with("module", &task.action)
        .with("resolved_action", task.resolved_action.as_ref())
        .with("loop_with", task.loop_with.as_ref())
        .with("role", task.role.as_ref().map(|role| &role.qualified_name))
        .with("handler", task.is_handler);
    Map::new().with("task", described)
}

fn of_host(result: &TaskReport) -> Map {
    of_task(&result.task)
        .with("host", &result.host)
        .with("delegate", result.delegate.as_ref().map(ToString::to_string))
        .with("item", result.item.as_ref().map(|item| &item.label))
}

fn of_job(job: &str, result: &TaskReport) -> Map {
    of_task(&result.task).with("host", &result.host).with("job", job).with("state", result.values.clone())
}

fn of_result(result: &TaskReport) -> Map {
    let status = match result.status {
        Status::Ok if result.changed => "changed",
        Status::Ok => "ok",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Unreachable => "unreachable",
    };
    of_host(result)
        .with("status", status)
        .with("ignored", result.ignored)
        .with("result", result.values.clone())
        .with("error", result.error.as_ref().map(of_diagnostic))
        .with("seconds", result.elapsed.as_secs_f64())
        .with("round_trips", result.round_trips)
}

fn of_diagnostic(diagnostic: &Diagnostic) -> Map {
    located(diagnostic.origin.as_ref())
        .with("message", &diagnostic.message)
        .with("hint", diagnostic.hint.text())
}
