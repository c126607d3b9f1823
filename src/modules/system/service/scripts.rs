//! Services that are scripts in `/etc/init.d`: SysV's and OpenRC's.

use super::Service;
use crate::host::{Command, Output, split_words};
use crate::modules::prelude::*;
use crate::modules::system::service_state::State;
use crate::modules::tools::{complaint, failure, refuse, script, tool};

/// Fails unless the service `$1` exists, and prints whether it starts at boot (in OpenRC's runlevel `$2`).
const SURVEY: &str = r#"[ -f "/etc/init.d/$1" ] || exit 1
for link in /etc/rc?.d/S??"$1" /etc/init.d/rc?.d/S??"$1" "/etc/runlevels/$2/$1"; do
  [ ! -e "$link" ] || echo enabled
done"#;

const ENABLE: &str = r#"if has rc-update; then rc-update add "$1" "$2"
elif has update-rc.d; then update-rc.d "$1" defaults && update-rc.d "$1" enable
else need chkconfig; chkconfig --add "$1" && chkconfig "$1" on; fi"#;

const DISABLE: &str = r#"if has rc-update; then rc-update delete "$1" "$2"
elif has update-rc.d; then update-rc.d "$1" disable
else need chkconfig; chkconfig "$1" off; fi"#;

/// Scripts are careless with their status, so a one-line answer is read too.
fn is_running(name: &str, status: &Output) -> bool {
    let said = status.stdout_text().to_lowercase().replace(&name.to_lowercase(), "");
    let signs = ["stop", "is dead", "dead but", "could not access pid file", "inactive", "not running"];
    status.succeeded() && !(said.lines().count() <= 1 && signs.iter().any(|sign| said.contains(sign)))
}

/// The fields that Ansible's `sysvinit` module gives for each of its two jobs.
fn report(changed: bool, output: Option<&Output>) -> Map {
    Map::new()
        .with("changed", changed)
        .with("rc", output.map(|output| output.status))
        .with("stdout", output.map(|output| output.stdout_text().into_owned()))
        .with("stderr", output.map(|output| output.stderr_text().into_owned()))
}

impl Service {
    pub(super) async fn through_script(
        &self,
        task: &ModuleContext,
        name: &str,
        is_sysvinit: bool,
    ) -> ModuleResult<TaskResult> {
        let about = |text| script(text).args([name, self.runlevel.as_deref().unwrap_or("default")]);
        let status = match self.pattern {
            Some(_) => script("ps auxww 2>/dev/null || ps"),
            None => init_script(name, "status"),
        };
        let [survey, status] = task.run_all([about(SURVEY), status]).await?;
        if !survey.succeeded() {
            return refuse(format!("Could not find the requested service {name}: no script in /etc/init.d"));
        }
        let is_running = match &self.pattern {
            Some(pattern) => {
                status.stdout_text().lines().any(|line| line.contains(pattern) && !line.contains("ps auxww"))
            }
            None => is_running(name, &status),
        };
        let switch = self.enabled.filter(|enabled| *enabled == survey.stdout.is_empty());
        let switched =
            task.apply(switch.iter().map(|on| about(if *on { ENABLE } else { DISABLE })).collect()).await?;
        let verbs = self.verbs(is_running, is_sysvinit);
        let last = self.drive(task, name, &verbs).await?;
        let outcome = TaskResult::changed(switch.is_some() || !verbs.is_empty()).with("name", name);
        if !is_sysvinit {
            return Ok(outcome
                .with_some("enabled", self.enabled)
                .with_some("state", self.state.map(State::afterwards)));
        }
        let jobs = Map::new().with("enabled", report(switch.is_some(), switched.first())).with(
            self.state.map_or("null".into(), |state| state.to_string()),
            report(!verbs.is_empty(), last.as_ref()),
        );
        Ok(outcome.with("status", jobs))
    }

    fn verbs(&self, is_running: bool, is_sysvinit: bool) -> Vec<&'static str> {
        match self.state {
            Some(State::Restarted) => vec!["stop", "start"],
            Some(State::Reloaded) if is_sysvinit => vec!["reload"],
            state => state.and_then(|state| state.verb(is_running)).into_iter().collect(),
        }
    }

    async fn drive(&self, task: &ModuleContext, name: &str, verbs: &[&str]) -> ModuleResult<Option<Output>> {
        let arguments = split_words(self.arguments.as_deref().unwrap_or_default())?;
        let mut last = None;
        for verb in verbs.iter().filter(|_| !task.check_mode) {
            if let Some(seconds) = self.sleep.filter(|_| last.is_some()) {
                tokio::time::sleep(std::time::Duration::from_secs(seconds.into())).await;
            }
            let output = task.host.run(init_script(name, verb).args(&arguments)).await?;
            if !output.succeeded() {
                return Err(failure(
                    format!("Failed to {verb} service: {name}: {}", complaint(&output)),
                    &output,
                ));
            }
            last = Some(output);
        }
        Ok(last)
    }
}

/// The daemon inherits this environment, so its locale is left as it is.
fn init_script(name: &str, verb: &str) -> Command {
    Command { environment: Vec::new(), chooses_locale: true, ..tool([&format!("/etc/init.d/{name}"), verb]) }
        .in_folder("/")
}
