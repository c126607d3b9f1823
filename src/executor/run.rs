//! One run of some playbooks: what outlives a play, and how the run ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::wrong_machine::PathLog;
use super::{Flow, HostName, Project};
use crate::diagnostic::Diagnostic;
use crate::event::{Event, HostStats};
use crate::host::Connections;
use crate::playbook::Playbook;
use crate::value::Map;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    HostsFailed,
    HostsUnreachable,
}

pub struct Run {
    pub project: Project,
    pub connections: Connections,
    pub(super) path_log: PathLog,
    pub(super) state: Mutex<RunState>,
}

#[derive(Default)]
pub(super) struct RunState {
    pub stats: BTreeMap<HostName, HostStats>,
    /// The data of `set_stats`.
    pub custom_stats: Map,
    pub failed: BTreeSet<HostName>,
    pub unreachable: BTreeSet<HostName>,
    /// The task that `--start-at-task` still waits for.
    pub start_at: Option<String>,
    pub stepping: bool,
}

impl Run {
    pub fn new(project: Project) -> Arc<Self> {
        let settings = &project.settings;
        let state = RunState {
            start_at: settings.start_at_task.clone(),
            stepping: settings.step,
            ..RunState::default()
        };
        if settings.flush_cache {
            let hosts = project.variables.host_names();
            hosts.iter().chain([&"localhost".into()]).for_each(|host| project.variables.clear_facts(host));
        }
        Arc::new(Self {
            connections: Connections::new(project.events.clone()),
            project,
            path_log: PathLog::default(),
            state: Mutex::new(state),
        })
    }

    pub async fn playbooks(self: &Arc<Self>, playbooks: &[Playbook]) -> Flow<Ending> {
        if self.project.settings.diff {
            self.project.overlays.show_splices();
        }
        for playbook in playbooks {
            self.project.events.emit(Event::PlaybookStarted { path: playbook.path.clone() });
            self.project
                .events
                .say(2, format!("{} plays in {}", playbook.plays.len(), playbook.path.display()));
            for play in &playbook.plays {
                if self.play(play).await?.is_break() {
                    break;
                }
            }
            self.write_retry_file(&playbook.path);
            self.recap();
            if self.ending() != Ending::Succeeded {
                break;
            }
        }
        if let Some(name) = &self.state.lock().start_at {
            let warning =
                Diagnostic::new(format!("no task matches `--start-at-task {name}`, so nothing ran"));
            self.project
                .events
                .warn(warning.hint("a task in a file that is included, not imported, cannot be the start"));
        }
        self.project.overlays.report_unreached();
        Ok(self.ending())
    }

    pub fn recap(&self) {
        let state = self.state.lock();
        let hosts = state.stats.iter().map(|(host, stats)| (Arc::clone(host), *stats)).collect();
        self.project.events.emit(Event::Recap { hosts, custom: state.custom_stats.clone() });
    }

    pub(super) fn count(&self, host: &HostName, change: impl FnOnce(&mut HostStats)) {
        change(self.state.lock().stats.entry(Arc::clone(host)).or_default());
    }

    fn ending(&self) -> Ending {
        let state = self.state.lock();
        match (state.unreachable.is_empty(), state.failed.is_empty()) {
            (false, _) => Ending::HostsUnreachable,
            (true, false) => Ending::HostsFailed,
            (true, true) => Ending::Succeeded,
        }
    }

    fn write_retry_file(&self, playbook: &Path) {
        let settings = &self.project.settings;
        let state = self.state.lock();
        let hosts: String = state.failed.union(&state.unreachable).map(|host| format!("{host}\n")).collect();
        let beside = playbook.with_extension("retry");
        let Some(name) = beside.file_name().filter(|_| settings.retry_files_enabled && !hosts.is_empty())
        else {
            return;
        };
        let path = settings
            .retry_files_save_path
            .as_ref()
            .map_or_else(|| beside.clone(), |folder| folder.join(name));
        let path = std::path::absolute(&path).unwrap_or(path);
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, hosts));
        match written {
            Ok(()) => self.project.events.say(0, format!("\tto retry, use: --limit @{}", path.display())),
            Err(error) => self.project.events.warn(Diagnostic::io("write", &path, &error)),
        }
    }
}
