//! Gets the project's collections, at their locked versions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::lock::{GALAXY, Pin};
use super::workspace::{Item, Workspace, seal};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::collection::{
    Direct, Index, Location, MANIFEST, Manifest, Name, Package, Place, Preference, Requirement, Resolver,
    Wanted, collections_folder, installed_in,
};

const BESIDE_PLAYBOOKS: &str = "collections/ansible_collections";

pub struct Collections<'a> {
    workspace: &'a Workspace<'a>,
    index: Index<'a>,
    /// Those that are a part of the project, with their folders.
    pub own: Vec<(Manifest, PathBuf)>,
    direct: Vec<Package>,
    wanted: Vec<Wanted>,
    /// The locked ones that are installed and unchanged.
    intact: Vec<Manifest>,
    /// What has been fetched so far, by name and version.
    staged: HashMap<String, PathBuf>,
}

impl<'a> Collections<'a> {
    pub fn new(workspace: &'a Workspace<'a>) -> Self {
        let folder = workspace.layout.synced.collections();
        let is_intact = |manifest: &Manifest| {
            let pin = workspace.pin_of(&manifest.name);
            pin.is_some_and(|pin| pin.is_in(&manifest.name.folder_in(&folder)))
        };
        Self {
            workspace,
            index: Index::new(workspace.fetcher),
            own: workspace.own_collections(),
            direct: Vec::new(),
            wanted: Vec::new(),
            intact: installed_in(&folder).into_iter().filter(is_intact).collect(),
            staged: HashMap::new(),
        }
    }

    pub fn is_own(&self, name: &Name) -> bool {
        self.own.iter().any(|(manifest, _)| manifest.name == *name)
    }

    /// Whether the requirement can be met without a download.
    pub fn has(&self, requirement: &Requirement) -> bool {
        match requirement {
            Requirement::Direct(Location::Local(_), _) => true,
            Requirement::Direct(location, _) => self.kept(location).is_some(),
            Requirement::Galaxy(Wanted { name, range, .. }) => {
                let fits = |it: &Manifest| {
                    it.name == *name && it.version.iter().all(|version| range.allows(version))
                };
                self.is_own(name) || self.intact.iter().any(fits)
            }
        }
    }

    /// Fetches those that are asked for by their place.
    pub fn require(&mut self, listed: &[Requirement]) -> Result<()> {
        let sources = Direct { fetcher: self.workspace.fetcher, staging: self.workspace.staging };
        let fetch = |location: &Location| {
            sources.fetch(location, self.pins_from(location).find_map(|pin| pin.commit.as_deref()))
        };
        let (mut direct, mut wanted) = sources
            .gather(listed, true, |location| self.kept(location).map_or_else(|| fetch(location), Ok))?;
        // A collection is locked with one source, and another may hold it too.
        let is_lost = |pin: &Pin| {
            pin.source != GALAXY && direct.iter().all(|it| it.manifest.name.to_string() != pin.name)
        };
        if self.workspace.lock.collections.iter().any(is_lost) {
            (direct, wanted) = sources.gather(listed, true, fetch)?;
        }
        direct.retain(|package| !self.is_own(&package.manifest.name));
        direct.extend(self.own.iter().map(|(manifest, _)| Package::installed(manifest.clone())));
        (self.direct, self.wanted) = (direct, wanted);
        Ok(())
    }

    pub fn is_on_a_server(&self, name: &Name) -> Result<bool> {
        Ok(!self.index.releases(&Wanted::any(name.clone()))?.is_empty())
    }

    /// Chooses the versions and fetches them. `ansible` is the release of ansible-core 2 that will run them.
    pub fn get(&mut self, unlisted: &[Name], ansible: u64) -> Result<Vec<Item>> {
        let Workspace { fetcher, staging, lock, .. } = *self.workspace;
        let locked = lock.collections.iter().filter(|pin| pin.source == GALAXY).filter_map(|pin| {
            let name = Name::parse(&pin.name)?;
            let preference = match self.intact.iter().find(|manifest| manifest.name == name) {
                Some(manifest) => Preference::Installed(manifest.clone()),
                None => Preference::Version(pin.version.parse().ok()?),
            };
            Some((name, preference))
        });
        let resolver = Resolver {
            index: &self.index,
            direct: self.direct.clone(),
            preferences: locked.collect(),
            follows_dependencies: true,
            allows_prereleases: false,
            is_offline: false,
            ansible: (!fetcher.settings.ignores_requires_ansible).then_some(ansible),
        };
        let wanted: Vec<_> =
            self.wanted.iter().cloned().chain(unlisted.iter().cloned().map(Wanted::any)).collect();
        let mut packages = resolver.resolve(&wanted)?;
        packages.retain(|package| !self.is_own(&package.manifest.name));
        packages.sort_by(|left, right| left.manifest.name.cmp(&right.manifest.name));
        let items = fetcher.each(&packages, |package| {
            let staged = match self.staged.get(&package.manifest.to_string()) {
                Some(folder) => Some(folder.clone()),
                None => package.stage(fetcher, staging)?,
            };
            self.item(package, staged)
        });
        let items = items.into_iter().collect::<Result<Vec<_>>>()?;
        for (package, item) in packages.iter().zip(&items).filter(|(_, item)| item.folder != item.place) {
            self.staged.insert(package.manifest.to_string(), item.folder.clone());
        }
        Ok(items)
    }

    pub fn warn_of_hidden(&self, items: &[Item]) {
        for Item { pin, .. } in items {
            self.workspace.warn_if_hidden(&Path::new(BESIDE_PLAYBOOKS).join(pin.name.replace('.', "/")), pin);
        }
    }

    fn item(&self, package: &Package, staged: Option<PathBuf>) -> Result<Item> {
        let Package { manifest, location, commit, .. } = package;
        let place = manifest.name.folder_in(&self.workspace.layout.synced.collections());
        let locked = self.workspace.pin_of(&manifest.name);
        let Some(folder) = staged else {
            let pin = locked.ok_or_else(|| Diagnostic::new(format!("{manifest} is not in the lock file")))?;
            return Ok(Item { pin: pin.clone(), folder: place.clone(), place });
        };
        let pin = Pin {
            name: manifest.name.to_string(),
            source: location.as_ref().map_or(GALAXY.into(), Location::identity),
            version: manifest.version_text(),
            commit: commit.clone(),
            sha256: if matches!(location, Some(Location::Local(_))) { None } else { Some(seal(&folder)?) },
        };
        if let (None, Some(locked)) = (location, locked.filter(|locked| locked.source == GALAXY)) {
            self.check_still_served(locked, &manifest.name)?;
        }
        pin.check(locked)?;
        Ok(Item { pin, place, folder })
    }

    /// Another version may replace the locked one because a range has changed, but not because it has gone.
    fn check_still_served(&self, locked: &Pin, name: &Name) -> Result<()> {
        let any = Wanted::any(name.clone());
        let wanted = self.wanted.iter().find(|wanted| wanted.name == *name).unwrap_or(&any);
        let is_served =
            self.index.releases(wanted)?.iter().any(|it| it.version.to_string() == locked.version);
        if is_served || !locked.version.parse().is_ok_and(|version| wanted.range.allows(&version)) {
            return Ok(());
        }
        Err(Diagnostic::new(format!("no server has the locked {locked}"))
            .hint("run `rplay sync --upgrade` to lock what they have"))
    }

    fn pins_from(&self, location: &Location) -> impl Iterator<Item = &'a Pin> + use<'a> {
        let source = location.identity();
        self.workspace.lock.collections.iter().filter(move |pin| pin.source == source)
    }

    /// The collections from this place, if they are locked and all installed.
    fn kept(&self, location: &Location) -> Option<Vec<Package>> {
        let package = |pin: &Pin| {
            let manifest = self.intact.iter().find(|manifest| manifest.name.to_string() == pin.name)?.clone();
            Some(Package {
                manifest,
                place: Place::Installed,
                location: Some(location.clone()),
                commit: None,
            })
        };
        self.pins_from(location).map(package).collect::<Option<Vec<_>>>().filter(|kept| !kept.is_empty())
    }
}

impl Workspace<'_> {
    fn pin_of(&self, name: &Name) -> Option<&Pin> {
        self.lock.collections.iter().find(|pin| pin.name == name.to_string())
    }

    /// The project itself if it is a collection, and those that it keeps beside its playbooks.
    fn own_collections(&self) -> Vec<(Manifest, PathBuf)> {
        let root = &self.layout.synced.root;
        // A `galaxy.yml` that is not valid is often a template for a release, and no run reads it.
        let mut own = Vec::from_iter(Manifest::read(root).ok().map(|manifest| (manifest, root.clone())));
        let configured: Vec<_> =
            self.settings.collections_path.iter().map(|path| collections_folder(path)).collect();
        let beside = self.layout.folders.iter().map(|folder| folder.join(BESIDE_PLAYBOOKS));
        let folders = beside.chain(configured.iter().filter(|folder| folder.starts_with(root)).cloned());
        for Manifest { name, .. } in folders.flat_map(|folder| installed_in(&folder)) {
            let elsewhere = configured.iter().map(|folder| name.folder_in(folder));
            if own.iter().all(|(known, _)| known.name != name)
                && let Some(folder) =
                    self.own_copy(&name.folder_in(Path::new(BESIDE_PLAYBOOKS)), elsewhere, MANIFEST)
            {
                own.push((Manifest::read_as(name, &folder), folder));
            }
        }
        own
    }
}
