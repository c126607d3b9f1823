use crate::modules::prelude::*;

parameters! {
    /// Fails the task with a message.
    #[controller]
    pub struct Fail {
        /// Why.
        msg: Value = "Failed as requested from task",
    }
}

impl Module for Fail {
    async fn run(self, _: &ModuleContext) -> ModuleResult<TaskResult> {
        Ok(TaskResult::failed(if self.msg.is_null() { "Unknown error.".into() } else { self.msg }))
    }
}
