//! Keeps the earlier stages of a fact that tasks build up as differences, since whole copies take quadratic room.

use std::collections::HashMap;
use std::sync::Arc;

use super::log::Log;
use super::outcome::{Outcome, weight_of_fact};
use crate::template::{Annotation, Templar};
use crate::value::{Earlier, Value};

/// A fact below this many bytes is cheaper to keep whole.
const SMALL: usize = 1024;

/// An index is that of a note in the log.
#[derive(Default)]
pub struct Stages {
    /// Where each large fact was last set, by its host and its name.
    latest: HashMap<[Arc<str>; 2], usize>,
    taken: Vec<Stage>,
}

struct Stage {
    name: Arc<str>,
    /// Where the fact was set, and where it was set next.
    places: (usize, usize),
    difference: Earlier,
    annotations: Vec<(Annotation, Value)>,
}

impl Stages {
    /// Takes what the log's next outcome replaces out of the earlier ones. Gives about how many bytes that frees.
    pub fn pack(&mut self, log: &mut Log, host: &Arc<str>, next: &mut Outcome, templar: &Templar) -> usize {
        let (mut freed, end) = (0, log.len());
        for (name, later) in next.facts().filter(|(_, value)| weight_of_fact(value) >= SMALL) {
            if let Some(index) = self.latest.insert([host, name].map(Arc::clone), end)
                && let Some(fact) = fact(log, index, name)
            {
                let (difference, annotations) = (Earlier::of(fact, later), templar.annotations(fact));
                freed += weight_of_fact(&std::mem::take(fact)).saturating_sub(difference.size());
                self.taken.push(Stage {
                    name: Arc::clone(name),
                    places: (index, end),
                    difference,
                    annotations,
                });
            }
        }
        freed
    }

    pub fn unpack(self, log: &mut Log, templar: &Templar) {
        for Stage { name, places: (index, next), difference, annotations } in self.taken.into_iter().rev() {
            if let Some(restored) = fact(log, next, &name).map(|later| difference.restore(later))
                && let Some(fact) = fact(log, index, &name)
            {
                templar.annotate(&restored, annotations);
                *fact = restored;
            }
        }
    }
}

fn fact<'a>(log: &'a mut Log, index: usize, name: &str) -> Option<&'a mut Value> {
    let mut facts = log.get_mut(index)?.outcome()?.facts();
    facts.find(|(known, _)| ***known == *name).map(|(_, value)| value)
}
