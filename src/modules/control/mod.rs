//! Modules that steer the run and touch no host.

pub mod add_host;
mod argument_spec;
pub mod assert;
pub mod debug;
pub mod fail;
pub mod group_by;
pub mod include_vars;
pub mod pause;
pub mod set_fact;
pub mod set_stats;
pub mod validate_argument_spec;

use crate::modules::prelude::*;

/// Renders the name of a variable that a task sets, and refuses one that no template could use.
fn variable_name(key: &Value, task: &TaskContext) -> Result<Value> {
    let name = task.template.render(key)?;
    let is_word = |text: &str| {
        text.starts_with(|first: char| !first.is_ascii_digit())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let is_literal =
        |text: &str| matches!(text, "true" | "false" | "none" | "True" | "False" | "None" | "not");
    match name.as_text() {
        Some(text) if is_word(text) && !is_literal(text) => Ok(text.clone().at(key.origin().cloned()).into()),
        _ => Err(Diagnostic::new(format!("Invalid variable name {}.", name.repr()))
            .at(key.origin())
            .hint("a name has only ASCII letters, digits and `_`, and does not start with a digit")),
    }
}
