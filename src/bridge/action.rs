//! Runs a task in the helper, while its work on the host comes back here.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::call::{Call, Caller};
use super::pool::ProcessGroup;
use super::scopes::Scopes;
use super::{Bridge, External, Keywords, description, remote};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Events, Notice};
use crate::modules::{Effect, ModuleContext, TaskResult};
use crate::value::{Map, Value};

/// The blocking side of a task's call.
struct Relay {
    questions: mpsc::Sender<(Value, oneshot::Sender<Result<Value>>)>,
    busy: Arc<Mutex<Option<ProcessGroup>>>,
    events: Events,
    warnings: Vec<(Notice, Value)>,
}

impl Caller for Relay {
    fn served_by(&mut self, group: Option<ProcessGroup>) {
        *self.busy.lock() = group;
        // The task may have timed out while Ansible was loading.
        if let Some(group) = group.filter(|_| self.questions.is_closed()) {
            group.kill();
        }
    }

    fn answer(&mut self, question: Value) -> Result<Value> {
        let (reply, answer) = oneshot::channel();
        _ = self.questions.blocking_send((question, reply));
        answer.blocking_recv().unwrap_or_else(|_| Err(Diagnostic::new("the task was stopped")))
    }

    fn warn(&mut self, notice: Notice, entry: Value) {
        self.warnings.push((notice, entry));
    }

    fn events(&self) -> &Events {
        &self.events
    }
}

/// Ends the worker if the task is dropped, as by a timeout, before the worker is done.
struct KillOnDrop(Arc<Mutex<Option<ProcessGroup>>>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.lock().take().into_iter().for_each(ProcessGroup::kill);
    }
}

impl Bridge {
    pub(super) async fn run_in_helper(
        self: &Arc<Self>,
        module: &External,
        arguments: Map,
        task: &ModuleContext,
        keywords: &Keywords,
    ) -> Result<TaskResult> {
        let machine = &task.host.target().name;
        let interpreter = self.interpreters.lock().get(machine).cloned();
        let request =
            description::of_task(module, arguments, task, keywords)?.with("interpreter", interpreter);
        let guard = KillOnDrop(Arc::default());
        let (questions, mut asked) = mpsc::channel(1);
        let events = if task.no_log { Events::default() } else { task.events.clone() };
        let mut relay = Relay { questions, busy: Arc::clone(&guard.0), events, warnings: Vec::new() };
        let (bridge, context, what) = (Arc::clone(self), task.template.clone(), format!("`{}`", module.name));
        let running = tokio::task::spawn_blocking(move || {
            let mut call = Call::new(&bridge, what);
            call.scopes = Some(Scopes::new(context));
            call.caller = Some(&mut relay);
            (call.make("task", request), relay.warnings)
        });
        while let Some((question, reply)) = asked.recv().await {
            _ = reply.send(remote::answer(&question, task).await);
        }
        let (answer, warnings) = running.await.map_err(|error| Diagnostic::new(error.to_string()))?;
        warnings.iter().for_each(|(notice, entry)| task.notify(*notice, entry));
        let answer = answer?;
        if let Some(found) = answer.get("interpreter").and_then(Value::as_str) {
            self.interpreters.lock().insert(Arc::clone(machine), found.to_owned());
        }
        outcome_of(&answer, task)
    }
}

fn outcome_of(answer: &Value, task: &ModuleContext) -> Result<TaskResult> {
    let mut result = answer.get("result").and_then(Value::as_map).cloned().unwrap_or_default();
    if result.flag("unreachable") {
        return Err(Diagnostic::of(Kind::Unreachable, result.take("msg").unwrap_or_default().to_string()));
    }
    let mut outcome = TaskResult::from_reply(result, task);
    outcome.is_final = answer.get("raised").is_some_and(Value::is_truthy);
    let changes = answer.get("changes").map(Value::one_or_many).unwrap_or_default();
    outcome.effects.extend(changes.iter().filter_map(effect_of));
    Ok(outcome)
}

/// A change that an action plugin asked for through its methods.
fn effect_of(change: &Value) -> Option<Effect> {
    let variables = change.get("variables").and_then(Value::as_map).cloned().unwrap_or_default();
    let groups = change.get("groups").map(Value::one_or_many).unwrap_or_default();
    let groups = groups.iter().map(Value::to_string).collect();
    let name = change.get("name").map(Value::to_string);
    Some(match change.get("kind")?.as_str()? {
        "host" => Effect::AddHost { name: name?, groups, variables },
        "group" => Effect::GroupBy { group: name?, parents: groups },
        "CACHEABLE_FACT" => Effect::Facts(variables),
        "INCLUDE_VARS" => Effect::IncludeVars(variables),
        _ => Effect::SetFacts { variables, cacheable: false },
    })
}
