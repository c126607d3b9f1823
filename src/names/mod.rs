//! The names of plugins, and their kinds. `plugins` says what a name refers to.

mod kind;
mod name;

pub use kind::PluginKind;
pub use name::{CORE, LEGACY, PluginName};

/// The argument that holds text with no key, such as a command line.
pub const FREE_FORM: &str = "_raw_params";

/// How the folders below `plugins` ask what a name refers to.
pub trait Resolver: Send + Sync {
    /// The short name of the built-in that `name` refers to, if it refers to one.
    fn builtin(&self, kind: PluginKind, name: &str) -> Option<&'static str>;

    /// Whether `name` refers to a plugin that the project keeps outside collections.
    fn is_in_project(&self, kind: PluginKind, name: &str) -> bool;
}
