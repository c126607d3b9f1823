//! Connection, become and cache plugins, which run in Python unless they are built in.

use super::PluginLoader;
use super::builtins::{BECOME_METHODS, CONNECTIONS, ConnectionPlugin, Row};
use super::resolve::Place;
use crate::diagnostic::{Diagnostic, Result};
use crate::host::BecomeMethod;
use crate::names::{PluginKind, PluginName};

#[derive(Debug)]
pub enum Provided<T> {
    Builtin(T),
    /// With its full name.
    Python(String),
}

impl PluginLoader {
    pub fn connection(&self, name: &str) -> Result<Provided<ConnectionPlugin>> {
        self.provided(PluginKind::Connection, name, CONNECTIONS)
    }

    pub fn become_method(&self, name: &str) -> Result<Provided<BecomeMethod>> {
        self.provided(PluginKind::Become, name, BECOME_METHODS)
    }

    /// `rows` has what each built-in means to the caller.
    pub fn provided<T: Clone>(&self, kind: PluginKind, name: &str, rows: &[Row<T>]) -> Result<Provided<T>> {
        let (resolution, what) = (self.resolve(kind, name, &[]), format!("the {kind} plugin `{name}`"));
        let not_found = || Diagnostic::new(format!("{what} was not found"));
        match resolution.place {
            Place::Builtin(builtin) => {
                let row = rows.iter().find(|(found, ..)| *found == builtin);
                row.map(|(.., meaning)| Provided::Builtin(meaning.clone())).ok_or_else(not_found)
            }
            Place::File(_) | Place::Python => Ok(Provided::Python(resolution.name)),
            Place::Removed(why) => Err(Diagnostic::new(why)),
            Place::Nowhere => {
                let collection = PluginName::parse(&resolution.name).collection;
                let missing = collection.and_then(|collection| self.missing_collection(collection, &what));
                Err(missing.unwrap_or_else(|| match self.collections.installation() {
                    Some(_) => not_found().suggest(name, rows.iter().map(|(name, ..)| *name)),
                    None => Diagnostic::new(format!("{what} is not built in, so it needs ansible-core"))
                        .hint(super::INSTALL_ANSIBLE),
                }))
            }
        }
    }
}
