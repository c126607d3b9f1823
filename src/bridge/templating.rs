//! The bridge as the source of filters, tests and lookups that are not built in.

use std::collections::HashMap;

use super::call::Call;
use super::scopes::Scopes;
use super::{Bridge, description};
use crate::diagnostic::{Diagnostic, Result};
use crate::names::{PluginKind, PluginName, Resolver};
use crate::plugins::{External, Python};
use crate::template::function::require_defined;
use crate::template::{Context, PluginCall, Plugins};
use crate::value::{Map, Value};

/// What is known of names. It is forgotten when a role brings more plugins.
#[derive(Default)]
pub struct Names {
    revision: usize,
    found: HashMap<(PluginKind, String), Found>,
}

#[derive(Clone)]
enum Found {
    Plugin {
        takes_undefined: bool,
    },
    /// With the errors of the files that could have had it, if any failed to load.
    Nothing {
        failure: Option<String>,
    },
}

impl Python for Bridge {
    fn functions(&self, kind: PluginKind) -> Result<Vec<String>> {
        let request = Map::new().with("type", kind.key());
        let names = Call::new(self, format!("the project's `{}`", kind.project_folder()))
            .make("functions", request)?;
        Ok(names.one_or_many().iter().map(Value::to_string).collect())
    }

    fn bypasses_host_loop(&self, action: &External) -> Result<bool> {
        let request =
            Map::new().with("name", &action.name).with("collections", description::collections_of(action));
        Ok(Call::new(self, format!("`{}`", action.name)).make("bypasses_host_loop", request)?.is_truthy())
    }
}

impl Plugins for Bridge {
    fn shadows(&self, kind: PluginKind, name: &str, _context: &Context) -> bool {
        self.plugins.is_in_project(kind, name)
    }

    /// A plugin that fails to load counts, so that `call` gets to say why.
    fn has(&self, kind: PluginKind, name: &str, _context: &Context) -> bool {
        self.plugins.may_have(kind, name) && !matches!(self.find(kind, name), Ok(Found::Nothing { .. }))
    }

    fn takes_undefined(&self, kind: PluginKind, name: &str, _context: &Context) -> bool {
        self.plugins.may_have(kind, name)
            && matches!(self.find(kind, name), Ok(Found::Plugin { takes_undefined: true }))
    }

    fn call(&self, call: &PluginCall<'_>) -> Option<Result<Value>> {
        if !self.plugins.may_have(call.kind, call.name) {
            let what = format!("the {} `{}`", call.kind, call.name);
            return self.plugins.missing_collection(PluginName::parse(call.name).collection?, &what).map(Err);
        }
        if let Err(refusal) = call.context.task_scope().permit() {
            return Some(Err(refusal));
        }
        let found = self.find(call.kind, call.name);
        if let Ok(Found::Nothing { .. }) = found {
            return None;
        }
        Some(found.and_then(|_| self.apply(call)).map_err(|error| error.at(call.origin)))
    }

    fn load_failure(&self, kind: PluginKind, name: &str) -> Option<Diagnostic> {
        match self.with_names(|names| names.found.get(&(kind, name.to_owned())).cloned())? {
            Found::Nothing { failure: Some(failure) } => {
                Some(Diagnostic::new(format!("the {kind} `{name}` was not found, and {failure}")))
            }
            _ => None,
        }
    }

    fn names(&self, kind: PluginKind) -> Vec<String> {
        let lookups = (kind == PluginKind::Lookup).then(|| self.plugins.project_plugins(kind));
        lookups.into_iter().flatten().map(|(name, _)| name).collect()
    }
}

impl Bridge {
    /// What has to be installed before this plugin, which is not built in, can run.
    pub fn missing_plugin(&self, kind: PluginKind, name: &str) -> Option<Diagnostic> {
        let what = format!("the {kind} `{name}`");
        match PluginName::parse(name).collection {
            Some(collection) => {
                self.plugins.missing_collection(collection, &what).or_else(|| self.ansible(&what).err())
            }
            None if self.plugins.has_project_plugins(kind) => self.ansible(&what).err(),
            // It may be one that ansible-core redirects, or a slip of the hand.
            None => self.ansible(&format!("{what} is not built in, so it")).err(),
        }
    }

    fn with_names<T>(&self, action: impl FnOnce(&mut Names) -> T) -> T {
        let (mut names, revision) = (self.names.lock(), self.plugins.revision());
        if names.revision != revision {
            *names = Names { revision, ..Names::default() };
        }
        action(&mut names)
    }

    fn find(&self, kind: PluginKind, name: &str) -> Result<Found> {
        let key = (kind, name.to_owned());
        if let Some(known) = self.with_names(|names| names.found.get(&key).cloned()) {
            return Ok(known);
        }
        let request = Map::new().with("type", kind.to_string()).with("name", name);
        let found = Call::new(self, format!("the {kind} `{name}`")).make("has", request)?;
        let found = match found.get("takes_undefined") {
            Some(flag) => Found::Plugin { takes_undefined: flag.is_truthy() },
            None => Found::Nothing { failure: found.get("failure").map(Value::to_string) },
        };
        self.with_names(|names| names.found.insert(key, found.clone()));
        Ok(found)
    }

    fn apply(&self, plugin: &PluginCall<'_>) -> Result<Value> {
        let mut scopes = Scopes::new(plugin.context.clone());
        let request = description::of_search(&plugin.context.site().search)
            .with("type", plugin.kind.to_string())
            .with("name", plugin.name)
            .with("has_undefined", plugin.arguments.iter().any(|it| require_defined(it).is_err()))
            .with("arguments", scopes.defer(0, &Value::list(plugin.arguments)))
            .with("options", scopes.defer(0, &plugin.options.clone().into()));
        let mut call = Call::new(self, format!("the {} `{}`", plugin.kind, plugin.name))
            .in_scope(plugin.context.task_scope().clone());
        call.scopes = Some(scopes);
        let answer =
            call.make(if plugin.kind == PluginKind::Lookup { "lookup" } else { "apply" }, request)?;
        Ok(answer.one_or_many().first().cloned().unwrap_or(Value::Omit))
    }
}
