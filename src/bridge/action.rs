//! Runs a task in the helper, while its work on the host comes back here.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::call::{Call, Caller};
use super::scopes::Scopes;
use super::{Bridge, External, Keywords, description, remote};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::Transport;
use crate::modules::{Effect, ModuleContext, TaskResult};
use crate::scope::{Notice, TaskRules, TaskScope};
use crate::value::{Map, Text, Value};

/// The blocking side of a task's call.
struct Relay {
    questions: mpsc::Sender<(Value, oneshot::Sender<Result<Value>>)>,
    warnings: Vec<(Notice, Value)>,
}

impl Caller for Relay {
    fn answer(&mut self, question: Value) -> Result<Value> {
        let (reply, answer) = oneshot::channel();
        _ = self.questions.blocking_send((question, reply));
        answer.blocking_recv().unwrap_or_else(|_| Err(Diagnostic::new("the task was stopped")))
    }

    fn warn(&mut self, notice: Notice, entry: Value) {
        self.warnings.push((notice, entry));
    }
}

/// Ends the worker if the task is dropped, as by a timeout, before the worker is done.
pub struct CancelOnDrop(pub TaskScope);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancellation().cancel();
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
        let scope = task.scope.cancellable();
        let _guard = CancelOnDrop(scope.clone());
        let (questions, mut asked) = mpsc::channel(1);
        let mut relay = Relay { questions, warnings: Vec::new() };
        let (bridge, context, what) = (Arc::clone(self), task.template.clone(), format!("`{}`", module.name));
        let machine_context = keywords.machine.clone();
        let running = tokio::task::spawn_blocking(move || {
            let mut call = Call::new(&bridge, what).in_scope(scope);
            call.scopes = Some(Scopes::new(context).with_delegate(machine_context));
            call.caller = Some(&mut relay);
            (call.make("task", request), relay.warnings)
        });
        // The login and the helper's work overlap. A failure waits its turn, since the module may fail first.
        let logs_in_early = module.is_plain_module
            && !self.settings.no_optimize
            && matches!(task.host.target().transport, Transport::Ssh(_));
        let mut failed_login =
            if logs_in_early { task.host.without_become().platform().await.err() } else { None };
        while let Some((question, reply)) = asked.recv().await {
            _ = reply.send(match failed_login.take() {
                Some(error) => Err(error),
                None => remote::answer(&question, task).await,
            });
        }
        let (answer, warnings) = running.await.map_err(|error| Diagnostic::new(error.to_string()))?;
        let marks_no_log = answer.as_ref().is_ok_and(|it| {
            it.get("result").and_then(Value::as_map).is_some_and(|it| it.flag("_ansible_no_log"))
        });
        let scope = task
            .scope
            .with_rules(TaskRules { no_log: task.scope.no_log() || marks_no_log, ..task.scope.rules() });
        warnings.iter().for_each(|(notice, entry)| scope.announce(*notice, entry, task.origin.as_ref()));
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
    for deprecated in answer.get("deprecated").map(Value::one_or_many).unwrap_or_default() {
        if let [path, entry] = deprecated.one_or_many()
            && let Some(key) = answer.get("result").and_then(|result| key_at(result, path.one_or_many()))
        {
            task.template.templar().deprecate(key, entry.clone());
        }
    }
    let mut outcome = TaskResult::from_reply(result, task);
    outcome.is_final = answer.get("raised").is_some_and(Value::is_truthy);
    let changes = answer.get("changes").map(Value::one_or_many).unwrap_or_default();
    outcome.effects.extend(changes.iter().filter_map(effect_of));
    Ok(outcome)
}

/// The last key of a path of keys and positions, as its map has it.
fn key_at<'a>(value: &'a Value, path: &[Value]) -> Option<&'a Text> {
    match (value, path) {
        (Value::Map(map), [key]) => map.get_key_value(key)?.0.as_text(),
        (Value::Map(map), [key, rest @ ..]) => key_at(map.get(key)?, rest),
        (Value::List(list), [at, rest @ ..]) => key_at(list.get(usize::try_from(at.as_int()?).ok()?)?, rest),
        _ => None,
    }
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
