//! RPM's database, and the ways to name a package in it.

use std::cmp::Ordering;

use super::versions;
use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, matches_pattern, tool};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Package {
    pub name: String,
    epoch: Option<u32>,
    version: String,
    release: String,
    arch: Option<String>,
}

/// What `Package::parse` reads.
const FORMAT: &str = r"%{NAME} %{EPOCH} %{VERSION} %{RELEASE} %{ARCH}\n";

fn query() -> Command {
    tool(["rpm", "-q", "--qf", FORMAT])
}

/// Lists the installed packages, one to a line.
pub fn listing(root: Option<&str>) -> Command {
    query().option("--root", root).arg("-a")
}

pub async fn installed(task: &ModuleContext, root: Option<&str>) -> ModuleResult<Vec<Package>> {
    Ok(task.query(listing(root)).await?.lines().filter_map(Package::parse).collect())
}

/// Which of these capabilities or paths an installed package provides. Each may be `NAME >= VERSION` or the like.
pub async fn provided<'a>(
    task: &ModuleContext,
    root: Option<&str>,
    wishes: &[&'a str],
) -> Result<Vec<&'a str>> {
    const PROVIDES: &str = r"[%{PROVIDENAME} %{PROVIDEFLAGS:depflags} %{PROVIDEVERSION}\n]";
    if wishes.is_empty() {
        return Ok(Vec::new());
    }
    let mut batch = task.host.batch();
    let mut tickets = Vec::new();
    for wish in wishes {
        let rpm = tool(["rpm", "-q", "--qf", PROVIDES, "--whatprovides"]).option("--root", root);
        tickets.push(batch.attempt(rpm.args(wish.split_whitespace().next())));
    }
    let mut answers = batch.send().await?;
    let mut provided = Vec::new();
    for (wish, ticket) in wishes.iter().zip(tickets) {
        let output = answers.take(ticket)?;
        if output.succeeded() && is_in_range(wish, &output.stdout_text()) {
            provided.push(*wish);
        }
    }
    Ok(provided)
}

/// `rpm` finds providers by name alone, so the version is compared here.
fn is_in_range(wish: &str, provides: &str) -> bool {
    let [name, operator, wanted] = wish.split_whitespace().collect::<Vec<_>>()[..] else { return true };
    provides.lines().any(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [found, "=", version] if found == name => {
            // A release counts only if both sides have one.
            let [version, wanted] = match version.contains('-') && wanted.contains('-') {
                true => [version, wanted],
                false => [version, wanted].map(|full| full.rsplit_once('-').map_or(full, |(start, _)| start)),
            };
            operator.contains(match versions::rpm(version, wanted) {
                Ordering::Less => '<',
                Ordering::Equal => '=',
                Ordering::Greater => '>',
            })
        }
        [found, ..] => found == name,
        [] => false,
    })
}

/// The names of the packages that installed ones have replaced.
pub async fn obsoleted(task: &ModuleContext, root: Option<&str>) -> ModuleResult<String> {
    task.query(tool(["rpm", "-qa", "--qf", r"[%{OBSOLETENAME}\n]"]).option("--root", root)).await
}

pub async fn in_file(task: &ModuleContext, path: &str) -> ModuleResult<Option<Package>> {
    Ok(Package::parse(task.query(query().args(["--nosignature", "-p", path])).await?.trim_end()))
}

impl Package {
    pub fn parse(line: &str) -> Option<Self> {
        let [name, epoch, version, release, arch] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let arch = (arch != "(none)").then(|| arch.into());
        Some(Self {
            name: name.into(),
            epoch: epoch.parse().ok(),
            version: version.into(),
            release: release.into(),
            arch,
        })
    }

    /// `epoch:version-release`.
    fn edition(&self) -> String {
        format!("{}:{}-{}", self.epoch.unwrap_or(0), self.version, self.release)
    }

    pub fn has_arch_of(&self, other: &Self) -> bool {
        self.arch == other.arch || [self, other].iter().any(|it| it.arch.as_deref() == Some("noarch"))
    }

    /// Whether a name such as `a*`, `a.noarch`, `a-1.0` or `a-1:1.0-2.noarch` means this package.
    pub fn is_named(&self, pattern: &str) -> bool {
        let Self { name, version, release, .. } = self;
        let epoch = self.epoch.unwrap_or(0);
        let versions =
            [version.clone(), format!("{version}-{release}"), format!("{epoch}:{version}"), self.edition()];
        let others = [name.clone(), format!("{epoch}:{name}-{version}-{release}")];
        let mut forms = versions.into_iter().map(|version| format!("{name}-{version}")).chain(others);
        forms.any(|form| matches_pattern(self.without_arch(pattern), &form))
    }

    /// Whether the text is this package's name, with no version.
    pub fn has_name(&self, text: &str) -> bool {
        self.without_arch(text) == self.name
    }

    fn without_arch<'a>(&self, text: &'a str) -> &'a str {
        self.arch.as_ref().and_then(|arch| text.strip_suffix(arch)?.strip_suffix('.')).unwrap_or(text)
    }

    /// Whether the text could be this package's name and a version. `a-1.0` may also be another package.
    pub fn may_be_versioned_in(&self, text: &str) -> bool {
        let rest = text.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('-'));
        rest.is_some_and(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        versions::rpm(&self.edition(), &other.edition())
    }

    pub fn fields(&self) -> Map {
        let fields =
            Map::new().with("name", &self.name).with("version", &self.version).with("release", &self.release);
        // Ansible gives each as text, even `None`.
        fields
            .with("epoch", Value::from(self.epoch).to_text())
            .with("arch", Value::from(self.arch.clone()).to_text())
    }
}

impl std::fmt::Display for Package {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let epoch =
            self.epoch.filter(|epoch| *epoch > 0).map(|epoch| format!("{epoch}:")).unwrap_or_default();
        write!(
            out,
            "{}-{epoch}{}-{}.{}",
            self.name,
            self.version,
            self.release,
            self.arch.as_deref().unwrap_or("(none)")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_to_each_form_of_its_name() {
        let package = Package::parse("a-b 2 1.10 3.el9 noarch").unwrap();
        for name in ["a-b", "a*", "a-b.noarch", "a-b-1.10", "a-b-1.*", "a-b-2:1.10-3.el9.noarch"] {
            assert!(package.is_named(name), "{name}");
        }
        assert!(!package.is_named("a") && !package.is_named("a-b-1.1"));
        assert!(package.has_name("a-b.noarch") && !package.has_name("a-b-1.10"));
    }

    #[test]
    fn compares_a_capability_with_a_range() {
        let provides = "a = 1.10-3\nbare  \nother = 9\n";
        for wish in ["a", "a >= 1.9", "a = 1.10", "a <= 1.10", "a > 1.10-2", "bare > 5"] {
            assert!(is_in_range(wish, provides), "{wish}");
        }
        for wish in ["a > 1.10", "a < 1.10", "a >= 2", "a = 1.10-4", "a >= 1:1"] {
            assert!(!is_in_range(wish, provides), "{wish}");
        }
    }
}
