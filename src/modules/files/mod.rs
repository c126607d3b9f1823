//! Modules that work on files, and what they share.

mod encoding;
mod mode;

pub use encoding::Encoding;
pub use mode::Mode;
