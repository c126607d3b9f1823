//! Which results list their module's arguments, under `invocation`.

use std::sync::atomic::Ordering;

use super::Project;
use crate::config::Compat;
use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::Task;
use crate::template::Context;
use crate::value::{Text, Value};

const VARIABLE: &str = "ansible_inject_invocation";

impl Project {
    pub fn shows_invocation(&self, task: &Task, context: &Context) -> Result<bool> {
        let asked = context.variable(VARIABLE)?.and_then(|value| value.to_switch());
        let is_older =
            self.settings.compat == Compat::V2_18 || self.reads_old_invocation.load(Ordering::Relaxed);
        Ok(asked.unwrap_or(self.settings.inject_invocation || (is_older && task.loop_.is_some())))
    }

    /// Older releases had the field in each result of a loop, and playbooks read an item's path from it.
    pub fn allow_old_invocation(&self, task: &Task) -> Result<()> {
        let keywords = task.level.keywords.iter().map(|setting| &setting.value);
        let mut values =
            task.arguments.values().chain(keywords).chain(task.loop_.iter().map(|it| &it.source));
        let Some(text) = values.find_map(unguarded_read) else { return Ok(()) };
        if self.settings.inject_invocation
            || task.level.layers().iter().any(|it| it.variables.contains_key(VARIABLE))
        {
            return Ok(());
        }
        self.reads_old_invocation.store(true, Ordering::Relaxed);
        let problem = Diagnostic::syntax("results no longer have `invocation`, unless it is asked for");
        let problem = problem.at(text.origin()).hint("read the result's `item`, or set `inject_invocation`");
        self.policy.tolerate(problem)
    }
}

/// A template that has a fallback runs in ansible-core 2.21, and so has to give what it gives there.
fn unguarded_read(value: &Value) -> Option<&Text> {
    let has_fallback = |text: &Text| {
        text.split(|it: char| !it.is_alphanumeric() && it != '_')
            .any(|word| ["d", "default", "defined", "undefined"].contains(&word))
    };
    match value {
        Value::Text(text) => {
            Some(text).filter(|it| it.contains("invocation.module_args") && !has_fallback(it))
        }
        Value::List(list) => list.iter().find_map(unguarded_read),
        Value::Map(map) => map.values().find_map(unguarded_read),
        _ => None,
    }
}
