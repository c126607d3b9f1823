//! Hosts, groups and patterns.

mod address;
mod formats;
mod graph;
mod pattern;
mod sources;
mod variables;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use address::split_port;
pub use formats::FORMATS;
pub use formats::is_program;
pub use graph::{ALL, Graph, Group, Name, PRIORITY};
pub use pattern::split as split_pattern;
pub use variables::Layer;

use crate::config::{Loader, Reaction, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::names::PluginKind;
use crate::value::{Map, Value};

const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Whether the name is one of those that mean the controller when the inventory lacks it.
pub fn is_localhost(name: &str) -> bool {
    LOCALHOST.contains(&name)
}

/// What a vars plugin is asked about.
#[derive(Clone, Copy)]
pub enum Entities<'a> {
    /// In rising order of precedence.
    Groups(&'a [Name]),
    Host(&'a Name),
}

/// The built-in vars plugin, which reads `group_vars` and `host_vars`.
pub const VARS_PLUGIN: &str = "host_group_vars";

/// Inventory and vars plugins that are not built in.
pub trait InventoryPlugins: Send + Sync {
    /// The built-in format or vars plugin that this name refers to, if it refers to one.
    fn builtin(&self, kind: PluginKind, name: &str) -> Option<&'static str>;

    /// Adds what `plugin` makes of `source` to the graph. `false` if the plugin declines the source.
    fn parse(&self, plugin: &str, source: &str, graph: &mut Graph) -> Result<bool>;

    /// What vars plugins give for an inventory's or a playbook's folder.
    fn variables(&self, folder: &Path, entities: Entities, graph: &Graph) -> Result<PluginVariables>;
}

/// The order in which vars plugins run decides which of them beat a folder's own files.
#[derive(Clone, Default)]
pub struct PluginVariables {
    pub below_files: Option<Arc<Map>>,
    pub above_files: Option<Arc<Map>>,
}

struct NoPlugins;

impl InventoryPlugins for NoPlugins {
    fn builtin(&self, _: PluginKind, name: &str) -> Option<&'static str> {
        FORMATS.into_iter().chain([VARS_PLUGIN]).find(|builtin| *builtin == name)
    }

    fn parse(&self, _: &str, _: &str, _: &mut Graph) -> Result<bool> {
        Ok(false)
    }

    fn variables(&self, _: &Path, _: Entities, _: &Graph) -> Result<PluginVariables> {
        Ok(PluginVariables::default())
    }
}

/// What stays the same while hosts and groups are added.
struct Shared {
    settings: Settings,
    loader: Arc<Loader>,
    events: Events,
    plugins: Arc<dyn InventoryPlugins>,
}

/// What `add_host` or `group_by` did, kept so that it outlasts a refresh.
#[derive(Clone)]
struct Addition {
    host: Name,
    groups: Vec<String>,
    parents: Vec<String>,
    variables: Map,
    /// `group_by` does not bring back a host that the sources have dropped.
    needs_host: bool,
}

#[derive(Clone)]
pub struct Inventory {
    shared: Arc<Shared>,
    graph: Graph,
    additions: Vec<Addition>,
    /// The patterns of `--limit`, with `@file` read.
    limit: Vec<String>,
    /// The implicit localhost keeps the first of its names by which it is asked for.
    implicit_name: Arc<OnceLock<Name>>,
    files: Arc<variables::Files>,
    derived: Arc<Derived>,
}

/// Computed on demand, and dropped when the graph changes.
#[derive(Default)]
struct Derived {
    groups: OnceLock<Value>,
    within_limit: OnceLock<Result<HashSet<Name>>>,
}

impl Inventory {
    /// Reads the settings' sources and limit. A source that does not parse is a warning, as in Ansible.
    pub fn load(
        settings: &Settings,
        loader: &Arc<Loader>,
        events: &Events,
        plugins: Arc<dyn InventoryPlugins>,
    ) -> Result<Self> {
        let (settings, loader, events) = (settings.clone(), Arc::clone(loader), events.clone());
        let shared = Arc::new(Shared { settings, loader, events, plugins });
        let graph = sources::read_all(&shared)?;
        let limit = pattern::read_limit(shared.settings.limit.as_deref().unwrap_or_default())?;
        Ok(Self::of(shared, graph, limit))
    }

    /// Just the hosts and groups of a `groups` variable, to match patterns against.
    pub fn of_groups(settings: &Settings, groups: &Value) -> Result<Self> {
        let (loader, events) = (Arc::default(), Events::default());
        let mut graph = Graph::new(settings, &events);
        for (group, hosts) in groups.as_map().into_iter().flat_map(|groups| groups.iter()) {
            let group = graph.add_group(&group.to_text())?;
            hosts
                .one_or_many()
                .iter()
                .try_for_each(|host| graph.add_host(&host.to_text(), Some(&group), None))?;
        }
        let shared =
            Arc::new(Shared { settings: settings.clone(), loader, events, plugins: Arc::new(NoPlugins) });
        Ok(Self::of(shared, graph, Vec::new()))
    }

    fn of(shared: Arc<Shared>, graph: Graph, limit: Vec<String>) -> Self {
        let (additions, implicit_name, files, derived) = Default::default();
        Self { shared, graph, additions, limit, implicit_name, files, derived }
    }

    /// Reads the sources again, keeping what the run added.
    pub fn refresh(&mut self) -> Result<()> {
        self.graph = sources::read_all(&self.shared)?;
        (self.files, self.derived) = Default::default();
        for addition in std::mem::take(&mut self.additions) {
            if !addition.needs_host || self.resolve(&addition.host).is_some() {
                self.apply(addition)?;
            }
        }
        Ok(())
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The host that a name stands for: itself, or for `localhost` and its like, the controller.
    pub fn resolve(&self, name: &str) -> Option<Name> {
        let known = self.graph.host(name).map(|host| &host.name);
        let local =
            || self.graph.localhost().unwrap_or_else(|| self.implicit_name.get_or_init(|| name.into()));
        known.or_else(|| is_localhost(name).then(local)).cloned()
    }

    /// Whether this is the `localhost` that stands for the controller and is in no group.
    pub fn is_implicit(&self, name: &str) -> bool {
        is_localhost(name) && self.graph.host(name).is_none()
    }

    /// The hosts that match a pattern, in order, whatever the limit.
    pub fn select(&self, pattern: &str) -> Result<Vec<Name>> {
        self.evaluate(&pattern::split(pattern), self.shared.settings.host_pattern_mismatch)
    }

    /// The hosts that match a pattern, or a list of them, and are within the limit.
    pub fn select_limited(&self, patterns: &[impl AsRef<str>]) -> Result<Vec<Name>> {
        self.limited(patterns, self.shared.settings.host_pattern_mismatch)
    }

    /// Whether `select_limited` would find a host now. It does not warn, since a play may yet add the group.
    pub fn has_match(&self, pattern: &str) -> bool {
        self.limited(&[pattern], Reaction::Ignore).is_ok_and(|hosts| !hosts.is_empty())
    }

    fn limited(&self, patterns: &[impl AsRef<str>], on_mismatch: Reaction) -> Result<Vec<Name>> {
        let terms: Vec<_> = patterns.iter().flat_map(|pattern| pattern::split(pattern.as_ref())).collect();
        let mut hosts = self.evaluate(&terms, on_mismatch)?;
        if !self.limit.is_empty() {
            let allowed = self.derived.within_limit.get_or_init(|| {
                self.evaluate(&self.limit, self.shared.settings.host_pattern_mismatch).map(HashSet::from_iter)
            });
            let allowed = allowed.as_ref().map_err(Clone::clone)?;
            hosts.retain(|host| allowed.contains(host));
        }
        Ok(hosts)
    }

    /// The check before a run, with `all` for a playbook: an empty inventory warns, and
    /// a limit that leaves none of its hosts is an error.
    pub fn require_hosts(&self, pattern: &str) -> Result<Vec<Name>> {
        let empty = self.graph.members(ALL).is_empty();
        if empty && self.shared.settings.localhost_warning && !is_localhost(pattern) {
            self.shared.events.warn(Diagnostic::new(
                "provided hosts list is empty, only localhost is available. \
                 Note that the implicit localhost does not match 'all'",
            ));
        }
        let hosts = self.select_limited(&[pattern])?;
        if hosts.is_empty() && pattern != ALL && (empty || self.limit.is_empty()) {
            self.shared.events.warn(Diagnostic::new("No hosts matched, nothing to do"));
        } else if hosts.is_empty() && !empty {
            let message =
                "Specified inventory, host pattern and/or --limit leaves us with no hosts to target.";
            return Err(Diagnostic::new(message).hint("`rplay inventory --graph` lists the hosts and groups"));
        }
        Ok(hosts)
    }

    /// The `groups` variable.
    pub fn groups(&self) -> Value {
        let members = |name: &Name| (Value::from(name), Value::list(self.graph.members(name)));
        let build = || self.graph.groups().map(|group| members(&group.name)).collect::<Map>().into();
        self.derived.groups.get_or_init(build).clone()
    }

    /// The `group_names` variable.
    pub fn group_names(&self, host: &str) -> Vec<Name> {
        let mut names = self.graph.groups_of(host);
        names.sort();
        names
    }

    /// Does what `add_host` asks. Returns whether anything changed.
    pub fn add_host(&mut self, name: &str, groups: &[String], variables: &Map) -> Result<bool> {
        let (groups, variables) = (groups.to_vec(), variables.clone());
        self.apply(Addition { host: name.into(), groups, parents: Vec::new(), variables, needs_host: false })
    }

    /// Makes a change for a task, whose warnings go where that task's do.
    pub fn warning_to<T>(&mut self, events: Events, change: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.graph.events, events);
        let outcome = change(self);
        self.graph.events = own;
        outcome
    }

    /// Does what `group_by` asks. Returns whether anything changed.
    pub fn add_to_group(&mut self, host: &str, group: &str, parents: &[String]) -> Result<bool> {
        let mut variables = Map::new();
        if self.is_implicit(host) {
            // It must stay local once it is an ordinary member of the inventory.
            variables = variables::implicit_localhost();
        }
        self.apply(Addition {
            host: host.into(),
            groups: vec![group.into()],
            parents: parents.to_vec(),
            variables,
            needs_host: true,
        })
    }

    fn apply(&mut self, addition: Addition) -> Result<bool> {
        let (before, graph) = (self.graph.revision(), &mut self.graph);
        if graph.host(&addition.host).is_none() {
            graph.add_host(&addition.host, Some(ALL), None)?;
        }
        graph.set_host_variables(&addition.host, &addition.variables);
        for group in &addition.groups {
            let group = graph.add_group(group)?;
            graph.add_host(&addition.host, Some(&group), None)?;
            for parent in &addition.parents {
                let parent = graph.add_group(parent)?;
                graph.add_child(&parent, &group)?;
            }
        }
        graph.adopt_groups()?;
        graph.settle_host(&addition.host);
        let changed = graph.revision() != before;
        self.additions.push(addition);
        if changed {
            self.derived = Arc::default();
        }
        Ok(changed)
    }
}

#[cfg(test)]
mod tests;
