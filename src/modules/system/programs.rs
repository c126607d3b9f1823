//! Runs programs for the modules whose failures name the command line.

use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::tools::{complaint, script, spelled};

/// Prints each program's path on a line, and fails if one is missing.
pub fn locate<const N: usize>(programs: [&str; N]) -> Command {
    script(r#"for program; do need "$program"; command -v "$program"; done"#).args(programs)
}

/// Runs a command that has to succeed, in check mode too.
pub async fn run_named(task: &ModuleContext, command: Command) -> ModuleResult<Output> {
    let line = spelled(&command);
    let output = task.host.run(command).await?;
    if output.succeeded() {
        return Ok(output);
    }
    // Ansible's `cmd` has the program's path. If there is none, that is the failure to report.
    let name = line.split(' ').next().unwrap_or(&line);
    let line = line.replacen(name, task.query(locate([name])).await?.trim_end(), 1);
    let failure = TaskResult::failed(complaint(&output).trim_end());
    Err(failure.with("cmd", line).with("rc", output.status).with_streams(&output).into())
}

/// Makes changes, up to the first that fails. In check mode it runs nothing.
pub async fn run_in_turn(task: &ModuleContext, commands: Vec<Command>) -> ModuleResult<()> {
    if !task.check_mode {
        for command in commands {
            run_named(task, command).await?;
        }
    }
    Ok(())
}
