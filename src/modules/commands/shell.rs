use super::execution::Execution;
use crate::host::quote;
use crate::modules::prelude::*;

parameters! {
    /// Runs a command line in a shell.
    #[starts_jobs]
    #[takes_text]
    #[sets_no_variables]
    #[runs("command")]
    #[files(RunsCommand)]
    pub struct Shell {
        execution: Execution,
        /// The shell to use instead of `/bin/sh`.
        executable: Option<HostPath>,
    }
}

impl Module for Shell {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let (line, shown) = match &self.execution.argv {
            Some(words) => {
                (words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "), Value::list(words))
            }
            None => (self.execution.line().to_owned(), self.execution.line().into()),
        };
        let shell =
            self.executable.as_deref().filter(|name| !name.is_empty()).unwrap_or(&task.settings.executable);
        Ok(self.execution.run(vec![shell.into(), "-c".into(), line], shown, task).await?)
    }

    fn foresee(self) -> Vec<Look> {
        self.execution.foresee()
    }
}
