use crate::modules::Effect;
use crate::modules::prelude::*;

parameters! {
    /// Puts the host into a group, which is created if need be.
    #[controller]
    pub struct GroupBy {
        /// The group's name. Spaces become `-`.
        key: String,
        /// The group's parent, or a list of them.
        parents: Value = "all",
    }
}

impl Module for GroupBy {
    async fn run(self, _: &TaskContext) -> Result<Outcome> {
        let group = self.key;
        let parents: Vec<_> = self.parents.one_or_many().iter().map(Value::to_string).collect();
        let outcome =
            Outcome::changed(true).with("add_group", &group).with("parent_groups", Value::list(&parents));
        Ok(outcome.with_effect(Effect::GroupBy { group, parents }))
    }
}
