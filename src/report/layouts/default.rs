//! Ansible's default output.

use std::path::Path;
use std::sync::Arc;

use super::path::path_of;
use super::recap;
use crate::event::{Event, Status, TaskInfo, TaskReport};
use crate::report::colour::Tone;
use crate::report::console::{Console, Stream};
use crate::report::diff;
use crate::report::observer::{Observer, Options};
use crate::report::values::{self, is_the_point};
use crate::value::{Map, Value};

pub struct DefaultLayout {
    options: Options,
    lockstep: bool,
    /// The task whose banner was shown last.
    announced: Option<u64>,
}

impl Observer for DefaultLayout {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        let display = &self.options.display;
        match event {
            Event::PlaybookStarted { path } => self.playbook_started(path, console),
            Event::PlayStarted { name, check_mode, lockstep, .. } => {
                self.lockstep = *lockstep;
                let title =
                    if name.trim().is_empty() { String::new() } else { format!(" [{}]", name.trim()) };
                console.banner(&format!("PLAY{title}{}", self.check_marker(*check_mode)));
            }
            Event::NoHostsMatched => console.line(Tone::Skip, "skipping: no hosts matched"),
            Event::NoHostsRemaining => console.banner("NO MORE HOSTS LEFT"),
            // Otherwise the banner waits for a result that is shown.
            Event::TaskStarted { task, .. } if self.lockstep => {
                self.announced = None;
                if display.ok_hosts && display.skipped_hosts {
                    self.announce(task, console);
                }
            }
            Event::HostStarted { task, host } if display.per_host_start => {
                let kind = if task.is_handler { "HANDLER" } else { "TASK" };
                console.line(Tone::Ok, &format!(" [started {kind}: {} on {host}]", task.title));
            }
            Event::Finished(result) => self.finished(result, console),
            Event::Retrying { result, retries_left } => self.retrying(result, *retries_left, console),
            Event::Diffed(result) => self.diffed(result, console),
            Event::AsyncPolled { job, result } => async_polled(&result.host, job, &result.values, console),
            Event::AsyncEnded { job, result } => {
                let outcome = if result.status == Status::Failed { "FAILED" } else { "OK" };
                console.line(Tone::Debug, &format!("ASYNC {outcome} on {}: jid={job}", result.host));
            }
            Event::Notified { handler, host } if self.options.verbosity > 1 => {
                console.line(Tone::Verbose, &format!("NOTIFIED HANDLER {} for {host}", handler.title));
            }
            Event::Included { what, hosts, item, .. } if display.included_hosts => {
                included(what, hosts, item.as_ref(), console);
            }
            Event::Patched(change) => diff::show(&diff::render(change, &self.options), console),
            Event::Message { text, verbosity } => message(text, *verbosity, &self.options, console),
            Event::Recap { hosts, custom } => {
                recap::show(hosts, console);
                if display.custom_stats {
                    recap::show_custom(custom, console);
                }
                self.dry_run_banner(console);
            }
            _ => {}
        }
    }
}

impl DefaultLayout {
    pub fn new(options: &Options) -> Self {
        Self { options: options.clone(), lockstep: true, announced: None }
    }

    fn playbook_started(&self, path: &Path, console: &mut Console) {
        if self.options.verbosity > 1 {
            console.banner(&format!("PLAYBOOK: {}", path.file_name().unwrap_or_default().display()));
        }
        self.dry_run_banner(console);
    }

    fn dry_run_banner(&self, console: &mut Console) {
        if self.options.check_mode && self.options.display.check_mode_markers {
            console.banner("DRY RUN");
        }
    }

    fn check_marker(&self, check_mode: bool) -> &'static str {
        if check_mode && self.options.display.check_mode_markers { " [CHECK MODE]" } else { "" }
    }

    /// Shows the task's banner, unless it is the last one shown.
    fn announce(&mut self, task: &TaskInfo, console: &mut Console) {
        if self.announced.replace(task.id) == Some(task.id) {
            return;
        }
        let kind = if task.is_handler { "RUNNING HANDLER" } else { "TASK" };
        let arguments = match task.arguments_text() {
            Some(text) if self.options.display.args_to_stdout => format!(" {text}"),
            _ => String::new(),
        };
        let marker = self.check_marker(task.check_mode);
        console.banner(&format!("{kind} [{}{arguments}]{marker}", task.title.trim()));
        if self.options.verbosity > 1 {
            task_path(task, console);
        }
    }

    fn diffed(&mut self, result: &TaskReport, console: &mut Console) {
        let pieces = diff::pieces(result, &self.options);
        if !pieces.is_empty() {
            self.announce(&result.task, console);
            diff::show(&pieces, console);
        }
    }

    fn finished(&mut self, result: &TaskReport, console: &mut Console) {
        let display = &self.options.display;
        match result.status {
            Status::Failed | Status::Unreachable => self.failed(result, console),
            Status::Skipped if display.skipped_hosts => self.skipped(result, console),
            Status::Skipped => {}
            _ if result.task.is_include => self.announce(&result.task, console),
            Status::Ok if !display.ok_hosts && !result.changed => {}
            Status::Ok => self.succeeded(result, console),
        }
    }

    fn succeeded(&mut self, result: &TaskReport, console: &mut Console) {
        self.announce(&result.task, console);
        if result.sums_up_loop {
            return;
        }
        let word = if result.changed { "changed" } else { "ok" };
        let item = result.item.as_ref().map(|item| format!(" => (item={})", item.label)).unwrap_or_default();
        let details =
            if result.task.gathers_facts() { String::new() } else { self.details_if_verbose(result) };
        console.line(Tone::of(result), &format!("{word}: [{}]{item}{details}", host_label(result)));
    }

    fn skipped(&mut self, result: &TaskReport, console: &mut Console) {
        self.announce(&result.task, console);
        let item = result.item.as_ref().map(|item| format!(" => (item={}) ", item.label)).unwrap_or_default();
        let details = self.details_if_verbose(result);
        console.line(Tone::Skip, &format!("skipping: [{}]{item}{details}", result.host));
    }

    fn failed(&mut self, result: &TaskReport, console: &mut Console) {
        self.announce(&result.task, console);
        let Options { display, verbosity, .. } = &self.options;
        let stream = if display.failed_stderr { Stream::Error } else { Stream::Out };
        let host = host_label(result);
        if let Some(item) = &result.item {
            let line = format!("failed: [{host}] (item={}) => {}", item.label, self.dump(result));
            return console.line_on(stream, Tone::Error, &line);
        }
        let unreachable = result.status == Status::Unreachable;
        // The items have said it all, except that `debug` repeats its message if it may show one.
        if unreachable || !result.sums_up_loop || (result.task.builtin == Some("debug") && !result.no_log) {
            if display.task_path_on_failure && *verbosity < 2 && !unreachable {
                task_path(&result.task, console);
            }
            let word = if unreachable { "UNREACHABLE" } else { "FAILED" };
            let line = format!("fatal: [{host}]: {word}! => {}", self.dump(result));
            console.line_on(stream, Tone::of(result), &line);
        }
        if result.ignored {
            console.line(Tone::Skip, "...ignoring");
        }
    }

    fn retrying(&self, result: &TaskReport, retries_left: u64, console: &mut Console) {
        let (host, title) = (host_label(result), &result.task.title);
        let mut line = format!("FAILED - RETRYING: [{host}]: {title} ({retries_left} retries left).");
        if self.options.verbosity > 2 || is_the_point(result) {
            let shown = values::cleaned(&result.values, self.options.verbosity);
            line.push_str(&format!(
                "Result was: {}",
                values::dump(shown, is_the_point(result), &self.options)
            ));
        }
        console.line(Tone::Debug, &line);
    }

    fn details_if_verbose(&self, result: &TaskReport) -> String {
        let wanted = self.options.verbosity > 0 || is_the_point(result);
        if wanted { format!(" => {}", self.dump(result)) } else { String::new() }
    }

    fn dump(&self, result: &TaskReport) -> String {
        let mut shown = values::shown(result, self.options.verbosity);
        if result.sums_up_loop && result.status == Status::Skipped {
            shown.take("results");
        }
        values::dump(shown, is_the_point(result), &self.options)
    }
}

fn host_label(result: &TaskReport) -> String {
    match &result.delegate {
        Some(delegate) => format!("{} -> {delegate}", result.host),
        None => result.host.to_string(),
    }
}

fn task_path(task: &TaskInfo, console: &mut Console) {
    if let Some(origin) = &task.origin {
        console.line(Tone::Debug, &format!("task path: {}", path_of(origin)));
    }
}

fn included(what: &str, hosts: &[Arc<str>], item: Option<&Value>, console: &mut Console) {
    let item = item.filter(|item| item.is_truthy()).map(|item| format!(" => (item={item})"));
    let line = format!("included: {what} for {}{}", hosts.join(", "), item.unwrap_or_default());
    console.line(Tone::Included, &line);
}

fn async_polled(host: &str, job: &str, result: &Map, console: &mut Console) {
    let [started, finished] = ["started", "finished"].map(|key| Value::from(result.get(key)));
    let line = format!("ASYNC POLL on {host}: jid={job} started={started} finished={finished}");
    console.line(Tone::Debug, &line);
}

pub fn message(text: &str, verbosity: u8, options: &Options, console: &mut Console) {
    if verbosity <= options.verbosity {
        let stream =
            if verbosity > 0 && options.display.verbose_to_stderr { Stream::Error } else { Stream::Out };
        console.line_on(stream, if verbosity == 0 { Tone::Plain } else { Tone::Verbose }, text);
    } else if Some(verbosity) <= options.display.log_verbosity {
        console.log(Tone::Verbose, text);
    }
}
