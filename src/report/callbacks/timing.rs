//! `profile_tasks`, `profile_roles` and `timer`, in the layouts of `ansible.posix`.

use std::cmp::Reverse;
use std::hash::Hash;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, TaskInfo};
use crate::pycompat::strftime;
use crate::report::colour::Tone;
use crate::report::console::Console;
use crate::report::layouts::path_of;
use crate::report::observer::Observer;

const RULE_COLUMNS: usize = 79;
const SECONDS_COLUMNS: usize = 9;
const USUAL_FORMAT: &str = "%A %d %B %Y  %H:%M:%S %z";

/// Charges the time from each task's start to the next one's to that task's key.
struct Stopwatch<K> {
    format: String,
    started: Instant,
    last_shown: Instant,
    running: Option<(K, Instant)>,
    totals: IndexMap<K, Duration>,
}

impl<K: Hash + Eq> Stopwatch<K> {
    fn new(format: &str) -> Self {
        let now = Instant::now();
        Self { format: format.into(), started: now, last_shown: now, running: None, totals: IndexMap::new() }
    }

    fn switch_to(&mut self, next: Option<K>) {
        let now = Instant::now();
        if let Some((key, since)) = std::mem::replace(&mut self.running, next.map(|key| (key, now))) {
            *self.totals.entry(key).or_default() += now - since;
        }
    }

    /// The time of day, the time since this was last shown, and that of the whole run.
    fn show_time(&mut self, console: &mut Console) {
        let (now, local) = (Instant::now(), Timestamp::now().to_zoned_datetime(TimeZone::system()));
        let lap = now - std::mem::replace(&mut self.last_shown, now);
        // A directive that is not known stays as it is, so nothing is lost here.
        let time = strftime(local.datetime(), Some(local.offset()), &self.format).unwrap_or_default();
        let text = format!("{time} ({})       {} ", clock(lap), clock(now - self.started));
        let stars = RULE_COLUMNS.saturating_sub(text.chars().count()).max(3);
        console.line(Tone::Plain, &format!("{text}{} ", "*".repeat(stars)));
    }

    fn start_recap(&mut self, title: &str, console: &mut Console) {
        self.switch_to(None);
        console.banner(title);
        self.show_time(console);
        rule("=", console);
    }
}

fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}.{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, time.subsec_millis())
}

fn rule(mark: &str, console: &mut Console) {
    console.line(Tone::Plain, &format!("{} ", mark.repeat(RULE_COLUMNS)));
}

fn row(name: &str, time: Duration, columns: usize, console: &mut Console) {
    let (name, seconds) = (format!("{name} "), format!(" {:.2}s", time.as_secs_f64()));
    let width = columns - SECONDS_COLUMNS;
    console.line(Tone::Plain, &format!("{name:-<width$}{seconds:->SECONDS_COLUMNS$}"));
}

#[derive(Clone, Copy)]
enum Order {
    Descending,
    Ascending,
    AsRun,
}

pub struct ProfileTasks {
    stopwatch: Stopwatch<u64>,
    tasks: IndexMap<u64, (String, String)>,
    limit: usize,
    order: Order,
    summary_only: bool,
    shows_paths: bool,
}

impl ProfileTasks {
    pub fn new(settings: &Settings) -> Result<Self> {
        let invalid = |option, text: &str, expected| {
            Diagnostic::new(format!("`profile_tasks` is left out, because its `{option}` is `{text}`"))
                .hint(format!("use {expected}"))
        };
        let limit = match settings.profile_tasks_limit.trim() {
            "all" => usize::MAX,
            text => text.parse().map_err(|_| invalid("task_output_limit", text, "a number or `all`"))?,
        };
        let order = match settings.profile_tasks_order.as_str() {
            "descending" => Order::Descending,
            "ascending" => Order::Ascending,
            "none" => Order::AsRun,
            text => return Err(invalid("sort_order", text, "`descending`, `ascending` or `none`")),
        };
        let format = match settings.profile_tasks_format.as_str() {
            "iso8601" => "%Y-%m-%dT%H:%M:%S.%f",
            format => format,
        };
        Ok(Self {
            stopwatch: Stopwatch::new(format),
            tasks: IndexMap::new(),
            limit,
            order,
            summary_only: settings.profile_tasks_summary_only,
            shows_paths: settings.verbosity > 1,
        })
    }

    fn recap(&mut self, console: &mut Console) {
        self.stopwatch.start_recap("TASKS RECAP", console);
        let totals = self.stopwatch.totals.iter();
        let mut rows: Vec<_> = totals.filter_map(|(id, time)| Some((self.tasks.get(id)?, *time))).collect();
        match self.order {
            Order::Descending => rows.sort_by_key(|(_, time)| Reverse(*time)),
            Order::Ascending => rows.sort_by_key(|(_, time)| *time),
            Order::AsRun => {}
        }
        let columns = console.columns() - 1;
        for ((title, path), time) in rows.into_iter().take(self.limit) {
            row(title, time, columns, console);
            if self.shows_paths {
                console.line(Tone::Plain, &format!("{:-<columns$}", format!("{path} ")));
            }
        }
    }
}

impl Observer for ProfileTasks {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::TaskStarted { task, .. } => {
                if !self.summary_only {
                    self.stopwatch.show_time(console);
                }
                self.stopwatch.switch_to(Some(task.id));
                let path = || task.origin.as_ref().map(path_of).unwrap_or_default();
                self.tasks.entry(task.id).or_insert_with(|| (task.title.clone(), path()));
            }
            Event::Recap { .. } => self.recap(console),
            _ => {}
        }
    }
}

pub struct ProfileRoles {
    stopwatch: Stopwatch<String>,
    summary_only: bool,
}

impl ProfileRoles {
    pub fn new(settings: &Settings) -> Self {
        Self { stopwatch: Stopwatch::new(USUAL_FORMAT), summary_only: settings.profile_roles_summary_only }
    }

    fn start(&mut self, task: &TaskInfo, console: &mut Console) {
        if !self.summary_only {
            self.stopwatch.show_time(console);
        }
        // A task outside a role counts under its module.
        self.stopwatch.switch_to(Some(task.role.as_ref().map_or(&task.action, |role| &role.name).clone()));
    }

    fn recap(&mut self, console: &mut Console) {
        self.stopwatch.start_recap("ROLES RECAP", console);
        let mut rows: Vec<_> = self.stopwatch.totals.iter().collect();
        rows.sort_by_key(|(_, time)| Reverse(**time));
        rows.into_iter().for_each(|(name, time)| row(name, *time, RULE_COLUMNS, console));
        rule("~", console);
        row("total", self.stopwatch.totals.values().sum(), RULE_COLUMNS, console);
    }
}

impl Observer for ProfileRoles {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::TaskStarted { task, .. } => self.start(task, console),
            Event::Recap { .. } => self.recap(console),
            _ => {}
        }
    }
}

pub struct Timer(Instant);

impl Timer {
    pub fn new() -> Self {
        Self(Instant::now())
    }
}

impl Observer for Timer {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        if let Event::Recap { .. } = event {
            console.banner("PLAYBOOK RECAP");
            console.line(Tone::Plain, &format!("Playbook run took {}\n\n", in_words(self.0.elapsed())));
        }
    }
}

fn in_words(time: Duration) -> String {
    let total = time.as_secs();
    let (days, hours, minutes, seconds) = (total / 86_400, total / 3600 % 24, total / 60 % 60, total % 60);
    format!("{days} days, {hours} hours, {minutes} minutes, {seconds} seconds")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_times_are_carried_into_larger_units() {
        let time = Duration::from_millis(((26 * 60 + 3) * 60 + 4) * 1000 + 56);
        assert_eq!(clock(time), "26:03:04.056");
        assert_eq!(in_words(time), "1 days, 2 hours, 3 minutes, 4 seconds");
    }

    #[test]
    fn a_task_that_runs_again_keeps_its_place_and_adds_to_its_time() {
        let mut stopwatch = Stopwatch::new("");
        for (key, seconds) in [("a", 10), ("b", 100), ("a", 20)] {
            stopwatch.running = Some((key, Instant::now() - Duration::from_secs(seconds)));
            stopwatch.switch_to(None);
        }
        let totals: Vec<_> = stopwatch.totals.iter().map(|(key, time)| (*key, time.as_secs() / 10)).collect();
        assert_eq!(totals, [("a", 3), ("b", 10)]);
    }
}
