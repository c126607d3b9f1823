//! Follows a plugin's name, through redirects, to a built-in or a file.

use std::fs;
use std::path::PathBuf;

use super::{PluginLoader, builtins};
use crate::diagnostic::Diagnostic;
use crate::names::{CORE, LEGACY, PluginKind, PluginName, Resolver};
use crate::value::{Text, Value};
use crate::yaml;

/// More redirects than this must be a loop.
const MOST_REDIRECTS: usize = 20;

pub enum Place {
    /// With its short name.
    Builtin(&'static str),
    File(PathBuf),
    /// A filter or a test that Python has found in one of the project's files.
    Python,
    /// The collection says that the plugin is gone, and why.
    Removed(String),
    Nowhere,
}

pub struct Resolution {
    /// The full name after redirects.
    pub name: String,
    pub place: Place,
    /// The action plugin that a collection assigns to this module.
    pub action: Option<String>,
    pub deprecations: Vec<String>,
}

impl Resolution {
    pub fn exists(&self) -> bool {
        matches!(self.place, Place::Builtin(_) | Place::File(_) | Place::Python)
    }
}

impl Resolver for PluginLoader {
    fn builtin(&self, kind: PluginKind, name: &str) -> Option<&'static str> {
        match self.resolve(kind, name, &[]).place {
            Place::Builtin(builtin) => Some(builtin),
            _ => None,
        }
    }

    fn is_in_project(&self, kind: PluginKind, name: &str) -> bool {
        if !self.has_project_plugins(kind) {
            return false;
        }
        let name = PluginName::parse(name);
        name.searches_project() && self.in_project(kind, name.name).is_some()
    }
}

impl PluginLoader {
    /// What a name refers to. A short name is tried in each of `collections`, then among the project's
    /// plugins, then among Ansible's own.
    pub(super) fn resolve(&self, kind: PluginKind, written: &str, collections: &[Text]) -> Resolution {
        let name = PluginName::parse(written);
        if name.collection.is_none() {
            // Python is not started to look for a collection unless the name needs Python anyway.
            let is_in_reach = |collection: &str| {
                [CORE, LEGACY].contains(&collection)
                    || self.collections.root_in_sight(collection).is_some()
                    || (builtins::find(kind, written).is_none() && !self.has_own_module(written))
            };
            for collection in collections.iter().filter(|collection| is_in_reach(collection)) {
                let resolution = self.follow(kind, name.or_in(collection).to_string());
                if !matches!(resolution.place, Place::Nowhere) {
                    return resolution;
                }
            }
        }
        self.follow(kind, name.or_in(LEGACY).to_string())
    }

    /// Tells `rplay sync` of a plugin that is used. Resolving its name notes its collection.
    pub fn note_use(&self, kind: PluginKind, name: &str) {
        if self.builtin(kind, name).is_none() {
            self.collections.note_python(|| format!("the {kind} `{name}`"));
        }
    }

    fn in_project(&self, kind: PluginKind, name: &str) -> Option<Place> {
        if matches!(kind, PluginKind::Filter | PluginKind::Test) {
            return self.project_defines(kind, name).then_some(Place::Python);
        }
        if builtins::INSTALLED_AS_FILES.iter().any(|installed| installed.0 == kind && installed.1 == name) {
            return None;
        }
        self.project.read().find(kind, name).map(|path| Place::File(path.to_owned()))
    }

    /// A file of filters or tests may define any names, so Python is asked for them.
    fn project_defines(&self, kind: PluginKind, name: &str) -> bool {
        if !self.has_project_plugins(kind) {
            return false;
        }
        if let Some(defined) = self.functions.read().get(&kind) {
            return defined.iter().any(|found| found == name);
        }
        let Some(python) = self.python() else { return false };
        let all = python.functions(kind).unwrap_or_else(|error| {
            self.events
                .warn(error.note(format!("a built-in {kind} is used even if the project has its own"), None));
            Vec::new()
        });
        let own = all.iter().map(|found| PluginName::parse(found)).filter(|found| found.searches_project());
        let defined: Vec<_> = own.map(|found| found.name.to_owned()).collect();
        let is_defined = defined.iter().any(|found| found == name);
        self.functions.write().insert(kind, defined);
        is_defined
    }

    pub(super) fn has_own_module(&self, name: &str) -> bool {
        self.project.read().find(PluginKind::Module, name).is_some()
    }

    fn follow(&self, kind: PluginKind, name: String) -> Resolution {
        let mut resolution =
            Resolution { name, place: Place::Nowhere, action: None, deprecations: Vec::new() };
        for _ in 0..MOST_REDIRECTS {
            match self.step(kind, &mut resolution) {
                Some(next) => resolution.name = next,
                None => break,
            }
        }
        resolution
    }

    /// Fills in what is known of the present name, or gives the next one to try.
    fn step(&self, kind: PluginKind, resolution: &mut Resolution) -> Option<String> {
        let name = resolution.name.clone();
        let PluginName { collection: Some(collection), name: short } = PluginName::parse(&name) else {
            // A redirect may give a short name.
            return Some(format!("{LEGACY}.{name}"));
        };
        if collection == LEGACY {
            if let Some(own) = self.in_project(kind, short) {
                resolution.place = own;
                return None;
            }
            // A file whose name starts with `_` is the old mark of a deprecated plugin.
            if builtins::find(kind, short).is_none()
                && self.project.read().find(kind, &format!("_{short}")).is_some()
            {
                resolution
                    .deprecations
                    .push(format!("`{short}` is found as `_{short}`, which marks it as deprecated"));
                return Some(format!("{LEGACY}._{short}"));
            }
            // The project's module may be a script, so no Python is started to look for its action.
            if kind == PluginKind::Action
                && self.has_own_module(short)
                && self.collections.in_sight().is_none()
            {
                return None;
            }
            return Some(format!("{CORE}.{short}"));
        }
        if let Some((builtin, homes)) = builtins::find(kind, short) {
            if homes.contains(&collection) {
                resolution.place = Place::Builtin(builtin);
                return None;
            }
            if collection == CORE {
                return homes.first().map(|home| format!("{home}.{short}"));
            }
        }
        let file = self.file_of(kind, collection, short);
        // Ansible's own routing table is large, and lists only what it no longer has.
        if collection != CORE || file.is_none() {
            let routing = self.runtime(collection);
            let route = routing.get("plugin_routing").and_then(|all| all.get(kind.key())?.get(short));
            if let Some(next) = route.and_then(|route| apply_route(route, resolution)) {
                return Some(next);
            }
        }
        if let (Place::Nowhere, Some(file)) = (&resolution.place, file) {
            resolution.place = Place::File(file);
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
            _ => {
                self.collections.note_collection(collection);
                self.collections.root(collection)?.join("plugins").join(kind.key())
            }
        };
        let path = folder.join(short.replace('.', "/"));
        Some(path.with_extension("py"))
            .filter(|python| python.is_file())
            .or_else(|| self.project.read().plugin_in(path.parent()?, kind, path.file_name()?.to_str()?))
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
fn apply_route(route: &Value, resolution: &mut Resolution) -> Option<String> {
    let explained = |entry: &Value, what: &str| match entry.get("warning_text").and_then(Value::as_str) {
        Some(text) => format!("`{}` {what}: {}", resolution.name, text.trim()),
        None => format!("`{}` {what}", resolution.name),
    };
    if let Some(tombstone) = route.get("tombstone") {
        resolution.place = Place::Removed(explained(tombstone, "has been removed"));
        return None;
    }
    let deprecation = route.get("deprecation").map(|entry| explained(entry, "is deprecated"));
    resolution.deprecations.extend(deprecation);
    resolution.action = route.get("action_plugin").and_then(Value::as_str).map(str::to_owned);
    route.get("redirect").and_then(Value::as_str).map(str::to_owned)
}
