use super::execution::Execution;
use crate::host::split_words;
use crate::modules::prelude::*;

parameters! {
    /// Runs a program without a shell.
    #[starts_jobs]
    #[takes_text]
    #[sets_no_variables]
    #[files(RunsCommand)]
    pub struct Command {
        execution: Execution,
        /// Expand `$NAME` and `~` in the arguments.
        expand_argument_vars: bool = true,
        /// Has no effect, and warns: use `shell`.
        executable: Option<String>,
    }
}

impl Module for Command {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if let Some(executable) = self.executable.filter(|name| !name.is_empty()) {
            task.warn(format!("`executable` is no longer supported by `command`, which does not use `{executable}`; `shell` would"));
        }
        let mut words = match &self.execution.argv {
            Some(words) => words.clone(),
            None => split_words(self.execution.line())?,
        };
        let shown = Value::list(&words);
        if self.expand_argument_vars {
            for word in words.iter_mut().filter(|word| word.contains(['$', '~'])) {
                *word = task.host.expand(word).await?;
            }
        }
        Ok(self.execution.run(words, shown, task).await?)
    }

    fn foresee(self) -> Vec<Look> {
        self.execution.foresee()
    }
}
