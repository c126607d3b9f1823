//! A module's arguments and environment, templated.

use std::sync::Arc;

use super::prepared::PreparedTask;
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::ModuleDefaults;
use crate::playbook::{Keyword, Setting};
use crate::project::Keywords;
use crate::template::Context;
use crate::value::{Map, Value};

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
    // A play's environment often builds on facts, and its first tasks run before there are any.
    let render = |setting: &Setting, value: &Value| {
        keywords.render(&Setting { value: value.clone(), ..setting.clone() }).or_else(|error| {
            match error.undefined_name.as_deref() {
                Some("ansible_env") => Ok(Value::Omit),
                Some("ansible_facts" | "env") if gathers_facts => Ok(Value::Omit),
                _ => Err(error),
            }
        })
    };
    let mut environment = Map::new();
    for level in prepared.task.level.outermost_first() {
        let Some(setting) = level.keywords.get(Keyword::Environment) else { continue };
        for written in setting.value.one_or_many() {
            if let Value::Map(variables) = written {
                for (name, value) in variables.iter() {
                    match render(setting, value)? {
                        Value::Omit => {}
                        value => environment.set(name, value),
                    }
                }
                continue;
            }
            for entry in render(setting, written)?.one_or_many() {
                match entry {
                    Value::Map(variables) => environment.update(variables),
                    empty if matches!(empty, Value::Omit) || !empty.is_truthy() => {}
                    _ => {
                        let warning =
                            Diagnostic::new("`environment` must be a mapping, so this sets nothing");
                        context.task_scope().warn_in_result(warning.at(setting.origin.as_ref()));
                    }
                }
            }
        }
    }
    Ok(environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

pub struct Defaults(pub Arc<PreparedTask>);

impl ModuleDefaults for Defaults {
    fn under(&self, module: &str, given: Map, context: &Context) -> Result<Map> {
        let mut defaults = self.0.batch.run.project.module_defaults(&self.0.task, module, &[], context)?;
        defaults.retain(|name, _| !given.contains_key(name));
        let mut arguments = render(defaults, context, |_| false)?;
        arguments.update(&given);
        Ok(arguments)
    }
}
