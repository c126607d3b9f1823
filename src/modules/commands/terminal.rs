//! What `raw` and `script` share. Ansible runs both on a terminal over SSH, and playbooks see that.

use super::execution::text_of;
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
        .with("stdout", text_of(&output.stdout, task).replace('\n', line_end))
        .with("stderr", text_of(&output.stderr, task));
    if output.succeeded() { outcome } else { outcome.fail("non-zero return code") }
}
