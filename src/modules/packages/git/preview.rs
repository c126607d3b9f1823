//! Finds what a version stands for, without changing the clone.

use super::Checkout;
use super::remote::{Refs, VersionKind};
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::{complaint, failure};

impl Checkout<'_> {
    /// The commit that a new clone would be at. Fails if the remote lacks the version.
    pub(super) async fn preview(&self, refs: &Refs, branch: Option<&str>) -> ModuleResult<String> {
        let version = &self.wanted.version;
        if refs.kind(version) == VersionKind::Other && !refs.has_tip(version) {
            let scratch = Scratch::new(self.task, None).await?;
            let found = self.fetch_into(&scratch.0).await;
            scratch.close(self.task, found).await?;
        }
        Ok(refs.commit(version, branch)?)
    }

    /// The commit that the clone would move to.
    pub(super) async fn preview_update(&self, refs: &Refs, branch: Option<&str>) -> ModuleResult<String> {
        let version = &self.wanted.version;
        if refs.kind(version) == VersionKind::Other
            && self.attempt(&["cat-file", "-e", &format!("{version}^{{commit}}")]).await?.succeeded()
        {
            return Ok(version.clone());
        }
        self.preview(refs, branch).await
    }

    /// A remote lists only its tips, so any other commit has to be fetched to be seen.
    async fn fetch_into(&self, folder: &HostPath) -> ModuleResult<()> {
        let (repo, version) = (self.wanted.repo.as_str(), self.wanted.version.as_str());
        let git = || self.program().arg(format!("--git-dir={folder}"));
        self.task.require(git().args(["init", "-q", "--bare"])).await?;
        let alone = self.task.host.run(git().args(["fetch", "--depth=1", repo, version])).await?;
        if alone.succeeded() {
            return Ok(());
        }
        // No server takes an abbreviated name, and some take only those that they list.
        let heads = format!("+refs/heads/*:refs/remotes/{}/*", self.wanted.remote);
        let everything = git().args(["fetch", "--tags", repo, &heads]).args(&self.wanted.refspec);
        self.task.require(everything).await?;
        let look = git().args(["cat-file", "-e", &format!("{version}^{{commit}}")]);
        if self.task.host.run(look).await?.succeeded() {
            return Ok(());
        }
        Err(failure(
            format!("Could not determine remote revision for {version}: {}", complaint(&alone)),
            &alone,
        ))
    }
}
