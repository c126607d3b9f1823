//! Follows a plugin's name, through redirects, to its file.

use std::fs;
use std::path::{Path, PathBuf};

use super::project::plugins_in;
use super::{CORE, LEGACY, PluginKind, PluginLoader};
use crate::config::split_name;
use crate::diagnostic::Diagnostic;
use crate::modules::{self, Builtin};
use crate::value::{Text, Value};
use crate::yaml;

/// More redirects than this must be a loop.
const MOST_REDIRECTS: usize = 20;

pub enum Place {
    Builtin(&'static Builtin),
    File(PathBuf),
    /// The collection says that the plugin is gone, and why.
    Removed(String),
    Nowhere,
}

pub struct Located {
    /// The full name after redirects.
    pub name: String,
    pub place: Place,
    /// The action plugin that a collection assigns to this module.
    pub action: Option<String>,
    pub deprecations: Vec<String>,
}

impl Located {
    pub fn exists(&self) -> bool {
        matches!(self.place, Place::Builtin(_) | Place::File(_))
    }
}

impl PluginLoader {
    /// A short name is tried in each of `collections`, then among the project's and Ansible's own.
    pub(super) fn locate(&self, kind: PluginKind, name: &str, collections: &[Text]) -> Located {
        if split_name(name).is_some() {
            return self.follow(kind, name.to_owned());
        }
        let may_ask_python = modules::find(name).is_none() && !self.has_own_module(name);
        collections
            .iter()
            .filter(|collection| {
                may_ask_python
                    || [CORE, LEGACY].contains(&collection.as_str())
                    || self.collections.root_in_sight(collection).is_some()
            })
            .map(|collection| self.follow(kind, format!("{collection}.{name}")))
            .find(|located| !matches!(located.place, Place::Nowhere))
            .unwrap_or_else(|| self.follow(kind, format!("{LEGACY}.{name}")))
    }

    pub(super) fn has_own_module(&self, name: &str) -> bool {
        self.project.read().find(PluginKind::Module, name).is_some()
    }

    fn follow(&self, kind: PluginKind, name: String) -> Located {
        let mut located = Located { name, place: Place::Nowhere, action: None, deprecations: Vec::new() };
        for _ in 0..MOST_REDIRECTS {
            match self.step(kind, &mut located) {
                Some(next) => located.name = next,
                None => break,
            }
        }
        located
    }

    /// Fills in what is known of the present name, or gives the next one to try.
    fn step(&self, kind: PluginKind, located: &mut Located) -> Option<String> {
        let name = located.name.clone();
        let (collection, short) = split_name(&name)?;
        if collection == LEGACY {
            let own = self.project.read().find(kind, short).map(Path::to_owned);
            let Some(path) = own else {
                // The project's module may be a script, so no Python is started to look for its action.
                let stops = self.has_own_module(short) && kind == PluginKind::Action;
                return (!stops || self.collections.in_sight().is_some()).then(|| format!("{CORE}.{short}"));
            };
            located.place = Place::File(path);
            return None;
        }
        let is_task = matches!(kind, PluginKind::Module | PluginKind::Action);
        match modules::find(short).filter(|_| is_task) {
            Some(builtin) if builtin.collection == collection => {
                located.place = Place::Builtin(builtin);
                return None;
            }
            Some(builtin) if collection == CORE => return Some(format!("{}.{short}", builtin.collection)),
            _ => {}
        }
        let file = self.file_of(kind, collection, short);
        // Ansible's own routing table is large, and lists only what it no longer has.
        if collection != CORE || file.is_none() {
            let routing = self.runtime(collection);
            let route = routing.get("plugin_routing").and_then(|all| all.get(kind.key())?.get(short));
            if let Some(next) = route.and_then(|route| apply_route(route, located)) {
                return Some(next);
            }
        }
        if let (Place::Nowhere, Some(file)) = (&located.place, file) {
            located.place = Place::File(file);
        }
        None
    }

    fn file_of(&self, kind: PluginKind, collection: &str, short: &str) -> Option<PathBuf> {
        if short.contains('/') {
            return None;
        }
        let folder = match (collection, kind) {
            (CORE, PluginKind::Module) => self.collections.installation()?.package.join(kind.key()),
            (CORE, _) => self.collections.installation()?.package.join("plugins").join(kind.key()),
            _ => self.collections.root(collection)?.join("plugins").join(kind.key()),
        };
        let path = folder.join(short.replace('.', "/"));
        Some(path.with_extension("py")).filter(|python| python.is_file()).or_else(|| {
            let stem = path.file_name()?.to_str()?;
            plugins_in(path.parent()?, kind).into_iter().find(|(name, _)| name == stem).map(|(_, file)| file)
        })
    }

    /// A collection's `runtime.yml`; null if it has none.
    pub(super) fn runtime(&self, collection: &str) -> Value {
        if let Some(runtime) = self.runtimes.lock().get(collection) {
            return runtime.clone();
        }
        let path = match collection {
            CORE => self
                .collections
                .installation()
                .map(|core| core.package.join("config/ansible_builtin_runtime.yml")),
            _ => self.collections.root(collection).map(|root| root.join("meta/runtime.yml")),
        };
        let Some((text, path)) = path.and_then(|path| Some((fs::read_to_string(&path).ok()?, path))) else {
            return Value::Null;
        };
        let runtime = yaml::parse(&text).unwrap_or_else(|error| {
            self.events.warn(Diagnostic::new(format!("cannot read {}: {error}", path.display())));
            Value::Null
        });
        self.runtimes.lock().insert(collection.to_owned(), runtime.clone());
        runtime
    }
}

/// Notes what one entry of `plugin_routing` says, and gives its redirect.
fn apply_route(route: &Value, located: &mut Located) -> Option<String> {
    let explained = |entry: &Value, what: &str| match entry.get("warning_text").and_then(Value::as_str) {
        Some(text) => format!("`{}` {what}: {}", located.name, text.trim()),
        None => format!("`{}` {what}", located.name),
    };
    if let Some(tombstone) = route.get("tombstone") {
        located.place = Place::Removed(explained(tombstone, "has been removed"));
        return None;
    }
    let deprecation = route.get("deprecation").map(|entry| explained(entry, "is deprecated"));
    located.deprecations.extend(deprecation);
    located.action = route.get("action_plugin").and_then(Value::as_str).map(str::to_owned);
    route.get("redirect").and_then(Value::as_str).map(str::to_owned)
}
