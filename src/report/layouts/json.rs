//! One JSON document at the end of a playbook, in the layout of `ansible.posix.json`.

use std::sync::Arc;

use jiff::Timestamp;

use super::path::path_of;
use super::recap::WHOLE_RUN;
use crate::config::Display;
use crate::event::{Event, HostStats, Status, TaskInfo, TaskReport};
use crate::report::colour::Tone;
use crate::report::console::Console;
use crate::report::ids::Ids;
use crate::report::observer::{Observer, Options};
use crate::report::{results, values};
use crate::value::{Map, Origin, Value};

/// What a play and a task both have.
pub struct Heading {
    id: String,
    name: String,
    path: Option<String>,
    start: Timestamp,
    pub end: Option<Timestamp>,
}

impl Heading {
    pub fn new(id: String, name: &str, origin: Option<&Origin>) -> Self {
        Self { id, name: name.into(), path: origin.map(path_of), start: Timestamp::now(), end: None }
    }

    pub fn to_map(&self) -> Map {
        let times = [("start", Some(self.start)), ("end", self.end)];
        let duration: Map =
            times.iter().filter_map(|(key, time)| Some((*key, format!("{:.6}", (*time)?)))).collect();
        Map::new()
            .with("name", &self.name)
            .with("id", &self.id)
            .with("path", self.path.clone().unwrap_or_default())
            .with("duration", duration)
    }
}

/// One host's result.
pub fn entry(result: &TaskReport) -> Map {
    let mut entry = results::fields(result).with("action", &result.task.action);
    for (key, status) in [("failed", Status::Failed), ("skipped", Status::Skipped)] {
        if result.status == status {
            entry.set(key, true);
        }
    }
    entry
}

/// The recap's counts, and the data of `set_stats` if it is to be shown.
pub fn summary(hosts: &[(Arc<str>, HostStats)], custom: &Map, display: &Display) -> Map {
    let counts = |stats: &HostStats| {
        Map::from_iter(stats.counts().map(|(name, n)| (if name == "failed" { "failures" } else { name }, n)))
    };
    let mut by_host = if display.custom_stats { custom.clone() } else { Map::new() };
    let global = by_host.take(WHOLE_RUN).unwrap_or_else(|| Map::new().into());
    Map::new()
        .with("stats", hosts.iter().map(|(host, stats)| (host, counts(stats))).collect::<Map>())
        .with("custom_stats", by_host)
        .with("global_custom_stats", global)
}

/// Zero or less gives one line.
pub fn indent(display: &Display, usual: i64) -> Option<usize> {
    usize::try_from(display.json_indent.unwrap_or(usual)).ok().filter(|spaces| *spaces > 0)
}

struct Play {
    heading: Heading,
    /// Each task with its hosts' results, and its id.
    tasks: Vec<(u64, Heading, Map)>,
}

pub struct Document {
    display: Display,
    ids: Ids,
    plays: Vec<Play>,
}

impl Document {
    pub fn new(options: &Options) -> Self {
        Self { display: options.display.clone(), ids: Ids::new(), plays: Vec::new() }
    }

    fn start_task(&mut self, task: &TaskInfo) {
        if let Some(play) = self.plays.last_mut() {
            let heading = Heading::new(self.ids.of_task(task.id), &task.title, task.origin.as_ref());
            play.tasks.push((task.id, heading, Map::new()));
        }
    }

    fn record(&mut self, result: &TaskReport) {
        let Some(play) = self.plays.last_mut() else { return };
        let Some((_, heading, hosts)) = play.tasks.iter_mut().rfind(|(id, ..)| *id == result.task.id) else {
            return;
        };
        hosts.set(&result.host, entry(result));
        heading.end = Some(Timestamp::now());
        play.heading.end = heading.end;
    }

    fn assemble(&self, hosts: &[(Arc<str>, HostStats)], custom: &Map) -> Map {
        let plays = self.plays.iter().map(|play| {
            let task = |(_, heading, hosts): &(u64, Heading, Map)| {
                Map::new().with("task", heading.to_map()).with("hosts", hosts.clone())
            };
            Map::new()
                .with("play", play.heading.to_map())
                .with("tasks", Value::list(play.tasks.iter().map(task)))
        });
        summary(hosts, custom, &self.display).with("plays", Value::list(plays))
    }
}

impl Observer for Document {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::PlayStarted { id, name, origin, .. } => {
                let heading = Heading::new(self.ids.of_play(*id), name, origin.as_ref());
                self.plays.push(Play { heading, tasks: Vec::new() });
            }
            Event::TaskStarted { task, .. } => self.start_task(task),
            Event::Finished(result) if result.item.is_none() => self.record(result),
            Event::Recap { hosts, custom } => {
                console.line(
                    Tone::Plain,
                    &values::json_for_programs(
                        &self.assemble(hosts, custom).into(),
                        indent(&self.display, 4),
                    ),
                );
            }
            _ => {}
        }
    }
}
