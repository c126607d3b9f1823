//! A line of JSON for each start and each result, in the layout of `ansible.posix.jsonl`.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::json::{self, Heading};
use crate::config::Display;
use crate::event::{Event, TaskInfo, TaskReport};
use crate::report::colour::Tone;
use crate::report::console::Console;
use crate::report::ids::Ids;
use crate::report::observer::{Observer, Options};
use crate::report::{results, values};
use crate::value::{Map, Value};

pub struct Lines {
    display: Display,
    ids: Ids,
    lockstep: bool,
    /// The play's tasks by id. Outside lockstep, each host starts a task for itself.
    tasks: HashMap<(u64, Option<Arc<str>>), Heading>,
}

impl Lines {
    pub fn new(options: &Options) -> Self {
        Self { display: options.display.clone(), ids: Ids::new(), lockstep: true, tasks: HashMap::new() }
    }

    fn heading(&self, task: &TaskInfo) -> Heading {
        Heading::new(self.ids.of_task(task.id), &task.title, task.origin.as_ref())
    }

    fn start(&mut self, task: &TaskInfo, host: Option<&Arc<str>>) -> Map {
        let heading = self.heading(task);
        let line = Map::new().with("task", heading.to_map()).with("hosts", Map::new());
        self.tasks.insert((task.id, host.cloned()), heading);
        line
    }

    fn finish(&mut self, result: &TaskReport) -> Map {
        let key = (result.task.id, (!self.lockstep).then(|| Arc::clone(&result.host)));
        // Outside lockstep, a `meta` task that is skipped has no start.
        let mut heading = self.tasks.remove(&key).unwrap_or_else(|| self.heading(&result.task));
        heading.end = Some(Timestamp::now());
        let hosts = Map::new().with(&result.host, json::entry(result));
        let line = Map::new().with("task", heading.to_map()).with("hosts", hosts);
        if self.lockstep {
            self.tasks.insert(key, heading);
        }
        line
    }

    fn translate(&mut self, event: &Event) -> Option<(&'static str, Map)> {
        Some(match event {
            Event::PlayStarted { id, name, origin, lockstep, .. } => {
                self.lockstep = *lockstep;
                self.tasks.clear();
                let play = Heading::new(self.ids.of_play(*id), name, origin.as_ref()).to_map();
                ("playbook_on_play_start", Map::new().with("play", play).with("tasks", Vec::<Value>::new()))
            }
            Event::TaskStarted { task, .. } if self.lockstep => {
                (results::start_method(task), self.start(task, None))
            }
            Event::HostStarted { task, host } if !self.lockstep => {
                ("runner_on_start", self.start(task, Some(host)))
            }
            Event::Finished(result) if result.item.is_none() => {
                (results::method(result), self.finish(result))
            }
            Event::Recap { hosts, custom } => {
                ("playbook_on_stats", json::summary(hosts, custom, &self.display))
            }
            _ => return None,
        })
    }
}

impl Observer for Lines {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        let Some((method, fields)) = self.translate(event) else { return };
        let line = fields
            .with("_event", format!("v2_{method}"))
            .with("_timestamp", format!("{:.6}", Timestamp::now()));
        console.line(Tone::Plain, &values::compact_json(&line.into(), json::indent(&self.display, 0)));
    }
}
