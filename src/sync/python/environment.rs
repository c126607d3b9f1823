//! A virtual environment in `.rplay`.
//!
//! Its scripts name their own folder, so it cannot be renamed into place. Each is made under a new name, and the
//! link `.rplay/python` says which one counts.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::config::{Installation, Synced};
use crate::diagnostic::{Diagnostic, Result};
use crate::sync::lock::{Lock, Python};

const PREFIX: &str = "python-";

pub struct Environment {
    pub folder: PathBuf,
    pub locked: Python,
}

/// When dropped, it removes every environment but the one that counts: old ones, and unfinished ones.
pub struct Sweeper(pub Synced);

impl Environment {
    /// The one that is installed, if its Python and its ansible-core are still there.
    pub fn installed(synced: &Synced) -> Option<Self> {
        let locked = Lock::read(&synced.installed_lock()).ok()?.python?;
        let folder = synced.folder().join(synced.environment().read_link().ok()?);
        let python = folder.join("bin/python");
        (python.exists() && Installation::beside(&python).is_some()).then_some(Self { folder, locked })
    }

    pub fn new_folder(synced: &Synced) -> Result<PathBuf> {
        let id =
            getrandom::u32().map_err(|error| Diagnostic::new(format!("cannot name a folder: {error}")))?;
        Ok(synced.folder().join(format!("{PREFIX}{id:08x}")))
    }

    /// Its folder, as the link has it.
    pub fn name(&self) -> &Path {
        self.folder.file_name().map_or(&self.folder, Path::new)
    }
}

impl fmt::Display for Environment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let core = self.locked.packages.iter().find(|package| package.name == "ansible-core");
        write!(out, "ansible-core {}", core.map_or(&self.locked.ansible, |core| &core.version))
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let current = self.0.environment().read_link().ok();
        for entry in self.0.folder().read_dir().into_iter().flatten().flatten() {
            let name = PathBuf::from(entry.file_name());
            if name.to_str().is_some_and(|name| name.starts_with(PREFIX)) && Some(name) != current {
                // The next sync tries again.
                _ = std::fs::remove_dir_all(entry.path());
            }
        }
    }
}
