//! The `meta` actions, which steer the run itself.

use std::slice;
use std::sync::Arc;

use super::batch::{HostStatus, SerialBatch, Stop};
use super::steps::EnclosingBlocks;
use super::task::{PreparedTask, TaskExecutor};
use super::{Flow, HostName};
use crate::diagnostic::Diagnostic;
use crate::event::Event;
use crate::inventory::Inventory;
use crate::playbook::{FREE_FORM, Task};
use crate::plugins::Strategy;
use crate::value::Value;

/// Each action, and whether every host takes it. The others are asked of the first host alone.
const ACTIONS: [(&str, bool); 10] = [
    ("clear_facts", false),
    ("clear_host_errors", false),
    ("end_batch", false),
    ("end_host", true),
    ("end_play", false),
    ("end_role", true),
    ("flush_handlers", true),
    ("noop", true),
    ("refresh_inventory", false),
    ("reset_connection", true),
];

impl SerialBatch {
    pub async fn meta(
        self: &Arc<Self>,
        task: &Arc<Task>,
        hosts: &[HostName],
        blocks: EnclosingBlocks,
    ) -> Flow {
        let written = task.arguments.get(FREE_FORM).map(Value::to_string).unwrap_or_default();
        let (action, is_per_host) =
            ACTIONS.into_iter().find(|(name, _)| *name == written.trim()).ok_or_else(|| {
                Diagnostic::new(format!("`{written}` is not an action of `meta`"))
                    .at(task.origin.as_ref())
                    .suggest(&written, ACTIONS.map(|(name, _)| name))
            })?;
        let mut taking = Vec::new();
        for host in hosts.iter().take(if is_per_host { usize::MAX } else { 1 }) {
            let (prepared, _) = PreparedTask::new(self, task, host)?;
            if self.settings.strategy == Strategy::Linear {
                self.run
                    .project
                    .events
                    .emit(Event::TaskStarted { task: Arc::clone(&prepared.info), hosts: 0 });
            }
            // Ansible ignores a condition on these two.
            if matches!(action, "noop" | "refresh_inventory")
                || TaskExecutor::new(&prepared, host).admits_meta(&skip_reason(action, host))?
            {
                taking.push(Arc::clone(host));
                self.run.project.events.say(2, format!("META: {}", narration(action, host)));
            }
        }
        if taking.is_empty() { Ok(()) } else { self.take(action, &taking, blocks).await }
    }

    async fn take(self: &Arc<Self>, action: &str, hosts: &[HostName], blocks: EnclosingBlocks) -> Flow {
        match action {
            "clear_facts" => {
                self.hosts().iter().for_each(|host| self.run.project.variables.clear_facts(host))
            }
            "clear_host_errors" => self.clear_host_errors(),
            "end_batch" => self.state.lock().stop = Some(Stop::Batch),
            "end_play" => self.state.lock().stop = Some(Stop::Play),
            "end_host" => self.place(hosts, HostStatus::Ended, true),
            "end_role" => self.place(hosts, HostStatus::LeavingRole, false),
            "flush_handlers" => self.flush_handlers(hosts, blocks).await?,
            "refresh_inventory" => self.refresh_inventory()?,
            "reset_connection" => {
                for host in hosts {
                    self.run.connections.reset(host).await;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The hosts come back for the next play, not for this one.
    fn clear_host_errors(&self) {
        for host in self.hosts() {
            self.with_host(&host, |host| host.errors_cleared += 1);
            let standing = self.with_host(&host, |host| host.standing);
            if matches!(standing, HostStatus::Failing | HostStatus::Unreachable) {
                self.place(slice::from_ref(&host), HostStatus::Ended, true);
                self.with_host(&host, |host| host.is_finished_failing = false);
            }
            let mut run = self.run.state.lock();
            run.failed.remove(&host);
            run.unreachable.remove(&host);
        }
    }

    fn refresh_inventory(&self) -> Flow {
        let project = &self.run.project;
        project.variables.change_inventory(Inventory::refresh)?;
        let hosts = project.hosts_of(&self.settings.pattern)?;
        let mut state = self.state.lock();
        state.all_hosts = hosts.into_iter().collect();
        state.play_layers = None;
        Ok(())
    }
}

fn narration(action: &str, host: &str) -> String {
    match action {
        "end_host" => format!("ending play for {host}"),
        "end_play" => "ending play".into(),
        "end_batch" => "ending batch".into(),
        other => format!("{other} for {host}"),
    }
}

fn skip_reason(action: &str, host: &str) -> String {
    let instead = match action {
        "end_play" => "continuing play".into(),
        _ => format!("continuing execution for {host}"),
    };
    format!("{action} conditional evaluated to False, {instead}")
}
