//! The tasks that follow the running one, as far as that can be known.

use std::sync::Arc;

use crate::playbook::{Step, Task, TaskKind};

/// More than enough to find the next dozen that need a host.
const MOST_TASKS: usize = 24;

/// The rest of a list of steps, and what follows that list.
#[derive(Clone, Copy, Default)]
pub struct Ahead<'a> {
    steps: &'a [Step],
    then: Option<&'a Ahead<'a>>,
}

impl<'a> Ahead<'a> {
    pub fn only(steps: &'a [Step]) -> Self {
        Self { steps, then: None }
    }

    /// These steps, and then the present ones.
    pub fn after(&'a self, steps: &'a [Step]) -> Self {
        Self { steps, then: Some(self) }
    }

    /// Up to the first include or `meta`, supposing that nothing fails.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        let mut tasks = Vec::new();
        let mut lists = std::iter::successors(Some(self), |ahead| ahead.then);
        lists.try_for_each(|ahead| gather(ahead.steps, &mut tasks));
        tasks
    }
}

/// Gives `None` once it can see no further.
fn gather(steps: &[Step], tasks: &mut Vec<Arc<Task>>) -> Option<()> {
    steps.iter().try_for_each(|step| match step {
        Step::Task(task) => {
            (task.kind == TaskKind::Module && tasks.len() < MOST_TASKS).then(|| tasks.push(Arc::clone(task)))
        }
        Step::Block(block) => gather(&block.steps, tasks).and_then(|()| gather(&block.always, tasks)),
        Step::Role(_, steps) => gather(steps, tasks),
    })
}
