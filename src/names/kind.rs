//! The kinds of plugin.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginKind {
    Module,
    ModuleUtils,
    Action,
    Filter,
    Test,
    Lookup,
    Connection,
    Become,
    Strategy,
    Callback,
    Vars,
    Inventory,
    Cache,
}

impl PluginKind {
    pub const ALL: [Self; 13] = [
        Self::Module,
        Self::ModuleUtils,
        Self::Action,
        Self::Filter,
        Self::Test,
        Self::Lookup,
        Self::Connection,
        Self::Become,
        Self::Strategy,
        Self::Callback,
        Self::Vars,
        Self::Inventory,
        Self::Cache,
    ];

    /// Its folder under a collection's `plugins`, and its key in `runtime.yml`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Module => "modules",
            Self::ModuleUtils => "module_utils",
            Self::Action => "action",
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
            Self::Connection => "connection",
            Self::Become => "become",
            Self::Strategy => "strategy",
            Self::Callback => "callback",
            Self::Vars => "vars",
            Self::Inventory => "inventory",
            Self::Cache => "cache",
        }
    }

    /// Its folder beside a playbook or in a role.
    pub fn project_folder(self) -> String {
        match self {
            Self::Module => "library".into(),
            Self::ModuleUtils => "module_utils".into(),
            other => format!("{}_plugins", other.key()),
        }
    }
}

impl fmt::Display for PluginKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Self::Module { "module" } else { self.key() })
    }
}
