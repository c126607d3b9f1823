//! Variables for Python: plain values as they are, and templates as stubs that call back.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Context, HostScopes, Variable};
use crate::value::{List, Map, Text, Value};

/// What one call has handed out. The task's scope is number 0, and hosts' scopes follow.
pub struct Scopes {
    contexts: Vec<Context>,
    /// The task's variables as the machine that it acts on has them.
    delegate: Option<Context>,
    /// Each stub's text, scope and real value.
    stubs: Vec<(Text, usize, Value)>,
}

impl Scopes {
    pub fn new(task: Context) -> Self {
        Self { contexts: vec![task], delegate: None, stubs: Vec::new() }
    }

    pub fn with_delegate(self, delegate: Context) -> Self {
        Self { delegate: Some(delegate), ..self }
    }

    /// Null unless the call is a task's.
    pub fn delegated_variables(&mut self) -> Value {
        let Some(delegate) = self.delegate.clone() else { return Value::Null };
        self.contexts.push(delegate.clone());
        self.describe(self.contexts.len() - 1, &delegate).into()
    }

    /// The variables of the task, or of a host as `hostvars` has them; null if there is no such host.
    pub fn variables(&mut self, host: Option<&str>) -> Value {
        let hosts = self.hosts();
        let Some(task) = self.contexts.first().cloned() else { return Value::Null };
        let (number, context) = match host.map(|host| hosts.as_ref()?.scope(host)) {
            None => (0, task),
            Some(None) => return Value::Null,
            Some(Some(scope)) => {
                let context = task.templar().context(scope);
                self.contexts.push(context.clone());
                (self.contexts.len() - 1, context)
            }
        };
        let names = hosts.filter(|_| host.is_none()).map(|hosts| Value::list(hosts.names()));
        self.describe(number, &context).with("hosts", names).into()
    }

    fn describe(&mut self, number: usize, context: &Context) -> Map {
        let (scope, mut variables) = (context.scope(), Map::new());
        // Python gets every variable, which says nothing of those that it reads.
        let task_scope = scope.site().scope.clone().unwrap_or_default();
        for name in scope.names() {
            if let Some(Variable::Value(value)) = task_scope.unwatched(|| scope.get(&name)) {
                variables.set(name, self.defer(number, &value));
            }
        }
        Map::new().with("number", number).with("variables", variables)
    }

    fn hosts(&self) -> Option<Arc<dyn HostScopes>> {
        match self.contexts.first()?.scope().get("hostvars")? {
            Variable::Hosts(hosts) => Some(hosts),
            _ => None,
        }
    }

    /// The value with a stub for each part that has yet to be rendered.
    pub fn defer(&mut self, scope: usize, value: &Value) -> Value {
        map_leaves(value, &mut |leaf| {
            let is_pending = matches!(leaf, Value::Undefined(_) | Value::Omit);
            if !is_pending && !leaf.as_text().is_some_and(Text::is_template) {
                return leaf.clone();
            }
            let stub =
                Text::trusted(format!("{{{{ lookup('rplay_value', {scope}, {}) }}}}", self.stubs.len()));
            self.stubs.push((stub.clone(), scope, leaf.clone()));
            stub.into()
        })
    }

    /// Puts the real values back in place of the stubs that a plugin returned unrendered.
    pub fn restore(&self, value: &Value) -> Value {
        if self.stubs.is_empty() {
            return value.clone();
        }
        map_leaves(value, &mut |leaf| {
            let Some(text) = leaf.as_text().filter(|text| text.contains("'rplay_value'")) else {
                return leaf.clone();
            };
            match self.stubs.iter().find(|(stub, ..)| stub == text) {
                Some((_, _, real)) if text.is_trusted() => real.clone(),
                Some((_, _, real)) => real.to_string().into(),
                None => leaf.clone(),
            }
        })
    }

    /// A stub's value, with the variables that the plugin has set. The list is empty for `omit`.
    pub fn render(&self, stub: Option<usize>, changed: &Value) -> Result<Value> {
        let found = stub.and_then(|stub| self.stubs.get(stub));
        let found = found.and_then(|(_, scope, value)| Some((self.contexts.get(*scope)?, value)));
        let (context, value) =
            found.ok_or_else(|| Diagnostic::new("a plugin kept a variable from another task"))?;
        let rendered = match (value, self.restore(changed).as_map().filter(|changed| !changed.is_empty())) {
            (Value::Undefined(undefined), _) => return Err(undefined.as_ref().into()),
            (_, Some(changed)) => context.with_variables(changed.clone()).render(value)?,
            (_, None) => context.render(value)?,
        };
        Ok(Value::list(Some(rendered).filter(|value| !matches!(value, Value::Omit))))
    }
}

pub fn map_leaves(value: &Value, change: &mut dyn FnMut(&Value) -> Value) -> Value {
    match value {
        Value::List(list) => {
            let items = list.iter().map(|item| map_leaves(item, change)).collect();
            List { items, origin: None, is_tuple: list.is_tuple }.into()
        }
        Value::Map(map) => {
            map.iter().map(|(key, item)| (key, map_leaves(item, change))).collect::<Map>().into()
        }
        leaf => change(leaf),
    }
}
