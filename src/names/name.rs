//! The only parser of the names of plugins, and of roles and playbooks in collections.

use std::fmt;

/// The collection of ansible-core's own plugins.
pub const CORE: &str = "ansible.builtin";
/// The project's plugins, and behind them those of `CORE`.
pub const LEGACY: &str = "ansible.legacy";

/// A name as it is written: `copy`, or `namespace.collection.copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PluginName<'a> {
    pub collection: Option<&'a str>,
    /// The name within the collection, where a dot stands for a subfolder.
    pub name: &'a str,
}

impl<'a> PluginName<'a> {
    pub fn parse(written: &'a str) -> Self {
        let Some((second_dot, _)) = written.bytes().enumerate().filter(|(_, byte)| *byte == b'.').nth(1)
        else {
            return Self { collection: None, name: written };
        };
        let (collection, rest) = written.split_at(second_dot);
        Self { collection: Some(collection), name: rest.strip_prefix('.').unwrap_or(rest) }
    }

    /// The same name, in `collection` unless it names one itself.
    pub fn or_in(self, collection: &'a str) -> Self {
        Self { collection: self.collection.or(Some(collection)), ..self }
    }

    /// Whether the project's plugins are searched for this name, before Ansible's own.
    pub fn searches_project(self) -> bool {
        matches!(self.collection, None | Some(LEGACY))
    }

    /// The collection that has to be installed for this name to work.
    pub fn required_collection(self) -> Option<&'a str> {
        self.collection.filter(|collection| ![CORE, LEGACY].contains(collection))
    }

    /// The name within ansible-core, unless another collection is named.
    ///
    /// This is for what Ansible itself decides by spelling, such as `include_tasks` and which modules
    /// take a command line. It does not say which plugin runs, since the project may have its own.
    pub fn in_core(self) -> Option<&'a str> {
        self.required_collection().is_none().then_some(self.name)
    }

    /// Whether this can name a plugin that Ansible keeps in one of `collections`.
    /// ansible-core redirects the names of the plugins that it has given away.
    pub fn reaches(self, collections: &[&str]) -> bool {
        self.required_collection().is_none_or(|collection| collections.contains(&collection))
    }
}

impl fmt::Display for PluginName<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.collection {
            Some(collection) => write!(out, "{collection}.{}", self.name),
            None => out.write_str(self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collection_is_the_first_two_parts() {
        let parts = |written| (PluginName::parse(written).collection, PluginName::parse(written).name);
        assert_eq!(parts("copy"), (None, "copy"));
        assert_eq!(parts("site.copy"), (None, "site.copy"));
        assert_eq!(parts("acme.site.files.copy"), (Some("acme.site"), "files.copy"));
    }
}
