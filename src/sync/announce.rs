//! Says what will be fetched.

use indexmap::IndexSet;

use super::collections::Collections;
use super::lock::{Lock, Pin};
use super::roles::pin_of;
use super::workspace::Workspace;
use crate::galaxy::Requirements;
use crate::galaxy::collection::{Name, Requirement, Wanted};
use crate::galaxy::role::{self, Decision};

impl Workspace<'_> {
    /// What the requirements files and the lock file ask for that is not there.
    pub fn announce(&self, listed: &Requirements, unlisted: &[Name], collections: &Collections) {
        let roles =
            listed.roles.iter().filter(|role| matches!(self.decide_on_role(role), Decision::Fetch { .. }));
        let mut lines: IndexSet<_> = roles.map(|role| describe_role(role, self.lock)).collect();
        let unlisted = unlisted.iter().cloned().map(Wanted::any).map(Requirement::Galaxy);
        let missing = listed.collections.iter().cloned().chain(unlisted).filter(|it| !collections.has(it));
        lines.extend(missing.map(|requirement| describe_collection(&requirement, self.lock)));
        lines.iter().for_each(|what| self.fetcher.progress.say(format!("Will fetch {what}")));
    }

    pub fn announce_unlisted(&self, name: &Name) {
        self.fetcher
            .progress
            .say(format!("Will fetch the collection {name}, which the project uses but does not list"));
    }
}

fn describe_role(role: &role::Requirement, lock: &Lock) -> String {
    let mut text = match (pin_of(role, lock), &role.version) {
        (Some(pin), _) => format!("the role {pin}"),
        (None, Some(version)) => format!("the role {} {version}", role.name),
        (None, None) => format!("the role {}", role.name),
    };
    if role.source.to_string() != role.name {
        text += &format!(" from {}", role.source);
    }
    text
}

fn describe_collection(requirement: &Requirement, lock: &Lock) -> String {
    let Wanted { name, range, .. } = match requirement {
        Requirement::Direct(location, _) => return format!("collections from {location}"),
        Requirement::Galaxy(wanted) => wanted,
    };
    let fits =
        |pin: &&Pin| pin.name == name.to_string() && pin.version.parse().is_ok_and(|it| range.allows(&it));
    match lock.collections.iter().find(fits) {
        Some(pin) => format!("the collection {pin}"),
        None => format!("the collection {name} {range}").trim_end_matches(" *").to_owned(),
    }
}
