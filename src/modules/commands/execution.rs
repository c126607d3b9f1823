//! What `command` and `shell` share: guards, input, `async`, and the result.

use std::time::Duration;

use jiff::Timestamp;

use crate::host::{Command, Job, JobResults, NewJob, NotRun, Output, quote};
use crate::modules::prelude::*;
use crate::value::to_bytes;
use crate::yaml::json;

parameters! {
    #[removed("warn")]
    #[exclusive("_raw_params", "cmd", "argv")]
    #[one_of("_raw_params", "cmd", "argv")]
    pub struct Execution {
        /// The command line.
        #[free_form]
        free_form: Option<String>,
        /// The command line, as a parameter.
        cmd: Option<String>,
        /// The program and its arguments as a list, which needs no quoting.
        pub argv: Option<Vec<String>>,
        /// The folder to run it in.
        chdir: Option<HostPath>,
        /// Do not run if something matches this glob.
        creates: Option<HostPath>,
        /// Run only if something matches this glob.
        removes: Option<HostPath>,
        /// Its standard input.
        stdin: Option<String>,
        /// Add a newline to `stdin`.
        stdin_add_newline: bool = true,
        /// Remove the newlines at the end of `stdout` and `stderr`.
        strip_empty_ends: bool = true,
    }
}

impl Execution {
    pub fn line(&self) -> &str {
        self.free_form.as_deref().or(self.cmd.as_deref()).unwrap_or_default()
    }

    pub fn foresee(self) -> Vec<Look> {
        self.creates.into_iter().map(Look::at).collect()
    }

    /// Runs `words`. `shown` is the result's `cmd`.
    pub async fn run(&self, words: Vec<String>, shown: Value, task: &ModuleContext) -> Result<TaskResult> {
        if self.line().trim().is_empty() && self.argv.as_ref().is_none_or(Vec::is_empty) {
            return Ok(TaskResult::failed("no command given").with("rc", 256));
        }
        let given = |path: &Option<HostPath>| path.clone().filter(|path| !path.is_empty());
        let newline = if self.stdin_add_newline { "\n" } else { "" };
        let command = Command {
            words,
            folder: given(&self.chdir),
            creates: given(&self.creates).map(|glob| glob.to_string()),
            removes: given(&self.removes).map(|glob| glob.to_string()),
            stdin: self
                .stdin
                .as_ref()
                .filter(|text| !text.is_empty())
                .map(|text| to_bytes(&[text, newline].concat()).into()),
            dry_run: task.check_mode,
            live: task.is_live(),
            keeps_path: true,
            chooses_locale: true,
            ..Command::default()
        };
        let plan = Plan::new(&command, shown, self.strip_empty_ends);
        if let Some(limit) = task.async_limit {
            let job = self.start_job(command, &plan, Duration::from_secs(limit), task).await?;
            return Ok(job_outcome(TaskResult::changed(true), &job, false));
        }
        let started = Timestamp::now();
        let output = task.host.last_request(command).await?;
        Ok(plan.outcome(&output, started, Timestamp::now(), task))
    }

    async fn start_job(
        &self,
        command: Command,
        plan: &Plan,
        limit: Duration,
        task: &ModuleContext,
    ) -> Result<Job> {
        let dump = |value: Value| json::dump(&value, &json::JsonOptions::default());
        let not_run = |reason: NotRun| {
            let now = Timestamp::now();
            dump(plan.outcome(&reason.into(), now, now, task).to_values().into())
        };
        let (cmd, strip_empty_ends) = (dump(plan.get("cmd"))?, self.strip_empty_ends);
        let results = JobResults::Described { cmd, strip_empty_ends, not_run: &not_run };
        let (folder, note) = (task.async_dir().await?, dump(plan.0.clone().into())?);
        task.host.start_job(NewJob { command, folder: &folder, limit, note: &note, results }).await
    }
}

impl ModuleContext {
    /// The host's folder for the files of `async` jobs.
    pub async fn async_dir(&self) -> Result<HostPath> {
        let chosen = self.template.variable("ansible_async_dir")?.filter(Value::is_truthy);
        let folder = chosen.map_or_else(|| self.settings.async_dir.clone(), |folder| folder.to_string());
        let folder = self.host.expand_path(&folder).await?;
        if folder.starts_with('/') {
            return Ok(folder);
        }
        // A job may run in another folder than the one that the shell starts in.
        Ok(self.host.expand_path("$PWD").await?.join(folder.as_str()))
    }
}

pub fn job_outcome(outcome: TaskResult, job: &Job, finished: bool) -> TaskResult {
    outcome
        .with("started", true)
        .with("finished", finished)
        .with("ansible_job_id", &job.id)
        .with("results_file", job.results_file.as_str())
}

/// What the result needs to know of the command. It waits on the host beside a job.
pub struct Plan(Map);

impl Plan {
    fn new(command: &Command, shown: Value, strip: bool) -> Self {
        let quoted: Vec<_> = command.words.iter().map(|word| quote(word)).collect();
        let plan = Map::new().with("cmd", shown).with("line", quoted.join(" ")).with("strip", strip);
        Self(plan.with("creates", command.creates.clone()).with("removes", command.removes.clone()))
    }

    pub fn from_note(note: &str) -> Self {
        Self(json::parse(note).ok().as_ref().and_then(Value::as_map).cloned().unwrap_or_default())
    }

    fn get(&self, key: &str) -> Value {
        self.0.get(key).cloned().unwrap_or_default()
    }

    pub fn outcome(
        &self,
        output: &Output,
        started: Timestamp,
        ended: Timestamp,
        task: &ModuleContext,
    ) -> TaskResult {
        let mut outcome =
            TaskResult::ok().with("stdout", "").with("stderr", "").with("rc", 0).with("cmd", self.get("cmd"));
        if let Some(reason) = output.not_run {
            for key in ["start", "end", "delta"] {
                outcome.fields.set(key, Value::Null);
            }
            return self.not_run(outcome, reason, task.check_mode);
        }
        let ends: &[char] = if self.0.flag("strip") { &['\r', '\n'] } else { &[] };
        let outcome = outcome
            .with_changed(true)
            .with("stdout", output.stdout_text().trim_end_matches(ends))
            .with("stderr", output.stderr_text().trim_end_matches(ends))
            .with("rc", output.signal.map_or(output.status, |signal| -signal))
            .with_all(&timing(started, ended));
        if output.succeeded() {
            outcome.with("msg", "")
        } else {
            outcome.fail("The command exited with a non-zero return code.")
        }
    }

    fn not_run(&self, mut outcome: TaskResult, reason: NotRun, check_mode: bool) -> TaskResult {
        let guarded = |outcome: TaskResult, glob: Value, fact: &str| {
            let verb = if check_mode { "Would" } else { "Did" };
            outcome
                .with("stdout", format!("skipped, since {glob} {fact}"))
                .with("msg", format!("{verb} not run command since '{glob}' {fact}"))
        };
        match reason {
            NotRun::Created => guarded(outcome, self.get("creates"), "exists"),
            NotRun::Removed => guarded(outcome, self.get("removes"), "does not exist"),
            NotRun::DryRun => {
                let has_guard = self.0.flag("creates") || self.0.flag("removes");
                let outcome = if has_guard { outcome.with_changed(true) } else { outcome.skip() };
                outcome.with("msg", "Command would have run if not in check mode")
            }
            NotRun::NoFolder => {
                outcome.fields.take("rc");
                outcome.fail("Unable to change directory before execution.")
            }
            NotRun::NoProgram => self.unstartable(2),
            NotRun::NotExecutable => self.unstartable(13),
        }
    }

    /// Ansible gives the system's error number as `rc`.
    fn unstartable(&self, error_number: i32) -> TaskResult {
        let outcome = TaskResult::failed("Error executing command.")
            .with("rc", error_number)
            .with("cmd", self.get("line"));
        outcome.with("stdout", "").with("stderr", "")
    }
}

pub fn timing(started: Timestamp, ended: Timestamp) -> Map {
    Map::new()
        .with("start", clock_text(started))
        .with("end", clock_text(ended))
        .with("delta", Value::Duration(ended.duration_since(started)).to_string())
}

fn clock_text(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S%.6f").to_string()
}
