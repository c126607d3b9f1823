//! A user's patches to someone else's installer, applied in memory as its files are read.

mod check;
mod documents;
mod files;
mod format;
mod hook;
mod merge;
mod patch;
mod tasks;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use hook::Showing;
pub use patch::Patch;
pub use tasks::{Guard, Piece, TaskPlace};

use self::patch::Action;
use crate::config::{ControllerPath, Loader};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::template::Context;
use crate::value::{Map, PathText};

/// Says whether a patch's `when` holds.
pub type Decide<'a> = &'a dyn Fn(&Patch) -> Result<bool>;

/// Every patch of a run, in the order in which they apply.
pub struct Overlays {
    patches: Vec<Arc<Patch>>,
    loader: Arc<Loader>,
    events: Events,
    /// The folders of the roles met so far, by each of their names; those of playbooks have no name.
    folders: Mutex<BTreeSet<(Option<String>, PathBuf)>>,
    copies: Mutex<files::Copies>,
}

impl Overlays {
    pub fn load(
        paths: &[PathBuf],
        loader: &Arc<Loader>,
        events: &Events,
    ) -> Result<Arc<Self>, Vec<Diagnostic>> {
        let (mut patches, mut errors) = (Vec::new(), Vec::new());
        for path in paths {
            let path = ControllerPath::new(path);
            for read in format::read(&loader.yaml(&path)?, &path)? {
                match read {
                    Ok(read) => patches.extend(read.into_iter().map(Arc::new)),
                    Err(error) => errors.push(error),
                }
            }
        }
        let (loader, events) = (Arc::clone(loader), events.clone());
        let overlays = Self { patches, loader, events, folders: Mutex::default(), copies: Mutex::default() };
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
        let folders = self.folders.lock();
        folders
            .iter()
            .filter(|(name, _)| name.as_deref() == patch.role.as_deref())
            .map(|(_, folder)| folder.clone())
            .collect()
    }

    fn variable_patches(&self) -> impl Iterator<Item = (&Arc<Patch>, &Arc<Map>)> {
        self.patches.iter().filter_map(|patch| {
            if let Action::Set(variables) = &patch.action { Some((patch, variables)) } else { None }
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
        if patch.role.is_some()
            && !self.folders_of(patch).iter().any(|folder| roles.contains(&folder.as_path()))
        {
            return Ok(false);
        }
        match patch.holds(&context()) {
            // It may ask about a fact that has not been gathered yet.
            Err(error) if error.kind == Kind::Undefined => {
                patch.postpone(error);
                Ok(false)
            }
            verdict => verdict.inspect(|_| patch.reach()),
        }
    }

    /// Warns of each patch that the run never came to.
    pub fn report_unreached(&self) {
        self.patches
            .iter()
            .filter_map(|patch| patch.unreached())
            .for_each(|warning| self.events.warn(warning));
    }

    /// Removes the patched copies of files.
    pub fn close(&self) {
        std::mem::take(&mut *self.copies.lock());
    }
}
