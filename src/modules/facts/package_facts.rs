use indexmap::IndexMap;

use crate::modules::packages::{apt, rpm};
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, refuse, script, tool};

choices! {
    enum Strategy { First = "first", All = "all" }
}

parameters! {
    /// Lists the installed packages in the fact `packages`.
    #[needs = "`dpkg-query`, `rpm`, `apk` or `pacman`"]
    pub struct PackageFacts {
        /// The package managers to ask: `auto`, `apt`, `rpm`, `apk` or `pacman`.
        manager: Vec<String> = "auto",
        /// Whether to stop at the first manager that has packages.
        strategy: Strategy = "first",
    }
}

/// Each manager, and the program that shows it to be there.
const MANAGERS: [(&str, &str); 4] =
    [("apk", "apk"), ("apt", "dpkg-query"), ("pacman", "pacman"), ("rpm", "rpm")];
const NOT_BUILT_IN: [&str; 6] = ["pkg", "pkg5", "pkgng", "pkg_info", "openbsd_pkg", "portage"];

impl Module for PackageFacts {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let wanted = self.managers()?;
        let probe = script(r#"for name; do ! has "$name" || echo "$name"; done"#);
        let programs = task.query(probe.args(MANAGERS.map(|(_, program)| program))).await?;
        let mut by_name = IndexMap::<String, Vec<Value>>::new();
        for (manager, _) in
            wanted.into_iter().filter(|(_, program)| programs.lines().any(|it| it == *program))
        {
            for package in list(task, manager).await? {
                let name = package.get("name").map(Value::to_string).unwrap_or_default();
                by_name.entry(name).or_default().push(package.with("source", manager).into());
            }
            if self.strategy == Strategy::First && !by_name.is_empty() {
                break;
            }
        }
        if by_name.is_empty() {
            return refuse(format!(
                "Could not detect a supported package manager among: {}",
                self.manager.join(", ")
            ));
        }
        Ok(TaskResult::ok().with_facts(Map::new().with("packages", by_name.into_iter().collect::<Map>())))
    }
}

impl PackageFacts {
    fn managers(&self) -> Result<indexmap::IndexSet<(&'static str, &'static str)>> {
        let mut wanted = indexmap::IndexSet::new();
        for name in self.manager.iter().map(|name| name.to_lowercase()) {
            let name = if ["dnf", "dnf5", "yum", "zypper"].contains(&name.as_str()) { "rpm" } else { &name };
            match MANAGERS.into_iter().find(|(manager, _)| *manager == name) {
                Some(manager) => wanted.extend([manager]),
                None if name == "auto" => wanted.extend(MANAGERS),
                None if NOT_BUILT_IN.contains(&name) => {
                    return Err(not_built_in(format_args!("the manager `{name}`")));
                }
                None => {
                    return Err(Diagnostic::new(format!("Unsupported package managers requested: {name}")));
                }
            }
        }
        Ok(wanted)
    }
}

async fn list(task: &ModuleContext, manager: &str) -> ModuleResult<Vec<Map>> {
    Ok(match manager {
        "apt" => apt::installed_packages(task).await?,
        "rpm" => rpm::installed(task, None).await?.iter().map(rpm::Package::fields).collect(),
        "apk" => task.query(tool(["apk", "info", "-v"])).await?.lines().map(from_apk).collect(),
        _ => task.query(tool(["pacman", "-Qi"])).await?.split("\n\n").filter_map(from_pacman).collect(),
    })
}

fn from_apk(line: &str) -> Map {
    let (name, version, release) = match line.rsplitn(3, '-').collect::<Vec<_>>()[..] {
        [release, version, name] => (name, version, release),
        _ => (line, "", ""),
    };
    Map::new().with("name", name).with("version", version).with("release", release)
}

fn from_pacman(record: &str) -> Option<Map> {
    let field =
        |name| record.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(": "));
    let provides = field("Provides").filter(|names| *names != "None");
    let provides =
        provides.map(|names| Value::list(names.split_whitespace().filter_map(|it| it.split('=').next())));
    let package = Map::new().with("name", field("Name")?).with("version", field("Version")?);
    Some(package.with("arch", field("Architecture")).with("provides", provides))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_apk_and_pacman() {
        assert_eq!(from_apk("ca-certificates-20240226-r0")["name"], "ca-certificates".into());
        let record =
            "Name            : acl\nVersion         : 2.3.2-1\nProvides        : xfsacl  libacl.so=1-64";
        assert_eq!(from_pacman(record).unwrap()["provides"], Value::list(["xfsacl", "libacl.so"]));
    }
}
