use super::variable_name;
use crate::modules::Effect;
use crate::modules::prelude::*;

parameters! {
    /// Records figures for the end of the run. `show_custom_stats` prints them.
    #[controller]
    pub struct SetStats {
        /// The figures, by name.
        data: Option<Value>,
        /// Keep them for this host, not for the whole run.
        per_host: Value = false,
        /// Add them to earlier figures of the same name, not replace those.
        aggregate: Value = true,
    }
}

impl Module for SetStats {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let (per_host, aggregate) = (switch(&self.per_host, task), switch(&self.aggregate, task));
        let given = self.data.unwrap_or_else(|| Map::new().into());
        let Some(given) = given.as_map() else {
            return Err(Diagnostic::new("The 'data' option needs to be a dictionary/hash")
                .at(given.origin())
                .into());
        };
        let data = given
            .iter()
            .map(|(key, value)| Ok((variable_name(key, task)?, value)))
            .collect::<Result<Map>>()?;
        let stats =
            Map::new().with("data", data.clone()).with("per_host", per_host).with("aggregate", aggregate);
        Ok(TaskResult::ok().with("ansible_stats", stats).with_effect(Effect::Stats {
            data,
            per_host,
            aggregate,
        }))
    }
}

/// Here alone, Ansible takes anything that is not a boolean for false.
fn switch(value: &Value, task: &ModuleContext) -> bool {
    value.to_switch().unwrap_or_else(|| {
        task.warn(format!("{} is not a boolean, so it counts as false", value.repr()));
        false
    })
}
