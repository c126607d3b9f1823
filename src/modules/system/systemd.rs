use super::service_state::State;
use crate::host::{Command, Output};
use crate::modules::commands::last_step::{self, LastStep};
use crate::modules::prelude::*;
use crate::modules::tools::{Options, complaint, failure, refuse, script};

choices! {
    enum Scope { System = "system", User = "user", Global = "global" }
}

parameters! {
    /// Starts, stops, enables or masks a systemd unit.
    #[needs = "`systemctl`"]
    #[starts_jobs]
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
struct Unit {
    properties: Map,
    enablement: Enablement,
    has_script: bool,
    /// Its init script has a link in a runlevel.
    is_in_runlevel: bool,
    is_offline: bool,
}

/// What `systemctl is-enabled --full` says.
struct Enablement {
    word: String,
    status: i32,
    /// It went on to list links that `disable` would remove.
    has_links: bool,
}

impl Enablement {
    fn read(output: &Output) -> Self {
        let text = output.stdout_text();
        let (links, words): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with(' '));
        let word = words.last().map_or_else(String::new, |word| (*word).to_owned());
        Self { word, status: output.status, has_links: !links.is_empty() }
    }
}

impl Unit {
    fn read(show: &Output, is_enabled: &Output, surroundings: &Output) -> Self {
        let has = |word| surroundings.stdout_text().lines().any(|line| line == word);
        Self {
            properties: properties(&show.stdout_text()),
            enablement: Enablement::read(is_enabled),
            has_script: has("script"),
            is_in_runlevel: has("script") && has("linked"),
            is_offline: has("offline"),
        }
    }

    /// The word for an alias, or for a template with instances, does not say whether it is enabled. Its links do.
    fn starts_at_boot(&self, scope: Scope) -> bool {
        match (self.enablement.status, self.enablement.word.as_str()) {
            (0, "enabled-runtime" | "indirect" | "alias") => self.enablement.has_links,
            (0, _) => true,
            (_, "disabled") => false,
            _ => scope == Scope::System && self.is_in_runlevel,
        }
    }

    /// Why systemd cannot use a unit file that is there.
    fn load_error(&self) -> Option<&str> {
        match self.property("LoadState")? {
            "not-found" | "masked" => None,
            _ => self.property("LoadError"),
        }
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).and_then(Value::as_str)
    }

    fn is_known_to_systemd(&self) -> bool {
        !["", "not-found"].contains(&self.property("LoadState").unwrap_or(&self.enablement.word))
    }

    fn exists(&self) -> bool {
        self.has_script || self.is_known_to_systemd()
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
        let prepared = self.prepare(task).await;
        if let Some(limit) = task.async_limit.filter(|_| !task.check_mode) {
            return last_step::start(prepared, limit, task).await;
        }
        let (outcome, last) = prepared?;
        if let Some(last) = last {
            act(task, last).await?;
        }
        Ok(outcome)
    }
}

async fn act(task: &ModuleContext, step: LastStep) -> ModuleResult<()> {
    if task.check_mode {
        return Ok(());
    }
    let output = task.host.run(step.command).await?;
    if output.succeeded() { Ok(()) } else { Err(failure(step.failure + &complaint(&output), &output)) }
}

impl Systemd {
    /// Does all but start or stop the unit, and gives the result for when that is done too.
    async fn prepare(&mut self, task: &ModuleContext) -> ModuleResult<(TaskResult, Option<LastStep>)> {
        self.check(task)?;
        for (verb, wanted) in [("daemon-reload", self.daemon_reload), ("daemon-reexec", self.daemon_reexec)] {
            if wanted && !task.check_mode {
                let [output, surroundings] =
                    task.run_all([self.systemctl(verb), script(SURROUNDINGS)]).await?;
                if !output.succeeded() {
                    let message = format!("failure {} during {verb}: {}", output.status, complaint(&output));
                    if !surroundings.stdout_text().contains("offline") {
                        return Err(failure(message, &output));
                    }
                    task.warn(format!(
                        "Target is a chroot or systemd is offline, so this is passed over: {message}"
                    ));
                }
            }
        }
        let outcome = TaskResult::ok().with("name", self.name.clone());
        let Some(name) = self.name.as_deref().filter(|name| !name.is_empty()) else {
            return Ok((outcome.with("status", Map::new()), None));
        };
        let mut unit = self.observe(task, name).await?;
        if !unit.exists() && (self.enabled.is_some() || self.state.is_some()) {
            return refuse(format!("Could not find the requested service {name}: host"));
        }
        let run = self.verb_for_state(task, name, &unit)?;
        let mut changed = false;
        if let Some(masked) = self.masked
            && masked != (unit.enablement.word == "masked")
        {
            act(task, self.step(if masked { "mask" } else { "unmask" }, name)).await?;
            changed = true;
            // A mask hides whether the unit is enabled.
            if self.enabled.is_some() && !task.check_mode {
                unit.enablement = Enablement::read(&task.host.run(self.is_enabled(name)).await?);
            }
        }
        if let Some(enabled) = self.enabled
            && enabled != unit.starts_at_boot(self.scope)
        {
            act(task, self.step(if enabled { "enable" } else { "disable" }, name)).await?;
            changed = true;
        }
        let outcome = outcome.with_changed(changed || run.is_some()).with("status", unit.properties);
        let outcome =
            outcome.with_some("enabled", self.enabled).with_some("state", self.state.map(State::afterwards));
        Ok((outcome, run.map(|verb| self.step(verb, name))))
    }

    fn check(&mut self, task: &ModuleContext) -> ModuleResult<()> {
        if let Some(is_user) = self.user {
            task.scope.old_syntax(task.origin.as_ref(), "`systemd` no longer has `user`", "write `scope`")?;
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

    fn is_enabled(&self, name: &str) -> Command {
        self.systemctl("is-enabled").args(["--full", "--", name])
    }

    async fn observe(&self, task: &ModuleContext, name: &str) -> ModuleResult<Unit> {
        let about = |verb| self.systemctl(verb).args(["--", name]);
        let [show, is_enabled, surroundings] =
            task.run_all([about("show"), self.is_enabled(name), script(SURROUNDINGS).arg(name)]).await?;
        let mut unit = Unit::read(&show, &is_enabled, &surroundings);
        // A template has no properties to show.
        if !show.succeeded() && !unit.exists() && !unit.is_offline && !name.contains('@') {
            return Err(failure(complaint(&show), &show));
        }
        // An old systemctl on a new kernel stops in the middle of the properties.
        if !show.succeeded() && !unit.properties.is_empty() && unit.property("ActiveState").is_none() {
            unit.properties.set("ActiveState", task.host.run(about("is-active")).await?.stdout_text().trim());
        }
        if let Some(error) = unit.load_error() {
            return refuse(format!("Error loading unit file '{name}': {error}"));
        }
        if unit.has_script && !unit.is_known_to_systemd() {
            task.warn(format!(
                "The service ({name}) is actually an init script but the system is managed by systemd"
            ));
        }
        Ok(unit)
    }

    fn step(&self, verb: &str, name: &str) -> LastStep {
        LastStep {
            command: self.systemctl(verb).args(["--", name]),
            failure: format!("Unable to {verb} service {name}: "),
        }
    }

    fn verb_for_state(
        &self,
        task: &ModuleContext,
        name: &str,
        unit: &Unit,
    ) -> ModuleResult<Option<&'static str>> {
        match (self.state, unit.property("ActiveState")) {
            (None, _) => Ok(None),
            (Some(State::Stopped), Some("deactivating")) => Ok(Some("stop")),
            (Some(state), Some(activity)) => Ok(state.verb(["active", "activating"].contains(&activity))),
            (Some(_), None) if unit.is_offline => {
                task.warn("Target is a chroot or systemd is offline, so the service's state is left alone");
                Ok(None)
            }
            (Some(_), None) => refuse(format!("Service {name} is in unknown state: is systemd running?")),
        }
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
