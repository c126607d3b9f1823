//! RPM's database, and the ways to name a package in it.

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

fn query() -> Command {
    tool(["rpm", "-q", "--qf", r"%{NAME} %{EPOCH} %{VERSION} %{RELEASE} %{ARCH}\n"])
}

pub async fn installed(task: &ModuleContext, root: Option<&str>) -> ModuleResult<Vec<Package>> {
    Ok(task
        .query(query().option("--root", root).arg("-a"))
        .await?
        .lines()
        .filter_map(Package::parse)
        .collect())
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
    pub fn edition(&self) -> String {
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
        let mut forms = versions.into_iter().map(|version| format!("{name}-{version}")).chain([name.clone()]);
        let bare = self
            .arch
            .as_ref()
            .and_then(|arch| pattern.strip_suffix(arch)?.strip_suffix('.'))
            .unwrap_or(pattern);
        forms.any(|form| matches_pattern(bare, &form))
    }

    /// Whether a name such as `a-1.0` asks for an older version of this package.
    pub fn is_newer_than_named(&self, text: &str) -> bool {
        let wanted = text.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('-'));
        // `a-389-ds` is another package, not a version of `a`.
        let is_version =
            |text: &&str| text.split('-').all(|part| part.starts_with(|it: char| it.is_ascii_digit()));
        wanted.filter(is_version).is_some_and(|wanted| {
            let own = if wanted.contains(':') {
                self.edition()
            } else {
                format!("{}-{}", self.version, self.release)
            };
            super::versions::rpm(&own, wanted).is_gt()
        })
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
        assert!(package.is_newer_than_named("a-b-1.9") && !package.is_newer_than_named("a-b-1-tools"));
    }
}
