//! The built-in modules: one file each, grouped by subject, and one line each in `table`.

mod builtin;
mod commands;
mod context;
mod control;
mod facts;
mod files;
pub mod footprint;
mod network;
mod packages;
mod parameters;
mod presence;
#[cfg(test)]
mod reference;
mod reply;
mod result;
mod scratch;
mod secrets;
mod system;
mod table;
mod tools;

pub use builtin::{Builtin, Module};
pub use context::{Ends, ModuleContext, ModuleDefaults};
pub use parameters::{ModuleSpec, ParameterSpec, Sets};
pub use reply::{MODULE_JOB, TRACEBACK_VERBOSITY};
pub use result::{DelegatedTo, Effect, IncludeRequest, ModuleError, ModuleResult, TaskResult};
pub use table::BUILTINS;

/// The module with this short name.
pub fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.names.contains(&name))
}

/// What nearly every module's file uses.
mod prelude {
    pub(crate) use super::parameters::{Parameter, choices, parameters};
    pub use super::{Module, ModuleContext, ModuleError, ModuleResult, TaskResult};
    pub use crate::diagnostic::{Diagnostic, Result};
    pub use crate::host::{HostPath, Look};
    pub use crate::value::{Map, Value};
}
