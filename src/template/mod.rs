//! Jinja as Ansible has it.

mod context;
mod files;
pub mod filters;
mod function;
mod plugins;
pub mod predicates;
mod regex;
mod scope;

pub use context::{Context, Templar};
pub use files::{Delimiters, FileContents, FileHook, FileOptions, FileRead};
pub use plugins::{NoPlugins, PluginCall, PluginKind, Plugins};
pub use regex::{Found, PythonRegex, RegexFlags};
pub use scope::{HostScopes, MapScope, Scope, Site, Variable};
