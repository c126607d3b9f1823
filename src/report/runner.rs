//! The events that ansible-runner (and so AWX) reads from a run.
//!
//! Each event's data goes into a file of its own. On standard output, its text stands between two
//! markers: base64 JSON wrapped in escape codes that make a terminal erase it.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use base64::Engine;
use jiff::Timestamp;

use super::console::{Console, Stream};
use super::diagnostics::Severity;
use super::layouts::{WHOLE_RUN, path_of};
use super::observer::Observer;
use super::{results, values};
use crate::config::Display;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{CENSORED, Event, Status, TaskInfo, TaskReport};
use crate::value::{Map, Value, to_text};

const MARKER_COLUMNS: usize = 78;
/// A longer result is left out of its event, unless `MAX_EVENT_RES` says otherwise.
const LONGEST_RESULT: usize = 700_000;
/// The events that keep their data under `RUNNER_ONLY_FAILED_EVENTS`.
const FAILURES: [&str; 2] = ["runner_on_failed", "runner_on_async_failed"];
/// The variables by which AWX numbers its jobs, and the field for each.
const JOB_NUMBERS: [(&str, &str); 3] = [
    ("JOB_ID", "job_id"),
    ("AD_HOC_COMMAND_ID", "ad_hoc_command_id"),
    ("PROJECT_UPDATE_ID", "project_update_id"),
];

/// An event in ansible-runner's terms.
struct JobEvent {
    name: &'static str,
    id: String,
    data: Map,
}

impl JobEvent {
    fn new(name: &'static str, data: Map) -> Self {
        Self { name, id: new_id(), data }
    }
}

pub struct Runner {
    folder: PathBuf,
    shows_arguments: bool,
    /// AWX shows an ad-hoc command without its play and task.
    is_ad_hoc: bool,
    /// What every event says about the playbook, the play and the task that started last.
    playbook: Map,
    play: Map,
    task: Map,
    task_ids: HashMap<u64, String>,
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn time_text(time: Timestamp) -> String {
    format!("{}+00:00", time.strftime("%Y-%m-%dT%H:%M:%S%.6f"))
}

fn is_switched_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.eq_ignore_ascii_case("true"))
}

impl Runner {
    pub fn new(display: &Display) -> Result<Self> {
        let Some(artifacts) = std::env::var_os("AWX_ISOLATED_DATA_DIR") else {
            return Err(Diagnostic::new("the `awx_display` callback works only under ansible-runner")
                .hint("choose another `stdout_callback`"));
        };
        let folder = PathBuf::from(artifacts).join("job_events");
        std::fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))?;
        Ok(Self {
            folder,
            shows_arguments: display.args_to_stdout,
            is_ad_hoc: std::env::var_os("AD_HOC_COMMAND_ID").is_some_and(|id| !id.is_empty()),
            playbook: Map::new(),
            play: Map::new(),
            task: Map::new(),
            task_ids: HashMap::new(),
        })
    }

    /// Has the layout show the event, between the markers.
    pub fn wrap(&mut self, event: &Event, layout: &mut dyn Observer, console: &mut Console) {
        let opening =
            self.translate(event).map(|event| self.open(event)).transpose().unwrap_or_else(|problem| {
                console.diagnostic(Severity::Warning, &problem);
                None
            });
        let Some(opening) = opening else { return layout.observe(event, console) };
        console.raw(Stream::Out, opening);
        layout.observe(event, console);
        console.raw(Stream::Out, marker(Map::new()));
    }

    fn translate(&mut self, event: &Event) -> Option<JobEvent> {
        let none = Map::new();
        Some(match event {
            Event::PlaybookStarted { path } => {
                let event = JobEvent::new("playbook_on_start", none);
                let name = results::playbook_name(path);
                self.playbook = Map::new().with("playbook", name).with("playbook_uuid", &event.id);
                (self.play, self.task) = Default::default();
                event
            }
            Event::Prompting { options } => {
                JobEvent::new("playbook_on_vars_prompt", results::prompt_arguments(options))
            }
            Event::PlayStarted { name, pattern, .. } if !self.is_ad_hoc => {
                let data = none.with("name", name).with("pattern", pattern);
                let event = JobEvent::new("playbook_on_play_start", data);
                self.play =
                    Map::new().with("play", name).with("play_uuid", &event.id).with("play_pattern", pattern);
                self.task = Map::new();
                event
            }
            Event::NoHostsMatched => JobEvent::new("playbook_on_no_hosts_matched", none),
            Event::NoHostsRemaining => JobEvent::new("playbook_on_no_hosts_remaining", none),
            Event::TaskStarted { task, .. } => {
                let data = none.with("name", &task.title).with("is_conditional", task.is_handler);
                let event = JobEvent::new("playbook_on_task_start", data);
                self.task_ids.insert(task.id, event.id.clone());
                self.task = self.of_task(task);
                if self.is_ad_hoc {
                    return None;
                }
                event
            }
            Event::HostStarted { task, host } => {
                JobEvent::new("runner_on_start", self.of_task(task).with("host", host))
            }
            Event::Diffed(result) => {
                let data = self.of_task(&result.task).with("host", &result.host);
                JobEvent::new("runner_on_file_diff", data.with("diff", result.values.get("diff")))
            }
            Event::Finished(result) if result.item.is_some() => {
                JobEvent::new(results::method(result), self.of_result(result))
            }
            Event::Finished(result) => JobEvent::new(results::method(result), self.of_whole_task(result)),
            Event::Retrying { result, retries_left } => {
                JobEvent::new("runner_retry", self.of_result(&results::as_retry(result, *retries_left)))
            }
            Event::AsyncPolled { job, result } => {
                // As in Ansible, the poll belongs to a task that has no event of its own.
                let poll = results::as_poll(job, result);
                self.task_ids.insert(poll.task.id, new_id());
                JobEvent::new("runner_on_async_poll", self.of_result(&poll).with("jid", job))
            }
            Event::AsyncEnded { result, .. } => {
                let job = result.values.get("ansible_job_id");
                JobEvent::new(results::async_method(result), self.of_result(result).with("jid", job))
            }
            Event::Notified { handler, host } => {
                JobEvent::new("playbook_on_notify", none.with("host", host).with("handler", &handler.title))
            }
            Event::Included { what, .. } => {
                JobEvent::new("playbook_on_include", none.with("included_file", what))
            }
            Event::Recap { hosts, custom } => {
                (self.play, self.task) = Default::default();
                let artifacts = custom.get(WHOLE_RUN).cloned().unwrap_or_else(|| none.into());
                JobEvent::new("playbook_on_stats", results::stats(hosts).with("artifact_data", artifacts))
            }
            _ => return None,
        })
    }

    fn of_task(&self, task: &TaskInfo) -> Map {
        let arguments = match task.arguments_text() {
            _ if !self.shows_arguments => String::new(),
            arguments => arguments.unwrap_or_else(|| CENSORED.into()),
        };
        let mut data = Map::new()
            .with("task", if task.name.is_empty() { &task.action } else { &task.name })
            .with("task_uuid", self.task_ids.get(&task.id))
            .with("task_action", &task.action)
            .with("resolved_action", task.resolved_action.as_ref())
            .with("task_args", arguments)
            .with("task_path", task.origin.as_ref().map(path_of));
        if let Some(role) = &task.role {
            data.set("role", &role.name);
            if role.collection.is_some() {
                data.set("resolved_role", &role.qualified_name);
            }
        }
        data
    }

    fn of_result(&self, result: &TaskReport) -> Map {
        self.of_task(&result.task).with("host", &result.host).with("res", stored_values(result))
    }

    fn of_whole_task(&self, result: &TaskReport) -> Map {
        let end = Timestamp::now();
        let mut data = (self.of_result(result).with("remote_addr", &result.host))
            .with("start", time_text(end.checked_sub(result.elapsed).unwrap_or(end)))
            .with("end", time_text(end))
            .with("duration", result.elapsed.as_secs_f64());
        if result.status != Status::Unreachable {
            data.set("event_loop", result.task.loop_with.as_ref());
        }
        match result.status {
            Status::Failed => data.set("ignore_errors", result.ignored),
            Status::Skipped => _ = data.take("res"),
            Status::Ok | Status::Unreachable => {}
        }
        data
    }

    /// Stores the event's data, and gives the marker that opens its text.
    fn open(&self, event: JobEvent) -> Result<String> {
        let mut heading = Map::new().with("uuid", &event.id).with("event", event.name);
        heading.set("created", time_text(Timestamp::now()));
        heading.set("pid", std::process::id());
        let mut data = self.playbook.clone();
        data.update(&self.play);
        // Outside lockstep, an event may be of another task than the one that started last.
        if !event.data.contains_key("task") {
            data.update(&self.task);
        }
        data.update(&event.data);
        data.set("uuid", &event.id);
        let enclosing = ["task_uuid", "play_uuid", "playbook_uuid"].map(|key| data.get(key));
        let parent = enclosing.into_iter().flatten().find(|id| id.as_str().is_some_and(|id| id != event.id));
        heading.extend(parent.map(|parent| ("parent_uuid".into(), parent.clone())));
        for (variable, field) in JOB_NUMBERS {
            let number = std::env::var(variable).ok().and_then(|text| text.parse::<i64>().ok());
            heading.extend(number.map(|number| (field.into(), number.into())));
        }
        let left_out = is_switched_on("RUNNER_OMIT_EVENTS")
            || (is_switched_on("RUNNER_ONLY_FAILED_EVENTS") && !FAILURES.contains(&event.name));
        let whole = heading.clone().with("event_data", if left_out { Map::new() } else { data });
        let path = self.folder.join(format!("{}-partial.json", event.id));
        (std::fs::File::options().write(true).create_new(true).mode(0o600).open(&path))
            .and_then(|mut file| file.write_all(values::json_for_programs(&whole.into(), None).as_bytes()))
            .map_err(|error| Diagnostic::io("write", &path, &error))?;
        Ok(marker(heading))
    }
}

/// The result as AWX keeps it.
fn stored_values(result: &TaskReport) -> Map {
    if result.no_log {
        return Map::new().with("censored", CENSORED);
    }
    let mut values = results::for_callbacks(result);
    // The environment holds the job's credentials.
    if result.task.gathers_facts()
        && let Some(mut facts) = values.get("ansible_facts").and_then(Value::as_map).cloned()
    {
        facts.take("ansible_env");
        values.set("ansible_facts", facts);
    }
    let longest = std::env::var("MAX_EVENT_RES").ok().and_then(|text| text.parse().ok());
    let length = Value::from(values.clone()).repr().chars().count();
    if length > longest.unwrap_or(LONGEST_RESULT) { Map::new() } else { values }
}

fn marker(fields: Map) -> String {
    let encoded =
        base64::engine::general_purpose::STANDARD.encode(values::json_for_programs(&fields.into(), None));
    let erased = |chunk: &[u8]| format!("{}\x1b[{}D", to_text(chunk), chunk.len());
    format!("\x1b[K{}\x1b[K", encoded.as_bytes().chunks(MARKER_COLUMNS).map(erased).collect::<String>())
}
