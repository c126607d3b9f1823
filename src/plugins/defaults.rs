//! Which entries of `module_defaults` apply to a task.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::PluginLoader;
use crate::diagnostic::{Diagnostic, Result};
use crate::names::{CORE, LEGACY, PluginName};
use crate::value::{Map, Text, Value};

/// The full names of a group's actions.
pub type Members = Arc<HashSet<Arc<str>>>;

impl PluginLoader {
    /// The values in `defaults` that apply to the module, weakest first: its groups', then its own.
    pub fn defaults_for(&self, name: &str, collections: &[Text], defaults: &Map) -> Vec<Value> {
        if defaults.is_empty() {
            return Vec::new();
        }
        let Some(action) = self.full_name(name, collections) else {
            return Vec::new();
        };
        let (mut of_groups, mut own) = (IndexMap::new(), None);
        for (key, value) in defaults.iter().filter_map(|(key, value)| Some((key.as_str()?, value))) {
            match key.strip_prefix("group/").map(|group| qualified(group, CORE)) {
                Some(group) if self.members(&group).is_some_and(|members| members.contains(&action)) => {
                    of_groups.insert(group, value.clone());
                }
                None if self.meanings(key).any(|meaning| meaning == action) => own = Some(value.clone()),
                _ => {}
            }
        }
        of_groups.into_values().chain(own).collect()
    }

    /// Refuses a key of `module_defaults` that names no module or group.
    pub fn check_defaults_key(&self, key: &Text) -> Result<()> {
        let (known, what) = match key.strip_prefix("group/") {
            Some(group) => (self.members(&qualified(group, CORE)).is_some(), "action group"),
            None => (self.meanings(key).next().is_some(), "module"),
        };
        if known {
            return Ok(());
        }
        let hint = match key.is_template() {
            true => "the keys of `module_defaults` are not templated",
            false => "`collections` does not apply here: use the full name, and install its collection",
        };
        let message = format!("`module_defaults` names the {what} `{key}`, which was not found");
        Err(Diagnostic::syntax(message).at(key.origin()).hint(hint))
    }

    /// A short key stands for the project's module and for the built-in that it shadows.
    fn meanings(&self, key: &str) -> impl Iterator<Item = Arc<str>> {
        let name = PluginName::parse(key).or_in(LEGACY);
        let shadowed = name.searches_project().then_some(PluginName { collection: Some(CORE), ..name });
        [Some(name), shadowed].into_iter().flatten().filter_map(|name| self.full_name(&name.to_string(), &[]))
    }

    /// `None` if there is no such module.
    fn full_name(&self, name: &str, collections: &[Text]) -> Option<Arc<str>> {
        self.action_quietly(name, collections).ok().map(|action| Arc::clone(&action.full_name))
    }

    fn members(&self, group: &str) -> Option<Members> {
        if let Some(members) = self.groups.lock().get(group) {
            return members.clone();
        }
        let members = self.listing(group).map(|_| Arc::new(self.gather(group)));
        self.groups.lock().insert(group.to_owned(), members.clone());
        members
    }

    fn gather(&self, group: &str) -> HashSet<Arc<str>> {
        let (mut members, mut seen) = (HashSet::new(), HashSet::new());
        let mut pending = vec![group.to_owned()];
        while let Some(group) = pending.pop() {
            let (Some(listing), Some(collection)) =
                (self.listing(&group), PluginName::parse(&group).collection)
            else {
                continue;
            };
            if !seen.insert(group.clone()) {
                continue;
            }
            let actions = listing.one_or_many().iter().filter_map(Value::as_str);
            members.extend(actions.filter_map(|action| self.full_name(&qualified(action, collection), &[])));
            pending.extend(self.extended(&group, &listing).iter().map(|other| qualified(other, collection)));
        }
        members
    }

    fn listing(&self, group: &str) -> Option<Value> {
        let name = PluginName::parse(group);
        let runtime = self.runtime(name.collection?);
        let groups = runtime.get("action_groups")?;
        groups.get(name.name).or_else(|| groups.get(group)).cloned()
    }

    /// The groups that this one includes through its `metadata` entry.
    fn extended(&self, group: &str, listing: &Value) -> Vec<String> {
        let entries: Vec<_> = listing.one_or_many().iter().filter_map(Value::as_map).collect();
        let has_only = |map: &Map, key: &str| map.keys().all(|found| found.as_str() == Some(key));
        let names = entries.iter().filter_map(|entry| entry.get("metadata")?.get("extend_group"));
        let names: Vec<_> = names.flat_map(Value::one_or_many).map(Value::as_str).collect();
        let well_formed = |entry: &&Map| {
            let metadata = entry.get("metadata").and_then(Value::as_map);
            has_only(entry, "metadata") && metadata.is_some_and(|metadata| has_only(metadata, "extend_group"))
        };
        let is_valid = entries.len() <= 1 && entries.iter().all(well_formed) && !names.contains(&None);
        if !is_valid && self.checks_group_metadata {
            let problem = Diagnostic::new(format!("the action group `{group}` has invalid metadata"));
            self.events.warn(problem.hint("a group may have one `metadata: {extend_group: [NAMES]}` entry"));
        }
        names.into_iter().flatten().map(str::to_owned).collect()
    }
}

fn qualified(name: &str, collection: &str) -> String {
    PluginName::parse(name).or_in(collection).to_string()
}
