//! A module's arguments and environment, gathered from every place that gives them and templated.

use std::sync::Arc;

use super::prepared::PreparedTask;
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::ModuleDefaults;
use crate::playbook::{FREE_FORM, Keyword};
use crate::plugins::Action;
use crate::project::Keywords;
use crate::template::Context;
use crate::value::{Map, Text, Value};

/// `module_defaults`, then `args`, then the task's own arguments, not yet templated.
pub fn gather(prepared: &PreparedTask, action: &Action, context: &Context) -> Result<Map> {
    let task = &prepared.task;
    let defaults = defaults_of(prepared, &action.written, &prepared.collections, context)?;
    let mut arguments = defaults.at(task.arguments.origin.clone());
    if let Some(templated) = &task.templated_args {
        arguments.update(&mapping(&templated.into(), "`args`", context)?);
    }
    let mut own = Map::clone(&task.arguments);
    // `module: "{{ mapping }}"` gives all the arguments at once.
    if let Some(text) = own.get(FREE_FORM).filter(|text| text.as_text().is_some_and(Text::is_template))
        && !action.takes_text()
        && let Value::Map(whole) = context.render(text)?
    {
        own.take(FREE_FORM);
        arguments.update(&whole);
    }
    arguments.update(&own);
    Ok(arguments)
}

/// Not yet templated. An inner entry for a module replaces the outer one whole.
fn defaults_of(
    prepared: &PreparedTask,
    module: &str,
    collections: &[Text],
    context: &Context,
) -> Result<Map> {
    let (mut written, mut arguments) = (Map::new(), Map::new());
    for level in prepared.task.level.outermost_first() {
        let entries = level.keywords.values(Keyword::ModuleDefaults).iter().filter_map(Value::as_map);
        entries.for_each(|entries| written.update(entries));
    }
    for entry in prepared.batch.run.project.plugins.defaults_for(module, collections, &written) {
        arguments.update(&mapping(&entry, "`module_defaults`", context)?);
    }
    Ok(arguments)
}

pub fn render(arguments: Map, context: &Context, is_raw: impl Fn(&str) -> bool) -> Result<Map> {
    let mut rendered = Map::new().at(arguments.origin.clone());
    for (name, mut value) in arguments {
        if !name.as_str().is_some_and(&is_raw) {
            value = context.render(&value).map_err(|error| error.at(name.origin()))?;
        }
        if !matches!(value, Value::Omit) {
            rendered.set(name, value);
        }
    }
    Ok(rendered)
}

pub fn environment(prepared: &PreparedTask, context: &Context) -> Result<Vec<(String, String)>> {
    let keywords = Keywords { level: &prepared.task.level, context };
    let gathers_facts = matches!(prepared.info.builtin, Some("setup" | "gather_facts"));
    let mut environment = Map::new();
    for level in prepared.task.level.outermost_first() {
        let Some(setting) = level.keywords.get(Keyword::Environment) else { continue };
        let rendered = match keywords.render(setting) {
            // A play's environment often builds on the facts that this very task gathers.
            Err(error)
                if gathers_facts
                    && matches!(
                        error.undefined_name.as_deref(),
                        Some("ansible_env" | "ansible_facts" | "env")
                    ) =>
            {
                continue;
            }
            rendered => rendered?,
        };
        for entry in rendered.one_or_many() {
            match entry {
                Value::Map(variables) => environment.update(variables),
                empty if !empty.is_truthy() => {}
                _ => {
                    let warning = Diagnostic::new("`environment` must be a mapping, so this sets nothing");
                    context.task_scope().warn_in_result(warning.at(setting.origin.as_ref()));
                }
            }
        }
    }
    Ok(environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

pub struct Defaults(pub Arc<PreparedTask>);

impl ModuleDefaults for Defaults {
    fn under(&self, module: &str, given: Map, context: &Context) -> Result<Map> {
        let mut defaults = defaults_of(&self.0, module, &[], context)?;
        defaults.retain(|name, _| !given.contains_key(name));
        let mut arguments = render(defaults, context, |_| false)?;
        arguments.update(&given);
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
