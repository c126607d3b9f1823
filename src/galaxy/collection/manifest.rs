//! A collection's name, version and dependencies, as its own folder gives them.

use std::fmt;
use std::path::{Path, PathBuf};

use semver::Version;

use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::entry::field;
use crate::galaxy::redact::{read_yaml, redact};
use crate::value::Value;

pub const MANIFEST: &str = "MANIFEST.json";
pub const FILES: &str = "FILES.json";
/// What a collection has in place of those two until it is built.
pub const GALAXY_YML: &str = "galaxy.yml";

/// `namespace.name`. Each part is safe as a folder's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub namespace: String,
    pub name: String,
}

impl Name {
    pub fn parse(text: &str) -> Option<Self> {
        let is_word = |word: &str| {
            word.starts_with(|first: char| !first.is_numeric())
                && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        };
        let (namespace, name) =
            text.split_once('.').filter(|(left, right)| is_word(left) && is_word(right))?;
        Some(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }

    /// Its place in an `ansible_collections` folder.
    pub fn folder_in(&self, collections: &Path) -> PathBuf {
        collections.join(&self.namespace).join(&self.name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.namespace, self.name)
    }
}

#[derive(Clone)]
pub struct Manifest {
    pub name: Name,
    /// A checkout may have none, and then fits every range.
    pub version: Option<Version>,
    /// A name with a range, or a Git URL with a revision.
    pub dependencies: Vec<(String, String)>,
}

impl Manifest {
    pub fn is_in(folder: &Path) -> bool {
        [MANIFEST, GALAXY_YML].iter().any(|name| folder.join(name).is_file())
    }

    /// All that the collection says about itself.
    pub(super) fn document(folder: &Path) -> Result<Value> {
        match folder.join(MANIFEST) {
            built if built.is_file() => {
                Ok(read_yaml(&built)?.get("collection_info").cloned().unwrap_or_default())
            }
            _ => read_yaml(&folder.join(GALAXY_YML)),
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let info = Self::document(folder)?;
        let invalid = |message: String| Diagnostic::new(message).at(info.origin());
        let name =
            [field(&info, "namespace")?, field(&info, "name")?].map(Option::unwrap_or_default).join(".");
        let name = Name::parse(&name).ok_or_else(|| {
            invalid(format!("`{}` is not a collection's namespace and name", redact(&name)))
        })?;
        let version = field(&info, "version")?.filter(|version| version != "*").map(|version| {
            Version::parse(&version)
                .map_err(|_| invalid(format!("`{version}` of {name} is not a version such as 1.2.3")))
        });
        let listed = info.get("dependencies").and_then(Value::as_map).into_iter().flat_map(|map| map.iter());
        let range = |range: &Value| if range.is_null() { "*".into() } else { range.to_string() };
        let dependencies = listed.map(|(name, wanted)| (name.to_string(), range(wanted))).collect();
        Ok(Self { version: version.transpose()?, name, dependencies })
    }

    /// For an installed collection, which its folder names. One without a readable manifest has no version.
    pub fn read_as(name: Name, folder: &Path) -> Self {
        match Self::read(folder) {
            Ok(manifest) => Self { name, ..manifest },
            Err(_) => Self { name, version: None, dependencies: Vec::new() },
        }
    }

    pub fn version_text(&self) -> String {
        self.version.as_ref().map_or("*".into(), Version::to_string)
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.name, self.version_text())
    }
}

/// A configured path may name the `ansible_collections` folder, or the one around it.
pub fn collections_folder(path: &Path) -> PathBuf {
    if path.ends_with("ansible_collections") { path.to_owned() } else { path.join("ansible_collections") }
}

/// The collections in an `ansible_collections` folder, sorted.
pub fn installed_in(collections: &Path) -> Vec<Manifest> {
    let subfolders = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect::<Vec<_>>()
    };
    let mut found = Vec::new();
    for namespace in subfolders(collections) {
        let names =
            subfolders(&collections.join(&namespace)).into_iter().filter(|name| name != "__pycache__");
        for name in names.filter_map(|name| Name::parse(&format!("{namespace}.{name}"))) {
            let folder = name.folder_in(collections);
            found.push(Manifest::read_as(name, &folder));
        }
    }
    found.sort_by(|left, right| left.name.cmp(&right.name));
    found
}
