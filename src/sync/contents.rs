//! All that a project will have, and how that gets into `.rplay`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::lock::Lock;
use super::python::Environment;
use super::workspace::{Item, Workspace};
use crate::config::Synced;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::collection::Name;
use crate::galaxy::{Changes, Fetcher, make_folder};

#[derive(Default)]
pub struct Contents {
    pub roles: Vec<Item>,
    pub collections: Vec<Item>,
    pub unlisted: Vec<Name>,
    /// The project's name, if it is a collection. It is linked to, so that its playbooks can use that name.
    pub own_name: Option<Name>,
    pub environment: Option<Environment>,
}

impl Contents {
    pub fn lock(&self) -> Lock {
        let pins = |items: &[Item]| items.iter().map(|item| item.pin.clone()).collect();
        let mut lock = Lock::new();
        (lock.roles, lock.collections) = (pins(&self.roles), pins(&self.collections));
        lock.unlisted = self.unlisted.iter().map(Name::to_string).collect();
        lock.unlisted.sort();
        lock.python = self.environment.as_ref().map(|environment| environment.locked.clone());
        lock
    }

    /// A folder of links that looks as `.rplay` will.
    pub fn view(&self, Workspace { layout, staging, .. }: &Workspace) -> Result<Synced> {
        let view = Synced { root: staging.fresh() };
        for Item { place, folder, .. } in self.items() {
            link(&view.root.join(layout.relative(place)), folder)?;
        }
        if let Some(name) = &self.own_name {
            link(&name.folder_in(&view.collections()), &layout.synced.root)?;
        }
        if let Some(environment) = &self.environment {
            link(&view.environment(), &environment.folder)?;
        }
        Ok(view)
    }

    /// Puts it all in place, with the lock file if that is new.
    pub fn install(
        &self,
        Workspace { layout, staging, .. }: &Workspace,
        new_lock: Option<&Lock>,
    ) -> Result<()> {
        let (synced, mut changes) = (&layout.synced, Changes::default());
        // It goes first and comes back last, so that a run warns if rplay is killed in between.
        changes.remove(synced.installed_lock());
        let places: HashSet<_> = self.items().map(|item| item.place.as_path()).collect();
        for folder in [synced.roles(), synced.collections()] {
            remove_others(&folder, &places, &mut changes);
        }
        for Item { place, folder, .. } in self.items().filter(|item| item.folder != item.place) {
            changes.put(place.clone(), folder.clone());
        }
        let mut put_link = |place: PathBuf, target: &Path| {
            let new = staging.fresh();
            link(&new, target).map(|()| changes.put(place, new))
        };
        if let Some(name) = &self.own_name {
            put_link(name.folder_in(&synced.collections()), Path::new("../../../.."))?;
        }
        match &self.environment {
            Some(environment) => put_link(synced.environment(), environment.name())?,
            None => changes.remove(synced.environment()),
        }
        let text = match new_lock {
            Some(lock) => lock.text()?.into_bytes(),
            None => {
                fs::read(synced.lock()).map_err(|error| Diagnostic::io("read", &synced.lock(), &error))?
            }
        };
        for file in new_lock.map(|_| synced.lock()).into_iter().chain([synced.installed_lock()]) {
            let new = staging.fresh();
            fs::write(&new, &text).map_err(|error| Diagnostic::io("write", &file, &error))?;
            changes.put(file, new);
        }
        changes.apply()
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.roles.iter().chain(&self.collections)
    }
}

/// Makes the `.rplay` folder, and waits until no other sync is at work in it. The turn lasts while the file is open.
pub fn take_turn(synced: &Synced, fetcher: &Fetcher) -> Result<File> {
    let (folder, roles, collections) = (synced.folder(), synced.roles(), synced.collections());
    let turn = folder.join("turn");
    // A repository could bring such a link, and a sync removes what it does not know from these folders.
    let mut written =
        collections.ancestors().take_while(|path| path.starts_with(&folder)).chain([&*roles, &*turn]);
    if let Some(link) = written.find(|path| path.is_symlink()) {
        return Err(Diagnostic::new(format!("{} is a link", link.display())).hint("remove it"));
    }
    make_folder(&folder)?;
    let failed = |error| Diagnostic::io("write to", &folder, &error);
    match File::create_new(folder.join(".gitignore")) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        created => created.and_then(|mut file| file.write_all(b"*\n")).map_err(failed)?,
    }
    let turn = File::options().create(true).append(true).open(&turn).map_err(failed)?;
    if let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
        fetcher.progress.say("Waiting for another `rplay sync`");
        turn.lock().map_err(failed)?;
    }
    Ok(turn)
}

fn link(place: &Path, target: &Path) -> Result<()> {
    make_folder(place.parent().unwrap_or(place))?;
    std::os::unix::fs::symlink(target, place).map_err(|error| Diagnostic::io("create", place, &error))
}

/// Removes all in `folder` that is not one of `places`, nor on the way to one.
fn remove_others(folder: &Path, places: &HashSet<&Path>, changes: &mut Changes) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_symlink() || !places.iter().any(|place| place.starts_with(&path)) {
            changes.remove(path);
        } else if !places.contains(path.as_path()) {
            remove_others(&path, places, changes);
        }
    }
}
