//! Keeps the earlier stages of a fact that tasks build up as differences, since whole copies take quadratic room.

use std::collections::HashMap;

use super::values::{Outcome, weight};
use crate::value::{Earlier, Text, Value};

/// A fact below this many bytes is cheaper to keep whole.
const SMALL: usize = 1024;

/// For one host. An index is that of an outcome among the host's notes.
#[derive(Default)]
pub struct Stages {
    /// Where each large fact was last set.
    latest: HashMap<Text, usize>,
    /// The fact, where it was set, where it was set next, and the difference.
    taken: Vec<(Text, usize, usize, Earlier)>,
}

/// What a note has of an outcome.
pub trait Noted {
    fn outcome(&mut self) -> Option<&mut Outcome>;
}

impl Stages {
    /// Takes what the last note replaces out of the earlier ones. Gives about how many bytes that frees.
    pub fn pack(&mut self, notes: &mut [impl Noted]) -> usize {
        let Some((last, before)) = notes.split_last_mut() else { return 0 };
        let mut freed = 0;
        for (name, later) in last.outcome().into_iter().flat_map(Outcome::facts) {
            let (Value::Text(name), true) = (name, weight(later, 0) >= SMALL) else { continue };
            if let Some(index) = self.latest.insert(name.clone(), before.len())
                && let Some(fact) = fact(before, index, name)
            {
                let earlier = Earlier::of(fact, later);
                freed += weight(&std::mem::take(fact), 0).saturating_sub(earlier.size());
                self.taken.push((name.clone(), index, before.len(), earlier));
            }
        }
        freed
    }

    pub fn unpack(self, notes: &mut [impl Noted]) {
        for (name, index, next, earlier) in self.taken.into_iter().rev() {
            if let Some(restored) = fact(notes, next, &name).map(|later| earlier.restore(later))
                && let Some(fact) = fact(notes, index, &name)
            {
                *fact = restored;
            }
        }
    }
}

fn fact<'a>(notes: &'a mut [impl Noted], index: usize, name: &str) -> Option<&'a mut Value> {
    let mut facts = notes.get_mut(index)?.outcome()?.facts();
    facts.find(|(known, _)| known.as_str() == Some(name)).map(|(_, value)| value)
}
