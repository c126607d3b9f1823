//! Applies patches to what one task reads and renders, and shows the changes under `--diff`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::files::Revision;
use super::patch::{Action, Patch};
use super::{Overlays, documents};
use crate::diagnostic::Result;
use crate::event::{Diff, Event, Events};
use crate::template::{Context, FileHook};
use crate::vault;

/// What `--diff` may show of the changes made for one reader.
#[derive(Default)]
pub struct Showing {
    is_on: bool,
    is_hidden: bool,
    /// Many hosts often get the same change.
    shown: Mutex<HashSet<String>>,
}

impl Showing {
    /// `is_hidden` is for a task under `no_log`.
    pub fn new(is_on: bool, is_hidden: bool) -> Self {
        Self { is_on, is_hidden, ..Self::default() }
    }

    pub(super) fn remark(&self, events: &Events, text: String) {
        if self.is_on && self.shown.lock().insert(text.clone()) {
            events.emit(Event::Patched(Diff::Prepared(format!("overlay: {text}"))));
        }
    }

    fn change(&self, events: &Events, patches: &[Arc<Patch>], subject: String, texts: Option<[&str; 2]>) {
        let titles = patches.iter().map(|patch| patch.title()).collect::<Vec<_>>().join(" and ");
        match texts.filter(|_| !self.is_hidden && !patches.iter().any(|patch| patch.no_log)) {
            None => {
                self.remark(events, format!("{subject} is changed by {titles}; the difference is hidden"))
            }
            Some([before, after])
                if self.is_on && self.shown.lock().insert(format!("{subject}{before}{after}")) =>
            {
                let (before_header, after_header) = (Some(subject), Some(format!("with {titles}")));
                events.emit(Event::Patched(Diff::Compared {
                    before: before.into(),
                    after: after.into(),
                    before_header,
                    after_header,
                }));
            }
            Some(_) => {}
        }
    }

    pub(super) fn revision(&self, events: &Events, path: &Path, revision: &Revision) {
        // The lines around a change in a task file may be those of a task under `no_log`.
        let text = |bytes| {
            str::from_utf8(bytes).ok().filter(|text| !vault::is_encrypted(bytes) && !text.contains("no_log"))
        };
        let texts = text(revision.before.as_deref().unwrap_or_default()).zip(text(&revision.after));
        self.change(events, &revision.patches, path.display().to_string(), texts.map(Into::into));
    }
}

struct Hook {
    overlays: Arc<Overlays>,
    showing: Showing,
}

impl Overlays {
    /// The hook for one task's templates, lookups and modules. Without patches to files there is none.
    pub fn hook(self: &Arc<Self>, showing: Showing) -> Option<Arc<dyn FileHook>> {
        let is_needed = self.patches.iter().any(|patch| patch.file.is_some());
        is_needed.then(|| Arc::new(Hook { overlays: Arc::clone(self), showing }) as _)
    }
}

impl FileHook for Hook {
    fn adds(&self, path: &Path) -> bool {
        self.overlays.adds(path)
    }

    fn stand_in(&self, path: &Path, context: &Context) -> Result<Option<PathBuf>> {
        // Applying a patch counts it as reached, and may show a diff.
        if self.overlays.may_change(path) {
            context.task_scope().permit()?;
        }
        self.overlays.stand_in(path, &|patch| patch.holds(context), &self.showing)
    }

    fn rendered(&self, path: &Path, mut output: String, context: &Context) -> Result<String> {
        let Self { overlays, showing } = self;
        let is_vaulted = || overlays.loader.open(path).is_ok_and(|(_, is_secret)| is_secret);
        for patch in overlays
            .patches
            .iter()
            .filter(|patch| matches!(patch.action, Action::Merge(..) | Action::Append(_)))
        {
            if !overlays.targets(patch).iter().any(|target| target == path) {
                continue;
            }
            context.task_scope().permit()?;
            patch.reach();
            if patch.holds(context)? {
                let edit = documents::apply(patch, &output, context)?;
                let texts = (!showing.is_on || !is_vaulted()).then_some([edit.before.as_str(), &edit.after]);
                showing.change(
                    &overlays.events,
                    std::slice::from_ref(patch),
                    format!("what {} renders", path.display()),
                    texts,
                );
                output = edit.output;
            }
        }
        Ok(output)
    }
}
