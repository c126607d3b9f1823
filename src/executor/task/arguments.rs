//! A module's arguments and environment, gathered from every place that gives them and templated.

use super::TaskExecutor;
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::ModuleDefaults;
use crate::playbook::{FREE_FORM, Keyword};
use crate::template::Context;
use crate::value::{Map, Text, Value};

impl TaskExecutor {
    /// `module_defaults`, then `args`, then the task's own arguments, not yet templated.
    pub(super) fn gather_arguments(&self, module: &str, takes_text: bool, context: &Context) -> Result<Map> {
        let task = self.task();
        let mut arguments =
            self.defaults_of(module, &self.prepared.collections, context)?.at(task.arguments.origin.clone());
        if let Some(templated_args) = &task.templated_args {
            arguments.update(&mapping(&templated_args.into(), "`args`", context)?);
        }
        let mut own = Map::clone(&task.arguments);
        // `module: "{{ mapping }}"` gives all the arguments at once.
        let whole =
            own.get(FREE_FORM).filter(|text| !takes_text && text.as_text().is_some_and(Text::is_template));
        if let Some(Value::Map(whole)) = whole.map(|text| context.render(text)).transpose()? {
            own.take(FREE_FORM);
            arguments.update(&whole);
        }
        arguments.update(&own);
        Ok(arguments)
    }

    /// Not yet templated.
    fn defaults_of(&self, module: &str, collections: &[Text], context: &Context) -> Result<Map> {
        let (plugins, mut arguments) = (&self.batch().run.project.plugins, Map::new());
        for entry in plugins.defaults_for(module, collections, &self.module_defaults()) {
            arguments.update(&mapping(&entry, "`module_defaults`", context)?);
        }
        Ok(arguments)
    }

    /// An inner entry for a module replaces the outer one whole.
    fn module_defaults(&self) -> Map {
        let levels = self.task().level.outermost_first();
        let mut defaults = Map::new();
        let written = levels.iter().flat_map(|level| level.keywords.values(Keyword::ModuleDefaults));
        written.filter_map(Value::as_map).for_each(|entries| defaults.update(entries));
        defaults
    }

    pub(super) fn render_arguments(
        &self,
        arguments: Map,
        context: &Context,
        is_raw: impl Fn(&str) -> bool,
    ) -> Result<Map> {
        let mut rendered = Map::new().at(arguments.origin.clone());
        for (name, value) in arguments {
            let value = if name.as_str().is_some_and(&is_raw) {
                value
            } else {
                context.render(&value).map_err(|error| error.at(name.origin()))?
            };
            if !matches!(value, Value::Omit) {
                rendered.set(name, value);
            }
        }
        Ok(rendered)
    }

    pub(super) fn environment(&self, context: &Context) -> Result<Map> {
        let mut environment = Map::new();
        for level in self.task().level.outermost_first() {
            let Some(setting) = level.keywords.get(Keyword::Environment) else { continue };
            let rendered = match self.keywords(context).render(setting) {
                // A play's environment often builds on the facts that this very task gathers.
                Err(error)
                    if self.gathers_facts()
                        && ["ansible_env", "ansible_facts", "'env'"]
                            .iter()
                            .any(|name| error.message.contains(name)) =>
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
                        let warning =
                            Diagnostic::new("`environment` must be a mapping, so this sets nothing");
                        self.batch().run.project.events.warn_in_result(warning.at(setting.origin.as_ref()));
                    }
                }
            }
        }
        Ok(environment)
    }

    fn gathers_facts(&self) -> bool {
        matches!(self.prepared.info.builtin, Some("setup" | "gather_facts"))
    }
}

impl ModuleDefaults for TaskExecutor {
    fn under(&self, module: &str, given: Map, context: &Context) -> Result<Map> {
        let mut defaults = self.defaults_of(module, &[], context)?;
        defaults.retain(|name, _| !given.contains_key(name));
        let mut arguments = self.render_arguments(defaults, context, |_| false)?;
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
