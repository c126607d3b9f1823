//! `rplay galaxy install`: decides what is there already, and installs the rest.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::changes::Changes;
use super::collection::{
    self, Direct, Index, Location, Manifest, Name, Package, Place, Preference, Resolver,
};
use super::entry::local_path;
use super::fetcher::{Fetcher, Staging};
use super::requirements::Requirements;
use super::role::{self, Decision, Gather, Outcome, Reason};
use crate::diagnostic::{Diagnostic, Result};

/// What is installed again although it is there.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Force {
    #[default]
    Nothing,
    Listed,
    Dependencies,
}

#[derive(Default)]
pub struct Install {
    /// Roles go into the first of these that can be written to.
    pub roles_path: Vec<PathBuf>,
    /// Collections go into the first. One that is in any of the others counts as installed.
    pub collections_path: Vec<PathBuf>,
    pub force: Force,
    pub no_deps: bool,
    pub ignore_errors: bool,
    pub keep_scm_meta: bool,
    pub pre: bool,
    pub upgrade: bool,
    pub offline: bool,
    /// The release of ansible-core 2 that will run the collections.
    pub ansible: Option<u64>,
}

/// What has been fetched and waits to be put in place.
#[derive(Default)]
struct Pending {
    changes: Changes,
    stagings: Vec<Staging>,
    report: Vec<String>,
    errors: Vec<Diagnostic>,
}

impl Install {
    /// Without `ignore_errors`, any error means that nothing is installed.
    pub fn run(&self, fetcher: &Fetcher, requirements: &Requirements) -> Result<(), Vec<Diagnostic>> {
        if requirements.roles.is_empty() && requirements.collections.is_empty() {
            fetcher.progress.say("Skipping install, no requirements found");
        }
        let mut pending = Pending::default();
        if !requirements.roles.is_empty() {
            self.roles(fetcher, &requirements.roles, &mut pending)?;
        }
        if !requirements.collections.is_empty()
            && let Err(error) = self.collections(fetcher, &requirements.collections, &mut pending)
        {
            pending.errors.push(error);
            return Err(pending.errors);
        }
        if !self.ignore_errors && !pending.errors.is_empty() {
            return Err(pending.errors);
        }
        pending.errors.iter().for_each(|error| fetcher.progress.warn(error));
        pending.changes.apply()?;
        pending.report.iter().for_each(|line| fetcher.progress.say(line));
        Ok(())
    }

    fn roles(&self, fetcher: &Fetcher, listed: &[role::Requirement], pending: &mut Pending) -> Result<()> {
        let mut writable = Err(Diagnostic::new("`roles_path` names no folder"));
        for folder in &self.roles_path {
            writable = writable.or_else(|_| Staging::inside(folder).map(|staging| (folder, staging)));
        }
        let (folder, staging) = writable?;
        let gather = Gather {
            fetcher,
            staging: &staging,
            follows_dependencies: !self.no_deps,
            keeps_git_folder: self.keep_scm_meta,
            decide: &|role, reason| self.decide(fetcher, role, reason, &folder.join(&role.name)),
        };
        for (role, outcome) in gather.all(listed) {
            match outcome {
                Outcome::Fetched(fetched) => {
                    let place = folder.join(&role.name);
                    let label = label(&role.name, &fetched.version);
                    pending
                        .report
                        .push(format!("- {label} was installed successfully in {}", place.display()));
                    pending.changes.put(place, fetched.folder);
                }
                Outcome::InCollection(collection) => {
                    let message = format!("the dependency {} is not a role on Galaxy", role.name);
                    let hint = format!("install the collection {collection}, if it is one of its roles");
                    fetcher.progress.warn(&Diagnostic::new(message).hint(hint));
                }
                Outcome::Failed(error) => pending.errors.push(error),
                Outcome::Skipped | Outcome::Kept => {}
            }
        }
        pending.stagings.push(staging);
        Ok(())
    }

    fn decide(
        &self,
        fetcher: &Fetcher,
        role: &role::Requirement,
        reason: Reason,
        place: &Path,
    ) -> Result<Decision> {
        if let role::Source::Local(source) = &role.source
            && let (Ok(source), Ok(place)) =
                (local_path(source, &fetcher.base).canonicalize(), place.canonicalize())
            && source.starts_with(place)
        {
            fetcher.progress.say(format!("- {} is its own source, skipping.", role.name));
            return Ok(Decision::Skip);
        }
        let is_forced =
            self.force == Force::Dependencies || (self.force == Force::Listed && reason == Reason::Listed);
        if place.symlink_metadata().is_err() || (is_forced && role::meta_file(place).is_some()) {
            return Ok(Decision::Fetch { exactly: None });
        }
        match (role::installed_version(place), &role.version) {
            _ if is_forced => {
                return Err(Diagnostic::new(format!(
                    "{} does not hold a role, so it is not replaced",
                    place.display()
                ))
                .hint("remove it yourself"));
            }
            (None, _) if reason == Reason::Listed => {
                return Err(Diagnostic::new(format!("{} exists already", place.display()))
                    .hint("use --force to replace it"));
            }
            (Some(installed), Some(wanted)) if installed != *wanted => {
                let flag = if reason == Reason::Listed { "--force" } else { "--force-with-deps" };
                let message = format!("{} is already installed", label(&role.name, &installed));
                fetcher
                    .progress
                    .warn(&Diagnostic::new(message).hint(format!("use {flag} to change it to {wanted}")));
            }
            (installed, _) => {
                let label = label(&role.name, &installed.unwrap_or_default());
                fetcher.progress.say(format!("- {label} is already installed, skipping."));
            }
        }
        Ok(Decision::Skip)
    }

    fn collections(
        &self,
        fetcher: &Fetcher,
        listed: &[collection::Requirement],
        pending: &mut Pending,
    ) -> Result<()> {
        let folders: Vec<_> =
            self.collections_path.iter().map(|path| collection::collections_folder(path)).collect();
        let folder = folders.first().ok_or_else(|| Diagnostic::new("`collections_path` names no folder"))?;
        // The first folder's copy is the one that a run would use.
        let installed = folders.iter().rev().flat_map(|folder| collection::installed_in(folder));
        let installed: HashMap<_, _> = installed.map(|manifest| (manifest.name.clone(), manifest)).collect();
        let staging = Staging::inside(folder)?;
        let sources = Direct { fetcher, staging: &staging };
        let (mut direct, wanted) =
            sources.gather(listed, !self.no_deps, |location| sources.fetch(location, None))?;
        for package in &mut direct {
            if self.is_current(package, &installed) {
                package.place = Place::Installed;
            }
        }
        let preference = |(name, manifest): (Name, Manifest)| match self.force {
            Force::Dependencies => None,
            Force::Listed if wanted.iter().any(|wanted| wanted.name == name) => None,
            _ if self.upgrade => Some((name, Preference::Upgradable(manifest))),
            _ => Some((name, Preference::Installed(manifest))),
        };
        let resolver = Resolver {
            index: &Index::new(fetcher),
            direct,
            preferences: installed.into_iter().filter_map(preference).collect(),
            follows_dependencies: !self.no_deps,
            allows_prereleases: self.pre,
            is_offline: self.offline,
            ansible: self.ansible.filter(|_| !fetcher.settings.ignores_requires_ansible),
        };
        let packages = resolver.resolve(&wanted)?;
        if packages.iter().all(|package| matches!(package.place, Place::Installed)) {
            pending.report.push("Nothing to do. All requested collections are already installed.".into());
            return Ok(());
        }
        for (package, staged) in
            packages.iter().zip(fetcher.each(&packages, |it| it.stage(fetcher, &staging)))
        {
            let manifest = &package.manifest;
            match staged {
                Ok(None) => pending.report.push(format!("'{manifest}' is already installed, skipping.")),
                Ok(Some(staged)) => {
                    package.install(staged, folder, &staging, &mut pending.changes)?;
                    let place = manifest.name.folder_in(folder);
                    pending
                        .report
                        .push(format!("{manifest} was installed successfully in {}", place.display()));
                }
                Err(error) => pending.errors.push(error),
            }
        }
        pending.stagings.push(staging);
        Ok(())
    }

    /// A branch moves while its version stays, so what comes from Git is always installed.
    fn is_current(&self, package: &Package, installed: &HashMap<Name, Manifest>) -> bool {
        let Package { manifest, location, .. } = package;
        self.force == Force::Nothing
            && !matches!(location, Some(Location::Git { .. }))
            && installed.get(&manifest.name).is_some_and(|there| there.version == manifest.version)
    }
}

fn label(name: &str, version: &str) -> String {
    if version.is_empty() { name.to_owned() } else { format!("{name} ({version})") }
}
