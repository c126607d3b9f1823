//! Roles: what is asked for, where it comes from, and what is installed.

mod fetch;
mod gather;
mod installed;
mod lookup;
mod requirement;

pub use gather::{Decision, Gather, Outcome, Reason};
pub use installed::{INSTALL_INFO, installed_version, meta_file};
pub use requirement::{Requirement, Source};
