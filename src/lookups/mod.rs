//! The built-in lookups.

mod csvfile;
#[cfg(test)]
mod early_tests;
mod environment;
mod files;
mod filetree;
mod first_found;
mod ini;
mod lists;
mod merge_variables;
mod password;
mod random_string;
#[cfg(test)]
mod reference;
mod request;
mod sequence;
mod url;
mod variables;

use std::sync::Arc;

use request::Request;

use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::{CORE, PluginName};
use crate::template::{Context, PluginCall, PluginKind, Plugins};
use crate::value::Value;

/// Declared once; the checking of options and the book's reference both follow from it.
pub struct Lookup {
    pub name: &'static str,
    /// What it takes by position.
    pub terms: &'static str,
    /// Each with its default, as a Python literal.
    pub options: &'static [(&'static str, &'static str)],
    pub summary: &'static str,
    run: fn(&Request) -> Result<Vec<Value>>,
}

pub static ALL: &[Lookup] = &[
    lists::CARTESIAN,
    variables::CONFIG,
    csvfile::CSVFILE,
    lists::DICT,
    environment::ENV,
    files::FILE,
    files::FILEGLOB,
    filetree::FILETREE,
    first_found::FIRST_FOUND,
    lists::FLATTENED,
    lists::INDEXED_ITEMS,
    ini::INI,
    variables::INVENTORY_HOSTNAMES,
    lists::ITEMS,
    environment::LINES,
    lists::LIST,
    merge_variables::MERGE_VARIABLES,
    lists::NESTED,
    password::PASSWORD,
    environment::PIPE,
    lists::RANDOM_CHOICE,
    random_string::RANDOM_STRING,
    files::REMOTE_FILE,
    sequence::SEQUENCE,
    lists::SUBELEMENTS,
    files::TEMPLATE,
    lists::TOGETHER,
    files::UNVAULT,
    url::URL,
    variables::VARNAMES,
    variables::VARS,
];

/// These work from their terms, the variables and what is fixed for the run. Any other needs a permit.
const PURE: [&str; 15] = [
    lists::CARTESIAN.name,
    variables::CONFIG.name,
    lists::DICT.name,
    environment::ENV.name,
    lists::FLATTENED.name,
    lists::INDEXED_ITEMS.name,
    variables::INVENTORY_HOSTNAMES.name,
    lists::ITEMS.name,
    lists::LIST.name,
    lists::NESTED.name,
    sequence::SEQUENCE.name,
    lists::SUBELEMENTS.name,
    lists::TOGETHER.name,
    variables::VARNAMES.name,
    variables::VARS.name,
];

/// Those that Ansible keeps in `community.general`.
const COMMUNITY: [&str; 5] = [
    lists::CARTESIAN.name,
    filetree::FILETREE.name,
    lists::FLATTENED.name,
    merge_variables::MERGE_VARIABLES.name,
    random_string::RANDOM_STRING.name,
];

impl Lookup {
    /// Where Ansible keeps it.
    pub fn collections(&self) -> &'static [&'static str] {
        if COMMUNITY.contains(&self.name) { &["community.general"] } else { &[CORE] }
    }
}

/// By short or qualified name. The project may have its own lookup of that name.
pub fn find(name: &str) -> Option<&'static Lookup> {
    let name = PluginName::parse(name);
    ALL.iter().find(|lookup| lookup.name == name.name && name.reaches(lookup.collections()))
}

/// Whether the lookup is a built-in one that gives the same again while no task runs.
pub fn is_repeatable(name: &str) -> bool {
    let of_files = [files::FILE.name, files::FILEGLOB.name, first_found::FIRST_FOUND.name];
    find(name).is_some_and(|lookup| PURE.contains(&lookup.name) || of_files.contains(&lookup.name))
}

/// The built-in lookups in front of the plugins from outside. A project's own plugin goes before both.
pub struct BuiltinPlugins {
    settings: Arc<Settings>,
    outside: Arc<dyn Plugins>,
}

impl BuiltinPlugins {
    pub fn new(settings: Arc<Settings>, outside: Arc<dyn Plugins>) -> Self {
        Self { settings, outside }
    }

    fn built_in(&self, kind: PluginKind, name: &str, context: &Context) -> Option<&'static Lookup> {
        if kind != PluginKind::Lookup || self.outside.shadows(kind, name, context) {
            return None;
        }
        find(name)
    }
}

impl Plugins for BuiltinPlugins {
    fn shadows(&self, kind: PluginKind, name: &str, context: &Context) -> bool {
        self.outside.shadows(kind, name, context)
    }

    fn has(&self, kind: PluginKind, name: &str, context: &Context) -> bool {
        (kind == PluginKind::Lookup && find(name).is_some()) || self.outside.has(kind, name, context)
    }

    fn takes_undefined(&self, kind: PluginKind, name: &str, context: &Context) -> bool {
        self.built_in(kind, name, context).is_none() && self.outside.takes_undefined(kind, name, context)
    }

    fn call(&self, call: &PluginCall<'_>) -> Option<Result<Value>> {
        let Some(lookup) = self.built_in(call.kind, call.name, call.context) else {
            return self.outside.call(call);
        };
        let scope = call.context.task_scope();
        if !PURE.contains(&lookup.name)
            && let Err(mut refusal) = scope.permit()
        {
            if scope.is_early() {
                refusal.message = format!("it needs the `{}` lookup", lookup.name);
            }
            return Some(Err(refusal));
        }
        let found = Request::new(lookup, call, &self.settings).run();
        Some(match found {
            Err(error) if error.kind == Kind::Unsupported => self.outside.call(call).unwrap_or(Err(error)),
            found => found.map(Value::from).map_err(|error| blame(lookup, error)),
        })
    }

    fn load_failure(&self, kind: PluginKind, name: &str) -> Option<Diagnostic> {
        self.outside.load_failure(kind, name)
    }

    fn names(&self, kind: PluginKind) -> Vec<String> {
        let own = ALL.iter().filter(|_| kind == PluginKind::Lookup).map(|lookup| lookup.name.to_owned());
        own.chain(self.outside.names(kind)).collect()
    }
}

/// Names the lookup, unless the error lies in a template or a variable that it read.
fn blame(lookup: &Lookup, mut error: Diagnostic) -> Diagnostic {
    if error.origin.is_none() && error.kind != Kind::Undefined {
        error.message = format!("The lookup plugin '{}' failed: {}", lookup.name, error.message);
    }
    error
}
