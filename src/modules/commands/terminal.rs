//! What `raw` and `script` share. Ansible runs both on a terminal over SSH, and playbooks see that.

use crate::host::{Command, Output, Transport};
use crate::modules::prelude::*;

fn has_terminal(task: &ModuleContext) -> bool {
    matches!(task.host.target().transport, Transport::Ssh(_))
}

pub fn refuse_async(module: &str, task: &ModuleContext) -> Result<()> {
    match task.async_limit {
        Some(_) => {
            Err(Diagnostic::new(format!("This action ({module}) does not support async."))
                .hint("use `shell`"))
        }
        None => Ok(()),
    }
}

/// A `/bin/sh` script whose two streams are one where a terminal would join them.
pub fn script(text: &str, task: &ModuleContext) -> Command {
    let join = if has_terminal(task) { "exec 2>&1; " } else { "" };
    Command { live: task.is_live(), ..Command::script(format!("{join}{text}")) }
}

pub fn outcome(output: &Output, task: &ModuleContext) -> TaskResult {
    let line_end = if has_terminal(task) { "\r\n" } else { "\n" };
    let outcome = TaskResult::changed(true)
        .with("rc", output.status)
        .with("stdout", output.stdout_text().replace('\n', line_end))
        .with("stderr", output.stderr_text());
    if output.succeeded() { outcome } else { outcome.fail("non-zero return code") }
}
