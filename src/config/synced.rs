//! Where `rplay sync` keeps what it has fetched for a project, and what it learns from a look at the project.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;

const LOCK: &str = "rplay.lock";
const FOLDER: &str = ".rplay";

/// A project's folder, which has the lock file.
#[derive(Clone)]
pub struct Synced {
    pub root: PathBuf,
}

/// What has been looked for that is not built in, whether or not it was found.
#[derive(Clone, Default)]
pub struct Uses {
    pub collections: BTreeSet<String>,
    pub missing_roles: BTreeSet<String>,
    /// The first thing that needed ansible-core.
    pub python: Option<String>,
}

impl Synced {
    /// The nearest lock file at or above one of the playbooks, or else the current folder, within its repository.
    pub fn find(playbook_dirs: &[PathBuf]) -> Option<Self> {
        // Anyone may leave a program in such a folder. One beside the playbook is trusted with `library` anyway.
        let is_public = |folder: &Path| {
            !playbook_dirs.iter().any(|own| own == folder)
                && folder.metadata().is_ok_and(|status| status.permissions().mode() & 0o002 != 0)
        };
        for start in playbook_dirs.iter().cloned().chain(std::env::current_dir()) {
            for folder in start.ancestors() {
                if folder.join(LOCK).is_file() && !is_public(folder) {
                    return Some(Self { root: folder.to_owned() });
                }
                if folder.join(".git").exists() {
                    break;
                }
            }
        }
        None
    }

    pub fn lock(&self) -> PathBuf {
        self.root.join(LOCK)
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    /// A copy of the lock file as it was when the folder was filled.
    pub fn installed_lock(&self) -> PathBuf {
        self.folder().join("installed.lock")
    }

    pub fn roles(&self) -> PathBuf {
        self.folder().join("roles")
    }

    pub fn collections(&self) -> PathBuf {
        self.folder().join("collections/ansible_collections")
    }

    /// A link to the virtual environment, if there is one.
    pub fn environment(&self) -> PathBuf {
        self.folder().join("python")
    }

    pub fn python(&self) -> Option<PathBuf> {
        self.environment().is_symlink().then(|| self.environment().join("bin/python"))
    }

    /// A warning if what is installed is not what the lock file says, as after a clone or a pull.
    pub fn staleness(&self) -> Option<Diagnostic> {
        // Git may change the line ends.
        let read = |path| fs::read_to_string(path).ok().map(|text| text.replace('\r', ""));
        let locked = read(self.lock())?;
        (read(self.installed_lock()) != Some(locked)).then(|| {
            Diagnostic::new(format!("what is installed does not match {}", self.lock().display()))
                .hint("run `rplay sync`")
        })
    }
}
