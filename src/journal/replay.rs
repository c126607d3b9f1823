//! What the executor asks the journal about an earlier run.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::format::{Digest, Finished, Use};
use super::history::Begun;
use super::pairing::{Kept, TaskKey, place_of};
use super::{Item, Journal, items, listing};
use crate::diagnostic::{Diagnostic, Kind};
use crate::modules::TaskResult;
use crate::playbook::Task;
use crate::value::Value;

type Host = Arc<str>;

/// Looks up a variable as a task would see it now.
pub type Definitions<'a> = &'a dyn Fn(&Use) -> Option<Value>;

pub struct Replayed {
    pub result: TaskResult,
    pub number: u32,
    /// The task read `groups`, which now has other hosts.
    pub has_other_groups: bool,
}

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
            kept.begun.iter_mut().find(|(own, _)| own.covers(&key)).map(|(_, begun)| work(begun))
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

    /// For a task that runs once: the host that ran it, which may no longer be the first. A host that stood in for a
    /// failed one and skipped the task has settled nothing. It comes before the host that decides.
    pub fn runners(&self, task: &Task, hosts: &[Host]) -> Vec<Host> {
        let Some((first, others)) = hosts.split_first().filter(|_| self.is_resumed()) else {
            return hosts.iter().take(1).cloned().collect();
        };
        let has_skipped = |host: &&Host| {
            let is_next = |kept: &mut Kept, key| {
                kept.finished.front().map(|(own, _, it)| *own == key && it.is_skipped_for_all())
            };
            self.with_kept(host, task, is_next) == Some(true)
        };
        let (mut stand_ins, rest): (Vec<_>, Vec<_>) = others.iter().partition(has_skipped);
        let is_due =
            |host: &&Host| stand_ins.is_empty() || self.distance(host, task).is_none_or(|it| it == 0);
        let candidates: Vec<_> = [first].into_iter().chain(rest).filter(is_due).cloned().collect();
        stand_ins.push(self.runner(task, &candidates).unwrap_or(first));
        stand_ins.into_iter().cloned().collect()
    }

    /// The host that has a result for the task next, or else one that had begun it.
    pub fn runner<'a>(&self, task: &Task, hosts: &'a [Host]) -> Option<&'a Host> {
        self.earlier.as_ref()?;
        let with_result = hosts.iter().filter_map(|host| Some((self.distance(host, task)?, host)));
        let has_begun = |host: &&Host| self.with_begun(host, task, |_| ()).is_some();
        with_result
            .min_by_key(|(distance, _)| *distance)
            .map(|(_, host)| host)
            .or_else(|| hosts.iter().find(has_begun))
    }

    /// The earlier run's result. A rehearsal also compares what the task used.
    pub fn replay(&self, host: &Host, task: &Task, definitions: Definitions<'_>) -> Option<Replayed> {
        let index = self.distance(host, task)?;
        let (key, number, finished) = self.with_kept(host, task, |kept, _| kept.finished.remove(index))?;
        let matters = finished.result.has_consequences() || !self.digests.only_shows(task);
        let Some(pairing) = &self.pairing else {
            // These change as the hosts that had failed catch up, which no rehearsal shows.
            let of_the_run = finished
                .uses
                .iter()
                .filter(|(used, _)| matters && (used.is_groups() || used.is_of_failed_host()));
            let changed =
                of_the_run.filter(|(used, digest)| self.digests.now(task, used, definitions) != *digest);
            let (groups, others): (Vec<_>, Vec<_>) =
                changed.map(|(used, _)| used).partition(|used| used.is_groups());
            for used in others {
                let line = listing::change(&finished.mark, used);
                self.outdated.lock().entry(line).or_default().insert(Arc::clone(host));
            }
            let has_other_groups = !groups.is_empty();
            return Some(Replayed {
                result: finished.result.restore(self.digests.templar()),
                number,
                has_other_groups,
            });
        };
        let mut uses = self.uses_now(task, &finished.uses, definitions);
        uses.iter_mut()
            .zip(&finished.uses)
            .filter(|(_, old)| old.0.is_groups())
            .for_each(|(new, old)| new.1 = old.1);
        let today = Finished { mark: self.digests.mark(task), uses, ..finished.clone() };
        let is_kept = pairing.lock().keep(host, key, &finished, today, matters);
        let result =
            if is_kept { finished.result.restore(self.digests.templar()) } else { TaskResult::ok().skip() };
        Some(Replayed { result, number, has_other_groups: false })
    }

    /// About the finished tasks whose results turned out, as this run went, to rest on what has changed.
    pub fn outdated(&self) -> Option<Diagnostic> {
        let lines = self.outdated.lock();
        let message =
            "these tasks had finished while another host was out of the run, which has since caught up";
        (!lines.is_empty()).then(|| listing::of_lines(Diagnostic::of(Kind::Usage, message), lines.iter()))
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
        let under_way = self.with_begun(host, task, |begun| begun.under_way.clone())?;
        let marks: Vec<_> = items.iter().map(|(item, _)| *item).chain(under_way).collect();
        let (mut list, mut places) = (list.clone(), items::places(&marks, list.one_or_many()));
        if let Some((earlier, uses)) = earlier
            && places.contains(&None)
            && self.uses_now(task, &uses, definitions) == uses
        {
            list = earlier.restore(self.digests.templar());
            places = items::places(&marks, list.one_or_many());
        }
        let mut places = places.into_iter();
        let results = items
            .iter()
            .zip(&mut places)
            .filter_map(|((_, result), place)| Some((place?, result.restore(self.digests.templar()))));
        let results = results.collect();
        self.with_begun(host, task, |begun| {
            begun
                .under_way
                .iter_mut()
                .zip(places)
                .for_each(|(item, place)| item.index = place.unwrap_or(item.index));
        });
        Some(EarlierItems { list, results, changes })
    }

    /// Whether the user has said that the command which was under way for this item need not run again.
    pub fn counts_as_done(&self, host: &Host, task: &Task, item: &Item) -> bool {
        let taken = self.with_begun(host, task, |begun| {
            let index = begun.under_way.iter().position(|other| *other == item.mark())?;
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
        answers.remove(index).map(|(_, value)| value.restore(self.digests.templar()))
    }
}
