//! The `git` module.

mod archive;
mod preview;
mod remote;
mod submodules;
mod update;

use remote::{Refs, SshOptions};

use super::umask::Umask;
use crate::event::Diff;
use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::tools::{refuse, script};

parameters! {
    /// Clones a Git repository on the host, and keeps it at a version.
    #[needs = "`git`"]
    #[exclusive("separate_git_dir", "bare")]
    #[exclusive("accept_hostkey", "accept_newhostkey")]
    #[files(Fills("dest"))]
    pub struct Git {
        /// The repository's address.
        #[aliases("name")]
        repo: String,
        /// The folder for the clone.
        dest: Option<HostPath>,
        /// A branch, a tag, a commit or `HEAD`.
        version: String = "HEAD",
        /// The name of the remote.
        remote: String = "origin",
        /// Clone the repository if it is not there.
        clone: bool = true,
        /// Fetch new commits into a clone that is there.
        update: bool = true,
        /// Discard changes to tracked files, and overwrite untracked ones that are in the way.
        force: bool = false,
        /// How many commits of history to fetch.
        depth: Option<i64>,
        /// Clone only the history of `version`.
        single_branch: bool = false,
        /// One more refspec to fetch.
        refspec: Option<String>,
        /// A repository on the host to borrow objects from.
        reference: Option<String>,
        /// Make a clone without a working tree.
        bare: bool = false,
        /// Where a new clone keeps its repository, instead of `.git`.
        separate_git_dir: Option<HostPath>,
        /// Also update the submodules.
        recursive: bool = true,
        /// Move the submodules to the tips of their branches.
        track_submodules: bool = false,
        /// Check the signature of the commit or tag.
        verify_commit: bool = false,
        /// The fingerprints that may have signed it.
        #[formerly("gpg_whitelist")]
        gpg_allowlist: Vec<String>,
        /// A `.zip`, `.tar`, `.tar.gz` or `.tgz` file to write the tree to.
        archive: Option<HostPath>,
        /// What to put in front of each path in it.
        archive_prefix: Option<String>,
        /// The `git` program.
        executable: Option<HostPath>,
        /// The umask to work with.
        umask: Option<Umask>,
        ssh: SshOptions,
    }
}

/// One task's work on one clone.
struct Checkout<'a> {
    task: &'a ModuleContext,
    wanted: &'a Git,
    dest: HostPath,
}

/// Prints the folder `$1` as an absolute path, and fails unless it is a clone of its own.
const LOCATE: &str = r#"case $1 in /*) echo "$1" ;; *) echo "$PWD/$1" ;; esac; [ -e "$1/$2" ]"#;

impl Module for Git {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.check(task).await?;
        let sign = if self.bare { "config" } else { ".git" };
        let found =
            task.host.run(script(LOCATE).args([self.dest.as_deref().unwrap_or_default(), sign])).await?;
        let checkout =
            Checkout { task, wanted: &self, dest: found.stdout_text().trim_end_matches('\n').into() };
        let outcome = match (found.succeeded() && self.dest.is_some(), self.update) {
            (false, _) if task.check_mode || !self.clone => {
                let after = checkout.preview(&checkout.refs().await?, None).await?;
                return Ok(checkout.arrived(after));
            }
            (false, _) => checkout.create().await?,
            (true, true) => checkout.update().await?,
            (true, false) => {
                let head = checkout.head().await?;
                TaskResult::ok().with("before", &head).with("after", head)
            }
        };
        checkout.archive(outcome).await
    }
}

impl Git {
    async fn check(&mut self, task: &ModuleContext) -> ModuleResult<()> {
        if self.dest.is_none() && self.clone {
            return refuse("the destination directory must be specified unless clone=no");
        }
        if self.archive_prefix.is_some() && self.archive.is_none() {
            return refuse("missing parameter(s) required by 'archive_prefix': archive");
        }
        let words = [Some(&self.repo), Some(&self.version), Some(&self.remote), self.refspec.as_ref()];
        if let Some(word) = words.into_iter().flatten().find(|word| word.starts_with('-')) {
            return refuse(format!("git would take `{word}` for an option"));
        }
        if self.repo.starts_with('~') {
            self.repo = task.host.expand(&self.repo).await?;
        }
        // Git ignores `--depth` for a plain path.
        if self.repo.starts_with('/') {
            self.repo.insert_str(0, "file://");
        }
        self.depth = self.depth.filter(|depth| *depth > 0);
        Ok(())
    }
}

impl Checkout<'_> {
    fn executable(&self) -> &str {
        self.wanted.executable.as_deref().unwrap_or("git")
    }

    /// Git, in no particular folder.
    fn program(&self) -> Command {
        let command = self.wanted.ssh.git(self.executable());
        Command { umask: self.wanted.umask.map(|umask| umask.0), ..command.env("GIT_TERMINAL_PROMPT", "0") }
    }

    fn git<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> Command {
        self.program().args(words).in_folder(&self.dest)
    }

    async fn attempt(&self, words: &[&str]) -> Result<Output> {
        self.task.host.run(self.git(words.iter().copied())).await
    }

    async fn ask(&self, words: &[&str]) -> ModuleResult<String> {
        Ok(self.task.query(self.git(words.iter().copied())).await?.trim_end().into())
    }

    async fn head(&self) -> ModuleResult<String> {
        self.ask(&["rev-parse", "HEAD"]).await
    }

    async fn refs(&self) -> ModuleResult<Refs> {
        let listing =
            self.program().args(["ls-remote", &self.wanted.repo, "HEAD", "refs/heads/*", "refs/tags/*"]);
        Ok(Refs::parse(&self.task.query(listing).await?))
    }

    /// The result for a clone that is new.
    fn arrived(&self, after: String) -> TaskResult {
        let outcome = TaskResult::changed(true).with("before", Value::Null).with("after", &after);
        outcome.with_diff(self.task.diff.then(|| Diff::Prepared(format!(">> Newly checked out {after}"))))
    }

    /// `before` and `after`, and under `--diff` what lies between them.
    async fn moved(&self, before: &str, after: &str, otherwise_changed: bool) -> ModuleResult<TaskResult> {
        let outcome = TaskResult::changed(otherwise_changed || before != after)
            .with("before", before)
            .with("after", after);
        if !self.task.diff || before == after {
            return Ok(outcome);
        }
        let diff = self.attempt(&["diff", before, after]).await?;
        let text = if diff.succeeded() {
            diff.stdout_text().into()
        } else {
            format!(">> Would move from {before} to {after}")
        };
        Ok(outcome.with("diff", Map::new().with("prepared", &text)).with_diff(Diff::Prepared(text)))
    }
}
