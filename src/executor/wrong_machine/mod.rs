//! Notices, during a run, a path of one machine that is read, tested or listed on the other.
//!
//! A host is asked only after a miss, or when the playbook has shown that the path is the host's, and
//! then once. So a playbook that finds its files pays no round trip.

mod holder;
mod hook;
mod host_read;
mod look;
mod path_log;
mod read;
mod reader;
mod traces;
mod verdict;
mod watch;

pub use hook::Hook;
pub use path_log::PathLog;
pub use reader::Reader;
pub use watch::Watch;
