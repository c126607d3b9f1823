//! Where each host of a run stands.

use std::sync::Arc;

use foldhash::HashMap;

/// Each number is a count of the host's `Finished` entries.
#[derive(Default)]
pub struct Position {
    pub finished: u32,
    /// How many of those from an earlier run it has come past.
    pub replayed: u32,
    /// Before its latest task.
    pub before_last: u32,
    /// Before the failure that a `rescue` would now deal with.
    pub before_failure: u32,
    /// The same for each `rescue` that it is in.
    pub rescues: Vec<u32>,
}

#[derive(Default)]
pub struct Positions(HashMap<Arc<str>, Position>);

impl Positions {
    pub fn of(&mut self, host: &Arc<str>) -> &mut Position {
        self.0.entry(Arc::clone(host)).or_default()
    }

    /// The host has one more `Finished` entry.
    pub fn count(&mut self, host: &Arc<str>) {
        let position = self.of(host);
        (position.before_last, position.finished) = (position.finished, position.finished + 1);
    }
}
