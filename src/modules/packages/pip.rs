use std::cmp::Ordering;

use super::umask::Umask;
use crate::host::{Command, Inspect, split_words};
use crate::modules::facts::setup::named_interpreter;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, failure, refuse, script, spelled, tool};

choices! {
    enum State { Present = "present", Absent = "absent", Latest = "latest", Reinstall = "forcereinstall" }
}

parameters! {
    /// Installs or removes Python packages.
    #[needs = "`pip`"]
    #[one_of("name", "requirements")]
    #[exclusive("name", "requirements")]
    #[exclusive("executable", "virtualenv")]
    #[removed("use_mirrors")]
    pub struct Pip {
        /// The packages: names, with or without versions, or URLs.
        name: Vec<String>,
        /// The version of a single package.
        version: Option<String>,
        /// A requirements file on the host.
        requirements: Option<String>,
        /// What should become of the packages.
        state: State = "present",
        /// A virtual environment to install into. It is made if need be.
        virtualenv: Option<HostPath>,
        /// The command that makes it, such as `python3 -m venv`.
        virtualenv_command: HostPath = "virtualenv",
        /// The Python for `virtualenv` to use.
        virtualenv_python: Option<String>,
        /// Let a new environment see the host's packages.
        virtualenv_site_packages: bool = false,
        /// The pip program, instead of that of the host's Python.
        executable: Option<HostPath>,
        /// More arguments for pip.
        extra_args: Option<String>,
        /// Install the packages as editable.
        editable: bool = false,
        /// The folder to run pip in.
        chdir: Option<HostPath>,
        /// The umask to install with.
        umask: Option<Umask>,
        /// Allow changes to a Python that the system manages.
        break_system_packages: bool = false,
    }
}

/// Runs the pip of the Python `$RPLAY_PYTHON`, or failing that any pip.
const DEFAULT_PIP: &str = r#"shift
! "$RPLAY_PYTHON" -c 'import pip' 2>/dev/null || exec "$RPLAY_PYTHON" -m pip "$@"
has pip3 || ! has pip || exec pip "$@"
need pip3; exec pip3 "$@""#;

const OPERATORS: [char; 5] = ['<', '>', '=', '!', '~'];

impl Module for Pip {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let packages = self.packages()?;
        self.virtualenv =
            self.virtualenv.take().map(|path| self.chdir.clone().unwrap_or_default().join(&path));
        let made = self.provide_environment(task).await?;
        if made && task.check_mode {
            return Ok(TaskResult::changed(true));
        }
        if packages.is_empty() && self.requirements.is_none() {
            task.warn("No valid name or requirements file found.");
            return Ok(TaskResult::changed(made));
        }
        let list = || self.pip(task).args(["list", "--format=freeze"]);
        if task.check_mode {
            let is_unknowable = self.extra_args.is_some()
                || packages.is_empty()
                || matches!(self.state, State::Latest | State::Reinstall);
            let installed = if is_unknowable { String::new() } else { task.query(list()).await? };
            let differs =
                |package: &String| is_installed(package, &installed) == (self.state == State::Absent);
            return Ok(TaskResult::changed(is_unknowable || packages.iter().any(differs)));
        }
        // pip reinstalls what comes from a URL or a folder each time, so its word is no guide there.
        let compares = self.requirements.is_some() || packages.iter().any(|package| package.contains("://"));
        let before = if compares { Some(task.query(list()).await?) } else { None };
        let command = self.command(task, &packages)?;
        let shown = Value::list(split_words(&spelled(&command))?);
        let output = task.host.run(command).await?;
        if !output.succeeded() {
            return Err(failure(
                format!("stdout: {}\n:stderr: {}", output.stdout_text(), output.stderr_text()),
                &output,
            ));
        }
        let changed = match before {
            Some(before) => before != task.query(list()).await?,
            None => ["Successfully installed", "Successfully uninstalled"]
                .iter()
                .any(|it| output.stdout_text().contains(it)),
        };
        let outcome = TaskResult::changed(changed || made)
            .with("cmd", shown)
            .with_streams(&output)
            .with("state", self.state);
        let outcome = outcome
            .with("name", self.requirements.is_none().then(|| Value::list(&self.name)))
            .with("version", self.version);
        Ok(outcome.with("requirements", self.requirements).with("virtualenv", self.virtualenv.as_deref()))
    }
}

impl Pip {
    /// A list given as text was cut at every comma, also those within `a>1,<2` and `a[b,c]`.
    fn packages(&self) -> ModuleResult<Vec<String>> {
        let mut packages: Vec<String> = Vec::new();
        for piece in
            self.name.iter().flat_map(|name| name.split(',')).map(str::trim).filter(|piece| !piece.is_empty())
        {
            match packages.last_mut() {
                Some(last) if piece.starts_with(OPERATORS) || last.contains('[') && !last.contains(']') => {
                    last.extend([",", piece])
                }
                _ => packages.push(piece.into()),
            }
        }
        match (self.version.as_deref().filter(|version| !version.is_empty()), &mut packages[..]) {
            (None, _) | (_, []) => {}
            _ if self.state == State::Latest => return refuse("version is incompatible with state=latest"),
            (Some(version), [only]) if !only.contains(OPERATORS) => {
                only.extend([if version.starts_with(OPERATORS) { "" } else { "==" }, version]);
            }
            _ => return refuse("`version` needs a single package that has no version of its own"),
        }
        Ok(packages)
    }

    fn placed(&self, command: Command) -> Command {
        let command =
            Command { folder: self.chdir.clone(), umask: self.umask.map(|umask| umask.0), ..command };
        if self.break_system_packages { command.env("PIP_BREAK_SYSTEM_PACKAGES", "1") } else { command }
    }

    fn pip(&self, task: &ModuleContext) -> Command {
        self.placed(match (&self.virtualenv, &self.executable) {
            (Some(folder), _) => {
                script(r#"PATH=${1%/*}:$PATH; need "$1"; exec "$@""#).arg(&*folder.join("bin/pip"))
            }
            (None, Some(program)) => tool([&**program]),
            (None, None) => {
                let python = named_interpreter(task).unwrap_or_else(|| "/usr/bin/python3".into());
                script(DEFAULT_PIP).env("RPLAY_PYTHON", python).arg("pip")
            }
        })
    }

    fn command(&self, task: &ModuleContext, packages: &[String]) -> Result<Command> {
        let verb: &[_] = match self.state {
            State::Present => &["install"],
            State::Absent => &["uninstall", "-y"],
            State::Latest => &["install", "-U"],
            State::Reinstall => &["install", "-U", "--force-reinstall"],
        };
        let command = self
            .pip(task)
            .args(verb.iter().copied())
            .args(split_words(self.extra_args.as_deref().unwrap_or_default())?);
        let is_editable = self.editable && self.state != State::Absent;
        let command =
            packages.iter().fold(command, |command, package| command.flag("-e", is_editable).arg(package));
        Ok(command.option("-r", self.requirements.as_ref()))
    }

    /// Says whether the virtual environment had to be made.
    async fn provide_environment(&self, task: &ModuleContext) -> ModuleResult<bool> {
        let Some(folder) = &self.virtualenv else { return Ok(false) };
        if task.host.request(Inspect::new(folder.join("bin/activate"))).await?.is_some() {
            return Ok(false);
        }
        let words = split_words(&self.virtualenv_command)?;
        if self.virtualenv_python.is_some()
            && words.iter().any(|word| word == "venv" || word.ends_with("pyvenv"))
        {
            return refuse(
                "virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command",
            );
        }
        let make = tool(words).flag("--system-site-packages", self.virtualenv_site_packages);
        task.apply(vec![self.placed(make.option("-p", self.virtualenv_python.as_ref()).arg(&**folder))])
            .await?;
        Ok(true)
    }
}

/// Whether `pip list --format=freeze` shows a package that meets the requirement.
fn is_installed(requirement: &str, listing: &str) -> bool {
    let canonical = |name: &str| name.trim().to_lowercase().replace(['_', '.'], "-");
    let requirement = requirement.split(';').next().unwrap_or_default();
    let (name, clauses) = requirement.split_at(requirement.find(OPERATORS).unwrap_or(requirement.len()));
    let name = canonical(name.split('[').next().unwrap_or_default());
    let mut installed = listing.lines().filter_map(|line| line.split_once("=="));
    installed.any(|(it, version)| {
        canonical(it) == name && clauses.split_terminator(',').all(|clause| meets(version, clause.trim()))
    })
}

fn meets(version: &str, clause: &str) -> bool {
    let wanted = clause.trim_start_matches(OPERATORS);
    let (operator, wanted) = (clause.strip_suffix(wanted).unwrap_or_default(), wanted.trim());
    let order = super::versions::rpm(version.trim_end_matches(".0"), wanted.trim_end_matches(".0"));
    let shares = |prefix: &str| format!("{version}.").starts_with(&format!("{prefix}."));
    let is_equal = wanted.strip_suffix(".*").map_or(order == Ordering::Equal, shares);
    match operator {
        "!=" => !is_equal,
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "~=" => order.is_ge() && wanted.rsplit_once('.').is_some_and(|(series, _)| shares(series)),
        _ => is_equal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_requirements_against_the_list() {
        let is_met = |requirement| is_installed(requirement, "My_Tool==1.10.0\n");
        assert!(
            ["my-tool", "my.tool[x]>1.9,<2", "my-tool==1.10", "my-tool==1.*", "my-tool~=1.4"]
                .into_iter()
                .all(is_met)
        );
        assert!(!["other", "my-tool<1.10", "my-tool!=1.10", "my-tool~=1.4.0"].into_iter().any(is_met));
    }
}
