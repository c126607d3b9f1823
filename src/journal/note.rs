//! What the recorder is told, and the entry that it becomes if it is ever written.

use std::sync::Arc;

use super::digests::Digests;
use super::format::{Digest, Finished, HostEntry, Progress, Use};
use super::items::Item;
use super::outcome::Outcome;
use super::results::StoredResult;
use super::values::StoredValue;
use crate::playbook::Task;
use crate::scope::Used;
use crate::value::Value;

/// An entry before the work of making digests, which a run that succeeds never needs.
pub enum Note {
    Finished { after: u32, is_once: bool, task: Arc<Task>, used: Arc<Used>, outcome: Outcome },
    Halted(u32),
    Forgiven,
    Step(Box<(Arc<Task>, Step)>),
}

/// See `Progress`.
pub enum Step {
    Listed(Value, Used),
    Started(Item),
    Settled(Item),
    ItemFinished(Item, Outcome),
    InDoubt(bool),
}

/// The uses that were last worked out, with their task and the address of what it read. Its next host often has the same.
type LatestUses = ((u64, usize), Vec<(Use, Digest)>);

impl Note {
    pub fn outcome(&mut self) -> Option<&mut Outcome> {
        if let Self::Finished { outcome, .. } = self { Some(outcome) } else { None }
    }

    pub fn entry(&self, digests: &Digests, latest: &mut Option<LatestUses>) -> HostEntry {
        let templar = Some(digests.templar());
        match self {
            Self::Finished { after, is_once, task, used, outcome } => {
                let key = (task.id, Arc::as_ptr(used).addr());
                latest.take_if(|(known, _)| *known != key);
                let uses = latest.get_or_insert_with(|| (key, digests.uses(task, used))).1.clone();
                HostEntry::Finished {
                    after: *after,
                    task: Finished {
                        mark: digests.mark(task),
                        is_once: *is_once,
                        uses,
                        result: StoredResult::of(outcome, templar),
                    },
                }
            }
            Self::Halted(kept) => HostEntry::Halted(*kept),
            Self::Forgiven => HostEntry::Forgiven,
            Self::Step(step) => {
                let (task, step) = &**step;
                let progress = match step {
                    Step::Listed(items, used) => {
                        Progress::Listed(StoredValue::of(items, templar), digests.uses(task, used))
                    }
                    Step::Started(item) => Progress::Started(item.mark()),
                    Step::InDoubt(is) => Progress::InDoubt(*is),
                    Step::Settled(item) => Progress::Settled(item.mark()),
                    Step::ItemFinished(item, outcome) => {
                        Progress::ItemFinished(item.mark(), StoredResult::of(outcome, templar))
                    }
                };
                HostEntry::Progress(digests.mark(task), progress)
            }
        }
    }
}
