//! `--profile`: the slowest tasks, with their round trips.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::colour::Tone;
use super::console::{Console, Stream};
use super::diagnostics;
use super::observer::Observer;
use crate::config::Layout;
use crate::event::Event;

const TASKS_LISTED: usize = 20;

/// What one host spent on one task, over all the times that it ran it.
#[derive(Default)]
struct Cost {
    elapsed: Duration,
    round_trips: u64,
}

pub struct Profile {
    stream: Stream,
    started: Instant,
    /// By the task's title and place, then by host.
    tasks: IndexMap<String, HashMap<Arc<str>, Cost>>,
}

impl Profile {
    pub fn new(layout: Layout) -> Self {
        Self { stream: Stream::beside(layout), started: Instant::now(), tasks: IndexMap::new() }
    }
}

impl Observer for Profile {
    fn observe(&mut self, event: &Event, _: &mut Console) {
        if let Event::Finished(result) = event
            && result.item.is_none()
        {
            let task = &result.task;
            let place = task.origin.as_ref().map(|origin| format!(" ({})", diagnostics::place(origin)));
            let hosts = self.tasks.entry(format!("{}{}", task.title, place.unwrap_or_default())).or_default();
            let cost = hosts.entry(result.host.clone()).or_default();
            cost.elapsed += result.elapsed;
            cost.round_trips += result.round_trips;
        }
    }

    fn finish(&mut self, console: &mut Console) {
        if self.tasks.is_empty() {
            return;
        }
        // Hosts work side by side, so a task costs what its slowest host spent.
        let mut rows: Vec<_> = (self.tasks.iter())
            .map(|(task, hosts)| {
                let elapsed = hosts.values().map(|cost| cost.elapsed).max().unwrap_or_default();
                (elapsed, hosts.values().map(|cost| cost.round_trips).max().unwrap_or_default(), task)
            })
            .collect();
        rows.sort_by_key(|(elapsed, ..)| std::cmp::Reverse(*elapsed));
        let row = |elapsed: Duration, trips: u64, what: &str| {
            format!("{:>8.2}s {trips:>12}  {what}\n", elapsed.as_secs_f64())
        };
        let mut table = format!("{:>9} {:>12}  task\n", "time", "round trips");
        table
            .extend(rows.iter().take(TASKS_LISTED).map(|(elapsed, trips, task)| row(*elapsed, *trips, task)));
        let all_trips = rows.iter().map(|(_, trips, _)| trips).sum();
        table.push_str(&row(self.started.elapsed(), all_trips, "the whole run"));
        console.banner_on(self.stream, "SLOWEST TASKS");
        console.line_on(self.stream, Tone::Plain, &table);
    }
}
