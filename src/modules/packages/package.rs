use crate::modules::facts::setup;
use crate::modules::prelude::*;
use crate::modules::tools::not_built_in;
use crate::names::PluginKind;

parameters! {
    /// Installs or removes packages with the host's own manager: `apt`, `dnf`, `yum` and `apk` are built in.
    #[runs("apk", "apt", "dnf", "dnf5", "yum")]
    pub struct Package {
        /// The module to use. By default the variable `ansible_package_use`, or else the fact `pkg_mgr`.
        r#use: String = "auto",
        /// `name`, `state` and any other parameter of that module.
        #[rest]
        arguments: Map,
    }
}

impl Module for Package {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let named =
            if self.r#use == "auto" { task.host_setting("ansible_package_use")? } else { Some(self.r#use) };
        let manager = match named {
            Some(manager) => manager,
            None => setup::fact(task, "pkg_mgr").await?,
        };
        let builtin = task.resolver.builtin(PluginKind::Module, &manager);
        match builtin
            .filter(|name| ["apt", "dnf", "dnf5", "yum", "apk"].contains(name))
            .and_then(crate::modules::find)
        {
            Some(module) => Ok(module.run(task.with_defaults_of(&manager, self.arguments)?, task).await?),
            None if manager == "unknown" => Err(Diagnostic::new("Could not detect a package manager")
                .hint("name its module with `use`")
                .into()),
            None => Err(not_built_in(format_args!("the package manager `{manager}`")).into()),
        }
    }
}
