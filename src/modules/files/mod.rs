//! Modules that work on files, and what they share.

pub mod archive;
pub mod assemble;
pub mod blockinfile;
pub mod copy;
pub mod fetch;
pub mod file;
pub mod find;
pub mod ini_file;
pub mod lineinfile;
pub mod replace;
pub mod slurp;
pub mod stat;
pub mod synchronize;
pub mod tempfile;
pub mod template;
pub mod unarchive;

mod attributes;
mod bulk;
mod bulk_attributes;
mod edit;
mod labels;
mod mode;
mod save;
mod saved;
mod source;
mod status;

pub use attributes::FileAttributes;
pub use edit::TextFile;
pub use mode::Mode;
pub use save::SaveOptions;
pub use saved::{Saved, file_fields, text_diff};
