//! Finds out whether the host has what a name asks for.

use super::options::{Answer, Transaction};
use super::program::Program;
use crate::modules::packages::rpm::{self, Package};
use crate::modules::prelude::*;
use crate::modules::tools::checked;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Installed,
    /// The name gives a version, and a later one is installed.
    Surpassed,
    Missing,
}

/// The syntax of a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A package with or without a version, a capability, or the path of a file in a package.
    Plain,
    Pattern,
    /// A group, an environment or a module.
    Group,
    /// A condition such as `(a or b)`.
    Condition,
    File,
}

impl Form {
    pub fn of(name: &str) -> Self {
        match name {
            _ if name.ends_with(".rpm") => Self::File,
            _ if name.starts_with('@') => Self::Group,
            _ if name.starts_with('(') => Self::Condition,
            _ if name.contains(['*', '?', '[']) => Self::Pattern,
            _ => Self::Plain,
        }
    }
}

pub struct Resolver<'a> {
    pub task: &'a ModuleContext,
    pub program: Program,
    pub options: &'a Transaction,
    pub installed: &'a [Package],
}

impl Resolver<'_> {
    /// The status of each plain name. The repositories are asked only where rpm's database leaves a doubt.
    pub async fn statuses(&self, names: &[&str]) -> ModuleResult<Vec<Status>> {
        let mut others = names.to_vec();
        others.retain(|name| !self.installed.iter().any(|package| package.has_name(name)));
        let provided = self.provided(&others).await?;
        // dnf prefers a package of that name to one that provides it. Ansible's `yum` took either.
        others.retain(|name| {
            let may_be_a_package = self.program != Program::Yum && !name.contains([' ', '/', '(']);
            provided.contains(name) && may_be_a_package
                || self.installed.iter().any(|package| package.may_be_versioned_in(name))
        });
        let offers = self.offers(&others).await?;
        Ok(names.iter().map(|name| status(name, self.installed, &offers, provided.contains(name))).collect())
    }

    /// The plain names that no installed package has, provides or has replaced.
    pub async fn lacking<'n>(&self, mut names: Vec<&'n str>) -> ModuleResult<Vec<&'n str>> {
        names.retain(|name| !self.installed.iter().any(|package| package.is_named(name)));
        let provided = self.provided(&names).await?;
        names.retain(|name| !provided.contains(name));
        if !names.is_empty() {
            let obsoleted = rpm::obsoleted(self.task, self.options.root()).await?;
            names.retain(|name| !obsoleted.lines().any(|old| old == *name));
        }
        Ok(names)
    }

    async fn provided<'n>(&self, names: &[&'n str]) -> Result<Vec<&'n str>> {
        // dnf5 also takes the name of a program.
        let prefixes: &[&str] =
            if self.program == Program::Dnf5 { &["", "/usr/bin/", "/usr/sbin/"] } else { &[""] };
        let forms = |name: &str| prefixes.iter().map(|prefix| format!("{prefix}{name}")).collect::<Vec<_>>();
        let wishes: Vec<_> = names.iter().flat_map(|name| forms(name)).collect();
        let wishes: Vec<_> = wishes.iter().map(String::as_str).collect();
        let found = rpm::provided(self.task, self.options.root(), &wishes).await?;
        let mut names = names.to_vec();
        names.retain(|name| forms(name).iter().any(|form| found.contains(&form.as_str())));
        Ok(names)
    }

    async fn offers(&self, names: &[&str]) -> ModuleResult<Vec<Package>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let command = |verb| self.options.command(self.program, verb, Answer::Yes).arg("-q");
        let command = match self.program {
            Program::Yum => command("list").args(["--showduplicates", "all"]),
            _ => command("repoquery").arg("--queryformat=%{name} %{epoch} %{version} %{release} %{arch}\n"),
        };
        let output = self.options.run(self.task, self.program, command.args(names.iter().copied())).await?;
        if self.program == Program::Yum && output.stderr_text().contains("No matching Packages to list") {
            return Ok(Vec::new());
        }
        Ok(self.program.offers(&checked(output)?.stdout_text()))
    }
}

/// dnf reads a name as a package's own name first, then as one with a version, and last as a capability.
fn status(name: &str, installed: &[Package], offers: &[Package], is_provided: bool) -> Status {
    let newest = offers.iter().filter(|offer| offer.is_named(name)).max_by(|one, other| one.compare(other));
    if installed.iter().any(|package| package.has_name(name)) {
        Status::Installed
    } else if offers.iter().any(|offer| offer.has_name(name)) {
        Status::Missing
    } else if installed.iter().any(|package| package.is_named(name)) {
        Status::Installed
    } else if let Some(offer) = newest {
        let surpasses =
            |own: &Package| own.name == offer.name && own.has_arch_of(offer) && own.compare(offer).is_gt();
        if installed.iter().any(surpasses) { Status::Surpassed } else { Status::Missing }
    } else if is_provided {
        Status::Installed
    } else {
        Status::Missing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_repositories_say_what_a_name_means() {
        let packages =
            |lines: &[&str]| lines.iter().map(|line| Package::parse(line).unwrap()).collect::<Vec<_>>();
        let installed = packages(&["sdk 0 11.0 1 noarch"]);
        let offers = packages(&[
            "sdk-8.0 0 1 1 noarch",
            "sdk 0 9.0 1.el9 noarch",
            "sdk 0 12.0 1 noarch",
            "kit 0 1 1 noarch",
        ]);
        let cases = [
            ("sdk.noarch", false, Status::Installed),
            ("sdk-11.0", false, Status::Installed),
            ("sdk-8.0", false, Status::Missing),
            ("sdk-9.0-1.el9.noarch", false, Status::Surpassed),
            ("sdk-12.0", false, Status::Missing),
            ("sdk-7.0", false, Status::Missing),
            ("compiler", true, Status::Installed),
            ("kit", true, Status::Missing),
        ];
        for (name, is_provided, expected) in cases {
            assert_eq!(status(name, &installed, &offers, is_provided), expected, "{name}");
        }
    }
}
