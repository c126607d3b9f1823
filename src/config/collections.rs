//! Where collections are installed.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::{Mutex, RwLock};

use super::{ControllerPath, Installation, Settings, Synced, Uses};
use crate::names::{CORE, LEGACY};

/// The folders that hold collections: beside the playbook, in `.rplay`, as configured, then Ansible's own.
#[derive(Default)]
pub struct Collections {
    beside_playbooks: RwLock<Vec<PathBuf>>,
    synced: Option<Synced>,
    configured: Vec<PathBuf>,
    scans_sites: bool,
    seen: OnceLock<Option<Installation>>,
    asked: OnceLock<Option<Installation>>,
    uses: Mutex<Uses>,
}

impl Collections {
    pub fn new(settings: &Settings, playbook_dirs: &[PathBuf]) -> Self {
        let synced = settings.synced.clone().or_else(|| Synced::find(playbook_dirs));
        let fetched = synced.iter().filter_map(|synced| Some(synced.collections().parent()?.to_owned()));
        let collections = Self {
            configured: fetched.chain(settings.collections_path.iter().cloned()).collect(),
            synced,
            scans_sites: settings.collections_scan_sys_path,
            ..Self::default()
        };
        playbook_dirs.iter().for_each(|folder| collections.add_playbook_dir(folder));
        collections
    }

    pub fn add_playbook_dir(&self, folder: &Path) {
        let place = ControllerPath::new(folder.join("collections")).to_path_buf();
        let mut places = self.beside_playbooks.write();
        if !places.contains(&place) {
            places.push(place);
        }
    }

    /// The folders that are searched before those of Python.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.beside_playbooks.read().iter().chain(&self.configured).cloned().collect()
    }

    /// The folder of the collection `namespace.name`.
    pub fn root(&self, collection: &str) -> Option<PathBuf> {
        self.root_in_sight(collection).or_else(|| self.in_sites(self.installation()?, collection))
    }

    /// Like `root`, but it never asks Python where its packages are.
    pub fn root_in_sight(&self, collection: &str) -> Option<PathBuf> {
        first_with(&self.search_path(), collection).or_else(|| self.in_sites(self.in_sight()?, collection))
    }

    /// The user's ansible-core. Python is started only if the package is in no usual place.
    pub fn installation(&self) -> Option<&Installation> {
        self.in_sight()
            .or_else(|| self.asked.get_or_init(|| Installation::ask(&self.interpreter()?)).as_ref())
    }

    /// What `rplay sync` has fetched for this project.
    pub fn synced(&self) -> Option<&Synced> {
        self.synced.as_ref()
    }

    /// The Python that should have ansible-core.
    pub fn interpreter(&self) -> Option<PathBuf> {
        Installation::interpreter(self.synced.as_ref().and_then(Synced::python))
    }

    /// What has been noted so far. `rplay sync` goes by this.
    pub fn uses(&self) -> Uses {
        self.uses.lock().clone()
    }

    pub fn note_collection(&self, collection: &str) {
        if ![CORE, LEGACY].contains(&collection) {
            self.uses.lock().collections.insert(collection.to_owned());
        }
    }

    pub fn note_missing_role(&self, role: &str) {
        self.uses.lock().missing_roles.insert(role.to_owned());
    }

    pub fn note_python(&self, what: impl FnOnce() -> String) {
        self.uses.lock().python.get_or_insert_with(what);
    }

    /// The value of `ansible_playbook_python`.
    pub fn playbook_python(&self) -> PathBuf {
        self.interpreter().unwrap_or_else(|| "/usr/bin/python3".into())
    }

    /// The user's ansible-core, if it can be found without starting Python.
    pub fn in_sight(&self) -> Option<&Installation> {
        self.seen.get_or_init(|| Installation::beside(&self.interpreter()?)).as_ref()
    }

    /// Keeps a test from finding the ansible-core of whoever runs it.
    #[cfg(test)]
    pub fn do_without_ansible(&self) {
        for found in [&self.seen, &self.asked] {
            assert!(found.get_or_init(|| None).is_none(), "ansible-core has been found already");
        }
    }

    fn in_sites(&self, installation: &Installation, collection: &str) -> Option<PathBuf> {
        first_with(&installation.sites, collection).filter(|_| self.scans_sites)
    }
}

fn first_with(places: &[PathBuf], collection: &str) -> Option<PathBuf> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    let (namespace, name) =
        collection.split_once('.').filter(|(left, right)| is_word(left) && is_word(right))?;
    places
        .iter()
        .map(|place| match place.ends_with("ansible_collections") {
            true => place.join(namespace).join(name),
            false => place.join("ansible_collections").join(namespace).join(name),
        })
        .find(|root| root.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_playbooks_collection_comes_before_a_configured_one() {
        let folder = tempfile::tempdir().unwrap();
        let (project, shared) = (folder.path().join("project"), folder.path().join("ansible_collections"));
        let near = project.join("collections/ansible_collections/acme/tools");
        for root in [&near, &shared.join("acme/tools"), &shared.join("acme/other")] {
            std::fs::create_dir_all(root).unwrap();
        }
        let collections = Collections { configured: vec![shared.clone()], ..Collections::default() };
        collections.add_playbook_dir(&project);
        assert_eq!(collections.root_in_sight("acme.tools"), Some(near));
        assert_eq!(collections.root_in_sight("acme.other"), Some(shared.join("acme/other")));
        assert_eq!(collections.root_in_sight("acme./"), None);
    }
}
