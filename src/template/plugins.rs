//! Lookups, and the filters and tests that are not built in.

use super::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::names::PluginKind;
use crate::value::{Map, Origin, Value};

/// One use of a plugin. Its values are fully rendered.
pub struct PluginCall<'a> {
    pub kind: PluginKind,
    /// As written: short or qualified.
    pub name: &'a str,
    /// A lookup's terms, or the input of a filter or test followed by its arguments.
    pub arguments: &'a [Value],
    pub options: &'a Map,
    /// Whether a lookup serves a `with_*` loop.
    pub in_loop: bool,
    /// Whether the template says what to do if a lookup fails.
    pub may_fail: bool,
    pub origin: Option<&'a Origin>,
    pub context: &'a Context,
}

/// Whatever the engine does not have itself. The defaults provide nothing.
pub trait Plugins: Send + Sync {
    /// Whether the name refers to a plugin of the project's own, which goes before a built-in.
    /// Asked at every use, so it must be cheap.
    fn shadows(&self, _kind: PluginKind, _name: &str, _context: &Context) -> bool {
        false
    }

    /// Whether `call` would find this plugin.
    fn has(&self, _kind: PluginKind, _name: &str, _context: &Context) -> bool {
        false
    }

    /// Whether the plugin asks to be given what is undefined, rather than be skipped.
    fn takes_undefined(&self, _kind: PluginKind, _name: &str, _context: &Context) -> bool {
        false
    }

    /// `None` if there is no such plugin. A lookup gives a list.
    fn call(&self, _call: &PluginCall<'_>) -> Option<Result<Value>> {
        None
    }

    /// Why a plugin was not found, if a file that could have had it failed to load.
    fn load_failure(&self, _kind: PluginKind, _name: &str) -> Option<Diagnostic> {
        None
    }

    /// Names to suggest for a misspelt one.
    fn names(&self, _kind: PluginKind) -> Vec<String> {
        Vec::new()
    }
}

#[cfg(test)]
pub struct NoPlugins;

#[cfg(test)]
impl Plugins for NoPlugins {}
