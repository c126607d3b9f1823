//! Keeps the earlier stages of a fact that tasks build up as differences, since whole copies take quadratic room.

use std::collections::HashMap;
use std::sync::Arc;

use super::log::Log;
use super::outcome::{Outcome, weight_of_fact};
use crate::value::{Earlier, Value};

/// A fact below this many bytes is cheaper to keep whole.
const SMALL: usize = 1024;

/// An index is that of a note in the log.
#[derive(Default)]
pub struct Stages {
    /// Where each large fact was last set, by the number of its host and its name.
    latest: HashMap<(usize, Arc<str>), usize>,
    /// The fact, where it was set, where it was set next, and the difference.
    taken: Vec<(Arc<str>, usize, usize, Earlier)>,
}

impl Stages {
    /// Takes what the log's next outcome replaces out of the earlier ones. Gives about how many bytes that frees.
    pub fn pack(&mut self, log: &mut Log, host: usize, next: &mut Outcome) -> usize {
        let (mut freed, end) = (0, log.len());
        for (name, later) in next.facts().filter(|(_, value)| weight_of_fact(value) >= SMALL) {
            if let Some(index) = self.latest.insert((host, Arc::clone(name)), end)
                && let Some(fact) = fact(log, index, name)
            {
                let earlier = Earlier::of(fact, later);
                freed += weight_of_fact(&std::mem::take(fact)).saturating_sub(earlier.size());
                self.taken.push((Arc::clone(name), index, end, earlier));
            }
        }
        freed
    }

    pub fn unpack(self, log: &mut Log) {
        for (name, index, next, earlier) in self.taken.into_iter().rev() {
            if let Some(restored) = fact(log, next, &name).map(|later| earlier.restore(later))
                && let Some(fact) = fact(log, index, &name)
            {
                *fact = restored;
            }
        }
    }
}

fn fact<'a>(log: &'a mut Log, index: usize, name: &str) -> Option<&'a mut Value> {
    let mut facts = log.get_mut(index)?.outcome()?.facts();
    facts.find(|(known, _)| ***known == *name).map(|(_, value)| value)
}
