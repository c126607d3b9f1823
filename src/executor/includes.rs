//! Loads and runs what `include_tasks` and `include_role` ask for.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::ahead::Ahead;
use super::batch::SerialBatch;
use super::steps::EnclosingBlocks;
use super::task::{PreparedTask, TaskExecutor};
use super::{Flow, HostName};
use crate::analysis;
use crate::diagnostic::{Diagnostic, Kind};
use crate::event::Event;
use crate::playbook::{Contents, FREE_FORM, Step, Task, TaskKind};
use crate::project::Keywords;
use crate::value::{Map, Value};

/// What one host wants included, for one item of a loop.
pub struct IncludeRequest {
    pub arguments: Map,
    pub item_variables: Arc<Map>,
    /// Shown after the list of hosts.
    pub label: Option<Value>,
}

impl SerialBatch {
    pub async fn include(
        self: &Arc<Self>,
        task: &Arc<Task>,
        requests: Vec<(HostName, IncludeRequest)>,
        blocks: EnclosingBlocks,
        ahead: Ahead<'_>,
    ) -> Flow {
        let mut loaded = Vec::new();
        for (request, hosts) in grouped(requests) {
            match self.load(task, &request) {
                Ok((what, contents)) => {
                    hosts.iter().for_each(|host| self.run.count(host, |stats| stats.ok += 1));
                    self.run.project.events.emit(Event::Included {
                        what,
                        hosts: hosts.clone(),
                        item: request.label,
                    });
                    loaded.push((self.adopt(contents), hosts));
                }
                Err(mut errors)
                    if request.arguments.get("rescuable").and_then(Value::to_switch) == Some(false) =>
                {
                    errors.iter_mut().for_each(|error| error.kind = Kind::Syntax);
                    return Err(errors);
                }
                Err(errors) if errors.iter().any(|error| error.kind == Kind::Syntax) => return Err(errors),
                Err(errors) => self.fail_outside_task(task, &hosts, &errors, blocks)?,
            }
        }
        for (index, (steps, hosts)) in loaded.iter().enumerate() {
            let ahead = match loaded.get(index + 1) {
                None => ahead,
                Some((next, others)) if others == hosts => Ahead::only(next),
                Some(_) => Ahead::default(),
            };
            self.steps(steps, hosts, blocks, ahead).await?;
        }
        Ok(())
    }

    fn load(&self, task: &Task, request: &IncludeRequest) -> Flow<(String, Contents)> {
        let project = &self.run.project;
        let roles = self.state.lock().roles.clone();
        let argument = |names: [&str; 2]| {
            names
                .iter()
                .find_map(|name| request.arguments.get(*name))
                .map(Value::to_string)
                .unwrap_or_default()
        };
        let (what, contents) = if task.kind == TaskKind::IncludeRole {
            (
                argument(["name", "role"]),
                project.playbooks.include_role(task, &request.arguments, &request.item_variables, &roles),
            )
        } else {
            let path = project.playbooks.find_included(task, &argument([FREE_FORM, "file"]))?;
            (
                path.display().to_string(),
                project.playbooks.include_tasks(task, &path, &request.item_variables, &roles),
            )
        };
        let contents = contents.into_result()?;
        analysis::check_included(project, &contents)?;
        Ok((what, contents))
    }

    /// Adds the roles and handlers to the play, and gives the steps to run.
    fn adopt(&self, contents: Contents) -> Vec<Step> {
        let mut state = self.state.lock();
        state.handlers.add(contents.handlers);
        if !contents.roles.is_empty() {
            state.roles.extend(contents.roles);
            state.play_layers = None;
        }
        contents.steps
    }

    /// Ansible counts this as a failure even when a `rescue` follows.
    pub fn fail_outside_task(
        self: &Arc<Self>,
        task: &Arc<Task>,
        hosts: &[HostName],
        errors: &[Diagnostic],
        blocks: EnclosingBlocks,
    ) -> Flow {
        let Some((first, others)) = errors.split_first() else { return Ok(()) };
        others.iter().for_each(|error| self.run.project.events.error(error.clone()));
        for host in hosts {
            if task.loop_.is_some() {
                // Ansible prints no result line for an item.
                self.run.project.events.error(first.clone());
            } else {
                TaskExecutor::report_failure(self, task, host, first.clone())?;
            }
            self.run.count(host, |stats| stats.failed += 1);
            self.fail(host, blocks);
            let (prepared, context) = PreparedTask::new(self, task, host)?;
            if self.spread(&prepared, Keywords { level: &task.level, context: &context })?.is_fatal {
                self.fail_everyone(blocks);
            }
        }
        self.check_failure_threshold(true);
        Ok(())
    }
}

/// Hosts that ask for the same thing run it together. A host that asks twice runs it twice.
fn grouped(requests: Vec<(HostName, IncludeRequest)>) -> Vec<(IncludeRequest, Vec<HostName>)> {
    let mut groups: IndexMap<(String, usize), (IncludeRequest, Vec<HostName>)> = IndexMap::new();
    let mut repeats: HashMap<(HostName, String), usize> = HashMap::new();
    for (host, request) in requests {
        let wanted =
            Value::list([Value::from(request.arguments.clone()), Arc::clone(&request.item_variables).into()])
                .repr();
        let repeat = repeats.entry((Arc::clone(&host), wanted.clone())).or_default();
        *repeat += 1;
        groups.entry((wanted, *repeat)).or_insert_with(|| (request, Vec::new())).1.push(host);
    }
    groups.into_values().collect()
}
