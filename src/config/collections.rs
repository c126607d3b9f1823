//! Where collections are installed.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::RwLock;

use super::{ControllerPath, Installation, Settings};

/// The folders that hold collections: beside the playbook, as configured, then Ansible's own.
#[derive(Default)]
pub struct Collections {
    beside_playbooks: RwLock<Vec<PathBuf>>,
    configured: Vec<PathBuf>,
    scans_sites: bool,
    seen: OnceLock<Option<Installation>>,
    asked: OnceLock<Option<Installation>>,
}

impl Collections {
    pub fn new(settings: &Settings, playbook_dirs: &[PathBuf]) -> Self {
        let collections = Self {
            configured: settings.collections_path.clone(),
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
            .or_else(|| self.asked.get_or_init(|| Installation::ask(&Installation::interpreter()?)).as_ref())
    }

    /// The value of `ansible_playbook_python`.
    pub fn playbook_python(&self) -> PathBuf {
        Installation::interpreter().unwrap_or_else(|| "/usr/bin/python3".into())
    }

    /// The user's ansible-core, if it can be found without starting Python.
    pub fn in_sight(&self) -> Option<&Installation> {
        self.seen.get_or_init(|| Installation::beside(&Installation::interpreter()?)).as_ref()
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
