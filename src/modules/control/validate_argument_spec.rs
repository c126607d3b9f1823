use super::argument_spec;
use crate::modules::prelude::*;

parameters! {
    /// Checks variables against an argument specification, as a role's `meta/argument_specs.yml` does.
    #[controller]
    pub struct ValidateArgumentSpec {
        /// The options, by name.
        argument_spec: Map,
        /// Values that take the place of variables.
        provided_arguments: Option<Map>,
        /// Returned as it is, to say what was checked.
        validate_args_context: Option<Value>,
    }
}

impl Module for ValidateArgumentSpec {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let mut arguments = self.provided_arguments.unwrap_or_default();
        for name in self.argument_spec.keys() {
            if !arguments.contains_key(name)
                && let Some(value) = task.template.variable(&name.to_text())?
                && !matches!(value, Value::Omit)
            {
                arguments.set(name, value);
            }
        }
        let problems = argument_spec::problems(&self.argument_spec, arguments);
        let outcome = if problems.is_empty() {
            TaskResult::ok().with("msg", "The arg spec validation passed")
        } else {
            TaskResult::failed(format!("Validation of arguments failed:\n{}", problems.join("\n")))
                .with("argument_spec_data", self.argument_spec)
                .with("argument_errors", Value::list(problems))
        };
        Ok(outcome
            .with("validate_args_context", self.validate_args_context.unwrap_or_else(|| Map::new().into())))
    }
}
