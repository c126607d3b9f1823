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
use crate::vars::check_variable_name;

/// Renders the name of a variable that a task sets, and refuses one that no template could use.
fn variable_name(key: &Value, task: &ModuleContext) -> Result<Value> {
    let name = task.template.render(key)?;
    check_variable_name(&name).map_err(|error| error.at(key.origin()))?;
    Ok(name.to_text().at(key.origin().cloned()).into())
}
