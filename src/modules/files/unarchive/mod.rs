//! `unarchive`: the steps here, the programs in `unpacker`.

mod comparison;
mod members;
mod parameters;
mod unpacker;

use comparison::Aside;
use members::{relative, survey, with_top_folders};
pub use parameters::Unarchive;
use unpacker::Unpacker;

use super::bulk_attributes::settle_all;
use super::{Saved, file_fields};
use crate::host::{FileKind, Inspect, Write};
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;

impl Module for Unarchive {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.attributes.check()?;
        let mut batch = task.host.batch();
        let creates = self.creates.as_ref().filter(|path| !path.is_empty());
        let guard = creates.map(|path| (path, batch.attempt(Inspect::new(path).following())));
        let dest = batch.add(Inspect::new(&self.dest).following());
        let mut answers = batch.send().await?;
        if let Some((path, Ok(Some(_)))) = guard.map(|(path, ticket)| (path, answers.take(ticket))) {
            return Ok(TaskResult::skipped(format!("skipped, since {path} exists")));
        }
        if answers.take(dest)?.is_none_or(|dest| dest.kind != FileKind::Folder) {
            return Err(Diagnostic::new(format!("dest '{}' must be an existing dir", self.dest)).into());
        }
        let scratch = Scratch::new(task, None).await?;
        let outcome = match self.fetch(&scratch, task).await {
            Ok(archive) => self.unpack(&archive, &scratch.0, task).await.map_err(Into::into),
            Err(error) => Err(error),
        };
        scratch.close(task, outcome).await
    }
}

impl Unarchive {
    /// Where the archive is on the host, once it is there.
    async fn fetch(&self, scratch: &Scratch, task: &ModuleContext) -> ModuleResult<HostPath> {
        let path = scratch.0.join("source");
        if !self.remote_src && self.copy {
            let content = task.content_of(&task.find_file("files", &self.src)?, self.decrypt)?;
            Saved::new(&path, task.host.request(Write::new(&path, content)).await?).accepted()?;
        } else if self.src.contains("://") {
            return scratch.download(task, self.src.trim(), "source", self.validate_certs).await;
        } else {
            return Ok(task.host.expand_path(&self.src).await?);
        }
        Ok(path)
    }

    async fn unpack(
        &self,
        archive: &HostPath,
        scratch: &HostPath,
        task: &ModuleContext,
    ) -> Result<TaskResult> {
        let unpacker = Unpacker::for_archive(self, archive, task).await?;
        if task.check_mode && !unpacker.is_zip() {
            return Ok(TaskResult::skipped(
                "remote module (unarchive) does not support check mode when using gtar",
            ));
        }
        let mut aside = Aside::new(scratch);
        let members = comparison::true_members(&unpacker, &mut aside).await?;
        let verdict = comparison::compare(&unpacker, &members, &mut aside).await?;
        let mut outcome =
            TaskResult::changed(!verdict.differences.is_empty()).with("handler", unpacker.handler());
        outcome = outcome.with("dest", self.dest.as_str()).with("src", archive.as_str());
        if outcome.changed && !task.check_mode {
            let results = unpacker.extract(&self.dest, &verdict.newer).await?;
            let failed = results.flag("rc");
            outcome = outcome.with("extract_results", results);
            if failed {
                return Ok(outcome
                    .with_changed(false)
                    .fail(format!("failed to unpack {} to {}", self.src, self.dest)));
            }
        }
        for mode in verdict.modes.into_iter().filter(|_| !task.check_mode) {
            task.host.request(mode).await?;
        }
        if !task.check_mode && !self.attributes.is_empty() {
            let files = survey(&self.dest, with_top_folders(&members), false, task).await?;
            let files: Vec<_> = files.into_iter().map(|(name, file)| (self.dest.join(&name), file)).collect();
            let mut changed = settle_all(task, &files, &self.attributes).await?;
            if members.iter().any(|member| relative(member).is_some_and(|name| name.is_empty())) {
                changed |= task.settle(&self.dest, true, &self.attributes).await?.changed;
            }
            outcome.changed |= changed;
        }
        let dest = task.host.request(Inspect::new(&self.dest)).await?;
        Ok(outcome
            .with_some("files", self.list_files.then(|| Value::list(members)))
            .with_all(&file_fields(dest.as_ref())))
    }
}
