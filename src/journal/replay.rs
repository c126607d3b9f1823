//! What the executor asks the journal about an earlier run.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::format::{Digest, Finished, Use};
use super::history::Begun;
use super::pairing::{Kept, TaskKey, place_of};
use super::{Journal, digests};
use crate::modules::TaskResult;
use crate::playbook::Task;
use crate::value::Value;

type Host = Arc<str>;

/// Looks up a variable as a task would see it now.
pub type Definitions<'a> = &'a dyn Fn(&Use) -> Option<Value>;

/// A loop as an earlier run left it.
pub struct EarlierItems {
    pub list: Value,
    /// By the item's index.
    pub results: HashMap<usize, TaskResult>,
    /// What the task used, and has changed since.
    pub changes: Vec<String>,
}

impl Journal {
    fn key(&self, task: &Task) -> TaskKey {
        TaskKey {
            play: self.play.load(Ordering::Relaxed),
            own: self.digests.mark(task).own,
            place: place_of(task.origin.as_ref()),
        }
    }

    fn with_kept<T>(
        &self,
        host: &Host,
        task: &Task,
        work: impl FnOnce(&mut Kept, TaskKey) -> Option<T>,
    ) -> Option<T> {
        work(self.earlier.as_ref()?.lock().get_mut(host)?, self.key(task))
    }

    /// `None` unless the host had begun the task.
    fn with_begun<T>(&self, host: &Host, task: &Task, work: impl FnOnce(&mut Begun) -> T) -> Option<T> {
        self.with_kept(host, task, |kept, key| {
            kept.begun.iter_mut().find(|(own, _)| *own == key).map(|(_, begun)| work(begun))
        })
    }

    /// A rehearsal has to know which tasks still exist.
    pub fn loaded<'a>(&self, tasks: impl IntoIterator<Item = &'a Arc<Task>>) {
        if let Some(pairing) = &self.pairing {
            tasks.into_iter().for_each(|task| {
                pairing.lock().load(self.digests.mark(task).own, place_of(task.origin.as_ref()))
            });
        }
    }

    /// In a rehearsal, the hosts that have a result for the task. `None` once nothing is left to pair.
    pub fn rehearse(&self, task: &Task, hosts: &[Host], is_implicit: bool) -> Option<Vec<Host>> {
        let (mut pairing, key) = (self.pairing.as_ref()?.lock(), self.key(task));
        if pairing.is_over() {
            return None;
        }
        let paired = pairing.pair(&key, &self.digests.mark(task), hosts, is_implicit);
        drop(pairing);
        let mut earlier = self.earlier.as_ref()?.lock();
        let hand_over = |(host, finished): (Host, Finished)| {
            earlier.entry(Arc::clone(&host)).or_default().finished = [(key.clone(), 0, finished)].into();
            host
        };
        Some(paired.into_iter().map(hand_over).collect())
    }

    /// Whether a rehearsal has results that it has not come to.
    pub fn has_results_left(&self) -> bool {
        self.pairing.as_ref().is_some_and(|pairing| pairing.lock().has_results_left())
    }

    /// Where the task's result stands among those that the host has left.
    fn distance(&self, host: &Host, task: &Task) -> Option<usize> {
        self.with_kept(host, task, |kept, key| kept.finished.iter().position(|(own, ..)| *own == key))
    }

    pub fn has_result(&self, host: &Host, task: &Task) -> bool {
        self.distance(host, task).is_some()
    }

    /// For a task that runs once: the host that ran it, which may no longer be the first.
    pub fn runner<'a>(&self, task: &Task, hosts: &'a [Host]) -> Option<&'a Host> {
        self.earlier.as_ref()?;
        let with_result = hosts.iter().filter_map(|host| Some((self.distance(host, task)?, host)));
        let has_begun = |host: &&Host| self.with_begun(host, task, |_| ()).is_some();
        with_result
            .min_by_key(|(distance, _)| *distance)
            .map(|(_, host)| host)
            .or_else(|| hosts.iter().find(has_begun))
    }

    /// The earlier run's result, and its number. A rehearsal also compares what the task used.
    pub fn replay(
        &self,
        host: &Host,
        task: &Task,
        definitions: Definitions<'_>,
    ) -> Option<(TaskResult, u32)> {
        let index = self.distance(host, task)?;
        let (key, number, finished) = self.with_kept(host, task, |kept, _| kept.finished.remove(index))?;
        let Some(pairing) = &self.pairing else { return Some((finished.result.restore(), number)) };
        let uses = self.uses_now(task, &finished.uses, definitions);
        let today = Finished { mark: self.digests.mark(task), uses, ..finished.clone() };
        let is_kept = pairing.lock().keep(host, key, &finished, today);
        Some((if is_kept { finished.result.restore() } else { TaskResult::ok().skip() }, number))
    }

    fn uses_now(
        &self,
        task: &Task,
        uses: &[(Use, Digest)],
        definitions: Definitions<'_>,
    ) -> Vec<(Use, Digest)> {
        uses.iter().map(|(used, _)| (used.clone(), self.digests.now(task, used, definitions))).collect()
    }

    /// Whether the task is run again in place of taking its result, since it only loads files that may have been mended.
    pub fn reloads(&self, task: &Task) -> bool {
        self.digests.reloads(task)
    }

    /// Pairs a loop's finished items with those of `list` by their values. Where some are not in it although
    /// nothing was edited, as in a random list, the loop goes on with its earlier list.
    pub fn earlier_items(
        &self,
        host: &Host,
        task: &Task,
        list: &Value,
        definitions: Definitions<'_>,
    ) -> Option<EarlierItems> {
        let (items, earlier, uses) = self.with_begun(host, task, |begun| {
            (std::mem::take(&mut begun.items), begun.list.take(), std::mem::take(&mut begun.uses))
        })?;
        let now = self.uses_now(task, &uses, definitions);
        let changes: Vec<_> = uses
            .iter()
            .zip(&now)
            .filter(|(old, new)| old != new)
            .map(|((used, _), _)| used.describe())
            .collect();
        let paired = |list: Value| {
            let mut unpaired = HashMap::<_, VecDeque<_>>::new();
            items.iter().for_each(|(item, result)| unpaired.entry(item).or_default().push_back(result));
            let result = |(index, item)| {
                Some((index, unpaired.get_mut(&digests::of_value(item))?.pop_front()?.restore()))
            };
            EarlierItems {
                changes: changes.clone(),
                results: list.one_or_many().iter().enumerate().filter_map(result).collect(),
                list,
            }
        };
        let today = paired(list.clone());
        match earlier {
            Some((list, uses))
                if today.results.len() < items.len() && self.uses_now(task, &uses, definitions) == uses =>
            {
                Some(paired(list.restore()))
            }
            _ => Some(today),
        }
    }

    /// Whether the user has said that the command which was under way for this item need not run again.
    pub fn counts_as_done(&self, host: &Host, task: &Task, item: &Value) -> bool {
        let taken = self.with_begun(host, task, |begun| {
            let index = begun.under_way.iter().position(|other| *other == digests::of_value(item))?;
            Some(begun.under_way.remove(index))
        });
        taken.flatten().is_some()
    }

    /// Whether the earlier run may have changed something in this task without hearing of it.
    pub fn was_in_doubt(&self, host: &Host, task: &Task) -> bool {
        self.with_begun(host, task, |begun| std::mem::take(&mut begun.is_in_doubt)) == Some(true)
    }

    /// What was typed for this `vars_prompt` in the earlier run.
    pub fn earlier_answer(&self, name: &str) -> Option<Value> {
        let mut answers = self.answers.lock();
        let index = answers.iter().position(|(own, _)| own == name)?;
        answers.remove(index).map(|(_, value)| value.restore())
    }
}
