//! Looks through playbooks without running them.
//!
//! `walk` goes through the tasks. `preflight` checks them before a run, `faults` finds what `lint`
//! presents, `variable` what `explain` does, and `overlays` what `overlay show` does.

pub mod faults;
mod needs;
pub mod overlays;
mod preflight;
pub mod variable;
mod walk;

pub use preflight::{check_included, check_syntax, load};
