//! Makes a clone, or brings one to the wanted version.

use super::Checkout;
use super::remote::VersionKind;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, complaint, failure, not_built_in, refuse};

/// What checking out does to a file that is in the way.
#[derive(Clone, Copy, PartialEq)]
enum Obstacles {
    Overwrite,
    /// Fail instead, also for a file that `.gitignore` names.
    Keep,
}

impl Checkout<'_> {
    pub(super) async fn create(&self) -> ModuleResult<TaskResult> {
        let git = self.wanted;
        let kind = self.refs().await?.kind(&git.version);
        let is_named = matches!(kind, VersionKind::Branch | VersionKind::Tag);
        let depth = git.depth.filter(|_| kind != VersionKind::Other || git.refspec.is_some());
        if depth != git.depth {
            self.task.warn("Ignoring depth argument. Shallow clones are only available for HEAD, branches, tags or in combination with refspec.");
        }
        let clone = self
            .program()
            .arg("clone")
            .flag("--bare", git.bare)
            .option("--origin", (!git.bare).then_some(&git.remote));
        let clone = clone
            .option("--depth", depth)
            .flag("--single-branch", git.single_branch)
            .option("--branch", (is_named && (depth.is_some() || git.single_branch)).then_some(&git.version))
            .option("--reference", git.reference.as_ref())
            .option("--separate-git-dir=", git.separate_git_dir.as_ref());
        self.task.require(clone.args(["--", &git.repo, &self.dest])).await?;
        if git.bare && git.remote != "origin" {
            self.ask(&["remote", "add", &git.remote, &git.repo]).await?;
        }
        if let Some(refspec) = &git.refspec {
            self.task
                .require(self.git(["fetch"]).option("--depth", depth).args([&git.remote, refspec]))
                .await?;
        }
        let branch = self.branch(kind).await?;
        // Git clones only into an empty folder, so nothing here is the host's own.
        self.switch(branch.as_deref(), Obstacles::Overwrite).await?;
        Ok(self.arrived(self.head().await?))
    }

    pub(super) async fn update(&self) -> ModuleResult<TaskResult> {
        let git = self.wanted;
        if let Some(folder) = &git.separate_git_dir
            && self.ask(&["rev-parse", "--git-dir"]).await? != folder.trim_end_matches('/')
        {
            return Err(not_built_in("moving a clone's repository to `separate_git_dir`").into());
        }
        let before = self.head().await?;
        let is_modified =
            !git.bare && !self.ask(&["status", "--porcelain", "--untracked-files=no"]).await?.is_empty();
        if is_modified && !git.force {
            let message = format!("Local modifications exist in the destination: {} (force=no).", self.dest);
            return Ok(TaskResult::failed(message).with("before", before));
        }
        let refs = self.refs().await?;
        let kind = refs.kind(&git.version);
        let url_changed = self.point_at_repository().await?;
        let branch = self.branch(kind).await?;
        let (after, submodules_changed) = if self.task.check_mode {
            let after = self.preview_update(&refs, branch.as_deref()).await?;
            (if before.starts_with(&after) { before.clone() } else { after }, false)
        } else {
            self.fetch(kind, branch.as_deref()).await?;
            let obstacles = if git.force { Obstacles::Overwrite } else { Obstacles::Keep };
            let submodules_changed = self.switch(branch.as_deref(), obstacles).await?;
            (self.head().await?, submodules_changed)
        };
        let outcome = self.moved(&before, &after, is_modified || url_changed || submodules_changed).await?;
        let outcome = outcome
            .with("remote_url_changed", url_changed)
            .with_some("submodules_changed", submodules_changed.then_some(true));
        Ok(outcome.with_some(
            "msg",
            is_modified.then(|| format!("Local modifications exist in the destination: {}", self.dest)),
        ))
    }

    /// Says whether the remote had another address.
    async fn point_at_repository(&self) -> ModuleResult<bool> {
        let (remote, repo) = (&self.wanted.remote, &self.wanted.repo);
        let current = self.attempt(&["config", "--get", &format!("remote.{remote}.url")]).await?;
        let plain = |url: &str| url.trim_end().trim_start_matches("file://").trim_end_matches('/').to_owned();
        let differs = plain(&current.stdout_text()) != plain(repo);
        if differs {
            let verb = if current.succeeded() { "set-url" } else { "add" };
            self.task.apply(vec![self.git(["remote", verb, remote, repo])]).await?;
        }
        Ok(differs)
    }

    /// The branch to be on. For `HEAD` that is the present one, or failing that the remote's default.
    async fn branch(&self, kind: VersionKind) -> ModuleResult<Option<String>> {
        if kind != VersionKind::Head {
            return Ok((kind == VersionKind::Branch).then(|| self.wanted.version.clone()));
        }
        let current = self.attempt(&["symbolic-ref", "-q", "HEAD"]).await?;
        let listing = match current.succeeded() {
            true => current,
            false => self.attempt(&["ls-remote", "--symref", &self.wanted.repo, "HEAD"]).await?,
        };
        if listing.succeeded() {
            let text = listing.stdout_text();
            return Ok(text
                .split_whitespace()
                .find_map(|word| word.strip_prefix("refs/heads/"))
                .map(String::from));
        }
        // Git before 2.8 cannot ask, but it noted the default branch when it cloned.
        let folder = format!("refs/remotes/{}/", self.wanted.remote);
        let noted = self.ask(&["symbolic-ref", &format!("{folder}HEAD")]).await?;
        Ok(noted.strip_prefix(&folder).map(String::from))
    }

    async fn fetch(&self, kind: VersionKind, branch: Option<&str>) -> ModuleResult<()> {
        let (git, remote) = (self.wanted, &self.wanted.remote);
        let heads = |name: &str| match git.bare {
            true => format!("+refs/heads/{name}:refs/heads/{name}"),
            false => format!("+refs/heads/{name}:refs/remotes/{remote}/{name}"),
        };
        let mut refspecs: Vec<_> = git.refspec.iter().cloned().chain(branch.map(heads)).collect();
        if kind == VersionKind::Tag && git.depth.is_some() {
            refspecs.push(format!("+refs/tags/{0}:refs/tags/{0}", git.version));
        }
        let depth = git.depth.filter(|_| !refspecs.is_empty());
        if depth.is_none() && !(git.single_branch && branch.is_some()) {
            refspecs.push(heads("*"));
        }
        let fetch = self.git(["fetch"]).option("--depth", depth).flag("--tags", depth.is_none());
        let output = self
            .task
            .host
            .run(fetch.flag("--force", git.force || git.bare).arg(remote).args(refspecs))
            .await?;
        if output.succeeded() {
            Ok(())
        } else {
            Err(failure(
                format!("Failed to download remote objects and refs: {}", complaint(&output)),
                &output,
            ))
        }
    }

    /// Checks the version out, and says whether that moved any submodule.
    async fn switch(&self, branch: Option<&str>, obstacles: Obstacles) -> ModuleResult<bool> {
        let git = self.wanted;
        let start =
            branch.filter(|_| !git.bare).map(|branch| format!("refs/remotes/{}/{branch}", git.remote));
        let target = start.as_deref().unwrap_or(&git.version);
        if git.verify_commit {
            self.verify(target).await?;
        }
        if git.bare {
            return Ok(false);
        }
        if obstacles == Obstacles::Keep {
            self.check_replaced_submodules(target).await?;
        }
        let mode = if obstacles == Obstacles::Overwrite { "--force" } else { "--no-overwrite-ignore" };
        let checkout = self.git(["checkout", mode]).option("-B", branch).args([target, "--"]);
        let output = self.task.host.run(checkout).await?;
        if !output.succeeded() {
            return Err(failure(
                format!("Failed to checkout {}: {}", git.version, complaint(&output)),
                &output,
            ));
        }
        if !git.recursive || self.task.host.read(&self.dest.join(".gitmodules")).await?.is_none() {
            return Ok(false);
        }
        self.update_submodules().await
    }

    async fn verify(&self, target: &str) -> ModuleResult<()> {
        let verb = if self.ask(&["cat-file", "-t", target]).await? == "tag" {
            "verify-tag"
        } else {
            "verify-commit"
        };
        let output = self.attempt(&[verb, "--raw", target]).await?;
        if !output.succeeded() {
            return Err(failure(
                format!("Failed to verify GPG signature of commit/tag \"{}\"", self.wanted.version),
                &output,
            ));
        }
        let status = output.stderr_text();
        let valid = status.lines().find(|line| line.starts_with("[GNUPG:] VALIDSIG "));
        let primary_key = valid.and_then(|line| line.split(' ').next_back()).unwrap_or_default();
        let allowed = &self.wanted.gpg_allowlist;
        if allowed.is_empty()
            || allowed.iter().any(|key| !key.is_empty() && key.eq_ignore_ascii_case(primary_key))
        {
            return Ok(());
        }
        refuse(format!("The gpg_allowlist does not include the public key \"{primary_key}\" for this commit"))
    }
}
