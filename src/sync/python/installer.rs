//! Makes a virtual environment and fills it: with uv if that is there, or else with `venv` and pip.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::index;
use super::libraries::Library;
use super::releases::Interpreter;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::{Fetcher, Staging, redact, sha256};
use crate::sync::lock::PythonPackage;
use crate::value::to_text;

/// How much of a failed tool's output is shown.
const LAST_LINES: usize = 20;
/// Each would make pip look or install outside the environment.
const MISLEADING_VARIABLES: [&str; 5] =
    ["PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "VIRTUAL_ENV"];

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Uv,
    Pip,
}

impl Tool {
    pub fn find() -> Self {
        let has_uv = Command::new("uv").arg("--version").output().is_ok_and(|output| output.status.success());
        if has_uv { Self::Uv } else { Self::Pip }
    }
}

pub struct Installer<'a> {
    pub tool: Tool,
    pub environment: &'a Path,
    pub fetcher: &'a Fetcher,
    pub staging: &'a Staging,
}

impl Installer<'_> {
    pub fn create(&self, Interpreter { program, minor }: &Interpreter) -> Result<()> {
        let mut command = Command::new(if self.tool == Tool::Uv { Path::new("uv") } else { program });
        match self.tool {
            Tool::Uv => command.args(["venv", "--quiet", "--no-project", "--python"]).arg(program),
            Tool::Pip => command.args(["-I", "-m", "venv"]),
        };
        let made =
            self.run(command.arg(self.environment), &format!("make an environment for Python 3.{minor}"));
        made.map(drop).map_err(|error| match self.tool {
            Tool::Uv => error,
            Tool::Pip => error.hint("install uv, or on Debian and Ubuntu the package python3-venv"),
        })
    }

    /// Exact versions for the requirements. Those in `earlier` are kept if they all can be.
    pub fn resolve(&self, requires: &[String], earlier: &[PythonPackage]) -> Result<Vec<PythonPackage>> {
        let wanted = self.write(requires.iter().cloned())?;
        let attempt = |earlier: &[PythonPackage]| {
            let constraints = self.write(earlier.iter().map(requirement))?;
            match self.tool {
                Tool::Uv => self.resolve_with_uv(&wanted, &constraints),
                Tool::Pip => self.resolve_with_pip(&wanted, &constraints),
            }
        };
        let resolved =
            attempt(earlier).or_else(|error| if earlier.is_empty() { Err(error) } else { attempt(&[]) });
        resolved.map_err(|error| {
            error.hint("`--without NAME` leaves out a library that the project can do without")
        })
    }

    /// Installs these and nothing else. A file whose checksum is not listed is refused.
    pub fn install(&self, packages: &[PythonPackage]) -> Result<()> {
        let line = |package: &PythonPackage| {
            let hashes: String = package.sha256.iter().map(|hash| format!(" --hash=sha256:{hash}")).collect();
            // The lock file is text that anyone may have edited, and must not pass options to pip.
            let is_valid = Library::parse(&requirement(package)).is_some_and(|it| !it.rest.contains(" -"))
                && package.sha256.iter().all(|hash| hex::decode(hash).is_ok());
            is_valid.then(|| requirement(package) + &hashes).ok_or_else(|| {
                Diagnostic::new(format!("the lock file's entry for `{}` is not valid", package.name))
            })
        };
        let pinned = self.write(packages.iter().map(line).collect::<Result<Vec<_>>>()?)?;
        let mut command = self.pip("install");
        self.run(
            command.args(["--require-hashes", "--no-deps", "-r"]).arg(pinned),
            "install the Python packages",
        )
        .map(drop)
    }

    fn resolve_with_uv(&self, wanted: &Path, constraints: &Path) -> Result<Vec<PythonPackage>> {
        let mut command = self.pip("compile");
        command.args(["--universal", "--generate-hashes", "--no-header", "--no-annotate"]);
        let output =
            self.run(command.arg(wanted).arg("-c").arg(constraints), "choose the Python packages")?;
        let lines = output.replace("\\\n", " ");
        let pins = lines.lines().map(str::trim).filter(|line| line.starts_with(char::is_alphanumeric));
        let unreadable = |line: &str| Diagnostic::new(format!("cannot lock `{}`", redact(line)));
        pins.map(|line| read_pin(line).ok_or_else(|| unreadable(line))).collect()
    }

    /// `pip download` is the one way that every pip has of saying what it would take.
    fn resolve_with_pip(&self, wanted: &Path, constraints: &Path) -> Result<Vec<PythonPackage>> {
        let (mut command, downloads) = (self.pip("download"), self.staging.fresh());
        command.arg("--dest").arg(&downloads).arg("-r").arg(wanted).arg("-c").arg(constraints);
        self.run(&mut command, "choose the Python packages")?;
        let indexes = index::configured(&self.run(self.pip("config").arg("list"), "read pip's settings")?);
        let files = downloads.read_dir().map_err(|error| Diagnostic::io("list", &downloads, &error))?;
        let files: Vec<_> =
            files.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let packages = self.fetcher.each(&files, |file| {
            let (name, version) =
                index::release_of(file).ok_or_else(|| Diagnostic::new(format!("cannot lock {file}")))?;
            let sha256 = vec![sha256(&downloads.join(file))?];
            let mut package = PythonPackage { name, version: version.to_owned(), marker: None, sha256 };
            match index::all_checksums(&package, &indexes, self.fetcher) {
                Some(all) => package.sha256 = all,
                None if file.ends_with("-none-any.whl") => {}
                None => {
                    let message =
                        format!("{} is locked for this platform only: no index lists {file}", package.name);
                    self.fetcher.progress.warn(&Diagnostic::new(message));
                }
            }
            Ok(package)
        });
        let mut packages = packages.into_iter().collect::<Result<Vec<_>>>()?;
        packages.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(packages)
    }

    fn pip(&self, action: &str) -> Command {
        let python = self.environment.join("bin/python");
        let mut command = Command::new(if self.tool == Tool::Uv { Path::new("uv") } else { &python });
        match self.tool {
            Tool::Uv => command.args(["pip", action, "--python"]).arg(&python),
            Tool::Pip => {
                command.args(["-I", "-m", "pip", "--disable-pip-version-check", "--no-input", action])
            }
        };
        command.env("PIP_USER", "0");
        command
    }

    fn write(&self, lines: impl IntoIterator<Item = String>) -> Result<PathBuf> {
        let path = self.staging.fresh().with_extension("txt");
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        fs::write(&path, text).map_err(|error| Diagnostic::io("write", &path, &error)).map(|()| path)
    }

    fn run(&self, command: &mut Command, what: &str) -> Result<String> {
        for variable in MISLEADING_VARIABLES {
            command.env_remove(variable);
        }
        let output = command.current_dir(&self.fetcher.base).stdin(Stdio::null()).output();
        let output = output.map_err(|error| Diagnostic::new(format!("cannot {what}: {error}")))?;
        if output.status.success() {
            return Ok(to_text(&output.stdout).into_owned());
        }
        let said = redact(&format!("{}{}", to_text(&output.stdout), to_text(&output.stderr)));
        let lines: Vec<_> = said.trim().lines().collect();
        let last = lines.get(lines.len().saturating_sub(LAST_LINES)..).unwrap_or_default();
        Err(Diagnostic::new(format!("cannot {what}")).note(last.join("\n"), None))
    }
}

fn requirement(PythonPackage { name, version, marker, .. }: &PythonPackage) -> String {
    format!("{name}=={version}{}", marker.as_ref().map(|marker| format!(" ; {marker}")).unwrap_or_default())
}

/// `name==version ; marker --hash=sha256:...`, as uv prints it.
fn read_pin(line: &str) -> Option<PythonPackage> {
    let mut parts = line.split("--hash=sha256:").map(str::trim);
    let first = parts.next()?;
    let (pin, marker) =
        first.split_once(';').map_or((first, None), |(pin, marker)| (pin, Some(marker.trim())));
    let (name, version) = pin.trim().split_once("==")?;
    let sha256: Vec<_> = parts.map(str::to_owned).collect();
    let package =
        PythonPackage { name: name.into(), version: version.into(), marker: marker.map(Into::into), sha256 };
    (!package.sha256.is_empty()).then_some(package)
}
