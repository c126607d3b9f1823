//! The lock file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Origin, Source, to_text};

const VERSION: u32 = 1;
const HEADER: &str = "# Written by `rplay sync`. Commit it, so that everyone gets the same.\n";

/// The `source` of a collection from any of the configured servers. Another machine may use a mirror.
pub const GALAXY: &str = "galaxy";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// The requirements files, relative to the lock file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
    /// The collections that the project uses without listing them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unlisted: Vec<String>,
    #[serde(default, rename = "role", skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Pin>,
    #[serde(default, rename = "collection", skip_serializing_if = "Vec::is_empty")]
    pub collections: Vec<Pin>,
    pub python: Option<Python>,
}

/// A role or a collection.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub source: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub commit: Option<String>,
    /// Of the installed files, since an archive of the same files may be packed anew. None for a local source.
    pub sha256: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Python {
    /// As it was chosen, such as `2.16`.
    pub ansible: String,
    pub python: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    /// What `packages` was resolved from.
    pub requires: Vec<String>,
    #[serde(rename = "package")]
    pub packages: Vec<PythonPackage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonPackage {
    pub name: String,
    pub version: String,
    /// The platforms that need it, if not all do.
    pub marker: Option<String>,
    /// Of its file for each platform.
    pub sha256: Vec<String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Lock {
    pub fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    /// An empty lock if there is no file.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Self::new()),
            read => read.map_err(|error| Diagnostic::io("read", path, &error))?,
        };
        let text = to_text(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        let invalid = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Diagnostic::new(format!("{} is not a valid lock file: {}", path.display(), error.message()))
                .at(&Origin::new(&Source::new(path, text), before.matches('\n').count() + 1, 1))
                .hint("restore it, or delete it to lock the newest versions")
        };
        match toml::from_str::<Versioned>(text).map_err(invalid)?.version {
            VERSION => toml::from_str(text).map_err(invalid),
            other => Err(Diagnostic::new(format!("{} has version {other} of the format", path.display()))
                .hint(format!("this rplay reads version {VERSION}, so upgrade it"))),
        }
    }

    /// Keeps only the choices: the releases of Ansible and Python, and what is needed without being listed.
    pub fn forget_versions(&mut self) {
        self.roles.clear();
        self.collections.clear();
        self.python.iter_mut().for_each(|python| python.packages.clear());
    }

    pub fn text(&self) -> Result<String> {
        let text = toml::to_string_pretty(self)
            .map_err(|error| Diagnostic::new(format!("cannot write the lock: {error}")))?;
        Ok(format!("{HEADER}{text}"))
    }
}

impl Pin {
    /// Fails if the same version has other files than when it was locked.
    pub fn check(&self, locked: Option<&Self>) -> Result<()> {
        let is_same =
            |it: &&Self| (&it.source, &it.version, &it.commit) == (&self.source, &self.version, &self.commit);
        match locked.filter(is_same) {
            Some(locked) if locked.sha256 != self.sha256 => {
                Err(Diagnostic::new(format!("{self} does not have the checksum in the lock file"))
                    .note("its source now gives other files for the same version", None)
                    .hint("if you trust the change, run `rplay sync --upgrade`"))
            }
            _ => Ok(()),
        }
    }

    /// Whether this folder has exactly the locked files.
    pub fn is_in(&self, folder: &Path) -> bool {
        self.sha256.is_some()
            && !folder.is_symlink()
            && folder.is_dir()
            && crate::galaxy::digest(folder).ok() == self.sha256
    }
}

impl std::fmt::Display for Pin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(format!("{} {}", self.name, self.version).trim_end())
    }
}
