//! Leaves out the hosts for which an overlay's task does not exist.

use std::sync::Arc;

use super::batch::SerialBatch;
use super::steps::EnclosingBlocks;
use super::task::{PreparedTask, TaskExecutor};
use super::{Flow, HostName};
use crate::diagnostic::Result;
use crate::overlay::Guard;
use crate::playbook::Task;

impl SerialBatch {
    pub fn admitted(
        self: &Arc<Self>,
        task: &Arc<Task>,
        hosts: &[HostName],
        blocks: EnclosingBlocks,
    ) -> Flow<Vec<HostName>> {
        let guards: Vec<_> =
            task.level.outermost_first().into_iter().filter_map(|level| level.guard.as_ref()).collect();
        let Some(first) = hosts.first().filter(|_| !guards.is_empty()) else { return Ok(hosts.to_vec()) };
        let (prepared, _) = PreparedTask::new(self, task, first)?;
        let mut admitted = Vec::new();
        for host in hosts {
            match admits(&guards, &TaskExecutor::new(&prepared, host)) {
                Ok(is_admitted) => admitted.extend(is_admitted.then(|| Arc::clone(host))),
                Err(error) => self.fail_outside_task(task, std::slice::from_ref(host), &[error], blocks)?,
            }
        }
        Ok(admitted)
    }
}

fn admits(guards: &[&Guard], executor: &TaskExecutor) -> Result<bool> {
    let context = executor.context(executor.variables(&executor.host)?);
    for guard in guards {
        guard.patch.reach();
        if !guard.admits(&context)? {
            return Ok(false);
        }
    }
    Ok(true)
}
