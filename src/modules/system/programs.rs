//! Runs programs for the modules whose failures name the command line.

use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::tools::{complaint, spelled};

/// Runs a command that has to succeed, in check mode too.
pub async fn run_named(task: &ModuleContext, command: Command) -> ModuleResult<Output> {
    let line = spelled(&command);
    let output = task.host.run(command).await?;
    if output.succeeded() {
        return Ok(output);
    }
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
