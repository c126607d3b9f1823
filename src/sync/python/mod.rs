//! The private ansible-core: a virtual environment under `.rplay`.

mod environment;
mod index;
mod installer;
mod libraries;
mod provide;
mod releases;

pub use environment::Environment;
pub use provide::{Choices, Python};
