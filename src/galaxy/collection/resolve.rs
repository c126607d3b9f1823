//! Chooses a version of each collection, so that every range is met.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use semver::Version;

use super::index::{Index, Release};
use super::manifest::{Manifest, Name};
use super::package::{Package, Place};
use super::requirement::Wanted;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::range::Range;

/// What is tried for a collection before the newest version.
pub enum Preference {
    /// Taken without asking a server, if it fits.
    Installed(Manifest),
    /// Taken unless a server has a newer version that fits.
    Upgradable(Manifest),
    /// To be fetched again.
    Version(Version),
}

pub struct Resolver<'a> {
    pub index: &'a Index<'a>,
    /// Those that were asked for by their place. No other version will do.
    pub direct: Vec<Package>,
    pub preferences: HashMap<Name, Preference>,
    pub follows_dependencies: bool,
    pub allows_prereleases: bool,
    pub is_offline: bool,
    /// Versions whose `requires_ansible` leaves out this release of ansible-core 2 are tried last.
    pub ansible: Option<u64>,
}

#[derive(Clone)]
struct Demand {
    wanted: Wanted,
    /// The collection that makes it, unless the user does.
    by: Option<Manifest>,
}

/// A dead end. Only another version of one of the culprits can lead past it.
struct Conflict {
    culprits: HashSet<Name>,
    error: Diagnostic,
}

type Chosen = IndexMap<Name, Package>;

impl Resolver<'_> {
    pub fn resolve(&self, wanted: &[Wanted]) -> Result<Vec<Package>> {
        let direct = self.direct.iter().map(|package| Wanted::any(package.manifest.name.clone()));
        let demands: Vec<_> =
            wanted.iter().cloned().chain(direct).map(|wanted| Demand { wanted, by: None }).collect();
        self.ask_ahead(&demands);
        let mut chosen = Chosen::new();
        if let Some(conflict) = self.search(&demands, &mut chosen)? {
            return Err(conflict.error);
        }
        for package in chosen.values().filter(|package| matches!(package.place, Place::OnServer(_))) {
            self.warn_of_other_ansible(&package.manifest, wanted)?;
        }
        Ok(chosen.into_values().collect())
    }

    /// Asks in parallel what the search is likely to ask. An error comes up again there.
    fn ask_ahead(&self, demands: &[Demand]) {
        self.index.fetcher.each(demands, |demand| {
            let demands = [demand];
            if self.at_hand(&demands).is_none()
                && let Ok(releases) = self.releases(&demands)
                && let Some(best) = releases.first()
            {
                _ = self.package(&demand.wanted.name, best);
            }
        });
    }

    /// Extends `chosen` to meet all the demands, or leaves it as it was.
    fn search(&self, demands: &[Demand], chosen: &mut Chosen) -> Result<Option<Conflict>> {
        let Some(name) = demands.iter().map(|it| &it.wanted.name).find(|name| !chosen.contains_key(*name))
        else {
            return Ok(None);
        };
        let own: Vec<_> = demands.iter().filter(|demand| demand.wanted.name == *name).collect();
        let mut culprits: HashSet<_> =
            own.iter().filter_map(|demand| Some(demand.by.as_ref()?.name.clone())).collect();
        let (mut at_hand, mut releases, mut first_error) = (self.at_hand(&own), None, None);
        loop {
            let package = match at_hand.take() {
                Some(package) => package,
                None => {
                    let releases = match &mut releases {
                        Some(releases) => releases,
                        None => releases.insert(self.releases(&own)?.into_iter()),
                    };
                    let Some(release) = releases.next() else { break };
                    self.package(name, &release)?
                }
            };
            let Some(conflict) = self.attempt(package, demands, chosen)? else { return Ok(None) };
            if !conflict.culprits.contains(name) {
                return Ok(Some(conflict));
            }
            culprits.extend(conflict.culprits);
            first_error.get_or_insert(conflict.error);
        }
        culprits.remove(name);
        let error = match first_error {
            Some(error) => error,
            None => self.unmet(name, &own)?,
        };
        Ok(Some(Conflict { culprits, error }))
    }

    fn attempt(&self, package: Package, demands: &[Demand], chosen: &mut Chosen) -> Result<Option<Conflict>> {
        let (name, added) = (package.manifest.name.clone(), self.demands_of(&package)?);
        let all = [demands, &added].concat();
        let is_broken =
            |it: &&Demand| chosen.get(&it.wanted.name).is_some_and(|other| !fits(&other.manifest, &[it]));
        if let Some(broken) = added.iter().find(is_broken) {
            let other = &broken.wanted.name;
            let own: Vec<_> = all.iter().filter(|demand| demand.wanted.name == *other).collect();
            return Ok(Some(Conflict {
                culprits: [name, other.clone()].into(),
                error: self.unmet(other, &own)?,
            }));
        }
        chosen.insert(name, package);
        // One that the user asks for may have a server of its own, and has been asked about.
        let is_new = |it: &Demand| demands.iter().all(|earlier| earlier.wanted.name != it.wanted.name);
        self.ask_ahead(&added.into_iter().filter(is_new).collect::<Vec<_>>());
        let conflict = self.search(&all, chosen)?;
        if conflict.is_some() {
            chosen.pop();
        }
        Ok(conflict)
    }

    fn demands_of(&self, package: &Package) -> Result<Vec<Demand>> {
        let mut demands = Vec::new();
        for (written, range) in package.manifest.dependencies.iter().filter(|_| self.follows_dependencies) {
            let in_package =
                |error: Diagnostic| error.note(format!("in the dependencies of {}", package.manifest), None);
            match (Name::parse(written), &package.place) {
                (Some(name), _) => {
                    let wanted =
                        Wanted { range: Range::parse(range).map_err(in_package)?, ..Wanted::any(name) };
                    demands.push(Demand { wanted, by: Some(package.manifest.clone()) });
                }
                (None, Place::OnServer(_)) => {
                    return Err(in_package(Diagnostic::new(format!(
                        "`{written}` is not a collection's name"
                    ))));
                }
                // `Direct` has fetched it.
                (None, _) => {}
            }
        }
        Ok(demands)
    }

    fn direct(&self, name: &Name) -> Option<&Package> {
        self.direct.iter().find(|package| package.manifest.name == *name)
    }

    /// A package that fits, and that needs no question to a server.
    fn at_hand(&self, demands: &[&Demand]) -> Option<Package> {
        let name = &demands.first()?.wanted.name;
        let package = match (self.direct(name), self.preferences.get(name)) {
            (Some(direct), _) => direct.clone(),
            (None, Some(Preference::Installed(manifest))) => Package::installed(manifest.clone()),
            (None, Some(Preference::Upgradable(manifest))) if !self.has_newer(manifest, demands) => {
                Package::installed(manifest.clone())
            }
            _ => return None,
        };
        fits(&package.manifest, demands).then_some(package)
    }

    fn has_newer(&self, installed: &Manifest, demands: &[&Demand]) -> bool {
        // An error comes up again when the versions are asked for.
        self.releases(demands).map_or(true, |releases| {
            releases.first().is_some_and(|best| Some(&best.version) > installed.version.as_ref())
        })
    }

    fn package(&self, name: &Name, release: &Release) -> Result<Package> {
        match self.preferences.get(name) {
            Some(Preference::Installed(manifest) | Preference::Upgradable(manifest))
                if manifest.version.as_ref() == Some(&release.version) =>
            {
                Ok(Package::installed(manifest.clone()))
            }
            _ => self.index.package(name, release),
        }
    }

    /// The versions on the servers that fit, best first.
    fn releases(&self, demands: &[&Demand]) -> Result<Vec<Release>> {
        let Some(wanted) = demands.first().map(|demand| &demand.wanted) else { return Ok(Vec::new()) };
        if self.is_offline || self.direct(&wanted.name).is_some() {
            return Ok(Vec::new());
        }
        let is_preferred = |version: &Version| matches!(self.preferences.get(&wanted.name), Some(Preference::Version(preferred)) if preferred == version);
        let mut releases = self.index.releases(wanted)?;
        let takes_prereleases =
            self.allows_prereleases || releases.iter().all(|it| !it.version.pre.is_empty());
        releases.retain(|Release { version, .. }| {
            let mut ranges = demands.iter().map(|demand| &demand.wanted.range);
            ranges.clone().all(|range| range.allows(version))
                && (version.pre.is_empty()
                    || takes_prereleases
                    || is_preferred(version)
                    || ranges.any(|it| it.pins(version)))
        });
        releases.sort_by_key(|release| {
            Reverse((is_preferred(&release.version), self.other_ansible(release).is_none()))
        });
        Ok(releases)
    }

    fn other_ansible<'r>(&self, release: &'r Release) -> Option<&'r Range> {
        let (range, minor) = (release.requires_ansible.as_ref()?, self.ansible?);
        (!range.allows_ansible(minor)).then_some(range)
    }

    fn warn_of_other_ansible(&self, manifest: &Manifest, wanted: &[Wanted]) -> Result<()> {
        let any = Wanted::any(manifest.name.clone());
        let releases =
            self.index.releases(wanted.iter().find(|it| it.name == manifest.name).unwrap_or(&any))?;
        let release = releases.iter().find(|release| Some(&release.version) == manifest.version.as_ref());
        if let (Some(range), Some(minor)) = (release.and_then(|it| self.other_ansible(it)), self.ansible) {
            let message = format!("{manifest} is made for ansible-core {range}, and not for 2.{minor}");
            self.index.fetcher.progress.warn(&Diagnostic::new(message));
        }
        Ok(())
    }

    fn unmet(&self, name: &Name, demands: &[&Demand]) -> Result<Diagnostic> {
        let mut error = Diagnostic::new(format!("no version of {name} meets the requirements"));
        for Demand { wanted, by } in demands {
            let who = by.as_ref().map_or("you ask".into(), |by| format!("{by} asks"));
            error = error.note(format!("{who} for {name}:{}", wanted.range), None).at(wanted.origin.as_ref());
        }
        let hint = match (self.direct(name), demands.first()) {
            (Some(direct), _) => format!("its source has {}", direct.manifest),
            (None, Some(Demand { wanted, .. })) if !self.is_offline => {
                let releases = self.index.releases(wanted)?;
                if releases.is_empty() {
                    let servers: Vec<_> =
                        self.index.servers_of(wanted)?.iter().map(|it| it.address()).collect();
                    error.message =
                        format!("the collection {name} was not found on {}", servers.join(" or "));
                    return Ok(error);
                }
                let newest: Vec<_> =
                    releases.iter().take(10).map(|release| release.version.to_string()).collect();
                format!("its newest versions are {}", newest.join(", "))
            }
            _ => "no server was asked, because of `--offline`".into(),
        };
        Ok(error.hint(hint))
    }
}

fn fits(manifest: &Manifest, demands: &[&Demand]) -> bool {
    manifest
        .version
        .as_ref()
        .is_none_or(|version| demands.iter().all(|demand| demand.wanted.range.allows(version)))
}
