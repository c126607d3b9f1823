//! Settings from `ansible.cfg`, the environment and flags.

mod policy;
mod search;

pub use policy::{Compat, Policy};
pub use search::{ControllerPath, SearchPath};
