//! JSON as Python's `json` module reads and writes it, `NaN` and large integers included.

mod marks;
mod read;
mod write;

pub use marks::{has_marks, unmarked};
pub use read::{load, parse, parse_prefix};
pub use write::{JsonOptions, dump};
