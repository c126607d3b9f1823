use jiff::Timestamp;

use super::execution::{Plan, job_outcome};
use crate::host::{Job, JobState};
use crate::modules::MODULE_JOB;
use crate::modules::prelude::*;

parameters! {
    /// Reports on a task that was started with `async`.
    pub struct AsyncStatus {
        /// The task's `ansible_job_id`.
        jid: String,
        /// `cleanup` forgets the job.
        mode: Request = "status",
    }
}

choices! {
    enum Request { Status = "status", Cleanup = "cleanup" }
}

impl Module for AsyncStatus {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let job = Job::named(&task.async_dir().await?, &self.jid)?;
        let state = task.host.job_state(&job).await?;
        let silent = TaskResult::ok().with("stdout", "").with("stderr", "");
        Ok(match state {
            JobState::Unknown => job_outcome(silent.fail("could not find job"), &job, true),
            _ if self.mode == Request::Cleanup => {
                if !task.check_mode {
                    task.host.remove_job(&job).await?;
                }
                let outcome = silent.with("started", false).with("finished", false);
                outcome.with("ansible_job_id", self.jid).with("erased", job.results_file.as_str())
            }
            JobState::Running => job_outcome(silent, &job, false),
            JobState::TimedOut => job_outcome(silent.fail("Timeout exceeded"), &job, true),
            JobState::Finished { output, note, .. } if note == MODULE_JOB => {
                let mut outcome = TaskResult::from_printed(&output, task);
                if !output.stderr.is_empty() {
                    outcome.fields.set("stderr", &*output.stderr_text());
                }
                outcome.fields = silent.with_all(&outcome.fields).fields;
                job_outcome(outcome, &job, true)
            }
            JobState::Finished { output, note, started, ended } => {
                let [started, ended] =
                    [started, ended].map(|time| Timestamp::from_second(time).unwrap_or_default());
                job_outcome(Plan::from_note(&note).outcome(&output, started, ended, task), &job, true)
            }
        })
    }
}
