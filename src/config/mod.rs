//! Settings from `ansible.cfg`, the environment and flags.

mod catalog;
mod collections;
mod compat;
mod display;
mod galaxy;
mod given;
pub mod ini;
mod installation;
mod load;
mod loader;
mod output;
mod plugin_filters;
#[cfg(test)]
mod reference;
mod resume;
mod search;
mod settings;
mod synced;
mod table;
mod unused;

pub use catalog::Described;
pub use collections::Collections;
pub use compat::Compat;
pub use display::{Display, Layout, ResultFormat};
pub use galaxy::{GalaxyServer, GalaxySettings, Login};
pub use given::Given;
pub use installation::{Installation, on_path};
pub use loader::Loader;
pub use output::default_color;
pub use resume::{Choice, Resume};
pub use search::{ControllerPath, SearchPath};
pub use settings::{Gathering, GroupNames, HashBehaviour, Reaction, Settings, VarsRoot};
pub use synced::{Synced, Uses};
pub use table::resolve;
