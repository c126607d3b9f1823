//! JSON as Python's `json` module reads and writes it, `NaN` and large integers included.

mod read;
mod write;

pub use read::{load, parse, parse_prefix};
pub use write::{JsonOptions, dump};
