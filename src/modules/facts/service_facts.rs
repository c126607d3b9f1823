use std::collections::HashSet;

use crate::modules::prelude::*;
use crate::modules::tools::{complaint, script, tool};

parameters! {
    /// Lists the host's services in the fact `services`.
    #[needs = "`systemctl`, `service` or `rc-status`"]
    pub struct ServiceFacts {}
}

const SYSV: &str = r#"has service && ! has rc-status || exit 0
has chkconfig || exec service --status-all 2>&1
chkconfig --list 2>/dev/null | while read -r name _ _ _ level _; do
  [ -n "$level" ] || continue
  if service "$name" status >/dev/null 2>&1 </dev/null; then mark=+; else mark=-; fi
  echo "[ $mark ] $name $level"
done"#;

/// The states of a unit that say more than whether it is enabled.
const TROUBLE: [&str; 3] = ["not-found", "masked", "failed"];

impl Module for ServiceFacts {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let systemctl = |verb| {
            script(r#"[ -d /run/systemd/system ] && has systemctl || exit 0; systemctl "$1" --type=service --all --plain --no-legend --full"#).arg(verb)
        };
        let openrc = script("has rc-status && rc-status --all --nocolor");
        let commands = [script(SYSV), openrc, systemctl("list-units"), systemctl("list-unit-files")];
        let [sysv, openrc, units, files] = task.run_all(commands).await?;
        for (output, what) in [(&units, "list units"), (&files, "get unit files data")] {
            if !output.succeeded() {
                task.warn(format!("Could not {what} from systemd: {}", complaint(output).trim_end()));
            }
        }
        let mut services = from_sysv(&sysv.stdout_text());
        services.update(&from_openrc(&openrc.stdout_text()));
        let (units, files) = (units.stdout_text(), files.stdout_text());
        services.update(&from_systemd(&units, &files, &unlisted_states(task, &units, &files).await?));
        if services.is_empty() {
            return Ok(TaskResult::skipped(
                "Failed to find any services. This can be due to privileges or some other configuration issue.",
            ));
        }
        Ok(TaskResult::ok().with_facts(Map::new().with("services", services)))
    }
}

/// An alias is not listed among the units, although the unit behind it may be active.
/// systemd before 246 does not mark its aliases, so every file without a unit is asked about.
async fn unlisted_states(task: &ModuleContext, units: &str, files: &str) -> Result<Map> {
    let listed: HashSet<_> = names(units).collect();
    let unlisted: Vec<_> =
        names(files).filter(|name| !listed.contains(name) && !name.contains("@.")).collect();
    if unlisted.is_empty() {
        return Ok(Map::new());
    }
    let show = tool(["systemctl", "show", "--property=ActiveState", "--"]).args(unlisted.iter().copied());
    let output = task.host.run(show).await?;
    if !output.succeeded() {
        task.warn(format!(
            "Could not get the state of every unit from systemd: {}",
            complaint(&output).trim_end()
        ));
    }
    let text = output.stdout_text();
    Ok(unlisted.into_iter().zip(text.lines().filter_map(|line| line.strip_prefix("ActiveState="))).collect())
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split_whitespace().next())
}

fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().map(|line| line.split_whitespace().collect())
}

fn service(name: &str, state: impl Into<Value>, source: &str) -> Map {
    Map::new().with("name", name).with("state", state).with("source", source)
}

fn from_sysv(text: &str) -> Map {
    let mut services = Map::new();
    for row in rows(text) {
        if let ["[", mark @ ("+" | "-"), "]", name, ref level @ ..] = row[..] {
            let mut entry = service(name, if mark == "+" { "running" } else { "stopped" }, "sysv");
            if let [level] = level {
                entry.set("status", if level.ends_with(":on") { "enabled" } else { "disabled" });
            }
            services.set(name, entry);
        }
    }
    services
}

fn from_openrc(text: &str) -> Map {
    let mut services = Map::new();
    let mut level = None;
    for row in rows(text) {
        match row[..] {
            ["Runlevel:", name] => level = Some(name),
            ["Dynamic", ..] => level = None,
            [name, "[", state, ..] => {
                services.set(name, service(name, state, "openrc").with("runlevels", Value::list(level)))
            }
            _ => {}
        }
    }
    services
}

fn from_systemd(units: &str, files: &str, unlisted_states: &Map) -> Map {
    let mut services = indexmap::IndexMap::new();
    for row in rows(units) {
        if let [name, load, active, sub, ..] = row[..] {
            let status = [load, active].into_iter().find(|word| TROUBLE.contains(word)).unwrap_or(active);
            services
                .insert(name, (Value::from(if sub == "running" { "running" } else { "stopped" }), status));
        }
    }
    for row in rows(files) {
        if let [name, enablement, ..] = row[..] {
            let state = unlisted_states.get(name).cloned().unwrap_or_else(|| "unknown".into());
            let (_, status) = services.entry(name).or_insert((state, enablement));
            if !TROUBLE.contains(status) {
                *status = enablement;
            }
        }
    }
    services
        .into_iter()
        .map(|(name, (state, status))| (name, service(name, state, "systemd").with("status", status)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_units_to_their_files() {
        let units = "a.service loaded active running A\nb.service loaded failed failed B\n";
        let files = "a.service enabled enabled\nb.service enabled enabled\nc@.service static -\n";
        let services = from_systemd(units, files, &Map::new());
        let summary =
            |name: &str| ["state", "status"].map(|key| services[name].get(key).unwrap().to_string());
        assert_eq!(summary("a.service"), ["running", "enabled"]);
        assert_eq!(summary("b.service"), ["stopped", "failed"]);
        assert_eq!(summary("c@.service"), ["unknown", "static"]);
    }

    #[test]
    fn reads_openrc() {
        let services = from_openrc("Runlevel: default\n sshd    [  started  ]\n");
        assert_eq!(services["sshd"].get("state"), Some(&"started".into()));
    }
}
