//! Jinja as Ansible has it.

mod context;
mod files;
mod plugins;
mod scope;

pub use context::{Context, Templar};
pub use files::{Delimiters, FileContents, FileHook, FileOptions, FileRead};
pub use plugins::{NoPlugins, PluginCall, PluginKind, Plugins};
pub use scope::{HostScopes, MapScope, Scope, Site, Variable};
