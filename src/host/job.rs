//! Commands that run on in the background, for `async`.

use std::time::Duration;

use super::{Command, Host, HostPath, NotRun, Output};
use crate::diagnostic::{Diagnostic, Result};

const FOLDER: &str = "~/.ansible_async";
const REASONS: [NotRun; 4] = [NotRun::Created, NotRun::Removed, NotRun::DryRun, NotRun::NoFolder];

#[derive(Clone, Debug)]
pub struct Job {
    pub id: String,
    pub results_file: HostPath,
}

#[derive(Clone, Debug)]
pub enum JobState {
    Unknown,
    Running,
    TimedOut,
    /// `note` is what `start_job` was given; the times are seconds since 1970.
    Finished {
        output: Output,
        note: String,
        started: i64,
        ended: i64,
    },
}

impl Job {
    fn script(&self, action: &str) -> Command {
        Command::script(include_str!("job.sh")).args([action, &self.results_file])
    }
}

impl Host {
    async fn job(&self, id: &str) -> Result<Job> {
        if id.is_empty() || id.contains('/') {
            return Err(Diagnostic::new(format!("`{id}` is not a job id")));
        }
        Ok(Job { id: id.into(), results_file: self.expand_path(FOLDER).await?.join(id) })
    }

    async fn run_job_script(&self, script: Command) -> Result<Output> {
        let output = self.run(script).await?;
        if output.succeeded() || output.not_run.is_some() {
            return Ok(output);
        }
        Err(Diagnostic::new(format!("cannot keep track of the job: {}", output.stderr_text().trim())))
    }

    /// Starts a command that outlives the connection and is killed after `limit`.
    pub async fn start_job(&self, command: Command, limit: Duration, note: &str) -> Result<Job> {
        let random = super::random_number()?;
        let job = self.job(&format!("j{}.{}", random % 1_000_000_000_000, random >> 48)).await?;
        let words = job.script("start").arg(limit.as_secs().to_string()).args(&command.words).words;
        let start = Command { words, live: false, ..command }.env("RPLAY_JOB_NOTE", note);
        let not_run = self.run_job_script(start).await?.not_run;
        if let Some(reason) = REASONS.iter().position(|reason| Some(*reason) == not_run) {
            self.run_job_script(job.script("skip").arg(reason.to_string()).env("RPLAY_JOB_NOTE", note))
                .await?;
        }
        Ok(job)
    }

    pub async fn job_state(&self, id: &str) -> Result<(Job, JobState)> {
        let job = self.job(id).await?;
        let said = self.run_job_script(job.script("state")).await?.stdout_text().into_owned();
        let Some((state, note)) = said.split_once('\0') else { return Ok((job, JobState::Unknown)) };
        let words: Vec<&str> = state.split_whitespace().collect();
        let time = |word: &str| word.parse().unwrap_or_default();
        let (output, started, ended) = match words[..] {
            [started, "exit", status, ended, ..] => {
                let output = self.run_job_script(job.script("output")).await?;
                (Output { status: status.parse().unwrap_or(1), ..output }, started, ended)
            }
            [started, "skipped", reason] => {
                let reason = reason.parse().ok().and_then(|index: usize| REASONS.get(index));
                (reason.copied().unwrap_or(NotRun::NoProgram).into(), started, started)
            }
            [_, "timeout", ..] => return Ok((job, JobState::TimedOut)),
            _ => return Ok((job, JobState::Running)),
        };
        Ok((
            job,
            JobState::Finished { output, note: note.into(), started: time(started), ended: time(ended) },
        ))
    }

    pub async fn remove_job(&self, id: &str) -> Result<Job> {
        let job = self.job(id).await?;
        self.run_job_script(job.script("remove")).await?;
        Ok(job)
    }
}
