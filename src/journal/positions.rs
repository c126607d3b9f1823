//! Where each host of a run stands.

use std::sync::Arc;

use indexmap::IndexMap;

use super::note::Note;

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
    /// The steps of its current task, which a journal in memory needs only if that does not succeed.
    pub steps: Vec<Note>,
}

#[derive(Default)]
pub struct Positions {
    hosts: IndexMap<Arc<str>, Position, foldhash::fast::RandomState>,
    latest: usize,
}

impl Positions {
    /// The host's number, and its position.
    pub fn of(&mut self, host: &Arc<str>) -> (usize, &mut Position) {
        // Hosts mostly take turns in order, and a look in the table would wait for memory several times.
        let is_there =
            |number: &usize| self.hosts.get_index(*number).is_some_and(|(it, _)| Arc::ptr_eq(it, host));
        let known = [self.latest, self.latest + 1].into_iter().find(is_there);
        self.latest = known
            .or_else(|| self.hosts.get_index_of(host))
            .unwrap_or_else(|| self.hosts.insert_full(Arc::clone(host), Position::default()).0);
        (self.latest, &mut self.hosts[self.latest])
    }

    pub fn name(&self, number: usize) -> Option<&str> {
        self.hosts.get_index(number).map(|(name, _)| &**name)
    }

    pub fn steps(&self) -> impl Iterator<Item = (&str, &Note)> {
        self.hosts.iter().flat_map(|(host, position)| position.steps.iter().map(|step| (&**host, step)))
    }
}
