//! The bridge as the source of filters, tests and lookups that are not built in.

use std::collections::HashMap;
use std::fs;

use fancy_regex::Regex;

use super::call::{Call, field};
use super::scopes::Scopes;
use super::{Bridge, description};
use crate::config::split_name;
use crate::diagnostic::{Diagnostic, Result};
use crate::plugins::PluginKind as Folder;
use crate::template::function::require_defined;
use crate::template::{Context, PluginCall, PluginKind, Plugins, is_built_in};
use crate::value::{Map, Value};

/// What is known of names. It is forgotten when a role brings more plugins.
#[derive(Default)]
pub struct Names {
    revision: usize,
    shadowing: HashMap<PluginKind, HashMap<String, bool>>,
    /// `None` if Python has no such plugin.
    found: HashMap<(PluginKind, String), Option<Found>>,
}

#[derive(Clone)]
struct Found {
    full_name: String,
    takes_undefined: bool,
}

fn folder_of(kind: PluginKind) -> Folder {
    match kind {
        PluginKind::Filter => Folder::Filter,
        PluginKind::Test => Folder::Test,
        PluginKind::Lookup => Folder::Lookup,
    }
}

impl Plugins for Bridge {
    fn shadows(&self, kind: PluginKind, name: &str, _context: &Context) -> bool {
        if !self.plugins.has_project_plugins(folder_of(kind)) {
            return false;
        }
        let known = self.with_names(|names| names.shadowing.get(&kind)?.get(name).copied());
        known.unwrap_or_else(|| {
            let shadows = self.project_has(kind, name.strip_prefix("ansible.legacy.").unwrap_or(name));
            self.with_names(|names| {
                names.shadowing.entry(kind).or_default().insert(name.to_owned(), shadows)
            });
            shadows
        })
    }

    /// A plugin that fails to load counts, so that `call` gets to say why.
    fn has(&self, kind: PluginKind, name: &str, _context: &Context) -> bool {
        self.plugins.may_have(folder_of(kind), name) && !matches!(self.find(kind, name), Ok(None))
    }

    fn takes_undefined(&self, kind: PluginKind, name: &str, _context: &Context) -> bool {
        self.plugins.may_have(folder_of(kind), name)
            && matches!(self.find(kind, name), Ok(Some(Found { takes_undefined: true, .. })))
    }

    fn call(&self, call: &PluginCall<'_>) -> Option<Result<Value>> {
        if !self.plugins.may_have(folder_of(call.kind), call.name) {
            let what = format!("the {} `{}`", call.kind, call.name);
            return self.plugins.missing_collection(split_name(call.name)?.0, &what).map(Err);
        }
        let found = self.find(call.kind, call.name).transpose()?;
        Some(found.and_then(|_| self.apply(call)).map_err(|error| error.at(call.origin)))
    }

    fn names(&self, kind: PluginKind) -> Vec<String> {
        let lookups = (kind == PluginKind::Lookup).then(|| self.plugins.project_plugins(Folder::Lookup));
        lookups.into_iter().flatten().map(|(name, _)| name).collect()
    }
}

impl Bridge {
    /// What has to be installed before this plugin, which is not built in, can run.
    pub fn missing_plugin(&self, kind: PluginKind, name: &str) -> Option<Diagnostic> {
        let what = format!("the {kind} `{name}`");
        match split_name(name) {
            Some((collection, _)) => {
                self.plugins.missing_collection(collection, &what).or_else(|| self.ansible(&what).err())
            }
            None if self.plugins.has_project_plugins(folder_of(kind)) => self.ansible(&what).err(),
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

    /// Whether one of the project's plugin files looks as if it defines this name. Python is not started.
    pub fn is_in_project(&self, kind: PluginKind, name: &str) -> bool {
        let files = self.plugins.project_plugins(folder_of(kind));
        if kind == PluginKind::Lookup {
            return files.iter().any(|(found, _)| found == name);
        }
        let word = fancy_regex::escape(name);
        let Ok(as_key) =
            Regex::new(&format!(r#"["']{word}["']\s*[:\]]|(?m:^|dict\(|,)\s*{word}\s*=\s*[A-Za-z_]"#))
        else {
            return false;
        };
        let mut texts = files.iter().filter_map(|(_, path)| fs::read_to_string(path).ok());
        texts.any(|text| as_key.is_match(&text).unwrap_or(true))
    }

    /// Only Python can tell which filters a file has. It is asked if the file could be naming this one.
    fn project_has(&self, kind: PluginKind, name: &str) -> bool {
        let is_named = self.is_in_project(kind, name);
        if kind == PluginKind::Lookup || !is_named {
            return is_named;
        }
        match self.find(kind, name) {
            Ok(found) => found.is_some_and(|found| !found.full_name.starts_with("ansible.builtin.")),
            Err(_) if !is_built_in(kind, name) => false,
            Err(error) => {
                self.events
                    .warn(error.note("the project may have its own, but the built-in one is used", None));
                false
            }
        }
    }

    fn find(&self, kind: PluginKind, name: &str) -> Result<Option<Found>> {
        let key = (kind, name.to_owned());
        if let Some(known) = self.with_names(|names| names.found.get(&key).cloned()) {
            return Ok(known);
        }
        let request = Map::new().with("type", kind.to_string()).with("name", name);
        let found = Call::new(self, format!("the {kind} `{name}`")).make("has", request)?;
        let found = found.as_map().map(|plugin| Found {
            full_name: field(&found, "name").to_owned(),
            takes_undefined: plugin.flag("takes_undefined"),
        });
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
        let mut call = Call::new(self, format!("the {} `{}`", plugin.kind, plugin.name));
        call.scopes = Some(scopes);
        let answer =
            call.make(if plugin.kind == PluginKind::Lookup { "lookup" } else { "apply" }, request)?;
        Ok(answer.one_or_many().first().cloned().unwrap_or(Value::Omit))
    }
}
