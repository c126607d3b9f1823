use super::terminal;
use crate::host::Transport;
use crate::modules::prelude::*;

parameters! {
    /// Runs a command line in the login shell, without the task's `environment`.
    #[starts_jobs]
    #[takes_text]
    #[files(RunsCommand)]
    pub struct Raw {
        /// The command line.
        #[free_form]
        line: String,
        /// The shell to use instead.
        executable: Option<String>,
        /// Ansible accepts any other argument and does nothing with it. rplay warns.
        #[rest]
        others: Map,
    }
}

impl Module for Raw {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        terminal::refuse_async("raw", task)?;
        task.warn_unused("raw", &self.others);
        if task.check_mode {
            return Ok(TaskResult::ok().skip());
        }
        let target = task.host.target();
        let logs_in = matches!(target.transport, Transport::Ssh(_)) && target.become_.is_none();
        let shell = self
            .executable
            .unwrap_or_else(|| if logs_in { String::new() } else { task.settings.executable.clone() });
        let command =
            terminal::script(r#"exec "${1:-${SHELL:-/bin/sh}}" -c "$2""#, task).args([shell, self.line]);
        let output = task.host.without_environment().last_request(command).await?;
        Ok(terminal::outcome(&output, task))
    }
}
