//! Runs playbooks one after the other, and says how that ended.

use std::path::Path;
use std::sync::Arc;

use super::run::Run;
use super::state::Stop;
use super::{Flow, play};
use crate::config::Settings;
use crate::diagnostic::Diagnostic;
use crate::event::Event;
use crate::playbook::Playbook;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    HostsFailed,
    HostsUnreachable,
}

pub async fn run_playbooks(run: Arc<Run>, playbooks: Vec<Playbook>) -> Flow<Ending> {
    let project = &run.project;
    if project.settings.diff {
        project.overlays.show_splices();
    }
    let plays = playbooks.iter().flat_map(|playbook| &playbook.plays);
    run.journal.loaded(plays.flat_map(|play| play.tasks().into_iter().chain([&play.gather_facts])));
    for playbook in &playbooks {
        run.emit(Event::PlaybookStarted { path: playbook.path.clone() });
        project.events.say(2, format!("{} plays in {}", playbook.plays.len(), playbook.path.display()));
        for play in &playbook.plays {
            if play::run(&run, play).await?.is_break() {
                break;
            }
        }
        write_retry_file(&run, &playbook.path);
        run.recap();
        // Here a signal can still cut a slow callback short.
        project.events.catch_up().await;
        if ending(&run) != Ending::Succeeded {
            break;
        }
    }
    if let Some(name) = &run.state.read().start_at {
        let warning = Diagnostic::new(format!("no task matches `--start-at-task {name}`, so nothing ran"));
        project
            .events
            .warn(warning.hint("a task in a file that is included, not imported, cannot be the start"));
    }
    // After a failure, the later patches had no chance. A resumed run has not seen what the earlier ones did.
    if ending(&run) != Ending::Succeeded || run.journal.is_resumed() {
        return Ok(ending(&run));
    }
    let misses = project.overlays.conclude(is_whole(&project.settings), project.settings.strict);
    if misses.is_empty() { Ok(Ending::Succeeded) } else { Err(misses) }
}

/// Whether no flag leaves tasks out.
fn is_whole(settings: &Settings) -> bool {
    let chooses = settings.step || settings.start_at_task.is_some() || settings.limit.is_some();
    settings.tags.is_empty() && settings.skip_tags.is_empty() && !settings.check && !chooses
}

fn ending(run: &Run) -> Ending {
    let state = run.state.read();
    match (state.unreachable.is_empty(), state.failed.is_empty()) {
        _ if state.batch.stop == Some(Stop::TooManyFailures) => Ending::HostsFailed,
        (false, _) => Ending::HostsUnreachable,
        (true, false) => Ending::HostsFailed,
        (true, true) => Ending::Succeeded,
    }
}

fn write_retry_file(run: &Run, playbook: &Path) {
    let (settings, events, state) = (&run.project.settings, &run.project.events, run.state.read());
    let hosts: String = state.failed.union(&state.unreachable).map(|host| format!("{host}\n")).collect();
    if !settings.retry_files_enabled || hosts.is_empty() || run.journal.is_rehearsal() {
        return;
    }
    let beside = playbook.with_extension("retry");
    let Some(name) = beside.file_name() else { return };
    let path =
        settings.retry_files_save_path.as_ref().map_or_else(|| beside.clone(), |folder| folder.join(name));
    let path = std::path::absolute(&path).unwrap_or(path);
    let written =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, hosts));
    match written {
        Ok(()) => events.say(0, format!("\tto retry, use: --limit @{}", path.display())),
        Err(error) => events.warn(Diagnostic::io("write", &path, &error)),
    }
}
