//! Loads plays, roles and task files into a plain model.

mod action;
mod entries;
mod includes;
mod key_values;
mod keywords;
mod legacy;
mod level;
mod loader;
mod model;
mod overlays;
mod plays;
mod role;
mod role_files;
mod role_steps;
mod tags;
mod tasks;
mod variable_files;

pub use action::TASK_SYNTAX;
pub use entries::DEBUGGER_CHOICES;
pub use includes::included_file;
pub use key_values::parse_key_values;
pub use keywords::{Keyword, Place, Setting};
pub use level::Level;
pub use loader::{Loaded, PlaybookLoader};
pub use model::{Block, Contents, HandlerGroup, Loop, Play, Playbook, Step, Task, TaskKind};
pub use role::Role;
pub use tags::TagSelection;
