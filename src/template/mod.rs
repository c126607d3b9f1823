//! Jinja as Ansible has it.
//!
//! `syntax` parses with minijinja and rewrites each expression into a call. minijinja runs the statements, and
//! `runtime` answers the calls by Python's rules.

mod condition;
mod context;
mod file_scope;
mod files;
pub mod filters;
pub mod function;
pub mod limits;
mod memory;
mod older;
mod plugins;
pub mod predicates;
mod python;
mod runtime;
mod scope;
mod signature;
pub mod syntax;
mod templar;
#[cfg(test)]
mod tests;

pub use context::Context;
pub use files::{
    FileContents, FileHook, FileOptions, FileRead, NextLookup, PathAnswer, PathKind, PathQuestion, Reading,
};
pub use memory::Annotation;
pub use older::read_back;
#[cfg(test)]
pub use plugins::NoPlugins;
pub use plugins::{PluginCall, Plugins};
pub use runtime::lazy_functions;
pub use runtime::{built_in_names, built_in_spellings, is_built_in, is_old_test_filter, modern_method};
pub use scope::{HostScopes, MapScope, Scope, Site, Variable};
pub use syntax::Delimiters;
pub use templar::Templar;

pub use crate::names::PluginKind;
