//! The lines below the output on a terminal: what is running, on which hosts, and for how long.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use indicatif::{HumanBytes, ProgressBar, ProgressState, ProgressStyle};
use parking_lot::Mutex;

use super::console::Console;
use super::observer::Observer;
use super::printable::printable;
use super::progress_bar;
use crate::event::{Event, TaskInfo};

const TICK: Duration = Duration::from_millis(100);
/// Smaller files are sent before a bar could be read.
const LARGE_TRANSFER: u64 = 1 << 20;
const TRANSFERS_SHOWN: usize = 4;
const SHORTEST_TITLE: usize = 16;
const HOSTS_NAMED: usize = 3;
const BAR_COLUMNS: u64 = 20;

struct Transfer {
    name: String,
    done: u64,
    total: u64,
}

#[derive(Default)]
struct Status {
    task: Option<(Arc<TaskInfo>, Instant)>,
    hosts: usize,
    done: usize,
    /// The task that each busy host is on. Outside lockstep they differ.
    running: IndexMap<Arc<str>, Arc<TaskInfo>>,
    transfers: BTreeMap<Arc<str>, Transfer>,
}

impl Status {
    fn update(&mut self, event: &Event) {
        match event {
            Event::TaskStarted { task, hosts } => {
                (self.task, self.hosts, self.done) = (Some((task.clone(), Instant::now())), *hosts, 0);
            }
            Event::HostStarted { task, host } => _ = self.running.insert(host.clone(), task.clone()),
            Event::Finished(result) => {
                self.transfers.remove(&result.host);
                if result.item.is_none() {
                    self.running.shift_remove(&result.host);
                    let is_current = self.task.as_ref().is_some_and(|(task, _)| task.id == result.task.id);
                    self.done += usize::from(is_current);
                }
            }
            Event::Transfer { host, path, done, total } if *total >= LARGE_TRANSFER => {
                let name = path.rsplit('/').next().unwrap_or(path).to_owned();
                self.transfers.insert(host.clone(), Transfer { name, done: *done, total: *total });
            }
            Event::PlayStarted { .. } | Event::Recap { .. } => *self = Self::default(),
            _ => {}
        }
    }

    fn lines(&self, total: Duration, columns: usize) -> Vec<String> {
        let Some((newest, started)) = &self.task else { return Vec::new() };
        let task = self.running.first().map_or(newest, |(_, task)| task);
        let mut line = String::new();
        if task.id == newest.id {
            let _ = write!(line, " ({}), {}/{} done", clock(started.elapsed()), self.done, self.hosts);
        }
        if !self.running.is_empty() {
            let named: Vec<&str> = self.running.keys().take(HOSTS_NAMED).map(|host| &**host).collect();
            let _ = write!(line, ", waiting for {}", named.join(", "));
        }
        if self.running.len() > HOSTS_NAMED {
            let _ = write!(line, " and {} more", self.running.len() - HOSTS_NAMED);
        }
        // The banner above has the whole title, so that gives way to the hosts.
        let room = columns.saturating_sub(clock(total).len() + 1 + line.chars().count()).max(SHORTEST_TITLE);
        let title = shortened(task.title.lines().next().unwrap_or_default(), room);
        let line = format!("{} {title}{line}", clock(total));
        let bars = self.transfers.iter().take(TRANSFERS_SHOWN).map(|(host, transfer)| transfer.line(host));
        [line].into_iter().chain(bars).collect()
    }
}

impl Transfer {
    fn line(&self, host: &str) -> String {
        let filled = self.done.min(self.total).saturating_mul(BAR_COLUMNS) / self.total.max(1);
        let bar: String = (0..BAR_COLUMNS).map(|column| if column < filled { '#' } else { '-' }).collect();
        format!("  [{bar}] {} of {}, {host}: {}", HumanBytes(self.done), HumanBytes(self.total), self.name)
    }
}

fn shortened(text: &str, room: usize) -> String {
    match text.chars().count() > room {
        true => text.chars().take(room.saturating_sub(3)).chain("...".chars()).collect(),
        false => text.to_owned(),
    }
}

fn clock(elapsed: Duration) -> String {
    format!("{}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60)
}

pub struct Progress {
    bar: ProgressBar,
    status: Arc<Mutex<Status>>,
}

impl Progress {
    pub fn new(coloured: bool) -> Self {
        let status = Arc::new(Mutex::new(Status::default()));
        let shared = Arc::clone(&status);
        let draw = move |state: &ProgressState, out: &mut dyn Write| {
            let columns = rustix::termios::tcgetwinsize(std::io::stdout()).map_or(80, |size| size.ws_col);
            let room = usize::from(columns.max(20)) - 3;
            let lines = shared.lock().lines(state.elapsed(), room);
            let fitted: Vec<String> =
                lines.iter().map(|it| printable(it).chars().take(room).collect()).collect();
            let _ = out.write_str(&fitted.join("\n"));
        };
        let template = if coloured { "{spinner:.cyan} {status}" } else { "{spinner} {status}" };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::hidden().with_style(style.tick_chars("|/-\\ ").with_key("status", draw));
        progress_bar::show(&bar);
        Self { bar, status }
    }

    pub fn bar(&self) -> &ProgressBar {
        &self.bar
    }
}

impl Observer for Progress {
    fn observe(&mut self, event: &Event, _: &mut Console) {
        self.status.lock().update(event);
        if let Event::PlayStarted { .. } = event {
            self.bar.enable_steady_tick(TICK);
        }
    }

    fn finish(&mut self, _: &mut Console) {
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_task_the_busy_hosts_and_the_transfers() {
        let task = Arc::new(TaskInfo { title: "Upload".into(), ..TaskInfo::default() });
        let mut status = Status::default();
        status.update(&Event::TaskStarted { task: task.clone(), hosts: 5 });
        for host in ["a", "b", "c", "d"] {
            status.update(&Event::HostStarted { task: task.clone(), host: host.into() });
        }
        status.update(&Event::Transfer {
            host: "a".into(),
            path: "/x/big".into(),
            done: 1 << 20,
            total: 4 << 20,
        });
        let lines = status.lines(Duration::from_secs(61), 80);
        assert!(
            lines[0].starts_with("1:01 Upload (")
                && lines[0].ends_with("0/5 done, waiting for a, b, c and 1 more")
        );
        assert_eq!(lines[1], "  [#####---------------] 1.00 MiB of 4.00 MiB, a: big");
    }

    #[test]
    fn a_long_title_gives_way_to_the_hosts() {
        let task = Arc::new(TaskInfo { title: "long ".repeat(30), ..TaskInfo::default() });
        let mut status = Status::default();
        status.update(&Event::TaskStarted { task: task.clone(), hosts: 1 });
        status.update(&Event::HostStarted { task, host: "slow".into() });
        let line = status.lines(Duration::ZERO, 60).concat();
        assert!(line.len() == 60 && line.contains("... (") && line.ends_with("waiting for slow"), "{line}");
    }
}
