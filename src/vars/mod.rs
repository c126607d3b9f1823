//! Layers variables by precedence.

mod fact_cache;
mod facts;
mod layer;
mod manager;
mod variables;

pub use fact_cache::CachePlugins;
pub use facts::facts_layer;
pub use layer::{Layer, Precedence};
pub use manager::VariableManager;
pub use variables::{HOST_LISTS, TASK_VARIABLE, Variables};

use crate::diagnostic::{Diagnostic, Result};
use crate::value::Value;

/// Refuses a name that no template could read.
pub fn check_variable_name(name: &Value) -> Result<()> {
    let is_valid = name.as_str().is_some_and(|name| {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
            && !matches!(name, "true" | "false" | "none" | "True" | "False" | "None" | "not")
    });
    if is_valid {
        return Ok(());
    }
    Err(Diagnostic::new(format!("Invalid variable name {}.", name.repr()))
        .at(name.origin())
        .hint("use letters, digits and underscores, and do not start with a digit"))
}
