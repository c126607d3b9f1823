//! Loads what `include_tasks` and `include_role` ask for.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::batch::SerialBatch;
use super::state::{EnclosingBlocks, StateChange};
use super::task::CENSORED_LABEL;
use super::{Flow, HostName, dispatch};
use crate::analysis;
use crate::diagnostic::Kind;
use crate::event::Event;
use crate::modules::IncludeRequest;
use crate::names::FREE_FORM;
use crate::playbook::{Contents, Step, Task, TaskKind};
use crate::value::Value;

/// Gives the steps to run, each list with its hosts. Their roles and handlers join the play.
pub fn load(
    batch: &Arc<SerialBatch>,
    task: &Arc<Task>,
    requests: Vec<(HostName, IncludeRequest)>,
    blocks: EnclosingBlocks,
    is_replayed: bool,
) -> Flow<Vec<(Vec<Step>, Vec<HostName>)>> {
    let mut loaded = Vec::new();
    for (request, hosts) in grouped(requests) {
        let is_rescuable = request.arguments.get("rescuable").and_then(Value::to_switch) != Some(false);
        match load_one(batch, task, &request) {
            Ok((what, Contents { steps, handlers, roles })) => {
                batch.run.journal.loaded(steps.iter().flat_map(Step::tasks).chain(handlers.iter().flatten()));
                batch.apply(StateChange::Included { hosts: &hosts, handlers, roles });
                if !is_replayed {
                    let no_log = request.label == Some(CENSORED_LABEL.into());
                    let variables = if no_log { Arc::default() } else { request.item_variables };
                    let (task, hosts, item) = (task.id, hosts.clone(), request.label);
                    batch.run.emit(Event::Included { task, what, hosts, item, variables });
                }
                loaded.push((steps, hosts));
            }
            Err(mut errors) if !is_rescuable => {
                errors.iter_mut().for_each(|error| error.kind = Kind::Syntax);
                return Err(errors);
            }
            Err(errors) if errors.iter().any(|error| error.kind == Kind::Syntax) => return Err(errors),
            Err(errors) => {
                batch.run.journal.failed(&hosts, blocks.has_rescue, true);
                dispatch::fail_outside_task(batch, task, &hosts, &errors, blocks)?;
            }
        }
    }
    Ok(loaded)
}

fn load_one(batch: &SerialBatch, task: &Task, request: &IncludeRequest) -> Flow<(String, Contents)> {
    let (project, IncludeRequest { arguments, item_variables, .. }) = (&batch.run.project, request);
    let roles = batch.run.state.read().batch.roles.clone();
    let argument = |names: [&str; 2]| {
        names.iter().find_map(|name| arguments.get(*name)).map(Value::to_string).unwrap_or_default()
    };
    let (what, contents) = if task.kind == TaskKind::IncludeRole {
        (argument(["name", "role"]), project.playbooks.include_role(task, arguments, item_variables, &roles))
    } else {
        let path = project.playbooks.find_included(task, &argument([FREE_FORM, "file"]))?;
        (path.display().to_string(), project.playbooks.include_tasks(task, &path, item_variables, &roles))
    };
    let contents = contents.into_result()?;
    analysis::check_included(project, &contents)?;
    project.bridge.start_if_expected();
    Ok((what, contents))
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
