//! Looks through playbooks without running them.
//!
//! `walk` goes through the tasks. `preflight` checks them before a run, `faults` finds what `lint`
//! presents, and `variable` what `explain` does.

pub mod faults;
mod needs;
mod preflight;
pub mod variable;
mod walk;

pub use preflight::{check_included, load};
