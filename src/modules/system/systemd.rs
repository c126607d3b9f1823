use super::service::State;
use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::tools::{Options, complaint, failure, refuse, script};

choices! {
    enum Scope { System = "system", User = "user", Global = "global" }
}

parameters! {
    /// Starts, stops, enables or masks a systemd unit.
    #[needs = "`systemctl`"]
    pub struct Systemd {
        /// The unit.
        #[aliases("service", "unit")]
        name: Option<String>,
        /// Whether it should run. `restarted` and `reloaded` also start it.
        state: Option<State>,
        /// Whether it should start at boot.
        enabled: Option<bool>,
        /// Whether it should be impossible to start.
        masked: Option<bool>,
        /// Have systemd read its unit files again first.
        #[aliases("daemon-reload")]
        daemon_reload: bool = false,
        /// Have systemd restart itself first.
        #[aliases("daemon-reexec")]
        daemon_reexec: bool = false,
        /// Whose units these are.
        scope: Scope = "system",
        /// Do not wait for the unit to start or stop.
        no_block: bool = false,
        /// Replace links that are in the way.
        force: Option<bool>,
        /// Dropped by Ansible: write `scope: user`.
        user: Option<bool>,
    }
}

const SYSTEMCTL: &str = r#"need systemctl
[ -n "${XDG_RUNTIME_DIR:-}" ] || export XDG_RUNTIME_DIR="/run/user/$(id -u)"
exec systemctl "$@""#;

/// Prints what else bears on the unit `$1`: an init script, and a systemd that cannot be asked.
const SURROUNDINGS: &str = r#"[ ! -e "/etc/init.d/$1" ] || echo script
for link in /etc/rc?.d/S??"$1"; do [ ! -e "$link" ] || echo linked; done
if [ "${SYSTEMD_OFFLINE:-}" = 1 ] || { [ -d /proc/1/root/. ] && ! [ / -ef /proc/1/root/. ]; }; then echo offline; fi"#;

/// What the host says of a unit.
#[derive(Default)]
struct Unit {
    properties: Map,
    /// As `systemctl is-enabled` puts it.
    enablement: String,
    starts_at_boot: bool,
    has_script: bool,
    is_offline: bool,
}

impl Unit {
    fn read(show: &Output, is_enabled: &Output, surroundings: &Output) -> Self {
        let has = |word| surroundings.stdout_text().lines().any(|line| line == word);
        let enablement = is_enabled.stdout_text().lines().last().unwrap_or_default().to_owned();
        let starts_at_boot = match is_enabled.status {
            0 => !["enabled-runtime", "indirect", "alias"].contains(&enablement.as_str()),
            _ => has("linked") && !["disabled", "masked"].contains(&enablement.as_str()),
        };
        let properties = properties(&show.stdout_text());
        Self { properties, enablement, starts_at_boot, has_script: has("script"), is_offline: has("offline") }
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).and_then(Value::as_str)
    }

    fn exists(&self) -> bool {
        let known = self.property("LoadState").unwrap_or(&self.enablement);
        self.has_script || !["", "not-found"].contains(&known)
    }
}

/// Only the value of an `Exec` property, in braces, can run over several lines.
fn properties(text: &str) -> Map {
    let mut properties = Map::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((name, start)) = line.split_once('=') else { continue };
        let mut value = start.to_owned();
        while name.starts_with("Exec") && value.starts_with('{') && !value.trim_end().ends_with('}') {
            let Some(more) = lines.next() else { break };
            value.extend(["\n", more]);
        }
        properties.set(name, value.trim());
    }
    properties
}

impl Module for Systemd {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.check(task)?;
        for (verb, wanted) in [("daemon-reload", self.daemon_reload), ("daemon-reexec", self.daemon_reexec)] {
            if wanted && !task.check_mode {
                let [output, surroundings] =
                    task.run_all([self.systemctl(verb), script(SURROUNDINGS)]).await?;
                if !output.succeeded() && !surroundings.stdout_text().contains("offline") {
                    return Err(failure(
                        format!("failure {} during {verb}: {}", output.status, complaint(&output)),
                        &output,
                    ));
                }
            }
        }
        let outcome = TaskResult::ok().with("name", self.name.clone());
        let Some(name) = self.name.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(outcome.with("status", Map::new()));
        };
        let about = |verb| self.systemctl(verb).args(["--", name]);
        let [show, is_enabled, surroundings] =
            task.run_all([about("show"), about("is-enabled"), script(SURROUNDINGS).arg(name)]).await?;
        let unit = Unit::read(&show, &is_enabled, &surroundings);
        if !show.succeeded() && !unit.exists() && !unit.is_offline && !name.contains('@') {
            return Err(failure(complaint(&show), &show));
        }
        let verbs = self.decide(task, name, &unit)?;
        for verb in verbs.iter().filter(|_| !task.check_mode) {
            let output = task.host.run(about(verb)).await?;
            if !output.succeeded() {
                return Err(failure(
                    format!("Unable to {verb} service {name}: {}", complaint(&output)),
                    &output,
                ));
            }
        }
        let outcome = outcome.with_changed(!verbs.is_empty()).with("status", unit.properties);
        Ok(outcome.with_some("enabled", self.enabled).with_some("state", self.state.map(State::afterwards)))
    }
}

impl Systemd {
    fn check(&mut self, task: &ModuleContext) -> ModuleResult<()> {
        if let Some(is_user) = self.user {
            task.policy.old_syntax(
                task.origin.as_ref(),
                "`systemd` no longer has `user`",
                "write `scope`",
            )?;
            self.scope = if is_user { Scope::User } else { self.scope };
        }
        self.state = self.state.map(|state| state.modernized(task)).transpose()?;
        match &self.name {
            None if self.state.is_some() || self.enabled.is_some() || self.masked.is_some() => {
                refuse("missing parameter(s) required by `state`, `enabled` or `masked`: name")
            }
            Some(name) if name.contains(['*', '?', '[']) => {
                refuse(format!("This module does not currently support using glob patterns: {name}"))
            }
            _ => Ok(()),
        }
    }

    fn systemctl(&self, verb: &str) -> Command {
        script(SYSTEMCTL)
            .flag(&format!("--{}", self.scope), self.scope != Scope::System)
            .flag("--no-block", self.no_block)
            .flag("--force", self.force == Some(true))
            .arg(verb)
    }

    /// What to ask of `systemctl`, in order.
    fn decide(&self, task: &ModuleContext, name: &str, unit: &Unit) -> ModuleResult<Vec<&'static str>> {
        if !unit.exists() && (self.enabled.is_some() || self.state.is_some()) {
            return refuse(format!("Could not find the requested service {name}: host"));
        }
        let mask = self.masked.filter(|masked| *masked != (unit.enablement == "masked"));
        let enable = self.enabled.filter(|enabled| *enabled != unit.starts_at_boot);
        let run = match (self.state, unit.property("ActiveState")) {
            (None, _) => None,
            (Some(State::Stopped), Some("deactivating")) => Some("stop"),
            (Some(state), Some(activity)) => state.verb(["active", "activating"].contains(&activity)),
            (Some(_), None) if unit.is_offline => {
                task.warn("Target is a chroot or systemd is offline, so the service's state is left alone");
                None
            }
            (Some(_), None) => {
                return refuse(format!("Service {name} is in unknown state: is systemd running?"));
            }
        };
        let mask = mask.map(|masked| if masked { "mask" } else { "unmask" });
        let enable = enable.map(|enabled| if enabled { "enable" } else { "disable" });
        Ok([mask, enable, run].into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_may_span_lines() {
        let shown =
            properties("Description={odd\nExecStart={ path=/bin/sh ; argv[]=a=1\nb ; }\nId=a.service\n");
        assert_eq!(
            shown.keys().map(Value::to_string).collect::<Vec<_>>(),
            ["Description", "ExecStart", "Id"]
        );
    }
}
