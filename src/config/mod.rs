//! Settings from `ansible.cfg`, the environment and flags.

mod display;
pub mod ini;
mod load;
mod loader;
mod output;
mod policy;
mod search;
mod settings;
mod table;
mod unused;

pub use display::{Display, Layout, ResultFormat};
pub use load::Given;
pub use loader::Loader;
pub use policy::{Compat, Policy};
pub use search::{ControllerPath, SearchPath};
pub use settings::{Gathering, GroupNames, HashBehaviour, Reaction, Settings, VarsRoot};
