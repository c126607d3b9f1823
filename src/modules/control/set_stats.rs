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
        per_host: bool = false,
        /// Add them to earlier figures of the same name, not replace those.
        aggregate: bool = true,
    }
}

impl Module for SetStats {
    async fn run(self, task: &TaskContext) -> Result<Outcome> {
        let Self { data, per_host, aggregate } = self;
        let given = data.unwrap_or_else(|| Map::new().into());
        let Some(given) = given.as_map() else {
            return Err(Diagnostic::new("The 'data' option needs to be a dictionary/hash").at(given.origin()));
        };
        let data = given
            .iter()
            .map(|(key, value)| Ok((variable_name(key, task)?, value)))
            .collect::<Result<Map>>()?;
        let stats =
            Map::new().with("data", data.clone()).with("per_host", per_host).with("aggregate", aggregate);
        Ok(Outcome::ok().with("ansible_stats", stats).with_effect(Effect::Stats {
            data,
            per_host,
            aggregate,
        }))
    }
}
