//! Modules that work on files, and what they share.

mod attributes;
mod bulk;
mod edit;
mod encoding;
mod labels;
mod mode;
mod save;
mod saved;
mod source;

pub use attributes::FileAttributes;
pub use edit::TextFile;
pub use encoding::Encoding;
pub use mode::Mode;
pub use save::SaveOptions;
pub use saved::{Saved, file_fields};
