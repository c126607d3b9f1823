//! A task's arguments, gathered from every place that gives them.

use super::Project;
use crate::diagnostic::{Diagnostic, Result};
use crate::names::FREE_FORM;
use crate::playbook::{Keyword, Task};
use crate::plugins::Action;
use crate::template::Context;
use crate::value::{Map, Text, Value};

impl Project {
    /// `module_defaults`, then `args`, then the task's own arguments. Their values are not yet templated.
    pub fn gather_arguments(&self, task: &Task, action: &Action, context: &Context) -> Result<Map> {
        let defaults = self.module_defaults(task, &action.written, &task.level.collections(), context)?;
        let mut arguments = defaults.at(task.arguments.origin.clone());
        if let Some(templated_args) = &task.templated_args {
            arguments.update(&mapping(&templated_args.into(), "`args`", context)?);
        }
        let mut own = Map::clone(&task.arguments);
        // `module: "{{ mapping }}"` gives all the arguments at once.
        if let Some(text) = task.arguments.get(FREE_FORM)
            && text.as_text().is_some_and(Text::is_template)
            && !action.takes_text()
            && let Value::Map(whole) = context.render(text)?
        {
            own.take(FREE_FORM);
            arguments.update(&whole);
        }
        arguments.update(&own);
        Ok(arguments)
    }

    /// What the `module_defaults` around the task give to `module`. The values are not yet templated.
    pub fn module_defaults(
        &self,
        task: &Task,
        module: &str,
        collections: &[Text],
        context: &Context,
    ) -> Result<Map> {
        // An inner entry for a module replaces the outer one whole.
        let mut entries = Map::new();
        for level in task.level.outermost_first() {
            let written = level.keywords.values(Keyword::ModuleDefaults).iter().filter_map(Value::as_map);
            written.for_each(|written| entries.update(written));
        }
        let mut arguments = Map::new();
        for entry in self.plugins.defaults_for(module, collections, &entries) {
            arguments.update(&mapping(&entry, "`module_defaults`", context)?);
        }
        Ok(arguments)
    }
}

/// A mapping as it is written, or as one template gives it.
fn mapping(value: &Value, what: &str, context: &Context) -> Result<Map> {
    match if value.as_text().is_some() { context.render(value)? } else { value.clone() } {
        Value::Map(map) => Ok(Map::clone(&map)),
        Value::Null | Value::Omit => Ok(Map::new()),
        other => Err(Diagnostic::new(format!("{what} must give a mapping, not a {}", other.type_name()))
            .at(value.origin())),
    }
}
