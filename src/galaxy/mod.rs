//! Fetches roles and collections, and installs them where `ansible-galaxy` would.
//!
//! Everything is fetched into a hidden folder beside its place first. `Changes` then renames it into place.

mod archive;
mod changes;
pub mod collection;
mod entry;
mod fetcher;
mod git;
mod http;
mod install;
pub mod list;
mod progress;
mod range;
mod redact;
mod requirements;
pub mod role;
mod server;
mod tree;

pub use changes::Changes;
pub use fetcher::{Access, Fetcher, Staging};
pub use install::{Force, Install};
pub use range::Range;
pub use redact::{read_yaml, redact};
pub use requirements::Requirements;
pub use tree::{digest, make_folder, sha256};
