//! Settings from `ansible.cfg`, the environment and flags.

mod display;
mod policy;
mod search;

pub use display::{Display, Layout, ResultFormat};
pub use policy::{Compat, Policy};
pub use search::{ControllerPath, SearchPath};
