use super::terminal;
use crate::host::{Command, NotRun, quote, split_words};
use crate::modules::prelude::*;

parameters! {
    /// Sends one of the controller's scripts to the host and runs it.
    #[exclusive("_raw_params", "cmd")]
    #[one_of("_raw_params", "cmd")]
    #[starts_jobs]
    #[takes_text]
    #[files(RunsScript)]
    pub struct Script {
        /// The script, looked for under `files`, and its arguments as the shell reads them.
        #[free_form]
        free_form: Option<String>,
        /// The same, as a parameter.
        cmd: Option<String>,
        /// The folder to run it in, as an absolute path.
        chdir: Option<String>,
        /// Do not run if this path exists.
        creates: Option<HostPath>,
        /// Run only if this path exists.
        removes: Option<HostPath>,
        /// The interpreter to run it with.
        executable: Option<String>,
        /// Decrypt the script if it is vaulted.
        decrypt: bool = true,
    }
}

/// Saves standard input as `$2` in a new folder under `$1`. Hardened hosts run nothing from `/tmp`.
const RECEIVE: &str = r#"place=$( (umask 77; mkdir -p -- "$1" && mktemp -d "$1/script.XXXXXX") 2>/dev/null ||
  mktemp -d /var/tmp/tmp.XXXXXX 2>/dev/null || mktemp -d) || exit
trap 'rm -rf -- "$place"' EXIT
trap 'exit 143' HUP INT TERM
script=$place/$2
cat >"$script" && chmod 700 "$script" || exit
exec </dev/null
set --"#;

impl Module for Script {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        terminal::refuse_async("script", task)?;
        let given = |path: &Option<HostPath>| path.clone().filter(|path| !path.is_empty());
        let (creates, removes) = (given(&self.creates), given(&self.removes));
        if task.check_mode && creates.is_none() && removes.is_none() {
            return Ok(TaskResult::skipped("Check mode is not supported for this task."));
        }
        let literally = |path: &Option<HostPath>| path.as_deref().map(glob::Pattern::escape);
        let guards =
            Command { creates: literally(&creates), removes: literally(&removes), ..Command::new(["true"]) };
        // A script that is missing is no fault if a guard stops it.
        let (command, fault) = match self.command(task).await {
            Ok(command) => (Command { dry_run: task.check_mode, ..command }, None),
            Err(fault) => (Command { dry_run: true, ..guards.clone() }, Some(fault)),
        };
        let output = task
            .host
            .last_request(Command { creates: guards.creates, removes: guards.removes, ..command })
            .await?;
        match (output.not_run, creates, removes) {
            (Some(NotRun::Created), Some(path), _) => {
                Ok(TaskResult::skipped(format!("{path} exists, matching creates option")))
            }
            (Some(NotRun::Removed), _, Some(path)) => {
                Ok(TaskResult::skipped(format!("{path} does not exist, matching removes option")))
            }
            (Some(NotRun::DryRun), ..) => Ok(fault.map_or(Ok(TaskResult::changed(true)), Err)?),
            _ => Ok(terminal::outcome(&output, task)),
        }
    }
}

impl Script {
    async fn command(&self, task: &ModuleContext) -> Result<Command> {
        let (name, arguments) =
            split_off_name(self.free_form.as_deref().or(self.cmd.as_deref()).unwrap_or_default())?;
        let path = task.find_file("files", &name)?;
        let enter = match self.chdir.as_deref() {
            None | Some("") => String::new(),
            Some(folder) if folder.starts_with('/') => format!("cd {} && ", quote(folder)),
            Some(folder) => return Err(Diagnostic::new(format!("chdir {folder} must be an absolute path"))),
        };
        let executable = self.executable.as_deref().unwrap_or_default();
        let restore_path = Command::RESTORE_PATH;
        let text = format!("{RECEIVE}\n({restore_path}; {enter}{executable} \"$script\" {arguments}\n)");
        let folder =
            task.host.expand(task.settings.remote_tmp.as_deref().unwrap_or("~/.ansible/tmp")).await?;
        let content = task.read_file(&path, self.decrypt)?;
        Ok(terminal::script(&text, task).args([&folder, HostPath::new(name).name()]).stdin(content))
    }
}

/// The first word, and the rest as it was written.
fn split_off_name(line: &str) -> Result<(String, &str)> {
    let line = line.trim();
    let ends = line.char_indices().filter(|(_, letter)| letter.is_whitespace()).map(|(index, _)| index);
    for (start, rest) in ends.chain([line.len()]).map(|end| line.split_at(end)) {
        if let Some(name) = split_words(start).ok().and_then(|mut words| words.pop()) {
            return Ok((name, rest));
        }
    }
    Err(Diagnostic::new(format!("`{line}` does not start with the name of a script")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_may_be_quoted() {
        assert_eq!(split_off_name("'a b.sh' $x 'y'").unwrap(), ("a b.sh".into(), " $x 'y'"));
        assert_eq!(split_off_name(r"a\ b.sh").unwrap(), ("a b.sh".into(), ""));
        assert!(split_off_name("'open").is_err());
    }
}
