//! Lists tasks and their hosts in a message.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::format::{Mark, Use};
use crate::diagnostic::Diagnostic;

/// How many lines, and how many hosts in each, a message has.
const LISTED: usize = 12;

pub fn named(mark: &Mark) -> String {
    format!("\"{}\" at {}", mark.title, mark.place)
}

pub fn change(mark: &Mark, used: &Use) -> String {
    format!("{} used {}, which has changed", named(mark), used.describe())
}

/// `None` if there are no tasks.
pub fn of_tasks<'a>(
    problem: Diagnostic,
    tasks: impl Iterator<Item = (&'a Mark, &'a Arc<str>)>,
) -> Option<Diagnostic> {
    let mut lines = IndexMap::<String, IndexSet<Arc<str>>>::new();
    for (mark, host) in tasks {
        lines.entry(named(mark)).or_default().insert(Arc::clone(host));
    }
    (!lines.is_empty()).then(|| of_lines(problem, lines.iter()))
}

pub fn of_lines<'a>(
    problem: Diagnostic,
    lines: impl ExactSizeIterator<Item = (&'a String, &'a IndexSet<Arc<str>>)>,
) -> Diagnostic {
    let more = |count: usize| {
        count.checked_sub(LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"))
    };
    let rest = more(lines.len());
    let lines = lines.take(LISTED).map(|(what, hosts)| {
        let names = hosts.iter().take(LISTED).map(|host| host.to_string()).chain(more(hosts.len()));
        format!("{what} (on {})", names.collect::<Vec<_>>().join(", "))
    });
    lines.chain(rest).fold(problem, |problem, line| problem.note(line, None))
}
