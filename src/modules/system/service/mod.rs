//! The `service` module: hands a service to whatever manages it.

mod scripts;

use super::service_state::State;
use super::systemd::Systemd;
use crate::modules::Builtin;
use crate::modules::facts::setup;
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, refuse, script};
use crate::names::{PluginKind, PluginName};

parameters! {
    /// Starts, stops or enables a service. Where systemd runs, it also takes the parameters of `systemd_service`.
    #[needs = "systemd, SysV init scripts or OpenRC (which is untested)"]
    #[runs("systemd", "systemd_service", "sysvinit")]
    pub struct Service {
        /// The service.
        name: Option<String>,
        /// Whether it should run.
        state: Option<State>,
        /// Whether it should start at boot.
        enabled: Option<bool>,
        /// More arguments for the init script.
        #[aliases("args")]
        arguments: Option<String>,
        /// Text in the list of processes that shows the service to be running.
        pattern: Option<String>,
        /// Seconds between stopping and starting, on a restart.
        sleep: Option<u32>,
        /// The OpenRC runlevel; by default `default`.
        runlevel: Option<String>,
        /// The service manager, such as `systemd` or `sysvinit`.
        r#use: String = "auto",
        /// Parameters for `systemd_service`.
        #[rest]
        others: Map,
    }
}

impl Module for Service {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.state = self.state.map(|state| state.modernized(task)).transpose()?;
        let written = match self.r#use.to_lowercase() {
            auto if auto == "auto" => setup::fact(task, "service_mgr").await?,
            named => named,
        };
        let manager = match PluginName::parse(&written).in_core() {
            Some(manager) if !task.resolver.is_in_project(PluginKind::Module, &written) => manager.to_owned(),
            _ => return Err(not_built_in(format_args!("the service manager `{written}`")).into()),
        };
        match manager.as_str() {
            "systemd" | "systemd_service" => return Ok(self.through_systemd(&manager, task).await?),
            "sysvinit" if !task.with_defaults_of(&manager, Map::new())?.is_empty() => {
                return Err(not_built_in(format_args!("`service` with defaults for `{manager}`")).into());
            }
            "launchd" | "bsdinit" | "upstart" | "runit" | "svc" | "openwrt_init" | "smf" => {
                return Err(not_built_in(format_args!("the service manager `{manager}`")).into());
            }
            "sysvinit" | "openrc" => {}
            _ if task.host.run(script("[ -d /run/systemd/system ]")).await?.succeeded() => {
                return Ok(self.through_systemd("systemd", task).await?);
            }
            _ => {}
        }
        if let Some(name) = self.others.keys().next() {
            return refuse(format!(
                "Unsupported parameters for (service) module on a host without systemd: {name}"
            ));
        }
        match &self.name {
            None => refuse("missing required arguments: name"),
            Some(_) if self.state.is_none() && self.enabled.is_none() => {
                refuse("one of the following is required: state, enabled")
            }
            Some(name) => self.through_script(task, name, manager == "sysvinit").await,
        }
    }
}

impl Service {
    async fn through_systemd(self, module: &str, task: &ModuleContext) -> Result<TaskResult> {
        static SYSTEMD: Builtin = Builtin::of::<Systemd>(&["systemd"]);
        let unused = [
            ("arguments", self.arguments.is_some()),
            ("pattern", self.pattern.is_some()),
            ("runlevel", self.runlevel.is_some()),
            ("sleep", self.sleep.is_some()),
        ];
        for (name, _) in unused.into_iter().filter(|(_, is_given)| *is_given) {
            task.warn(format!("Ignoring \"{name}\" as it is not used in \"systemd\""));
        }
        let mut arguments =
            self.others.with("name", self.name).with("state", self.state).with("enabled", self.enabled);
        arguments.retain(|_, value| !value.is_null());
        SYSTEMD.run(task.with_defaults_of(module, arguments)?, task).await
    }
}
