//! One version of a collection, and how it gets to its place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::manifest::{Manifest, Name};
use super::requirement::Location;
use super::unpack::unpack;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::changes::Changes;
use crate::galaxy::fetcher::{Fetcher, Staging};
use crate::galaxy::redact::redact;
use crate::galaxy::server::Server;
use crate::galaxy::tree::{Tree, sha256};
use crate::value::{Map, Value};
use crate::yaml::{self, DumpOptions};

#[derive(Clone)]
pub struct Package {
    pub manifest: Manifest,
    pub place: Place,
    /// Where it is from, unless that is Galaxy.
    pub location: Option<Location>,
    pub commit: Option<String>,
}

#[derive(Clone)]
pub enum Place {
    Installed,
    Staged(PathBuf),
    OnServer(Arc<Artifact>),
}

pub struct Artifact {
    pub(super) server: Arc<Server>,
    pub(super) url: Url,
    pub(super) sha256: String,
    pub(super) href: String,
    pub(super) signatures: Value,
}

impl Package {
    pub fn installed(manifest: Manifest) -> Self {
        Self { manifest, place: Place::Installed, location: None, commit: None }
    }

    /// Its folder in `staging`, unless it is installed already.
    pub fn stage(&self, fetcher: &Fetcher, staging: &Staging) -> Result<Option<PathBuf>> {
        let staged = match &self.place {
            Place::Installed => return Ok(None),
            Place::Staged(folder) => Ok(folder.clone()),
            Place::OnServer(artifact) => self.download(artifact, fetcher, staging),
        };
        staged.map(Some).map_err(|mut error| {
            error.message = format!("cannot install {}: {}", self.manifest, error.message);
            error
        })
    }

    fn download(&self, artifact: &Artifact, fetcher: &Fetcher, staging: &Staging) -> Result<PathBuf> {
        let file = fetcher.save(&artifact.url, || artifact.server.download(&artifact.url), staging)?;
        if !sha256(&file)?.eq_ignore_ascii_case(&artifact.sha256) {
            return Err(Diagnostic::new("the download does not have the checksum that the server gave"));
        }
        let folder = unpack(&file, staging)?;
        let inner = Manifest::read(&folder)?;
        if inner.name != self.manifest.name {
            return Err(Diagnostic::new(format!("the archive holds {inner}")));
        }
        Ok(folder)
    }

    /// Adds what puts the staged folder into `collections`, with Ansible's note of where it came from.
    pub fn install(
        &self,
        staged: PathBuf,
        collections: &Path,
        staging: &Staging,
        changes: &mut Changes,
    ) -> Result<()> {
        let Manifest { name, .. } = &self.manifest;
        Self::remove_notes(name, collections, changes);
        changes.put(name.folder_in(collections), staged);
        let Place::OnServer(artifact) = &self.place else { return Ok(()) };
        let version = self.manifest.version_text();
        let note = Map::new()
            .with("download_url", redact(artifact.url.as_str()))
            .with("format_version", "1.0.0")
            .with("name", &name.name)
            .with("namespace", &name.namespace)
            .with("server", artifact.server.address())
            .with("signatures", artifact.signatures.clone())
            .with("version", &version)
            .with("version_url", &artifact.href);
        let note =
            yaml::dump(&note.into(), &DumpOptions { flow_style: Some(false), ..DumpOptions::default() })?;
        let folder = staging.fresh();
        Tree::new(&folder)?.file(Path::new("GALAXY.yml"), note.as_bytes(), 0o644)?;
        changes.put(collections.join(format!("{name}-{version}.info")), folder);
        Ok(())
    }

    pub fn remove_notes(name: &Name, collections: &Path, changes: &mut Changes) {
        for entry in collections.read_dir().into_iter().flatten().flatten() {
            let is_note = |file: &str| file.starts_with(&format!("{name}-")) && file.ends_with(".info");
            if entry.file_name().to_str().is_some_and(is_note) {
                changes.remove(entry.path());
            }
        }
    }
}
