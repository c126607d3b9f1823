use crate::modules::prelude::*;
use crate::modules::tools::{refuse, tool};

choices! {
    enum Selection { Install = "install", Hold = "hold", Deinstall = "deinstall", Purge = "purge" }
}

parameters! {
    /// Puts a Debian package on hold, or otherwise changes its selection.
    #[needs = "`dpkg`"]
    pub struct DpkgSelections {
        /// The package.
        name: String,
        /// What dpkg should do with it.
        selection: Selection,
    }
}

impl Module for DpkgSelections {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let Self { name, selection } = self;
        let line = task.query(tool(["dpkg", "--get-selections", "--", &name])).await?;
        let Some(before) = line.split_whitespace().nth(1) else {
            return refuse(format!("Failed to find package '{name}' to perform selection '{selection}'."));
        };
        let changed = before != selection.to_string();
        if changed {
            let input = format!("{name} {selection}\n").into_bytes();
            task.apply(vec![tool(["dpkg", "--set-selections"]).stdin(input).transaction()]).await?;
        }
        Ok(TaskResult::changed(changed).with("before", before).with("after", selection))
    }
}
