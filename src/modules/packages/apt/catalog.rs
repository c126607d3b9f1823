//! What dpkg has installed and what apt offers.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, checked, script, tool};

/// A package that dpkg knows.
#[derive(Clone, Debug, Default)]
pub struct Local {
    pub version: String,
    /// More than its configuration files is on the host, although setting it up may have failed.
    pub is_unpacked: bool,
    /// Unpacked and set up.
    is_installed: bool,
    /// Unpacking it broke off, which `apt-get` mends only when told to reinstall.
    is_half_installed: bool,
    /// Installed only as another's dependency.
    pub is_automatic: bool,
    architecture: String,
    section: String,
}

/// By name, with `:ARCH` for a foreign architecture.
#[derive(Default)]
pub struct Database {
    native: String,
    pub packages: IndexMap<String, Local>,
}

const LIST: &str = r#"need dpkg-query; dpkg --print-architecture
dpkg-query -W -f '${Status}\t${Package}\t${Version}\t${Architecture}\t${Section}\n'"#;

impl Database {
    pub async fn read(task: &ModuleContext) -> ModuleResult<Self> {
        let [list, marks] = task.run_all(Self::questions()).await?;
        Ok(Self::parse(&checked(list)?.stdout_text(), &marks.stdout_text()))
    }

    /// What they print is for `parse`.
    pub fn questions() -> [Command; 2] {
        [script(LIST), Command::probe("exec cat /var/lib/apt/extended_states")]
    }

    pub fn parse(list: &str, marks: &str) -> Self {
        let mut lines = list.lines();
        let mut database = Self { native: lines.next().unwrap_or_default().into(), ..Self::default() };
        for line in lines {
            let [status, name, version, architecture, section] = line.split('\t').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            if !status.ends_with("not-installed") {
                let is_unpacked = !status.ends_with("config-files");
                let (version, section) = (version.into(), section.into());
                let local = Local {
                    version,
                    is_unpacked,
                    is_installed: status.ends_with(" installed"),
                    is_half_installed: status.ends_with("half-installed"),
                    is_automatic: false,
                    architecture: architecture.into(),
                    section,
                };
                database.packages.insert(database.key(&format!("{name}:{architecture}")).into(), local);
            }
        }
        for stanza in marks.split("\n\n").filter(|stanza| field(stanza, "Auto-Installed") == Some("1")) {
            let name =
                ["Package", "Architecture"].map(|name| field(stanza, name).unwrap_or_default()).join(":");
            if let Some(local) = database.packages.get_mut(database.key(&name)) {
                local.is_automatic = true;
            }
        }
        database
    }

    /// The name as apt prints it.
    pub fn key<'a>(&self, name: &'a str) -> &'a str {
        name.split_once(':')
            .filter(|(_, it)| [&*self.native, "all", "any"].contains(it))
            .map_or(name, |(name, _)| name)
    }

    pub fn is_half_installed(&self, name: &str) -> bool {
        self.packages.get(self.key(name)).is_some_and(|local| local.is_half_installed)
    }

    pub fn installed(&self, name: &str) -> Option<&Local> {
        self.packages.get(self.key(name)).filter(|local| local.is_installed)
    }
}

/// A field of a control file.
pub fn field<'a>(stanza: &'a str, name: &str) -> Option<&'a str> {
    stanza.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}

/// What `apt-cache policy` says of a package. A virtual one has no versions.
#[derive(Debug, Default)]
pub struct Offer {
    pub candidate: Option<String>,
    /// Newest first.
    pub versions: Vec<String>,
    /// The first list that has the installed version.
    source: Option<String>,
}

pub async fn offers(
    task: &ModuleContext,
    names: &[&str],
    release: Option<&str>,
) -> ModuleResult<HashMap<String, Offer>> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    let policy = tool(["apt-cache"]).option("-t", release).arg("policy").args(names.iter().copied());
    Ok(parse_offers(&task.query(policy).await?))
}

fn parse_offers(text: &str) -> HashMap<String, Offer> {
    let mut offers: Vec<(String, Offer)> = Vec::new();
    let mut is_installed_version = false;
    for line in text.lines() {
        if let Some(name) = line.strip_suffix(':').filter(|_| !line.starts_with(' ')) {
            offers.push((name.into(), Offer::default()));
        }
        let Some((_, offer)) = offers.last_mut() else { continue };
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Candidate:", version] => offer.candidate = (version != "(none)").then(|| version.into()),
            [_, ref source @ ..] if line.starts_with("      ") => {
                offer.source = offer.source.take().or_else(|| is_installed_version.then(|| source.join(" ")));
            }
            ["***", version, ..] | [version, ..] if line.starts_with("     ") || line.starts_with(" ***") => {
                is_installed_version = line.starts_with(" ***");
                offer.versions.push(version.into());
            }
            _ => {}
        }
    }
    offers.into_iter().collect()
}

/// The packages that provide a virtual one.
pub async fn providers(task: &ModuleContext, name: &str) -> ModuleResult<indexmap::IndexSet<String>> {
    let text = task.query(tool(["apt-cache", "showpkg", name])).await?;
    let lines = text.lines().skip_while(|line| !line.starts_with("Reverse Provides")).skip(1);
    Ok(lines.filter_map(|line| line.split_whitespace().next()).map(String::from).collect())
}

/// The entries for `package_facts`. As in Ansible, they include packages that are not set up.
pub async fn installed_packages(task: &ModuleContext) -> ModuleResult<Vec<Map>> {
    let database = Database::read(task).await?;
    let installed = || database.packages.iter().filter(|(_, local)| local.is_unpacked);
    let offers = offers(task, &installed().map(|(name, _)| name.as_str()).collect::<Vec<_>>(), None).await?;
    let lists = task.query(tool(["apt-cache", "policy"])).await?;
    let origin = |name: &String| {
        let source = offers.get(name)?.source.as_deref()?;
        let release = lists.lines().skip_while(|line| !line.trim_end().ends_with(source)).nth(1)?;
        release.trim().strip_prefix("release ")?.split(',').find_map(|pair| pair.strip_prefix("o="))
    };
    let entry = |(name, local): (&String, &Local)| {
        let entry =
            Map::new().with("name", name).with("version", &local.version).with("arch", &local.architecture);
        entry
            .with("category", Some(&local.section).filter(|it| !it.is_empty()))
            .with("origin", origin(name).unwrap_or_default())
    };
    Ok(installed().map(entry).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_that_is_set_up_is_installed() {
        let states = [
            "half-installed",
            "unpacked",
            "half-configured",
            "triggers-pending",
            "config-files",
            "installed",
        ];
        let rows = states.map(|state| format!("install ok {state}\t{state}\t1\tall\t\n"));
        let database = Database::parse(&format!("amd64\n{}", rows.concat()), "");
        for state in states {
            assert_eq!(database.installed(state).is_some(), state == "installed", "{state}");
            assert_eq!(database.packages[state].is_unpacked, state != "config-files", "{state}");
        }
    }

    #[test]
    fn reads_a_version_table() {
        let text = "a:i386:\n  Installed: 1\n  Candidate: 2\n  Version table:\n     2 500\n        500 file:/r ./ Packages\n \
            *** 1 100\n        100 /var/lib/dpkg/status\nv:\n  Installed: (none)\n  Candidate: (none)\n  Version table:\n";
        let offers = parse_offers(text);
        assert_eq!(offers["a:i386"].versions, ["2", "1"]);
        assert_eq!(offers["a:i386"].source.as_deref(), Some("/var/lib/dpkg/status"));
        assert!(offers["v"].candidate.is_none() && offers["v"].versions.is_empty());
    }
}
