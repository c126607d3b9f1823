use super::variable_name;
use crate::modules::Effect;
use crate::modules::prelude::*;
use crate::scope::TaskScope;

parameters! {
    /// Sets variables on the host for the rest of the run.
    #[controller]
    #[takes_text]
    #[sets(Arguments)]
    pub struct SetFact {
        /// Also keep them as facts, and in the fact cache.
        cacheable: bool = false,
        /// The variables. Their names may be templates.
        #[rest]
        variables: Map,
    }
}

impl Module for SetFact {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.variables.is_empty() {
            return Err(Diagnostic::new(
                "No key/value pairs provided, at least one is required for this action to succeed",
            )
            .into());
        }
        let mut variables = Map::new();
        for (key, value) in self.variables {
            let name = variable_name(&key, task)?;
            let value = with_old_booleans(&name, value, &task.scope);
            variables.set(name, value);
        }
        let outcome = TaskResult::ok().with("ansible_facts", variables.clone());
        Ok(outcome.with_effect(Effect::SetFacts { variables, cacheable: self.cacheable }))
    }
}

/// Up to 2.18, four words became booleans.
fn with_old_booleans(name: &Value, value: Value, scope: &TaskScope) -> Value {
    let word = value.as_str().filter(|text| text.len() <= "false".len()).map(str::to_ascii_lowercase);
    let switch = match word.as_deref() {
        Some("true" | "yes") => true,
        Some("false" | "no") => false,
        _ => return value,
    };
    let what = || format!("`{name}` is set to text that ansible-core 2.18 turned into a boolean");
    if !scope.has_native_types() && scope.converts(name.origin(), what) { switch.into() } else { value }
}
