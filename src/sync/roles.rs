//! Gets the project's roles, at their locked versions.

use std::path::Path;

use super::lock::{Lock, Pin};
use super::workspace::{Item, Workspace, seal};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::role::{Decision, Gather, INSTALL_INFO, Outcome, Requirement, Source};

/// The lock's entry for the role, unless the requirement has changed since.
pub fn pin_of<'a>(role: &Requirement, lock: &'a Lock) -> Option<&'a Pin> {
    let pin = lock.roles.iter().find(|pin| pin.name == role.name && pin.source == role.source.identity())?;
    let fits = match (&role.source, &role.version) {
        (Source::Local(_), _) => false,
        (Source::Galaxy(_), None) => true,
        (_, version) => pin.version == version.as_deref().unwrap_or_default(),
    };
    fits.then_some(pin)
}

/// Within a file the first entry counts, as in Ansible. Each of several files may be for other playbooks.
fn check_agreement(listed: &[Requirement]) -> Result<()> {
    let file = |role: &Requirement| role.origin.as_ref().map(|origin| origin.source.path.clone());
    for role in listed {
        let first = listed.iter().find(|first| first.name == role.name).unwrap_or(role);
        if first.source != role.source && file(first) != file(role) {
            let problem = Diagnostic::new(format!(
                "two requirements files take the role {} from different sources",
                role.name
            ));
            let problem = problem.at(role.origin.as_ref()).note("this is the other", first.origin.as_ref());
            return Err(problem.hint("give one of them another `name`"));
        }
    }
    Ok(())
}

impl Workspace<'_> {
    pub fn decide_on_role(&self, role: &Requirement) -> Decision {
        let configured = self.settings.roles_path.iter().map(|folder| folder.join(&role.name));
        if self.own_copy(&Path::new("roles").join(&role.name), configured, INSTALL_INFO).is_some() {
            return Decision::Skip;
        }
        let place = self.layout.synced.roles().join(&role.name);
        match pin_of(role, self.lock) {
            Some(pin) if pin.is_in(&place) => Decision::Keep(place),
            Some(pin) => Decision::Fetch {
                exactly: pin.commit.clone().or(Some(pin.version.clone())).filter(|it| !it.is_empty()),
            },
            None => Decision::Fetch { exactly: None },
        }
    }

    pub fn roles(&self, listed: &[Requirement]) -> Result<Vec<Item>, Vec<Diagnostic>> {
        check_agreement(listed)?;
        let gather = Gather {
            fetcher: self.fetcher,
            staging: self.staging,
            follows_dependencies: true,
            keeps_git_folder: false,
            decide: &|role, _| Ok(self.decide_on_role(role)),
        };
        let (mut items, mut errors) = (Vec::new(), Vec::new());
        for (role, outcome) in gather.all(listed) {
            match self.role_item(&role, outcome) {
                Ok(item) => items.extend(item),
                Err(error) => errors.push(error.at(role.origin.as_ref())),
            }
        }
        items.sort_by(|left, right| left.pin.name.cmp(&right.pin.name));
        for Item { pin, .. } in &items {
            self.warn_if_hidden(&Path::new("roles").join(&pin.name), pin);
        }
        if errors.is_empty() { Ok(items) } else { Err(errors) }
    }

    fn role_item(&self, role: &Requirement, outcome: Outcome) -> Result<Option<Item>> {
        let (place, locked) = (self.layout.synced.roles().join(&role.name), pin_of(role, self.lock));
        match outcome {
            Outcome::Failed(error) => Err(error),
            // The look at the playbooks finds such a collection, if the role is used.
            Outcome::Skipped | Outcome::InCollection(_) => Ok(None),
            Outcome::Kept => Ok(locked.map(|pin| Item { pin: pin.clone(), folder: place.clone(), place })),
            Outcome::Fetched(fetched) => {
                let is_local = matches!(role.source, Source::Local(_));
                let pin = Pin {
                    name: role.name.clone(),
                    source: role.source.identity(),
                    version: fetched.version,
                    commit: fetched.commit,
                    sha256: if is_local { None } else { Some(seal(&fetched.folder)?) },
                };
                pin.check(locked)?;
                Ok(Some(Item { pin, place, folder: fetched.folder }))
            }
        }
    }
}
