//! Hosts and groups, their variables, and who belongs to whom.

use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::is_localhost;
use crate::config::{GroupNames, HashBehaviour, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{Map, Value};

pub type Name = Arc<str>;

pub const ALL: &str = "all";
pub const UNGROUPED: &str = "ungrouped";
pub const PRIORITY: &str = "ansible_group_priority";

#[derive(Clone, Default)]
pub struct Host {
    pub name: Name,
    pub variables: Arc<Map>,
    /// Those that list it themselves.
    pub groups: IndexSet<Name>,
}

#[derive(Clone, Default)]
pub struct Group {
    pub name: Name,
    pub variables: Arc<Map>,
    /// Those that it lists itself.
    pub hosts: IndexSet<Name>,
    pub children: IndexSet<Name>,
    pub parents: IndexSet<Name>,
    pub priority: Option<i128>,
    /// The length of the longest path from `all`.
    depth: usize,
}

#[derive(Clone)]
pub struct Graph {
    hosts: IndexMap<Name, Host>,
    groups: IndexMap<Name, Group>,
    /// `inventory_file` and `inventory_dir` of the hosts that are added from now on.
    source: (Value, Value),
    localhost: Option<Name>,
    revision: u64,
    hash_behaviour: HashBehaviour,
    group_names: GroupNames,
    pub(super) events: Events,
}

impl Graph {
    pub(super) fn new(settings: &Settings, events: &Events) -> Self {
        let (all, ungrouped) = (Name::from(ALL), Name::from(UNGROUPED));
        let groups = [
            Group { name: all.clone(), children: [ungrouped.clone()].into(), ..Group::default() },
            Group { name: ungrouped, parents: [all].into(), depth: 1, ..Group::default() },
        ];
        Self {
            hosts: IndexMap::new(),
            groups: groups.into_iter().map(|group| (group.name.clone(), group)).collect(),
            source: Default::default(),
            localhost: None,
            revision: 0,
            hash_behaviour: settings.hash_behaviour,
            group_names: settings.force_valid_group_names,
            events: events.clone(),
        }
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.hosts.get(name)
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.hosts.values()
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.get(name)
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.values()
    }

    /// The first host that has one of the controller's names.
    pub(super) fn localhost(&self) -> Option<&Name> {
        self.localhost.as_ref()
    }

    /// Differs after every change.
    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    /// A group's hosts, then those of its children, then of theirs.
    pub fn members(&self, group: &str) -> IndexSet<&Name> {
        let family = self.reach([group], |group| &group.children);
        family.into_iter().flat_map(|group| &group.hosts).collect()
    }

    /// Every group of a host but `all`, in rising order of precedence.
    pub fn groups_of(&self, host: &str) -> Vec<Name> {
        let own = self.host(host).into_iter().flat_map(|host| &host.groups).map(|name| &**name);
        let mut groups = self.reach(own, |group| &group.parents);
        groups.retain(|group| &*group.name != ALL);
        groups.sort_by_key(|group| (group.depth, group.priority.unwrap_or(1), &group.name));
        groups.into_iter().map(|group| group.name.clone()).collect()
    }

    /// The starting groups and all that `next` leads to, breadth first.
    fn reach<'a>(
        &self,
        start: impl IntoIterator<Item = &'a str>,
        next: fn(&Group) -> &IndexSet<Name>,
    ) -> Vec<&Group> {
        let entry = |name: &str| self.groups.get_key_value(name);
        let mut found: IndexMap<&Name, &Group> = start.into_iter().filter_map(entry).collect();
        let mut visited = 0;
        while let Some((_, &group)) = found.get_index(visited) {
            found.extend(next(group).iter().filter_map(|name| entry(name)));
            visited += 1;
        }
        found.into_values().collect()
    }

    pub(super) fn begin_source(&mut self, source: Option<&str>) {
        let folder = source.map(Path::new).filter(|path| path.exists()).and_then(Path::parent);
        self.source = (source.into(), folder.into());
    }

    /// Adds a host if it is new, and puts it in a group that exists.
    pub fn add_host(&mut self, name: &str, group: Option<&str>, port: Option<u16>) -> Result<()> {
        if name.is_empty() {
            return Err(Diagnostic::new("a host's name is empty"));
        }
        if !self.hosts.contains_key(name) {
            self.create_host(name.into(), port);
        }
        match group {
            Some(group) if self.group(group).is_none() => Err(no_such_group(group)),
            Some(group) => {
                self.join(name, group);
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn create_host(&mut self, name: Name, port: Option<u16>) {
        let mut variables: Map = port.map(|port| ("ansible_port", port)).into_iter().collect();
        variables.set("inventory_file", &self.source.0);
        variables.set("inventory_dir", &self.source.1);
        if is_localhost(&name) {
            let first = self.localhost.get_or_insert_with(|| name.clone());
            if *first != name {
                self.events.warn(Diagnostic::new(format!(
                    "both `{first}` and `{name}` are hosts for the controller"
                )));
            }
        }
        self.hosts.insert(name.clone(), Host { name, variables: variables.into(), groups: IndexSet::new() });
        self.revision += 1;
    }

    fn join(&mut self, host: &str, group: &str) {
        if let (Some(host), Some(group)) = (self.hosts.get_mut(host), self.groups.get_mut(group)) {
            group.hosts.insert(host.name.clone());
            self.revision += u64::from(host.groups.insert(group.name.clone()));
        }
    }

    /// Adds a group if it is new. Returns its name, which `force_valid_group_names` may have changed.
    pub fn add_group(&mut self, name: &str) -> Result<Name> {
        if name.is_empty() {
            return Err(Diagnostic::new("a group's name is empty"));
        }
        let name = self.group_name(name);
        if !self.groups.contains_key(&name) {
            self.groups.insert(name.clone(), Group { name: name.clone(), ..Group::default() });
            self.revision += 1;
        }
        Ok(name)
    }

    /// The name that a group gets under `force_valid_group_names`.
    pub(super) fn group_name(&self, name: &str) -> Name {
        let valid = |(index, c): (usize, char)| c.is_alphabetic() || (index > 0 && c.is_numeric());
        let safe: String = name.chars().enumerate().map(|at| if valid(at) { at.1 } else { '_' }).collect();
        let replace = matches!(self.group_names, GroupNames::Always | GroupNames::Silently);
        if safe != name && matches!(self.group_names, GroupNames::Never | GroupNames::Always) {
            let outcome = if replace { "and automatically replaced" } else { "but not replaced" };
            let warning = Diagnostic::new(format!("Invalid characters were found in group names {outcome}"));
            self.events
                .warn(warning.hint("`force_valid_group_names = ignore` accepts such names in silence"));
        }
        if replace { safe.into() } else { name.into() }
    }

    /// Makes one existing group a child of another.
    pub fn add_child(&mut self, parent: &str, child: &str) -> Result<()> {
        if self.reach([parent], |group| &group.parents).iter().any(|group| &*group.name == child) {
            return Err(Diagnostic::new(format!(
                "making `{child}` a child of `{parent}` creates a loop of groups"
            )));
        }
        let child_name = self.group(child).ok_or_else(|| no_such_group(child))?.name.clone();
        let parent = self.groups.get_mut(parent).ok_or_else(|| no_such_group(parent))?;
        self.revision += u64::from(parent.children.insert(child_name.clone()));
        let (parent_name, depth) = (parent.name.clone(), parent.depth);
        if let Some(child) = self.groups.get_mut(child) {
            child.parents.insert(parent_name);
        }
        self.deepen(child_name, depth + 1);
        Ok(())
    }

    fn deepen(&mut self, group: Name, depth: usize) {
        let mut pending = vec![(group, depth)];
        while let Some((name, depth)) = pending.pop() {
            if let Some(group) = self.groups.get_mut(&name).filter(|group| group.depth < depth) {
                group.depth = depth;
                pending.extend(group.children.iter().map(|child| (child.clone(), depth + 1)));
            }
        }
    }

    pub fn set_host_variables(&mut self, host: &str, variables: &Map) {
        let Some(host) = self.hosts.get_mut(host) else { return };
        if variables.iter().any(|(name, value)| host.variables.get(name) != Some(value)) {
            let before = Arc::clone(&host.variables);
            self.hash_behaviour.combine(Arc::make_mut(&mut host.variables), variables);
            self.revision += u64::from(before != host.variables);
        }
    }

    pub fn set_group_variables(&mut self, name: &str, variables: &Map) -> Result<()> {
        let group = self.groups.get_mut(name).ok_or_else(|| no_such_group(name))?;
        let own = Arc::make_mut(&mut group.variables);
        self.hash_behaviour.combine(own, variables);
        if let Some(priority) = own.take(PRIORITY) {
            let number = priority.as_float().or_else(|| priority.as_str()?.trim().parse().ok());
            let error = || Diagnostic::new(format!("the priority of `{name}` is not a number"));
            group.priority = Some(number.ok_or_else(|| error().at(variables.key_origin(PRIORITY)))? as i128);
        }
        self.revision += 1;
        Ok(())
    }

    /// Ties up what the sources left loose, once all are read.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.adopt_groups()?;
        // Removing hosts from `ungrouped` one by one would take quadratic time.
        let grouped: IndexSet<Name> =
            self.hosts().filter(|host| is_grouped(host)).map(|host| host.name.clone()).collect();
        if let Some(ungrouped) = self.groups.get_mut(UNGROUPED) {
            ungrouped.hosts.retain(|host| !grouped.contains(host));
        }
        for name in self.hosts.keys().cloned().collect::<Vec<_>>() {
            self.settle_host(&name);
            if self.groups.contains_key(&name) {
                self.events
                    .warn(Diagnostic::new(format!("Found both group and host with same name: {name}")));
            }
        }
        Ok(())
    }

    /// Puts every group without a parent under `all`.
    pub(super) fn adopt_groups(&mut self) -> Result<()> {
        let orphans = self.groups().filter(|group| group.parents.is_empty() && &*group.name != ALL);
        let orphans: Vec<Name> = orphans.map(|group| group.name.clone()).collect();
        orphans.iter().try_for_each(|orphan| self.add_child(ALL, orphan))
    }

    /// Puts a host in `ungrouped` or takes it out, as its other groups demand.
    pub(super) fn settle_host(&mut self, name: &str) {
        let Some(host) = self.hosts.get_mut(name) else { return };
        if !is_grouped(host) {
            self.join(name, UNGROUPED);
        } else if let (true, Some(ungrouped)) =
            (host.groups.shift_remove(UNGROUPED), self.groups.get_mut(UNGROUPED))
        {
            ungrouped.hosts.shift_remove(name);
        }
    }
}

fn is_grouped(host: &Host) -> bool {
    host.groups.iter().any(|group| ![ALL, UNGROUPED].contains(&&**group))
}

fn no_such_group(name: &str) -> Diagnostic {
    Diagnostic::new(format!("there is no group `{name}`"))
}
