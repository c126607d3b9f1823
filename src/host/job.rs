//! Commands that run on in the background, for `async`.

use std::time::Duration;

use super::{Command, Host, HostPath, NotRun, Output};
use crate::diagnostic::{Diagnostic, Result};

const REASONS: [NotRun; 5] =
    [NotRun::Created, NotRun::Removed, NotRun::DryRun, NotRun::NoFolder, NotRun::NoProgram];
const NO_PROGRAM: i32 = 127;

/// A job that is yet to be started.
pub struct NewJob<'a> {
    pub command: Command,
    /// Where its files go.
    pub folder: &'a HostPath,
    /// It is killed after this long.
    pub limit: Duration,
    /// Comes back with the job's output.
    pub note: &'a str,
    pub results: JobResults<'a>,
}

/// How the JSON in a job's `results_file` is made.
pub enum JobResults<'a> {
    /// The command is a module, which prints it.
    Printed,
    /// It describes the command's run.
    Described {
        /// The JSON value of `cmd`.
        cmd: String,
        strip_empty_ends: bool,
        /// The whole JSON for a command that was not run.
        not_run: &'a (dyn Fn(NotRun) -> Result<String> + Sync),
    },
}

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
    /// `note` is the `NewJob`'s; the times are seconds since 1970.
    Finished {
        output: Output,
        note: String,
        started: i64,
        ended: i64,
    },
}

impl Job {
    pub fn named(folder: &HostPath, id: &str) -> Result<Self> {
        if id.is_empty() || id.contains('/') {
            return Err(Diagnostic::new(format!("`{id}` is not a job id")));
        }
        Ok(Self { id: id.into(), results_file: folder.join(id) })
    }

    fn script(&self, action: &str) -> Command {
        Command::script(include_str!("job.sh")).args([action, &self.results_file])
    }
}

fn checked(output: Output) -> Result<Output> {
    if output.succeeded() {
        return Ok(output);
    }
    Err(Diagnostic::new(format!("cannot keep track of the job: {}", output.stderr_text().trim())))
}

impl Host {
    async fn run_job_script(&self, script: Command) -> Result<Output> {
        checked(self.run(script).await?)
    }

    /// Starts a command that outlives the connection.
    pub async fn start_job(&self, new: NewJob<'_>) -> Result<Job> {
        let NewJob { command, folder, limit, note, results } = new;
        let random = super::random_number()?;
        let job = Job::named(folder, &format!("j{}.{}", random % 1_000_000_000_000, random >> 48))?;
        let (kind, fields) = match &results {
            JobResults::Printed => ("module", String::new()),
            JobResults::Described { cmd, strip_empty_ends, .. } => {
                (if *strip_empty_ends { "stripped" } else { "whole" }, format!("\"cmd\": {cmd}"))
            }
        };
        let keeps_path = if command.keeps_path { "1" } else { "" };
        let start = job.script("start").args([&limit.as_secs().to_string(), kind, keeps_path]);
        let words = start.args(&command.words).words;
        let start = Command { words, live: false, keeps_path: false, ..command };
        let output = self.run(start.env("RPLAY_JOB_NOTE", note).env("RPLAY_JOB_FIELDS", fields)).await?;
        let reason = output.not_run.or((output.status == NO_PROGRAM).then_some(NotRun::NoProgram));
        let index = REASONS.iter().position(|known| Some(*known) == reason);
        if let (Some(reason), Some(index), JobResults::Described { not_run, .. }) = (reason, index, results) {
            let skip = job.script("skip").arg(index.to_string()).env("RPLAY_JOB_NOTE", note);
            self.run_job_script(skip.env("RPLAY_JOB_FIELDS", not_run(reason)?)).await?;
        } else {
            checked(output)?;
        }
        Ok(job)
    }

    pub async fn job_state(&self, job: &Job) -> Result<JobState> {
        let said = self.run_job_script(job.script("state")).await?.stdout_text().into_owned();
        let Some((state, note)) = said.split_once('\0') else { return Ok(JobState::Unknown) };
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
            [_, "timeout", ..] => return Ok(JobState::TimedOut),
            _ => return Ok(JobState::Running),
        };
        Ok(JobState::Finished { output, note: note.into(), started: time(started), ended: time(ended) })
    }

    pub async fn remove_job(&self, job: &Job) -> Result<()> {
        self.run_job_script(job.script("remove")).await.map(drop)
    }
}
