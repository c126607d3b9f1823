//! Writes a clone's tree to an archive.

use super::Checkout;
use crate::host::{Content, Write};
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::{Options, refuse};

impl Checkout<'_> {
    pub(super) async fn archive(&self, outcome: TaskResult) -> ModuleResult<TaskResult> {
        let Some(path) = self.wanted.archive.as_ref().filter(|_| !outcome.is_failed()) else {
            return Ok(outcome);
        };
        let Some(format) =
            ["zip", "tar.gz", "tar", "tgz"].into_iter().find(|it| path.ends_with(&format!(".{it}")))
        else {
            return refuse(format!("{path} must end in .zip, .tar, .tar.gz or .tgz"));
        };
        let scratch = Scratch::new(self.task, None).await?;
        let written = self.write_archive(&scratch.0.join("archive"), format, path).await;
        let changed = scratch.close(self.task, written).await? || outcome.changed;
        Ok(outcome.with_changed(changed))
    }

    /// The same commit gives the same bytes, so an archive that is current stays as it is.
    async fn write_archive(&self, temporary: &HostPath, format: &str, path: &HostPath) -> ModuleResult<bool> {
        let version = if self.wanted.bare { &self.wanted.version } else { "HEAD" };
        let archive = self.git(["archive", "--format", format, "--output", temporary]);
        self.task
            .require(archive.option("--prefix", self.wanted.archive_prefix.as_ref()).arg(version))
            .await?;
        let write = Write::new(path, Content::Copy(temporary.clone()));
        Ok(self.task.put(write, &FileAttributes::none().into()).await?.accepted()?.changed)
    }
}
