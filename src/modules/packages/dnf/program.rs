//! The three programs behind the `dnf` module, and what each prints.

use crate::host::{Command, Output};
use crate::modules::packages::rpm::Package;
use crate::modules::prelude::*;
use crate::modules::tools::{checked, refuse, script};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Yum,
    Dnf4,
    Dnf5,
}

/// Prints the path of the first such program with its links followed: `dnf` and `yum` may each lead to a newer one.
const FIND: &str =
    r#"for name in dnf dnf5 yum; do ! has $name || exec readlink -f "$(command -v $name)"; done; need dnf"#;

const RUN: &str = r#"for name in dnf dnf5 yum; do ! has $name || exec $name "$@"; done; need dnf"#;

/// dnf 4's exit status when another process has its lock.
const LOCKED: i32 = 200;

impl Program {
    pub fn query() -> Command {
        script(FIND)
    }

    pub fn of(output: Output) -> ModuleResult<Self> {
        match checked(output)?.stdout_text().trim_end().rsplit_once('/') {
            Some((_, "dnf5")) => Ok(Self::Dnf5),
            Some((_, "yum")) => Ok(Self::Yum),
            Some(_) => Ok(Self::Dnf4),
            None => refuse("could not find the path of `dnf` or `yum`"),
        }
    }

    pub fn command() -> Command {
        script(RUN)
    }

    pub fn met_lock(self, output: &Output) -> bool {
        match self {
            Self::Yum => output.stderr_text().contains("exiting as configured by exit_on_lock"),
            Self::Dnf4 => output.status == LOCKED,
            Self::Dnf5 => output.stderr_text().contains("Failed to obtain rpm transaction lock"),
        }
    }

    /// The packages that `repoquery` printed, or yum's `list`, which wraps long rows.
    pub fn offers(self, text: &str) -> Vec<Package> {
        if self != Self::Yum {
            return text.lines().filter_map(Package::parse).collect();
        }
        let words: Vec<_> = text.split_whitespace().collect();
        let package = |pair: &[&str]| {
            let (name, arch) = pair.first()?.rsplit_once('.')?;
            let (version, release) = pair.get(1)?.rsplit_once('-')?;
            let (epoch, version) = version.split_once(':').unwrap_or(("0", version));
            Package::parse(&format!("{name} {epoch} {version} {release} {arch}"))
        };
        words.windows(2).filter_map(package).collect()
    }
}

/// The names for which the program found no package.
pub fn unmatched(output: &Output) -> Vec<String> {
    let said = output.stdout_text() + "\n" + output.stderr_text();
    let name = |line: &str| {
        let from_yum = || line.strip_prefix("No package ")?.strip_suffix(" available.");
        line.strip_prefix("No match for argument: ").or_else(from_yum).map(String::from)
    };
    said.lines().filter_map(name).collect()
}

/// The packages in the table that the program prints before it asks.
pub fn forecast(output: &Output) -> Vec<String> {
    let text = output.stdout_text();
    let Some((table, _)) = text.split_once("Transaction Summary") else { return Vec::new() };
    let (mut results, mut action, mut cells) = (Vec::new(), None, Vec::new());
    for line in table.lines().filter(|line| !line.trim_start().starts_with("replacing")) {
        if !line.starts_with(' ') {
            let headings = [
                ("Install", "Installed"),
                ("Upgrad", "Installed"),
                ("Updat", "Installed"),
                ("Downgrad", "Installed"),
                ("Remov", "Removed"),
            ];
            action = headings
                .iter()
                .find(|(start, _)| line.starts_with(start) && line.ends_with(':'))
                .map(|(_, action)| *action);
            cells.clear();
        } else if let Some(action) = action {
            // A long name pushes the rest of its row to the next line.
            cells.extend(line.split_whitespace());
            if let [name, arch, version, _repository, _size, ..] = cells[..] {
                results.push(format!("{action}: {name}-{version}.{arch}"));
                cells.clear();
            }
        }
    }
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_wrapped_rows_of_yum() {
        let text =
            "Available Packages\nsdk-8.0.x86_64\n        2:1.0-3.el7     base\nsdk.noarch  7-1  base\n";
        let offers = Program::Yum.offers(text);
        assert_eq!(
            offers.iter().map(Package::to_string).collect::<Vec<_>>(),
            ["sdk-8.0-2:1.0-3.el7.x86_64", "sdk-7-1.noarch"]
        );
    }
}
