//! The tasks that follow the running one, as far as that can be known.

use std::sync::Arc;

use crate::playbook::{Step, Task, TaskKind};

/// The rest of a list of steps, and what follows that list.
#[derive(Clone, Copy, Default)]
pub struct Upcoming<'a> {
    steps: &'a [Step],
    then: Option<&'a Upcoming<'a>>,
}

impl<'a> Upcoming<'a> {
    pub fn only(steps: &'a [Step]) -> Self {
        Self { steps, then: None }
    }

    /// These steps, and then the present ones.
    pub fn after(&'a self, steps: &'a [Step]) -> Self {
        Self { steps, then: Some(self) }
    }

    /// Up to the first include or `meta`, supposing that nothing fails.
    pub fn tasks(&self, most: usize) -> Vec<Arc<Task>> {
        let mut tasks = Vec::new();
        let mut lists = std::iter::successors(Some(self), |upcoming| upcoming.then);
        lists.try_for_each(|upcoming| gather(upcoming.steps, most, &mut tasks));
        tasks
    }
}

/// Gives `None` once it can see no further.
fn gather(steps: &[Step], most: usize, tasks: &mut Vec<Arc<Task>>) -> Option<()> {
    steps.iter().try_for_each(|step| match step {
        Step::Task(task) => {
            (task.kind == TaskKind::Module && tasks.len() < most).then(|| tasks.push(Arc::clone(task)))
        }
        Step::Block(block) => {
            gather(&block.steps, most, tasks).and_then(|()| gather(&block.always, most, tasks))
        }
        Step::Role(_, steps) => gather(steps, most, tasks),
    })
}
