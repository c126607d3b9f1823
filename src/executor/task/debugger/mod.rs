//! The task debugger: stops after a result, and runs the task again with what the user changed.

mod command;
mod session;

use session::{Next, Session};

use super::executor::TaskExecutor;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Event, Status, TaskReport};
use crate::modules::{Effect, TaskResult};
use crate::playbook::{DEBUGGER_CHOICES, Keyword};

/// Runs the task on its host until the user accepts a result. The report is `None` if it has been emitted.
pub async fn run(executor: &TaskExecutor) -> Result<(TaskResult, Option<Box<TaskReport>>)> {
    let (mut result, mut report) = super::run::run(executor).await;
    if !stops_at(executor, &result)? {
        return Ok((result, Some(report)));
    }
    let (mut session, mut notified) = (Session::new(executor), Vec::new());
    let report = loop {
        executor.scope.cancellation().check()?;
        // One host at a time has the terminal.
        let mut has_quit = executor.run().debugger_has_quit.lock().await;
        if !*has_quit {
            executor.run().emit(Event::Finished(report));
        }
        let next = if *has_quit { Next::Quit } else { session.converse(&result).await? };
        // The user may have changed any machine meanwhile, so nothing that was fetched ahead holds.
        executor.scope.note_change();
        match next {
            Next::Continue => break None,
            Next::Redo => drop(has_quit),
            Next::Quit => {
                *has_quit = true;
                return Err(Diagnostic::of(Kind::Interrupted, "User interrupted execution"));
            }
        }
        notified.extend(result.notifications().cloned().map(Effect::Notify));
        (result, report) = super::run::run(&session.executor()).await;
        if !stops_at(executor, &result)? {
            break Some(report);
        }
    };
    // An earlier attempt's change still needs its handlers.
    if !notified.is_empty() && result.status == Status::Ok {
        result.changed = true;
        result.effects.extend(notified);
    }
    Ok((result, report))
}

fn stops_at(executor: &TaskExecutor, result: &TaskResult) -> Result<bool> {
    let settings = &executor.project().settings;
    let has_failed =
        result.status == Status::Failed && !(result.is_ignored && settings.task_debugger_ignore_errors);
    let is_unreachable = result.status == Status::Unreachable;
    let is_on = settings.enable_task_debugger || executor.prepared.batch.settings.is_debugged;
    let by_default = is_on && (has_failed || is_unreachable);
    let Some(setting) = executor.task().level.settings(Keyword::Debugger).next() else {
        return Ok(by_default);
    };
    let context = executor.context(executor.variables(&executor.host)?);
    Ok(match executor.keywords(&context).text(Keyword::Debugger)?.as_deref() {
        Some("always") => true,
        Some("never") => false,
        Some("on_failed") => by_default || has_failed,
        Some("on_unreachable") => by_default || is_unreachable,
        Some("on_skipped") => by_default || result.status == Status::Skipped,
        None | Some("") => by_default,
        Some(_) => {
            let message = format!("`debugger` must be one of {}", DEBUGGER_CHOICES.join(", "));
            return Err(Diagnostic::syntax(message).at(setting.origin.as_ref()));
        }
    })
}
