//! Looks through playbooks without running them.

mod needs;
mod preflight;

pub use preflight::{check_included, load};
