//! Fetches the collections that are asked for by their place. Only then are their names known.

use std::path::{Path, PathBuf};

use super::build::build;
use super::manifest::Manifest;
use super::package::{Package, Place};
use super::requirement::{Location, Requirement, Wanted};
use super::unpack::unpack;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::entry::local_path;
use crate::galaxy::fetcher::{Fetcher, Staging};
use crate::galaxy::tree::{inside, stays_inside, walk};

pub struct Direct<'a> {
    pub fetcher: &'a Fetcher,
    pub staging: &'a Staging,
}

impl Direct<'_> {
    /// Sorts the requirements into packages at hand and names to resolve. `get` is usually `Direct::fetch`.
    pub fn gather(
        &self,
        requirements: &[Requirement],
        follows_dependencies: bool,
        get: impl Fn(&Location) -> Result<Vec<Package>> + Sync,
    ) -> Result<(Vec<Package>, Vec<Wanted>)> {
        let (mut packages, mut wanted, mut seen) = (Vec::<Package>::new(), Vec::new(), Vec::new());
        let mut pending = requirements.to_vec();
        while !pending.is_empty() {
            let mut wave = Vec::new();
            for requirement in std::mem::take(&mut pending) {
                match requirement {
                    Requirement::Galaxy(named) => wanted.push(named),
                    Requirement::Direct(location, _) if seen.contains(&location) => {}
                    Requirement::Direct(location, origin) => {
                        seen.push(location.clone());
                        wave.push((location, origin));
                    }
                }
            }
            let found = self.fetcher.each(&wave, |(location, origin)| {
                get(location).map_err(|mut error| {
                    error.message = format!("cannot install {location}: {}", error.message);
                    error.at(origin.as_ref())
                })
            });
            for package in found.into_iter().collect::<Result<Vec<_>>>()?.concat() {
                // The resolver follows the dependencies that are names.
                for (name, version) in package.manifest.dependencies.iter().filter(|_| follows_dependencies) {
                    let dependency = Requirement::of(name, Some(version), &self.fetcher.base, None)?;
                    pending.extend(matches!(dependency, Requirement::Direct(..)).then_some(dependency));
                }
                match packages.iter().find(|first| first.manifest.name == package.manifest.name) {
                    Some(first) if first.manifest.version == package.manifest.version => {}
                    Some(first) => {
                        let message =
                            format!("both {} and {} are asked for", first.manifest, package.manifest);
                        return Err(Diagnostic::new(message));
                    }
                    None => packages.push(package),
                }
            }
        }
        Ok((packages, wanted))
    }

    /// `commit` is taken in place of the revision that is asked for.
    pub fn fetch(&self, location: &Location, commit: Option<&str>) -> Result<Vec<Package>> {
        let (content, commit) = match location {
            Location::Url(url) => (self.fetcher.download(url, self.staging)?, None),
            Location::Local(path) => (local_path(path, &self.fetcher.base), None),
            Location::Git { url, subfolder, revision } => {
                let checkout = self.fetcher.check_out(url, commit.or(revision.as_deref()), self.staging)?;
                let subfolder = inside(Path::new(subfolder))?;
                let folder = checkout.folder.join(&subfolder);
                if !stays_inside(&checkout.folder, &subfolder) || !folder.is_dir() {
                    return Err(Diagnostic::new(format!("it has no folder {}", subfolder.display())));
                }
                (folder, Some(checkout.commit))
            }
        };
        let folders = if content.is_dir() {
            let sources = sources_in(&content)?;
            sources.iter().map(|source| build(source, self.fetcher, self.staging)).collect::<Result<_>>()?
        } else {
            vec![unpack(&content, self.staging)?]
        };
        let package = |folder: PathBuf| {
            let (manifest, location) = (Manifest::read(&folder)?, Some(location.clone()));
            Ok(Package { manifest, place: Place::Staged(folder), location, commit: commit.clone() })
        };
        folders.into_iter().map(package).collect()
    }
}

/// The folder if it is a collection, or else those in it that are.
fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if Manifest::is_in(folder) {
        return Ok(vec![folder.to_owned()]);
    }
    let is_source = |name: &Path| {
        name.components().count() == 1 && stays_inside(folder, name) && Manifest::is_in(&folder.join(name))
    };
    let sources: Vec<_> = walk(folder, is_source)?.iter().map(|name| folder.join(name)).collect();
    if sources.is_empty() {
        return Err(Diagnostic::new(
            "it has no galaxy.yml or MANIFEST.json, nor has any folder directly in it",
        ));
    }
    Ok(sources)
}
