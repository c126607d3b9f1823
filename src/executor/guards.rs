//! Asks the conditions of an overlay's patches as the run comes to each task.

use std::slice;
use std::sync::Arc;

use super::batch::SerialBatch;
use super::state::EnclosingBlocks;
use super::task::{self, PreparedTask, TaskExecutor};
use super::{Flow, HostName, dispatch};
use crate::diagnostic::Result;
use crate::overlay::Guard;
use crate::playbook::Task;

/// Ends the run once a patch whose target does not exist is wanted for a host.
pub fn require_targets(batch: &Arc<SerialBatch>, task: &Arc<Task>, hosts: &[HostName]) -> Flow {
    let overlays = &batch.run.project.overlays;
    if overlays.patches().is_empty() {
        return Ok(());
    }
    for patch in overlays.misses(&task.level.role_folders()) {
        let prepared = Arc::new(PreparedTask::unnamed(batch, task));
        for host in &batch.running(hosts) {
            let executor = TaskExecutor::new(&prepared, host);
            patch.require_target(&executor.context(executor.variables(host)?))?;
        }
    }
    Ok(())
}

/// Leaves out the hosts for which an overlay's task does not exist.
pub fn admitted(
    batch: &Arc<SerialBatch>,
    task: &Arc<Task>,
    hosts: &[HostName],
    blocks: EnclosingBlocks,
) -> Flow<Vec<HostName>> {
    let guards: Vec<_> =
        task.level.outermost_first().into_iter().filter_map(|level| level.guard.as_ref()).collect();
    let (Some(first), false) = (hosts.first(), guards.is_empty()) else { return Ok(hosts.to_vec()) };
    let (prepared, _) = task::prepare(batch, task, first, Vec::new())?;
    let mut admitted = Vec::new();
    for host in hosts {
        match admits(&guards, &TaskExecutor::new(&prepared, host)) {
            Ok(true) => admitted.push(Arc::clone(host)),
            Ok(false) => {}
            // A rehearsal goes past the end of a host's results, where variables are missing.
            Err(_) if batch.run.journal.is_rehearsal() => {}
            Err(error) => {
                batch.run.journal.failed(slice::from_ref(host), blocks.has_rescue, false);
                dispatch::fail_outside_task(batch, task, slice::from_ref(host), &[error], blocks)?;
            }
        }
    }
    Ok(admitted)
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
