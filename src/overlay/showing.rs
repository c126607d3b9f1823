//! Shows what patches change, under `--diff`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::patch::Patch;
use crate::event::{Diff, Event, Events};

/// What some patches did to one file, or to some objects.
pub struct Change {
    pub patches: Vec<Arc<Patch>>,
    /// Such as "what app.j2 renders".
    pub subject: String,
    /// The template or file that it comes from.
    pub path: Option<PathBuf>,
    /// Before and after. `None` if they are vaulted, or are no text.
    pub texts: Option<[String; 2]>,
}

impl Change {
    pub fn is_by(&self, patch: &Arc<Patch>) -> bool {
        self.patches.iter().any(|own| Arc::ptr_eq(own, patch))
    }

    pub fn to_diff(&self) -> Diff {
        let titles = self.patches.iter().map(|patch| patch.title()).collect::<Vec<_>>().join(" and ");
        match self.texts.as_ref().filter(|_| !self.patches.iter().any(|patch| patch.is_secret())) {
            None => remark(format!("{} is changed by {titles}; the difference is hidden", self.subject)),
            Some([before, after]) => Diff::Compared {
                before: before.into(),
                after: after.into(),
                before_header: Some(self.subject.clone()),
                after_header: Some(format!("with {titles}")),
            },
        }
    }
}

fn remark(text: String) -> Diff {
    Diff::Prepared(format!("overlay: {text}"))
}

/// What may be shown of the changes made for one reader.
#[derive(Default)]
pub struct Showing {
    is_on: bool,
    is_hidden: bool,
    /// Many hosts often get the same change.
    shown: Mutex<HashSet<(String, Option<[String; 2]>)>>,
    kept: Option<Mutex<Vec<Change>>>,
}

impl Showing {
    /// `is_hidden` is for a task under `no_log`.
    pub fn new(is_on: bool, is_hidden: bool) -> Self {
        Self { is_on, is_hidden, ..Self::default() }
    }

    /// Shows nothing, and keeps the changes to documents for `take`.
    pub fn keeping() -> Self {
        Self { kept: Some(Mutex::default()), ..Self::default() }
    }

    /// Whether a change to documents would be shown or kept.
    pub(super) fn wants_documents(&self) -> bool {
        self.is_on || self.kept.is_some()
    }

    pub fn take(&self) -> Vec<Change> {
        self.kept.as_ref().map_or_else(Vec::new, |kept| std::mem::take(&mut kept.lock()))
    }

    pub(super) fn remark(&self, events: &Events, text: String) {
        if self.is_on && self.shown.lock().insert((text.clone(), None)) {
            events.emit(Event::Patched(remark(text)));
        }
    }

    pub(super) fn documents(&self, events: &Events, change: Change) {
        match &self.kept {
            Some(kept) => kept.lock().push(change),
            None => self.show(events, change),
        }
    }

    pub(super) fn file(
        &self,
        events: &Events,
        path: &Path,
        patches: &[Arc<Patch>],
        texts: Option<[&str; 2]>,
    ) {
        // The lines around a change in a task file may be those of a task under `no_log`.
        let texts = texts.filter(|texts| self.is_on && !texts.iter().any(|text| text.contains("no_log")));
        let (subject, texts) = (path.display().to_string(), texts.map(|texts| texts.map(Into::into)));
        self.show(events, Change { patches: patches.to_vec(), subject, path: Some(path.into()), texts });
    }

    fn show(&self, events: &Events, mut change: Change) {
        change.texts.take_if(|_| self.is_hidden);
        let key = || {
            (
                format!("{} {:?}", change.subject, change.patches.first().map(|it| it.title())),
                change.texts.clone(),
            )
        };
        if self.is_on && self.shown.lock().insert(key()) {
            events.emit(Event::Patched(change.to_diff()));
        }
    }
}
