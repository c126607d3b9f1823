//! A host that a path may belong to, and why.

use std::sync::Arc;

use super::path_log::Entry;
use crate::diagnostic::Diagnostic;
use crate::event::TaskInfo;
use crate::host::Host;
use crate::modules::footprint::Touch;

pub struct Holder {
    pub host: Host,
    pub evidence: Evidence,
}

pub enum Evidence {
    Earlier(Touch, Arc<TaskInfo>),
    /// The test guards a task that works on the same path there.
    OwnTask,
    DescribesMachine,
    /// Only that the task runs there.
    None,
}

impl Holder {
    pub fn of(entry: &Entry) -> Self {
        Self { host: entry.host.clone(), evidence: Evidence::Earlier(entry.touch, Arc::clone(&entry.task)) }
    }

    /// Whether an earlier task was at the path or its folder.
    pub fn was_seen(&self) -> bool {
        matches!(self.evidence, Evidence::Earlier(..))
    }

    pub fn name(&self) -> &str {
        &self.host.target().name
    }

    pub fn explain(&self, problem: Diagnostic) -> Diagnostic {
        match &self.evidence {
            Evidence::Earlier(touch, task) => {
                let what =
                    if matches!(touch, Touch::MakesFolder | Touch::Fills) { "its folder" } else { "it" };
                let text = format!("{what} was {} on {} by \"{}\"", touch.verb(), self.name(), task.title);
                problem.note(text, task.origin.as_ref())
            }
            Evidence::OwnTask => {
                problem.note(format!("this task works on that path on {}", self.name()), None)
            }
            Evidence::DescribesMachine => problem.note("each machine has its own", None),
            Evidence::None => problem,
        }
    }
}
