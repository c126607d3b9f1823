//! Where a task's relative file names are looked for on the controller.

use std::ops::Deref;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::to_path;

/// A path on the machine that runs rplay. Nothing that acts on a host accepts one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ControllerPath(PathBuf);

impl ControllerPath {
    /// Expands `~` and makes the path absolute, without following links.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = expand_home(path.as_ref());
        let mut clean = PathBuf::new();
        for part in std::path::absolute(&path).unwrap_or(path).components() {
            match part {
                // After a link, `..` leads somewhere else than to the link's own folder.
                Component::ParentDir if !clean.is_symlink() && !clean.ends_with("..") => _ = clean.pop(),
                other => clean.push(other),
            }
        }
        Self(clean)
    }
}

fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

impl Deref for ControllerPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for ControllerPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

/// The task's role and the roles that led to it, the task file's folder, then the playbook's.
#[derive(Clone, Debug, Default)]
pub struct SearchPath {
    pub folders: Arc<[PathBuf]>,
    pub playbook_dir: PathBuf,
}

impl SearchPath {
    /// Every place where `name` could be, in order. `kind` is a role's subfolder, such as `files`.
    pub fn candidates(&self, kind: &str, name: &str) -> Vec<ControllerPath> {
        if name.starts_with(['/', '~']) {
            return vec![ControllerPath::new(to_path(name))];
        }
        let names_its_kind = name.split('/').next() == Some(kind);
        let mut places = Vec::new();
        for folder in self.folders.iter().chain([&self.playbook_dir]) {
            let in_subfolder = (!names_its_kind).then(|| folder.join(kind).join(to_path(name)));
            for place in in_subfolder.into_iter().chain([folder.join(to_path(name))]).map(ControllerPath::new)
            {
                if !places.contains(&place) {
                    places.push(place);
                }
            }
        }
        places
    }

    /// `find`, but a relative name keeps its `.` and `..`, as in what `fileglob` returns.
    pub fn find_as_spelt(&self, kind: &str, name: &str) -> Option<PathBuf> {
        let found = self.find(kind, name).ok()?;
        if name.starts_with(['/', '~']) {
            return Some(found.0);
        }
        let folders = self.folders.iter().chain([&self.playbook_dir]);
        let bases = folders.flat_map(|folder| [folder.join(kind), folder.clone()]);
        let mut places = bases.map(|base| ControllerPath::new(base).join(to_path(name)));
        Some(places.find(|place| place.exists() && ControllerPath::new(place) == found).unwrap_or(found.0))
    }

    /// The first candidate that exists.
    pub fn find(&self, kind: &str, name: &str) -> Result<ControllerPath> {
        let places = self.candidates(kind, name);
        if let Some(found) = places.iter().find(|place| !name.is_empty() && place.exists()) {
            return Ok(found.clone());
        }
        let tried: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
        let message = format!("Could not find or access '{name}' on the controller");
        Err(Diagnostic::of(Kind::FileNotFound, message)
            .note(format!("looked for {}", tried.join(", ")), None))
    }
}
