//! Applies patches to what one task reads, renders and looks up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::copies::Patched;
use super::patch::Patch;
use super::showing::{Change, Showing};
use super::{Overlays, documents, files};
use crate::diagnostic::Result;
use crate::template::{Context, FileHook, NextLookup, PluginCall, Reading};
use crate::value::Value;

/// The overlays as one task meets them.
pub struct TaskOverlay {
    pub(super) overlays: Arc<Overlays>,
    /// The folders of the task's role, and of those that led to it.
    pub(super) roles: Vec<PathBuf>,
    pub showing: Showing,
    /// A patch of documents whose `when` is taken to hold, to show what it would do.
    pub(super) assumed: Option<Arc<Patch>>,
}

impl Overlays {
    /// Whether a patch changes files, documents or objects.
    pub fn patches_what_tasks_use(&self) -> bool {
        self.patches.iter().any(|patch| patch.patches_file() || patch.patches_objects())
    }

    /// `None` where it would have nothing to do.
    pub fn for_task(self: &Arc<Self>, roles: Vec<PathBuf>, showing: Showing) -> Option<Arc<TaskOverlay>> {
        let overlay = || Arc::new(TaskOverlay { overlays: Arc::clone(self), roles, showing, assumed: None });
        self.patches_what_tasks_use().then(overlay)
    }
}

impl TaskOverlay {
    /// Each file at or under `paths` that a patch changes for this reader.
    pub(super) fn patched_files(
        &self,
        paths: &[PathBuf],
        reading: Reading,
        context: &Context,
    ) -> Result<Vec<Patched>> {
        let is_verbatim = reading == Reading::Verbatim;
        let patches = self.overlays.patches.iter();
        let patches =
            patches.filter(|patch| patch.patches_text() || (is_verbatim && patch.patches_documents()));
        let targets = patches.flat_map(|patch| self.overlays.targets(patch));
        let targets: IndexSet<_> =
            targets.filter(|target| paths.iter().any(|it| target.starts_with(it))).collect();
        let mut changed = Vec::new();
        for target in targets {
            // Applying a patch counts it as reached, and may show a diff.
            context.task_scope().permit()?;
            let revision =
                self.overlays.revise_for_use(&target, &|patch| patch.holds(context), &self.showing)?;
            let mut bytes = revision.map(|revision| revision.after);
            if is_verbatim && !self.overlays.document_patches_of(&target).is_empty() {
                let current = bytes.clone().map(Ok).or_else(|| target.exists().then(|| files::read(&target)));
                if let Some(current) = current.transpose()? {
                    bytes = self.patched_manifest(&target, &current, context)?.or(bytes);
                }
            }
            changed.extend(bytes.map(|bytes| (target, bytes)));
        }
        Ok(changed)
    }

    /// `None` if its documents stay as they are. A vaulted file stays vaulted.
    pub(super) fn patched_manifest(
        &self,
        path: &Path,
        bytes: &[u8],
        context: &Context,
    ) -> Result<Option<Vec<u8>>> {
        let subject = path.display().to_string();
        self.overlays.rewritten(bytes, |text, _| self.patched_documents(path, text.into(), &subject, context))
    }

    fn patched_documents(
        &self,
        path: &Path,
        mut text: String,
        subject: &str,
        context: &Context,
    ) -> Result<String> {
        let overlays = &self.overlays;
        for patch in overlays.document_patches_of(path) {
            context.task_scope().permit()?;
            patch.reach();
            if self.assumed.as_ref().is_some_and(|it| Arc::ptr_eq(it, patch)) || patch.holds(context)? {
                let edit =
                    documents::apply(patch, &text, subject, context).map_err(|error| patch.fail(error))?;
                if self.showing.wants_documents() {
                    let is_vaulted = overlays.loader.open(path).is_ok_and(|(_, is_secret)| is_secret);
                    let change = Change {
                        patches: vec![Arc::clone(patch)],
                        subject: subject.into(),
                        path: Some(path.into()),
                        texts: (!is_vaulted).then_some(edit.touched),
                    };
                    self.showing.documents(&overlays.events, change);
                }
                text = edit.output;
            }
        }
        Ok(text)
    }
}

impl FileHook for TaskOverlay {
    fn adds(&self, path: &Path) -> bool {
        self.overlays.adds(path)
    }

    fn stand_in(&self, path: &Path, reading: Reading, context: &Context) -> Result<Option<PathBuf>> {
        let paths = [path.to_owned()];
        let changed = self.patched_files(&paths, reading, context)?;
        (!changed.is_empty()).then(|| self.overlays.copy_of(path, &paths, changed)).transpose()
    }

    fn rendered(&self, path: &Path, output: String, context: &Context) -> Result<String> {
        // A `when` that reads `item` could not be asked before the task.
        for patch in self.overlays.misses(&self.roles) {
            if patch.patches_documents() && patch.progress.lock().obstacle.is_some() {
                context.task_scope().permit()?;
                patch.require_target(context)?;
            }
        }
        self.patched_documents(path, output, &format!("what {} renders", path.display()), context)
    }

    fn lookup(&self, call: &PluginCall<'_>, next: NextLookup<'_>) -> Result<Value> {
        self.check_lookup(call)?;
        let options = self.kustomize_options(call)?;
        let found = next(&PluginCall { options: options.as_ref().unwrap_or(call.options), ..*call })?;
        self.patched_lookup(call, found)
    }
}
