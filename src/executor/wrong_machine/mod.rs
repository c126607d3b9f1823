//! Notices, during a run, a controller read of a file that is on a host.
//!
//! A host is asked only after a read has failed, or when the run has written the same path there,
//! so a correct playbook pays no round trip.

mod hook;
mod path_log;
mod read;
mod reader;
mod watch;

pub use hook::Hook;
pub use path_log::PathLog;
pub use reader::Reader;
pub use watch::Watch;
