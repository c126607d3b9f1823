//! The files that a module reads from the controller, and those that it touches on its host.

use std::io::Read as _;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use super::holder::Holder;
use super::read::Read;
use super::reader::Reader;
use super::{host_read, traces};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::{Download, FileKind, Inspect};
use crate::modules::footprint::{Footprint, Input, Traces, paths};
use crate::modules::{Effect, ModuleContext, TaskResult};
use crate::plugins::Action;
use crate::scratch::Scratch;
use crate::value::{Map, to_path};

/// One call of a module, seen from before it runs until after.
pub struct Watch<'a> {
    reader: &'a dyn Reader,
    action: &'a Action,
    task: &'a ModuleContext,
    footprint: Footprint,
    /// Holds a host's file while the module reads it as if it were the controller's.
    borrowed: Option<(Scratch, ControllerPath)>,
}

impl<'a> Watch<'a> {
    /// Under `--read-from-target`, this may copy the module's source from a host.
    pub async fn start(
        reader: &'a dyn Reader,
        action: &'a Action,
        arguments: &'a Map,
        task: &'a ModuleContext,
    ) -> Result<Self> {
        let footprint = action.footprint(arguments);
        let mut watch = Self { reader, action, task, footprint, borrowed: None };
        watch.check_host_reads().await?;
        // The template module reads through the hook.
        let Some(read) = watch.read().filter(|read| read.kind != "template") else { return Ok(watch) };
        let local = ControllerPath::new(to_path(&read.path));
        let copies_onto_itself = |holder: &Holder| {
            holder.name() == &*task.host.target().name
                && watch.footprint.touches.iter().any(|(_, path)| paths::clean(path) == read.path)
        };
        if let Some(holder) = read.supplier(local.exists())?.filter(|holder| !copies_onto_itself(holder))
            && let Some(borrowed) = Box::pin(borrow(&read, &holder)).await?
        {
            read.announce(&holder);
            watch.borrowed = Some(borrowed);
        } else if local.exists() {
            Box::pin(read.check_content(&local)).await?;
        }
        Ok(watch)
    }

    async fn check_host_reads(&self) -> Result<()> {
        let Some(module) = self.action.module() else { return Ok(()) };
        if self.task.host.is_local() {
            return Ok(());
        }
        if let Some(Input { path, origin, .. }) = &self.footprint.host_input {
            host_read::check(self.reader, self.task, module.name(), path, origin.as_ref()).await?;
        }
        for folder in &self.footprint.listed {
            host_read::check(self.reader, self.task, module.name(), folder, None).await?;
        }
        Ok(())
    }

    /// What the module is to read in place of its `src`.
    pub fn borrowed_source(&self) -> Option<&Path> {
        self.borrowed.as_ref().map(|(_, copy)| &**copy)
    }

    pub async fn finish(self, outcome: Result<TaskResult>) -> Result<TaskResult> {
        match outcome {
            Ok(outcome) if outcome.is_failed() => Ok(self.explain_failure(outcome).await),
            Ok(outcome) => {
                // A script that `creates` held back counts as skipped, and its file is there all the same.
                let target = self.task.host.target();
                let mut paths = traces::of(&self.footprint, self.task, &outcome.fields);
                self.reader
                    .path_log()
                    .record(&mut paths, &self.task.info, || Some(self.reader.host_at(target)));
                if paths.is_empty() || self.task.scope.reads().is_none() {
                    return Ok(outcome);
                }
                let become_user = target.become_.as_ref().map(|become_| become_.user.clone());
                let traces = Traces { host: Arc::clone(&target.name), become_user, paths };
                Ok(outcome.with_effect(Effect::Traced(Arc::new(traces))))
            }
            Err(error) => Err(self.explain(error).await),
        }
    }

    fn read(&self) -> Option<Read<'_>> {
        let input = self.footprint.controller_input.as_ref()?;
        Read::new(
            self.reader,
            &self.task.template,
            self.action.module()?.name(),
            &input.path,
            input.origin.as_ref(),
        )
    }

    async fn explain(&self, error: Diagnostic) -> Diagnostic {
        let is_missing =
            |read: &Read| error.hint.text().is_none() && !ControllerPath::new(to_path(&read.path)).exists();
        let Some(read) = self.read().filter(is_missing) else { return error };
        Box::pin(read.explain(error)).await
    }

    /// For a module that reports a missing file in its result, as `include_vars` does.
    async fn explain_failure(&self, outcome: TaskResult) -> TaskResult {
        let message = outcome.fields.get("msg").map(ToString::to_string).unwrap_or_default();
        let error = self.explain(Diagnostic::of(Kind::FileNotFound, message)).await;
        if error.hint.text().is_none() || self.task.scope.no_log() {
            return outcome;
        }
        self.task.scope.warn(error.clone());
        outcome.with("msg", &error.message)
    }
}

/// A private copy of a host's file under its own name; `None` if the host has no such file.
async fn borrow(read: &Read<'_>, holder: &Holder) -> Result<Option<(Scratch, ControllerPath)>> {
    let path = holder.host.expand_path(&read.path).await?;
    let file = holder.host.request(Inspect::new(path.clone()).following()).await?;
    let Some(file) = file.filter(|file| file.kind == FileKind::File) else { return Ok(None) };
    let failed = |error| Diagnostic::io("make a file in", &tempfile::env::temp_dir(), &error);
    let folder = Scratch::new("borrowed").map_err(failed)?;
    let copy = ControllerPath::new(folder.path().join(to_path(paths::base_name(&read.path))));
    holder
        .host
        .request(Download {
            path,
            to: copy.clone(),
            unless_checksum: None,
            keep_mode: false,
            checksum: false,
        })
        .await?;
    let mut start = Vec::new();
    std::fs::File::open(&copy).and_then(|file| file.take(64).read_to_end(&mut start)).map_err(failed)?;
    // The module would decrypt it with this run's passwords, and hand the host the plain text.
    if crate::vault::is_encrypted(&start) {
        return Err(read.problem(format!(
            "{} on {} is a vault, which a host may not supply",
            read.shown(),
            holder.name()
        )));
    }
    std::fs::set_permissions(&copy, std::fs::Permissions::from_mode(file.mode & 0o777 | 0o400))
        .map_err(failed)?;
    Ok(Some((folder, copy)))
}
