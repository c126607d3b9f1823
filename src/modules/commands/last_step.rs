//! `async` for a module in which only the last step takes time. That step becomes the job.

use std::time::Duration;

use super::execution::job_outcome;
use crate::diagnostic::Kind;
use crate::host::{Command, JobResults, NewJob};
use crate::modules::MODULE_JOB;
use crate::modules::prelude::*;
use crate::modules::tools::script;
use crate::yaml::json;

/// Runs its arguments, and prints a module's result. A failure's message ends with what they printed.
const JOB: &str = r#"if said=$("$@" 2>&1); then printf '%s\n' "$RPLAY_DONE"; exit; fi
printf '{"failed": true, "changed": false, "msg": %s' "${RPLAY_FAILURE%\"}"
printf '%s\n' "$said" | tr -d '\001-\011\013-\037' | sed 's/[\\"]/\\&/g; s/$/\\n/' | tr -d '\n'
echo '"}'"#;

pub struct LastStep {
    pub command: Command,
    /// How the message starts if it fails.
    pub failure: String,
}

/// Starts the job. A failure of the earlier steps is the job's too, as it would be in Ansible.
pub async fn start(
    prepared: ModuleResult<(TaskResult, Option<LastStep>)>,
    seconds: u64,
    task: &ModuleContext,
) -> ModuleResult<TaskResult> {
    let (outcome, step) = match prepared {
        Ok(prepared) => prepared,
        Err(ModuleError::Failed(failure)) => (*failure, None),
        Err(ModuleError::Error(error)) if error.kind == Kind::General => {
            (TaskResult::failed(&error.message), None)
        }
        Err(other) => return Err(other),
    };
    let dump = |value: Value| json::dump(&value, &json::JsonOptions::default());
    let LastStep { command, failure } =
        step.unwrap_or_else(|| LastStep { command: Command::new(["true"]), failure: String::new() });
    let command = script(JOB)
        .args(command.words)
        .env("RPLAY_DONE", dump(outcome.to_values().into())?)
        .env("RPLAY_FAILURE", dump(failure.into())?);
    let (folder, limit) = (&task.async_dir().await?, Duration::from_secs(seconds));
    let job = NewJob { command, folder, limit, note: MODULE_JOB, results: JobResults::Printed };
    Ok(job_outcome(TaskResult::changed(true), &task.host.start_job(job).await?, false))
}
