//! Finds one variable's value on a host, every definition of it, and the tasks that set it.

mod evaluate;
mod setters;
mod survey;

pub use evaluate::is_vaulted;
pub use survey::{Survey, View};

use crate::project::Project;

/// What is asked.
pub struct Query<'a> {
    pub project: &'a Project,
    pub name: &'a str,
    pub shows_vaulted: bool,
}
