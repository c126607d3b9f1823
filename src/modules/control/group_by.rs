use crate::modules::Effect;
use crate::modules::prelude::*;

parameters! {
    /// Puts the host into a group, which is created if need be.
    #[controller]
    pub struct GroupBy {
        /// The group's name.
        key: String,
        /// The group's parent, or a list of them. Spaces become `-`.
        parents: Value = "all",
    }
}

impl Module for GroupBy {
    async fn run(self, _: &ModuleContext) -> ModuleResult<TaskResult> {
        let parents: Vec<_> =
            self.parents.one_or_many().iter().map(|it| it.to_string().replace(' ', "-")).collect();
        let outcome = TaskResult::changed(true)
            .with("add_group", self.key.replace(' ', "-"))
            .with("parent_groups", Value::list(&parents));
        Ok(outcome.with_effect(Effect::GroupBy { group: self.key, parents }))
    }
}
