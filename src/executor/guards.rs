//! Leaves out the hosts for which an overlay's task does not exist.

use std::sync::Arc;

use super::batch::Batch;
use super::steps::Safety;
use super::task::{Assignment, Prepared};
use super::{Flow, HostName};
use crate::diagnostic::Result;
use crate::overlay::Guard;
use crate::playbook::Task;

impl Batch {
    pub fn admitted(
        self: &Arc<Self>,
        task: &Arc<Task>,
        hosts: &[HostName],
        safety: Safety,
    ) -> Flow<Vec<HostName>> {
        let guards: Vec<_> =
            task.level.outermost_first().into_iter().filter_map(|level| level.guard.as_ref()).collect();
        let Some(first) = hosts.first().filter(|_| !guards.is_empty()) else { return Ok(hosts.to_vec()) };
        let (prepared, _) = Prepared::new(self, task, first)?;
        let mut admitted = Vec::new();
        for host in hosts {
            match admits(&guards, &Assignment::new(&prepared, host)) {
                Ok(is_admitted) => admitted.extend(is_admitted.then(|| Arc::clone(host))),
                Err(error) => self.fail_outside_task(task, std::slice::from_ref(host), &[error], safety)?,
            }
        }
        Ok(admitted)
    }
}

fn admits(guards: &[&Guard], assignment: &Assignment) -> Result<bool> {
    let context = assignment.context(assignment.variables(&assignment.host)?);
    for guard in guards {
        guard.patch.reach();
        if !guard.admits(&context)? {
            return Ok(false);
        }
    }
    Ok(true)
}
