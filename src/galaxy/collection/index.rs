//! Asks the servers which versions a collection has, and what each depends on. Each question is asked once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use semver::Version;
use serde::Deserialize;
use serde_json::Value as Json;

use super::manifest::{Manifest, Name};
use super::package::{Artifact, Package, Place};
use super::requirement::Wanted;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::galaxy::fetcher::Fetcher;
use crate::galaxy::http::failure;
use crate::galaxy::range::Range;
use crate::galaxy::server::{Api, Server};

/// A collection, and the only server to ask about it.
type Question = (Name, Option<String>);

pub struct Index<'a> {
    pub(super) fetcher: &'a Fetcher,
    releases: Mutex<HashMap<Question, Result<Vec<Release>>>>,
    packages: Mutex<HashMap<url::Url, Package>>,
    /// The servers that have been warned of.
    failed: Mutex<HashSet<String>>,
}

#[derive(Clone)]
pub struct Release {
    pub version: Version,
    pub requires_ansible: Option<Range>,
    server: Arc<Server>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
    requires_ansible: Option<String>,
}

#[derive(Deserialize)]
struct Details {
    download_url: String,
    artifact: Checksum,
    metadata: Metadata,
    href: Option<String>,
    signatures: Option<Vec<Json>>,
}

#[derive(Deserialize)]
struct Checksum {
    sha256: String,
}

#[derive(Deserialize)]
struct Metadata {
    dependencies: Option<serde_json::Map<String, Json>>,
}

impl<'a> Index<'a> {
    pub fn new(fetcher: &'a Fetcher) -> Self {
        Self { fetcher, releases: Mutex::default(), packages: Mutex::default(), failed: Mutex::default() }
    }

    /// From all the servers, newest first. Of two that have a version, the one that is listed first serves it.
    pub fn releases(&self, wanted: &Wanted) -> Result<Vec<Release>> {
        let key = (wanted.name.clone(), wanted.server.clone());
        if let Some(known) = self.releases.lock().get(&key) {
            return known.clone();
        }
        let releases = self.ask_for_releases(wanted).map_err(|error| error.at(wanted.origin.as_ref()));
        self.releases.lock().insert(key, releases.clone());
        releases
    }

    pub(super) fn servers_of(&self, wanted: &Wanted) -> Result<Vec<Arc<Server>>> {
        match &wanted.server {
            Some(server) => Ok(vec![self.fetcher.server(server)?]),
            None => Ok(self.fetcher.servers.clone()),
        }
    }

    /// As in Ansible, a server that fails is passed over if another has the collection.
    fn ask_for_releases(&self, wanted: &Wanted) -> Result<Vec<Release>> {
        let (mut releases, mut errors) = (IndexMap::new(), Vec::new());
        for server in self.servers_of(wanted)? {
            let listed = versions_on(&server, &wanted.name).unwrap_or_else(|error| {
                errors.push((server.address(), error));
                Vec::new()
            });
            for Listed { version, requires_ansible } in listed {
                // No range could ask for a version that does not parse.
                let Ok(version) = Version::parse(&version) else { continue };
                let requires_ansible = requires_ansible.and_then(|range| Range::parse(&range).ok());
                releases.entry(version.clone()).or_insert(Release {
                    version,
                    requires_ansible,
                    server: Arc::clone(&server),
                });
            }
        }
        for (address, error) in errors {
            if releases.is_empty() {
                return Err(error);
            }
            if self.failed.lock().insert(address) {
                self.fetcher.progress.warn(&error.note("going on with the other servers", None));
            }
        }
        releases.sort_by(|left, _, right, _| right.cmp(left));
        Ok(releases.into_values().collect())
    }

    pub(super) fn package(&self, name: &Name, release: &Release) -> Result<Package> {
        let (server, version) = (&release.server, release.version.to_string());
        let url = server
            .url_of(Api::Collections, &["collections", &name.namespace, &name.name, "versions", &version])?;
        let url = url.ok_or_else(|| Diagnostic::new(format!("{} has no collections", server.address())))?;
        if let Some(known) = self.packages.lock().get(&url) {
            return Ok(known.clone());
        }
        let details: Details = server.get(&url)?;
        let dependencies = details.metadata.dependencies.into_iter().flatten();
        let dependencies = dependencies.map(|(name, range)| (name, range.as_str().unwrap_or("*").to_owned()));
        let artifact = Artifact {
            server: Arc::clone(server),
            url: url.join(&details.download_url).map_err(|error| failure(&url, error))?,
            sha256: details.artifact.sha256,
            href: details.href.unwrap_or_else(|| url.path().to_owned()),
            signatures: crate::yaml::json::parse(
                &Json::from(details.signatures.unwrap_or_default()).to_string(),
            )?,
        };
        let manifest = Manifest {
            name: name.clone(),
            version: Some(release.version.clone()),
            dependencies: dependencies.collect(),
        };
        let package =
            Package { manifest, place: Place::OnServer(artifact.into()), location: None, commit: None };
        self.packages.lock().insert(url, package.clone());
        Ok(package)
    }
}

fn versions_on(server: &Server, Name { namespace, name }: &Name) -> Result<Vec<Listed>> {
    let Some(mut url) = server.url_of(Api::Collections, &["collections", namespace, name, "versions"])?
    else {
        return Ok(Vec::new());
    };
    url.set_query(Some("limit=100"));
    match server.list(url) {
        Err(error) if error.kind == Kind::FileNotFound => Ok(Vec::new()),
        listed => listed,
    }
}
