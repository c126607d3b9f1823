//! Errors on standard error: each once, however many hosts hit it.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::Arc;

use super::console::Console;
use super::diagnostics::{self, Severity};
use super::observer::Observer;
use crate::diagnostic::{Diagnostic, Kind};
use crate::event::{Event, Status, TaskReport};
use crate::value::{Map, Origin, Value};

const MOST_NAMED: usize = 5;
const LAST_LINES: usize = 15;
const LONGEST_LINE: usize = 300;
/// A loop over thousands of items can fail differently on each.
const MOST_PER_TASK: usize = 20;

struct Failure {
    task: u64,
    error: Diagnostic,
    hosts: Vec<Arc<str>>,
}

#[derive(Default)]
pub struct Problems {
    /// The current task's failures, held until the other hosts have had their turn.
    pending: Vec<Failure>,
    shown: HashSet<(String, Option<String>)>,
}

impl Problems {
    fn show_once(&mut self, error: &Diagnostic, console: &mut Console) {
        if self.shown.insert((error.message.clone(), error.origin.as_ref().map(Origin::to_string))) {
            console.diagnostic(Severity::Error, error);
        }
    }

    fn collect(&mut self, result: &TaskReport) {
        let Some(error) = explain(result) else { return };
        let task = result.task.id;
        if let Some(known) = self.pending.iter_mut().find(|it| it.task == task && it.error == error) {
            if !known.hosts.contains(&result.host) {
                known.hosts.push(result.host.clone());
            }
        } else if self.pending.len() < MOST_PER_TASK {
            self.pending.push(Failure { task, error, hosts: vec![result.host.clone()] });
        }
    }
}

impl Observer for Problems {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::Error(error) => {
                self.finish(console);
                self.show_once(error, console);
            }
            Event::Finished(result) => self.collect(result),
            Event::PlayStarted { .. }
            | Event::TaskStarted { .. }
            | Event::NoHostsRemaining
            | Event::Recap { .. } => self.finish(console),
            _ => {}
        }
    }

    fn finish(&mut self, console: &mut Console) {
        for Failure { mut error, mut hosts, .. } in self.pending.drain(..) {
            hosts.sort();
            error.message = with_hosts(&error.message, &hosts);
            console.diagnostic(Severity::Error, &error);
        }
    }
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl Borrow<str>]) -> String {
    let named = names.get(..MOST_NAMED).unwrap_or(names).join(", ");
    match names.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn with_hosts(message: &str, hosts: &[Arc<str>]) -> String {
    let named = some_of(hosts);
    let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
    format!("{} (on {named}){rest}", first.trim_end_matches('.'))
}

/// What to say about a result beyond its line in the output, if anything.
fn explain(result: &TaskReport) -> Option<Diagnostic> {
    let failed = matches!(result.status, Status::Failed | Status::Unreachable);
    // A playbook that forgives a failure expects it, but hardly means a misspelt variable.
    // A traceback is there only if `-vvv` asked for it.
    let matters = |error: &Diagnostic| error.kind == Kind::Undefined || error.has_traceback;
    let expected = result.ignored && !result.error.as_ref().is_some_and(matters);
    if !failed || expected || result.sums_up_loop {
        return None;
    }
    let task = &result.task;
    let mut error = match &result.error {
        Some(error) => error.clone(),
        None => command_failure(&result.values).unwrap_or_else(|| Diagnostic::new(message(&result.values))),
    };
    error = error.at(task.origin.as_ref());
    let line = |origin: &Option<Origin>| origin.as_ref().map(diagnostics::place);
    let elsewhere = task.origin.as_ref().filter(|_| line(&task.origin) != line(&error.origin));
    Some(error.note(format!("in task \"{}\"", task.title), elsewhere))
}

fn message(values: &Map) -> String {
    if values.flag("failed_when_result") && values.get("rc").is_none_or(|code| !code.is_truthy()) {
        return "`failed_when` is true".into();
    }
    let lines = values.get("msg").filter(|message| message.is_truthy()).map(Value::one_or_many);
    lines.map_or("the task failed".into(), |lines| {
        last_lines(&lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))
    })
}

/// A command's exit code and the end of its output, which the result's JSON makes hard to read.
fn command_failure(values: &Map) -> Option<Diagnostic> {
    let code = values.get("rc")?.as_int()?;
    let is_command = ["cmd", "stdout_lines"].iter().any(|key| values.contains_key(*key));
    let said = message(values);
    let mut error = Diagnostic::new(match code {
        0 => said,
        _ if is_command && said.contains("non-zero return code") => {
            format!("the command exited with code {code}")
        }
        _ => format!("exit code {code}: {said}"),
    });
    for (key, name) in [("stdout", "standard output"), ("stderr", "standard error")] {
        if let Some(text) = values.get(key).and_then(Value::as_str).filter(|text| !text.trim().is_empty()) {
            error = error.note(format!("{name}:\n{}", last_lines(text)), None);
        }
    }
    Some(error)
}

fn last_lines(text: &str) -> String {
    let mut from_end = text.trim_end().lines().rev();
    let mut lines: Vec<_> = from_end.by_ref().take(LAST_LINES).map(shortened).collect();
    match from_end.count() {
        0 => {}
        earlier => lines.push(format!("... ({earlier} earlier lines)")),
    }
    lines.reverse();
    lines.join("\n")
}

fn shortened(line: &str) -> String {
    // A terminal would show only what a progress meter wrote last.
    let line = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}...", line.split_at(end).0),
        None => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_hosts_are_counted() {
        let hosts: Vec<Arc<str>> = "abcdefg".chars().map(|name| name.to_string().into()).collect();
        assert_eq!(with_hosts("It broke.\nBadly.", &hosts), "It broke (on a, b, c, d, e and 2 more)\nBadly.");
    }

    #[test]
    fn only_the_end_of_long_output_is_kept() {
        let output: String = (1..=100).map(|number| format!("0%\rline {number}\n")).collect();
        let kept = last_lines(&output);
        assert!(
            kept.starts_with("... (85 earlier lines)\nline 86\n") && kept.ends_with("line 100"),
            "{kept}"
        );
    }
}
