//! A user's patches to someone else's installer, applied in memory as its files are read.

mod amend;
mod check;
mod commands;
mod copies;
mod derive;
mod documents;
mod expansion;
mod export;
mod files;
mod format;
mod hook;
mod k8s;
mod kustomize;
mod merge;
mod objects;
mod outcome;
mod patch;
mod pattern;
mod preview;
mod showing;
mod tasks;
mod unread;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use check::LooseTasks;
pub use commands::Bypass;
pub use derive::{Trees, derive, relative, replacements};
pub use export::Export;
pub use hook::TaskOverlay;
pub use k8s::template_options;
pub use patch::Patch;
pub use pattern::{TaskSyntax, WrittenAction};
pub use showing::{Change, Showing};
pub use tasks::{Guard, Piece, TaskPlace};

use self::patch::Action;
use crate::config::{ControllerPath, Loader};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::template::Context;
use crate::value::{Map, PathText, Value};

/// Says whether a patch's `when` holds.
pub type Decide<'a> = &'a dyn Fn(&Patch) -> Result<bool>;

/// Every patch of a run, in the order in which they apply.
pub struct Overlays {
    patches: Vec<Arc<Patch>>,
    loader: Arc<Loader>,
    events: Events,
    syntax: TaskSyntax,
    /// The folders of the roles met so far, by each of their names; those of playbooks have no name.
    folders: Mutex<BTreeSet<(Option<String>, PathBuf)>>,
    copies: Mutex<copies::Copies>,
}

impl Overlays {
    pub fn load(
        paths: &[PathBuf],
        loader: &Arc<Loader>,
        events: &Events,
        syntax: TaskSyntax,
    ) -> Result<Arc<Self>, Vec<Diagnostic>> {
        let read =
            paths.iter().map(ControllerPath::new).map(|path| Ok((loader.yaml(&path)?, path.to_path_buf())));
        Self::of(&read.collect::<Result<Vec<_>>>()?, loader, events, syntax)
    }

    fn of(
        documents: &[(Value, PathBuf)],
        loader: &Arc<Loader>,
        events: &Events,
        syntax: TaskSyntax,
    ) -> Result<Arc<Self>, Vec<Diagnostic>> {
        let (mut patches, mut errors) = (Vec::new(), Vec::new());
        for (document, path) in documents {
            for read in format::read(document, path, syntax)? {
                match read {
                    Ok(read) => patches.extend(read.into_iter().map(Arc::new)),
                    Err(error) => errors.push(error),
                }
            }
        }
        let (loader, events) = (Arc::clone(loader), events.clone());
        let overlays =
            Self { patches, loader, events, syntax, folders: Mutex::default(), copies: Mutex::default() };
        if errors.is_empty() { Ok(Arc::new(overlays)) } else { Err(errors) }
    }

    pub fn patches(&self) -> &[Arc<Patch>] {
        &self.patches
    }

    pub fn add_playbook_folder(&self, folder: &Path) {
        self.folders.lock().insert((None, folder.to_owned()));
    }

    /// A role answers to `name` and to the name of its folder.
    pub fn add_role(&self, name: &str, folder: &Path) {
        let names = [name.into(), folder.file_name().unwrap_or_default().to_text()];
        self.folders.lock().extend(names.map(|name| (Some(name.into_owned()), folder.to_owned())));
    }

    /// The folders of the patch's role or, if it names none, of the playbooks.
    pub fn folders_of(&self, patch: &Patch) -> Vec<PathBuf> {
        self.folders_named(patch.role.as_deref())
    }

    fn folders_named(&self, role: Option<&str>) -> Vec<PathBuf> {
        let folders = self.folders.lock();
        folders.iter().filter(|(name, _)| name.as_deref() == role).map(|(_, folder)| folder.clone()).collect()
    }

    /// Whether an error or a warning is about one of the patches.
    pub fn is_at_fault(&self, problem: &Diagnostic) -> bool {
        self.patches.iter().any(|patch| patch.is_at_fault(problem))
    }

    fn variable_patches(&self) -> impl Iterator<Item = (&Arc<Patch>, &Arc<Map>)> {
        self.patches.iter().filter_map(|patch| {
            if let Action::Vars(variables) = &patch.action { Some((patch, variables)) } else { None }
        })
    }

    /// The variables that hold for every task and host.
    pub fn common_variables(&self) -> impl Iterator<Item = &Arc<Map>> {
        self.variable_patches().filter(|(patch, _)| patch.is_universal()).map(|(_, variables)| variables)
    }

    /// The variables to lay over the common ones, in order. Later common ones are repeated, to stay on top.
    pub fn task_variables(&self) -> impl Iterator<Item = (&Arc<Patch>, &Arc<Map>)> {
        self.variable_patches().skip_while(|(patch, _)| patch.is_universal())
    }

    /// Whether a patch of variables applies to a task of these roles.
    pub fn sets_variables(
        &self,
        patch: &Patch,
        roles: &[&Path],
        context: impl FnOnce() -> Context,
    ) -> Result<bool> {
        Ok(self.concerns(patch, roles) && patch.holds_yet(&context())?)
    }

    /// Whether the patch names no role, or one of these.
    pub fn concerns(&self, patch: &Patch, roles: &[impl AsRef<Path>]) -> bool {
        patch.role.is_none()
            || self.folders_of(patch).iter().any(|folder| roles.iter().any(|role| role.as_ref() == folder))
    }

    /// Removes the patched copies of files.
    pub fn close(&self) {
        std::mem::take(&mut *self.copies.lock());
    }
}
