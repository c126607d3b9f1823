//! Checks a repository out with the user's own `git`, so that their keys and settings apply.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::redact::redact;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::to_text;

/// Inside a Git hook these name the user's own repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

pub struct Checkout {
    pub folder: PathBuf,
    pub commit: String,
}

pub struct Git<'a> {
    /// Where a relative path to a repository starts.
    pub base: &'a Path,
    pub ignores_certificates: bool,
}

impl Git<'_> {
    /// `revision` is a branch, a tag or a commit.
    pub fn check_out(&self, url: &str, revision: Option<&str>, folder: PathBuf) -> Result<Checkout> {
        if let Some(revision) = revision.filter(|revision| revision.starts_with('-')) {
            return Err(Diagnostic::new(format!("`{revision}` is not a branch, a tag or a commit")));
        }
        let mut clone = git(self.base);
        // Line ends stay as they were committed, so that every machine has the same checksums.
        clone.args(["clone", "--quiet", "--config", "core.autocrlf=false"]);
        if self.ignores_certificates {
            clone.args(["--config", "http.sslVerify=false"]);
        }
        run(clone.arg("--").arg(url).arg(&folder), &format!("clone {}", redact(url)))?;
        if let Some(revision) = revision {
            let what = format!("check out `{revision}` of {}", redact(url));
            run(git(&folder).args(["checkout", "--quiet", revision, "--"]), &what)?;
        }
        let what = format!("find a commit in {}", redact(url));
        let commit = run(git(&folder).args(["rev-parse", "--verify", "HEAD"]), &what)?;
        Ok(Checkout { folder, commit })
    }
}

impl Checkout {
    /// Writes a tar file, which leaves out what is marked `export-ignore`.
    pub fn export(&self, archive: &Path) -> Result<()> {
        let mut command = git(&self.folder);
        run(command.args(["archive", "--format=tar", "--output"]).arg(archive).arg("HEAD"), "export")
            .map(drop)
    }
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command
}

fn run(command: &mut Command, what: &str) -> Result<String> {
    let output = command.output().map_err(|error| {
        Diagnostic::new(format!("cannot start git to {what}: {error}")).hint("install git")
    })?;
    if !output.status.success() {
        return Err(
            Diagnostic::new(format!("git cannot {what}")).note(redact(to_text(&output.stderr).trim()), None)
        );
    }
    Ok(to_text(&output.stdout).trim().to_owned())
}
