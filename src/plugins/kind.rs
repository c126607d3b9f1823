//! The kinds of plugin, and where each is kept.

use std::path::PathBuf;

use crate::config::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginKind {
    Module,
    ModuleUtils,
    Action,
    Filter,
    Test,
    Lookup,
    Vars,
    Inventory,
}

impl PluginKind {
    pub const ALL: [Self; 8] = [
        Self::Module,
        Self::ModuleUtils,
        Self::Action,
        Self::Filter,
        Self::Test,
        Self::Lookup,
        Self::Vars,
        Self::Inventory,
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
            Self::Vars => "vars",
            Self::Inventory => "inventory",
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

    pub fn configured(self, settings: &Settings) -> &[PathBuf] {
        match self {
            Self::Module => &settings.library,
            Self::ModuleUtils => &settings.module_utils,
            Self::Action => &settings.action_plugins,
            Self::Filter => &settings.filter_plugins,
            Self::Test => &settings.test_plugins,
            Self::Lookup => &settings.lookup_plugins,
            Self::Vars => &settings.vars_plugins,
            Self::Inventory => &settings.inventory_plugins,
        }
    }
}
