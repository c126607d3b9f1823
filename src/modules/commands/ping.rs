use crate::host::Inspect;
use crate::modules::prelude::*;

parameters! {
    /// Checks that the host can be reached and has a working shell.
    pub struct Ping {
        /// What to return as `ping`. `crash` makes the task fail.
        data: String = "pong",
    }
}

impl Module for Ping {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.data == "crash" {
            return Err(Diagnostic::new("Task failed: Module failed: boom").into());
        }
        task.host.last_request(Inspect::new("/")).await?;
        Ok(TaskResult::ok().with("ping", self.data))
    }
}
