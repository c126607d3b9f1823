//! A folder of files to run rplay in.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Run, binary, harness, peer};

const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// It starts with a `hosts` file: the lab's hosts in a lab, and otherwise `local`, which is this machine.
/// Nothing of the developer's environment or home folder reaches a command.
pub struct Project {
    folder: TempDir,
    environment: Vec<(OsString, OsString)>,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { folder: TempDir::new().expect("a temporary folder"), environment: Vec::new() };
        let (hosts, home) = if harness::is_in_lab() {
            (fs::read_to_string("/run/lab/inventory").expect("the lab's inventory"), "/root".into())
        } else {
            ("local ansible_connection=local\n".into(), project.path(""))
        };
        project.file("hosts", &hosts).env("HOME", home).env("PATH", SYSTEM_PATH).env("LANG", "C.UTF-8")
    }

    /// A project with this `site.yml`.
    pub fn playbook(text: &str) -> Self {
        Self::new().file("site.yml", text)
    }

    /// Writes a file, without the text's first line break and common indentation. A script is executable.
    pub fn file(self, name: &str, text: &str) -> Self {
        let (path, text) = (self.path(name), unindented(text));
        fs::create_dir_all(path.parent().expect("a folder")).expect("the file's folder");
        fs::write(&path, &text).expect("a file in the project");
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the script's mode");
        }
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    /// Puts these peers' programs on `PATH`. The test has to need them.
    pub fn with_peers(self, names: &[&str]) -> Self {
        let folders: String = names.iter().map(|name| format!("{}:", peer(name).display())).collect();
        self.env("PATH", folders + SYSTEM_PATH)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().expect("the project's folder").join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Runs rplay. The arguments are read by `sh`, so they may have quotes and redirections.
    pub fn rplay(&self, arguments: &str) -> Run {
        Run::of(&mut self.rplay_command(arguments))
    }

    /// As `rplay`, but not yet started. The child's process id is rplay's own.
    pub fn rplay_command(&self, arguments: &str) -> Command {
        let mut command = self.command("sh");
        command.args(["-c", &format!("exec \"$RPLAY\" {arguments}")]);
        command
    }

    /// Runs a script in the project's folder, with the binary in `$RPLAY`.
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-c", script]))
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).stdin(Stdio::null()).env_clear().env("RPLAY", binary());
        command.envs(self.environment.iter().cloned());
        command
    }
}

fn unindented(text: &str) -> String {
    let Some(text) = text.strip_prefix('\n') else { return text.to_owned() };
    let indentation = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let common = text.lines().filter(|line| !line.trim().is_empty()).map(indentation).min().unwrap_or(0);
    text.trim_end_matches(' ')
        .split_inclusive('\n')
        .map(|line| &line[common.min(indentation(line))..])
        .collect()
}
