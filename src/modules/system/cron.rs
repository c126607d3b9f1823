use crate::host::{Command, MakeTemporary, Remove, Write};
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{checked, script};
use crate::value::to_bytes;

choices! {
    enum SpecialTime {
        Reboot = "reboot",
        Yearly = "yearly",
        Annually = "annually",
        Monthly = "monthly",
        Weekly = "weekly",
        Daily = "daily",
        Hourly = "hourly",
    }
}

parameters! {
    /// Manages a job or a variable in a user's crontab or a file of `/etc/cron.d`.
    #[needs = "`crontab`, unless `cron_file` is given"]
    #[exclusive("insertafter", "insertbefore")]
    pub struct Cron {
        /// The job's description, or the variable's name.
        name: Option<String>,
        /// The command, or the variable's value.
        #[aliases("value")]
        job: Option<String>,
        /// Whether it should be in the table.
        state: Presence = "present",
        /// Whose table to edit, or who runs a job in `cron_file`.
        user: Option<String>,
        /// A file to edit instead of a user's table, relative to `/etc/cron.d`.
        cron_file: Option<HostPath>,
        /// The minutes at which the job runs.
        minute: String = "*",
        /// The hours.
        hour: String = "*",
        /// The days of the month.
        #[aliases("dom")]
        day: String = "*",
        /// The months.
        month: String = "*",
        /// The days of the week.
        #[aliases("dow")]
        weekday: String = "*",
        /// A named schedule, instead of the five fields.
        special_time: Option<SpecialTime>,
        /// Comment the job out.
        disabled: bool = false,
        /// Manage a variable instead of a job.
        env: bool = false,
        /// The variable after which a new one goes.
        insertafter: Option<String>,
        /// The variable before which a new one goes.
        insertbefore: Option<String>,
        /// Keep the old table in a temporary file.
        backup: bool = false,
        /// Dropped by Ansible: write `special_time: reboot`.
        reboot: Option<bool>,
    }
}

const MARK: &str = "#Ansible: ";

impl Module for Cron {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.modernize(task)?;
        self.check(task)?;
        let _lock = task.lock_edits().await?;
        let path = self.cron_file.as_ref().map(|file| HostPath::new("/etc/cron.d").join(file));
        let before = match &path {
            Some(path) => task.read_text(path).await?.text.unwrap_or_default(),
            None => self.read_table(task).await?,
        };
        let mut lines: Vec<_> = before.lines().map(String::from).collect();
        if self.env {
            self.edit_variable(&mut lines)?
        } else {
            self.edit_job(&mut lines)
        }
        let changed = !before.lines().eq(&lines) || !(before.is_empty() || before.ends_with('\n'));
        let after = if lines.is_empty() {
            String::new()
        } else {
            format!("{}\n", lines.join("\n").trim_end_matches('\n'))
        };
        let jobs = lines.iter().filter_map(|line| line.strip_prefix(MARK));
        let variables =
            lines.iter().filter_map(|line| Some(line.split(char::is_whitespace).next()?.split_once('=')?.0));
        let mut outcome =
            TaskResult::changed(changed).with("jobs", Value::list(jobs)).with("envs", Value::list(variables));
        if changed && !task.check_mode {
            outcome = outcome.with_some("backup_file", self.back_up(task, &before).await?.as_deref());
            self.store(task, path.as_ref(), &after).await?;
        }
        let whose =
            self.user.as_ref().map_or("crontab".into(), |user| format!("crontab for user \"{user}\""));
        let name = path.map_or(whose, |path| path.to_string());
        let diff = task.diff_of(&name, &before, &after).filter(|_| changed);
        Ok(outcome.with_some("cron_file", self.cron_file.as_deref()).with_diff(diff))
    }
}

impl Cron {
    fn modernize(&mut self, task: &ModuleContext) -> Result<()> {
        let origin = task.origin.as_ref();
        if let Some(reboot) = self.reboot {
            task.scope.old_syntax(origin, "`cron` no longer has `reboot`", "write `special_time: reboot`")?;
            self.special_time = self.special_time.or(reboot.then_some(SpecialTime::Reboot));
        }
        if self.name.is_none() {
            if self.env || self.state == Presence::Absent {
                return Err(Diagnostic::new("missing required arguments: name"));
            }
            task.scope.old_syntax(origin, "`cron` now needs a `name`", "describe the job in `name`")?;
        }
        Ok(())
    }

    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("None")
    }

    fn times(&self) -> [&str; 5] {
        [&self.minute, &self.hour, &self.day, &self.month, &self.weekday]
    }

    fn check(&self, task: &ModuleContext) -> Result<()> {
        let adds = self.state == Presence::Present;
        let is_placed = self.insertafter.is_some() || self.insertbefore.is_some();
        let faults = [
            (self.cron_file.as_deref() == Some("/etc/crontab"), "Will not manage /etc/crontab via cron_file"),
            (
                self.special_time.is_some() && self.times() != ["*"; 5],
                "You must specify time and date fields or special time.",
            ),
            (adds && self.job.is_none(), "You must specify 'job' to install a new cron job or variable"),
            (
                adds && is_placed && !self.env,
                "Insertafter and insertbefore parameters are valid only with env=yes",
            ),
            (
                adds && !self.env && self.cron_file.is_some() && self.user.is_none(),
                "To use cron_file=... parameter you must specify user=... as well",
            ),
            (self.env && self.name().contains(' '), "Invalid name for environment variable"),
        ];
        if let Some((_, message)) = faults.into_iter().find(|(applies, _)| *applies) {
            return Err(Diagnostic::new(message));
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        if let Some(file) = self.cron_file.as_ref().filter(|file| !file.name().chars().all(is_plain)) {
            task.warn(format!(
                "cron may ignore {file}: its name should have only letters, digits, `_` and `-`"
            ));
        }
        if self.job.as_ref().is_some_and(|job| job.trim_matches(['\r', '\n']).contains(['\r', '\n'])) {
            task.warn("Job should not contain line breaks");
        }
        Ok(())
    }

    fn job_line(&self) -> String {
        let schedule = self.special_time.map_or_else(|| self.times().join(" "), |time| format!("@{time}"));
        let user = self.user.as_deref().filter(|_| self.cron_file.is_some());
        let job = self.job.as_deref().map(|job| job.trim_matches(['\r', '\n']));
        let words: Vec<_> = [Some(&*schedule), user, job].into_iter().flatten().collect();
        format!("{}{}", if self.disabled { "#" } else { "" }, words.join(" "))
    }

    /// A job is its mark and the line after. The same line without a mark is adopted.
    fn edit_job(&self, lines: &mut Vec<String>) {
        let (mark, job) = (format!("{MARK}{}", self.name()), self.job_line());
        let mut wanted =
            if self.state == Presence::Present { vec![mark.clone(), job.clone()] } else { Vec::new() };
        // A job without a name is known only by its line.
        let is_mine = |at: usize| {
            lines.get(at) == Some(&mark) && (self.name.is_some() || lines.get(at + 1) == Some(&job))
        };
        let marked: Vec<_> = (0..lines.len()).filter(|at| is_mine(*at)).collect();
        for at in marked.iter().rev() {
            lines.splice(*at..lines.len().min(at + 2), wanted.clone());
        }
        if !marked.is_empty() || wanted.is_empty() {
            return;
        }
        let is_unmarked = |at: usize| {
            !at.checked_sub(1).and_then(|above| lines.get(above)).is_some_and(|it| it.starts_with(MARK))
        };
        match (0..lines.len()).find(|at| lines.get(*at) == Some(&job) && is_unmarked(*at)) {
            Some(at) => lines.insert(at, mark),
            None => lines.append(&mut wanted),
        }
    }

    fn edit_variable(&self, lines: &mut Vec<String>) -> Result<()> {
        let sets =
            |line: &String, name: &str| line.strip_prefix(name).is_some_and(|rest| rest.starts_with('='));
        let declaration = format!("{}=\"{}\"", self.name(), self.job.as_deref().unwrap_or_default());
        if self.state == Presence::Absent {
            lines.retain(|line| !sets(line, self.name()));
        } else if lines.iter().any(|line| sets(line, self.name())) {
            lines
                .iter_mut()
                .filter(|line| sets(line, self.name()))
                .for_each(|line| line.clone_from(&declaration));
        } else if let Some(other) = self.insertafter.as_ref().or(self.insertbefore.as_ref()) {
            let at = lines.iter().position(|line| sets(line, other));
            let at = at.ok_or_else(|| Diagnostic::new(format!("Variable named '{other}' not found.")))?;
            lines.insert(at + usize::from(self.insertafter.is_some()), declaration);
        } else {
            lines.insert(0, declaration);
        }
        Ok(())
    }

    /// Only root may pass `-u`, even to name itself.
    fn crontab(&self, argument: &str) -> Command {
        script(r#"need crontab; [ -z "$1" ] || [ "$1" = "$(id -un)" ] || exec crontab -u "$1" "$2"; exec crontab "$2""#)
            .args([self.user.as_deref().unwrap_or_default(), argument])
    }

    async fn read_table(&self, task: &ModuleContext) -> ModuleResult<String> {
        let output = task.host.run(self.crontab("-l")).await?;
        // Status 1 says that the user has no table.
        let table =
            if output.status == 1 { String::new() } else { checked(output)?.stdout_text().into_owned() };
        let is_header = |line: &&str| {
            ["# DO NOT EDIT THIS FILE", "# (Cron version"].iter().any(|start| line.starts_with(start))
                || line.starts_with("# (") && line.contains(" installed on ")
        };
        Ok(table.split_inclusive('\n').skip_while(is_header).collect())
    }

    async fn back_up(&self, task: &ModuleContext, table: &str) -> Result<Option<HostPath>> {
        if !self.backup {
            return Ok(None);
        }
        let path =
            task.host.request(MakeTemporary { prefix: "crontab".into(), ..MakeTemporary::default() }).await?;
        task.host.request(Write::bytes(&path, to_bytes(table))).await?;
        Ok(Some(path))
    }

    async fn store(&self, task: &ModuleContext, path: Option<&HostPath>, table: &str) -> ModuleResult<()> {
        match path {
            None => drop(task.require(self.crontab("-").stdin(to_bytes(table))).await?),
            Some(path) if table.trim().is_empty() && !self.env => {
                drop(task.host.request(Remove { path: path.clone() }).await?)
            }
            Some(path) => drop(
                task.put(Write::bytes(path, to_bytes(table)), &FileAttributes::none().into())
                    .await?
                    .accepted()?,
            ),
        }
        Ok(())
    }
}
