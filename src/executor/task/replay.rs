//! Takes an earlier run's result in place of a task.

use super::executor::TaskExecutor;
use super::{journaling, retrace, run};
use crate::diagnostic::Result;
use crate::event::Status;
use crate::modules::TaskResult;

/// Also gives the result's number. `None` if the task has yet to run on this host.
pub async fn replay(executor: &TaskExecutor) -> Result<Option<(TaskResult, u32)>> {
    let Some((mut result, number)) = journaling::earlier_result(executor) else { return Ok(None) };
    retrace::repeat_effects(executor, &result.effects)?;
    if result.status == Status::Ok && executor.run().journal.reloads(executor.task()) {
        let (today, _) = Box::pin(run::result_of(&executor.repeating())).await;
        // The file may have been one that the run made and removed.
        if today.status == Status::Ok {
            result.effects = today.effects;
        }
    }
    Ok(Some((result, number)))
}
