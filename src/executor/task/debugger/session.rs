//! The debugger's dialogue about one task on one host.

use std::sync::Arc;

use super::command::{Command, Root, Target};
use crate::diagnostic::{Diagnostic, Result};
use crate::executor::task::executor::TaskExecutor;
use crate::executor::task::prepared::PreparedTask;
use crate::modules::TaskResult;
use crate::playbook::Task;
use crate::template::{Context, Scope};
use crate::value::{Map, Text, Trust, Value};
use crate::vars::{Layer, Precedence};

const HELP: &str = "\
p EXPRESSION            print it: task, task.args, task_vars, host, result, or any variable
task.args[KEY] = VALUE  change an argument; `del task.args[KEY]` removes it
task_vars[KEY] = VALUE  change a variable, for this task
u, update_task          go back to the arguments as they are written
r, redo                 run the task again
c, continue             accept the result and go on
q, quit                 end the run";

pub enum Next {
    Redo,
    Continue,
    Quit,
}

pub struct Session<'a> {
    original: &'a TaskExecutor,
    arguments: Map,
    variables: Map,
}

impl<'a> Session<'a> {
    pub fn new(original: &'a TaskExecutor) -> Self {
        Self { original, arguments: Map::clone(&original.task().arguments), variables: Map::new() }
    }

    /// For the task as the user has changed it.
    pub fn executor(&self) -> TaskExecutor {
        let mut executor = self.original.clone();
        let mut prepared = PreparedTask::clone(&executor.prepared);
        prepared.task =
            Arc::new(Task { arguments: Arc::new(self.arguments.clone()), ..Task::clone(&prepared.task) });
        prepared.layers.push(Layer::new(Precedence::Magic, self.variables.clone()));
        prepared.layers.sort_by_key(|layer| layer.precedence);
        executor.prepared = Arc::new(prepared);
        executor
    }

    /// Answers go out with the next prompt, so that they reach the person and no log or callback.
    pub async fn converse(&mut self, result: &TaskResult) -> Result<Next> {
        let prompt = format!("[{}] {} (debug)> ", self.original.host, self.title());
        let mut answer = String::new();
        loop {
            let asking = self.original.scope.terminal().read_answer(std::mem::take(&mut answer) + &prompt);
            let Some(line) = asking.await else { return Ok(Next::Quit) };
            let outcome = match Command::parse(&line) {
                Command::Redo => return Ok(Next::Redo),
                Command::Continue => return Ok(Next::Continue),
                Command::Quit => return Ok(Next::Quit),
                Command::Help => Ok(Some(HELP.into())),
                Command::Print("") => Ok(None),
                Command::Print(expression) => self.print(expression, result).map(Some),
                Command::Change(target, expression) => {
                    self.change(&target, expression, result).map(|()| None)
                }
                Command::UpdateTask => {
                    self.arguments = Map::clone(&self.original.task().arguments);
                    Ok(None)
                }
            };
            answer = match outcome {
                Ok(said) => said.map(|text| text + "\n").unwrap_or_default(),
                Err(error) => format!("***{}\n", error.message),
            };
        }
    }

    fn title(&self) -> String {
        let info = &self.original.prepared.info;
        format!("{}: {}", if info.is_handler { "HANDLER" } else { "TASK" }, info.title)
    }

    fn print(&self, expression: &str, result: &TaskResult) -> Result<String> {
        // In Ansible these two are objects, which print as their names.
        match expression.trim() {
            "task" => return Ok(self.title()),
            "host" => return Ok(self.original.host.to_string()),
            _ => {}
        }
        let context = self.context(result)?;
        let value = context.expression(&Text::trusted(expression.trim()))?.with_trust(Trust::Data);
        let shown = context.with_variables(Map::new().with("value", value));
        Ok(shown.expression(&Text::trusted("value | pprint"))?.to_string())
    }

    fn change(&mut self, target: &Target, expression: Option<&str>, result: &TaskResult) -> Result<()> {
        let context = self.context(result)?;
        let new = expression.map(|text| context.expression(&Text::trusted(text.trim()))).transpose()?;
        let Some((name, inner)) = target.keys.split_first() else {
            let whole = new.as_ref().and_then(Value::as_map).filter(|_| target.root == Root::Arguments);
            self.arguments = whole.ok_or_else(|| Diagnostic::new("name a key in brackets"))?.clone();
            return Ok(());
        };
        let name = name.to_text();
        let new = if inner.is_empty() {
            new
        } else {
            let old = match target.root {
                Root::Arguments => {
                    self.arguments.get(name.as_str()).map(|it| context.render(it)).transpose()?
                }
                Root::Variables => self.task_context()?.variable(&name)?,
            };
            Some(edited(&old.ok_or_else(|| no_key(&name))?, inner, new)?)
        };
        match (target.root, new) {
            (Root::Arguments, Some(new)) => self.arguments.set(name, new),
            (Root::Arguments, None) => _ = self.arguments.take(&name).ok_or_else(|| no_key(&name))?,
            (Root::Variables, Some(new)) => self.variables.set(name, new),
            (Root::Variables, None) => {
                return Err(Diagnostic::new("a variable can be changed, but not deleted"));
            }
        }
        Ok(())
    }

    fn task_context(&self) -> Result<Context> {
        let executor = self.executor();
        Ok(executor.context(executor.variables(&executor.host)?))
    }

    /// The task's variables, under the debugger's own names.
    fn context(&self, result: &TaskResult) -> Result<Context> {
        let executor = self.executor();
        let variables = executor.variables(&executor.host)?;
        let written =
            variables.names().into_iter().filter_map(|name| Some((name.clone(), variables.raw(&name)?)));
        let written: Map = written.collect();
        let context = executor.context(variables);
        // To look at an argument must not run its lookups again.
        let arguments = self
            .arguments
            .iter()
            .map(|(name, value)| (name, context.foresee(value).unwrap_or_else(|| value.clone())));
        let task = executor.prepared.describe().as_map().cloned().unwrap_or_default();
        let names = Map::new()
            .with("task", task.with("args", arguments.collect::<Map>()))
            .with("task_vars", written)
            .with("host", Map::new().with("name", &*executor.host))
            .with("result", result.to_values().with("_result", result.to_values()));
        let names = names.into_iter().map(|(name, value)| (name, value.with_trust(Trust::Data)));
        Ok(context.with_variables(names.collect()))
    }
}

/// `container`, with what `keys` lead to replaced by `new` or removed.
fn edited(container: &Value, keys: &[Value], new: Option<Value>) -> Result<Value> {
    let Some((key, inner)) = keys.split_first() else { return Ok(new.unwrap_or_default()) };
    let removes = inner.is_empty() && new.is_none();
    if let Some(map) = container.as_map() {
        let mut map = map.clone();
        match map.get(key).cloned() {
            Some(_) if removes => map.retain(|other, _| other != key),
            None if removes || !inner.is_empty() => return Err(no_key(key)),
            old => map.set(key, edited(&old.unwrap_or_default(), inner, new)?),
        }
        return Ok(map.into());
    }
    let mut items = container.as_list().ok_or_else(|| no_key(key))?.to_vec();
    let index = key.as_int().map(|index| if index < 0 { index + items.len() as i128 } else { index });
    let index = index
        .and_then(|it| usize::try_from(it).ok())
        .filter(|it| *it < items.len())
        .ok_or_else(|| no_key(key))?;
    if removes {
        items.remove(index);
    } else {
        items[index] = edited(&items[index], inner, new)?;
    }
    Ok(Value::list(items))
}

fn no_key(key: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("there is no `{key}`"))
}
