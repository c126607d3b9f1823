//! The default output, with the events that ansible-runner (and so AWX) reads from a run.
//!
//! Each event's data goes into a file of its own. On standard output, its text stands between two
//! markers: base64 JSON wrapped in escape codes that make a terminal erase it.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use jiff::Timestamp;

use super::adhoc::Adhoc;
use super::default::DefaultLayout;
use super::path::path_of;
use super::recap::WHOLE_RUN;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, HostStats, Status, TaskInfo, TaskReport};
use crate::report::console::{Console, Stream};
use crate::report::diagnostics::Severity;
use crate::report::observer::{Observer, Options};
use crate::report::values;
use crate::value::{Map, Value, to_text};

const MARKER_COLUMNS: usize = 78;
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
    parent: Option<String>,
    data: Map,
}

pub struct Runner {
    layout: Box<dyn Observer>,
    folder: PathBuf,
    /// What every event says about its playbook and play.
    context: Map,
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
    pub fn new(options: &Options) -> Result<Self> {
        let Some(artifacts) = std::env::var_os("AWX_ISOLATED_DATA_DIR") else {
            return Err(Diagnostic::new("the `awx_display` callback works only under ansible-runner")
                .hint("choose another `stdout_callback`"));
        };
        let folder = PathBuf::from(artifacts).join("job_events");
        std::fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))?;
        let layout: Box<dyn Observer> = match std::env::var_os("AD_HOC_COMMAND_ID") {
            Some(_) => Box::new(Adhoc::new(options)),
            None => Box::new(DefaultLayout::new(options)),
        };
        Ok(Self { layout, folder, context: Map::new(), task_ids: HashMap::new() })
    }

    fn under(&self, parent: &str, name: &'static str, data: Map) -> JobEvent {
        let parent = data.get(parent).or(self.context.get(parent)).map(Value::to_string);
        JobEvent { name, id: new_id(), parent, data }
    }

    fn translate(&mut self, event: &Event) -> Option<JobEvent> {
        let none = Map::new();
        Some(match event {
            Event::PlaybookStarted { path } => {
                let id = new_id();
                self.context = Map::new().with("playbook", path.as_path()).with("playbook_uuid", &id);
                JobEvent { name: "playbook_on_start", id, parent: None, data: none }
            }
            Event::PlayStarted { name, pattern, .. } => {
                let id = new_id();
                let play = Map::new().with("play", name).with("play_uuid", &id).with("play_pattern", pattern);
                self.context.update(&play);
                let data = none.with("name", name).with("pattern", pattern);
                JobEvent { id, ..self.under("playbook_uuid", "playbook_on_play_start", data) }
            }
            Event::NoHostsMatched => self.under("play_uuid", "playbook_on_no_hosts_matched", none),
            Event::NoHostsRemaining => self.under("play_uuid", "playbook_on_no_hosts_remaining", none),
            Event::TaskStarted { task, .. } => {
                let id = new_id();
                self.task_ids.insert(task.id, id.clone());
                let data =
                    self.of_task(task).with("name", &task.title).with("is_conditional", task.is_handler);
                JobEvent { id, ..self.under("play_uuid", "playbook_on_task_start", data) }
            }
            Event::HostStarted { task, host } => {
                self.under("task_uuid", "runner_on_start", self.of_task(task).with("host", host))
            }
            Event::Finished(result) => self.under("task_uuid", result_name(result), self.of_result(result)),
            Event::Retrying { result, .. } => self.under("task_uuid", "runner_retry", self.of_result(result)),
            Event::Included { what, .. } => {
                self.under("play_uuid", "playbook_on_include", none.with("included_file", what))
            }
            Event::Recap { hosts, custom } => {
                self.context.retain(|key, _| key.to_text().starts_with("playbook"));
                self.under("playbook_uuid", "playbook_on_stats", stats(hosts, custom))
            }
            _ => return None,
        })
    }

    fn of_task(&self, task: &TaskInfo) -> Map {
        let name = task.role.as_ref().and_then(|role| task.title.strip_prefix(&format!("{role} : ")));
        let mut data = Map::new()
            .with("task", name.unwrap_or(&task.title))
            .with("task_uuid", self.task_ids.get(&task.id))
            .with("task_action", &task.action)
            .with("task_args", "")
            .with("task_path", task.origin.as_ref().map(path_of));
        if let Some(role) = &task.role {
            data.set("role", role);
        }
        data
    }

    fn of_result(&self, result: &TaskReport) -> Map {
        let end = Timestamp::now();
        let data = (self.of_task(&result.task).with("host", &result.host).with("remote_addr", &result.host))
            .with("res", values::cleaned(&result.values, u8::MAX).with("_ansible_no_log", result.no_log))
            .with("start", time_text(end.checked_sub(result.elapsed).unwrap_or(end)))
            .with("end", time_text(end))
            .with("duration", result.elapsed.as_secs_f64());
        if result.status == Status::Failed { data.with("ignore_errors", result.ignored) } else { data }
    }

    /// Stores the event's data, and gives the marker that opens its text.
    fn open(&self, event: JobEvent) -> Result<String> {
        let mut heading = Map::new().with("uuid", &event.id).with("event", event.name);
        heading.set("created", time_text(Timestamp::now()));
        heading.set("pid", std::process::id());
        heading.extend(event.parent.map(|parent| ("parent_uuid".into(), parent.into())));
        for (variable, field) in JOB_NUMBERS {
            let number = std::env::var(variable).ok().and_then(|text| text.parse::<i64>().ok());
            heading.extend(number.map(|number| (field.into(), number.into())));
        }
        let left_out = is_switched_on("RUNNER_OMIT_EVENTS")
            || (is_switched_on("RUNNER_ONLY_FAILED_EVENTS") && !event.name.ends_with("_failed"));
        let mut data = self.context.clone().with("uuid", &event.id);
        data.update(&event.data);
        let whole = heading.clone().with("event_data", if left_out { Map::new() } else { data });
        let path = self.folder.join(format!("{}-partial.json", event.id));
        (std::fs::File::options().write(true).create_new(true).mode(0o600).open(&path))
            .and_then(|mut file| file.write_all(values::json_for_programs(&whole.into(), None).as_bytes()))
            .map_err(|error| Diagnostic::io("write", &path, &error))?;
        Ok(marker(heading))
    }
}

impl Observer for Runner {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        let opening =
            self.translate(event).map(|event| self.open(event)).transpose().unwrap_or_else(|problem| {
                console.diagnostic(Severity::Warning, &problem);
                None
            });
        let Some(opening) = opening else { return self.layout.observe(event, console) };
        console.raw(Stream::Out, opening);
        self.layout.observe(event, console);
        console.raw(Stream::Out, marker(Map::new()));
    }
}

fn marker(fields: Map) -> String {
    let encoded =
        base64::engine::general_purpose::STANDARD.encode(values::json_for_programs(&fields.into(), None));
    let erased = |chunk: &[u8]| format!("{}\x1b[{}D", to_text(chunk), chunk.len());
    format!("\x1b[K{}\x1b[K", encoded.as_bytes().chunks(MARKER_COLUMNS).map(erased).collect::<String>())
}

fn result_name(result: &TaskReport) -> &'static str {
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

/// For each count, the hosts where it is not zero.
fn stats(hosts: &[(Arc<str>, HostStats)], custom: &Map) -> Map {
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
        .with("artifact_data", custom.get(WHOLE_RUN).cloned().unwrap_or_else(|| Map::new().into()))
}
