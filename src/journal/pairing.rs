//! Pairs a journal's results with today's tasks, and finds what has changed, before anything runs.
//!
//! A rehearsal goes through the playbooks with the journal's results alone. It passes over every task that has none.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::format::{Digest, Finished, Mark, Use};
use super::history::{Begun, History};
use super::listing::{self, named};
use crate::config::Choice;
use crate::diagnostic::{Diagnostic, Kind};
use crate::value::Origin;

/// A task's place in one loading of the playbooks.
#[derive(Clone, PartialEq)]
pub struct TaskKey {
    pub play: usize,
    pub own: Digest,
    pub place: Option<(u32, u32)>,
}

impl TaskKey {
    /// For a task that the rehearsal has not met, and that is known only by how it is written.
    fn anywhere(own: Digest) -> Self {
        Self { play: 0, own, place: None }
    }

    pub fn covers(&self, other: &Self) -> bool {
        self == other || *self == Self::anywhere(other.own)
    }
}

/// What is kept of a host's earlier run.
#[derive(Default)]
pub struct Kept {
    pub finished: VecDeque<(TaskKey, u32, Finished)>,
    pub begun: Vec<(TaskKey, Begun)>,
}

pub type KeptByHost = IndexMap<Arc<str>, Kept>;

#[derive(Default)]
struct Trail {
    left: VecDeque<Finished>,
    begun: Vec<Begun>,
    /// The tasks without a result since the last that had one. They are new if another follows.
    passed: Vec<String>,
    kept: Kept,
}

pub struct Pairing {
    hosts: IndexMap<Arc<str>, Trail>,
    stopped_at: HashSet<Digest>,
    dropped_once: HashSet<Digest>,
    /// Where each definition stands in the files loaded so far.
    loaded: HashMap<Digest, HashSet<Option<(u32, u32)>>>,
    on_change: Option<Choice>,
    /// How many results are paired and have yet to be kept. Under `free`, other hosts go on meanwhile.
    awaited: usize,
    /// Each change in words, with whether it stops the run, and its hosts.
    changes: IndexMap<(String, bool), IndexSet<Arc<str>>>,
}

pub fn place_of(origin: Option<&Origin>) -> Option<(u32, u32)> {
    origin.map(|origin| (origin.line, origin.column))
}

impl Pairing {
    pub fn new(history: History, on_change: Option<Choice>) -> Self {
        let trails = history.hosts.into_iter().map(|(host, past)| {
            (host, Trail { left: past.finished.into(), begun: past.begun, ..Trail::default() })
        });
        Self {
            hosts: trails.collect(),
            stopped_at: history.stopped_at,
            dropped_once: history.dropped_once,
            loaded: HashMap::new(),
            on_change,
            awaited: 0,
            changes: IndexMap::new(),
        }
    }

    pub fn load(&mut self, own: Digest, place: Option<(u32, u32)>) {
        self.loaded.entry(own).or_default().insert(place);
    }

    pub fn has_results_left(&self) -> bool {
        self.awaited > 0 || self.hosts.values().any(|trail| !trail.left.is_empty())
    }

    pub fn is_over(&self) -> bool {
        !self.has_results_left() && self.hosts.values().all(|trail| trail.begun.is_empty())
    }

    /// Gives each host's result for the task, if it has one. A task that rplay adds by itself is never new.
    pub fn pair(
        &mut self,
        key: &TaskKey,
        mark: &Mark,
        hosts: &[Arc<str>],
        is_implicit: bool,
    ) -> Vec<(Arc<str>, Finished)> {
        let mut found: Vec<_> =
            hosts.iter().filter_map(|host| Some((host, self.next_result(host, mark)?))).collect();
        // A task that is written only once cannot be taken for another, wherever it has moved.
        let has_moved = found.is_empty()
            && !is_implicit
            && self.loaded.get(&mark.own).is_some_and(|places| places.len() == 1);
        if has_moved {
            let position =
                |host| self.hosts.get(host)?.left.iter().position(|task| task.mark.own == mark.own);
            found = hosts.iter().filter_map(|host| Some((host, position(host)?))).collect();
        }
        let result = |(host, index): &(&Arc<str>, usize)| self.hosts.get(*host)?.left.get(*index);
        // What the other hosts have next is then from a later task that is written alike, unless they stood in.
        if found.first().and_then(result).is_some_and(|task| task.is_once) {
            let others = found.split_off(1).into_iter();
            found.extend(others.filter(|it| result(it).is_some_and(Finished::is_skipped_for_all)));
        }
        let begun = hosts.iter().filter(|host| self.pair_begun(host, key, mark, &found)).count();
        if found.is_empty() && begun == 0 && !is_implicit && !self.dropped_once.contains(&mark.own) {
            for host in hosts {
                if let Some(trail) = self.hosts.get_mut(host).filter(|trail| !trail.left.is_empty()) {
                    trail.passed.push(named(mark));
                }
            }
        }
        let paired: Vec<_> = found
            .into_iter()
            .filter_map(|(host, index)| Some((Arc::clone(host), self.take(host, index, mark, has_moved)?)))
            .collect();
        self.awaited += paired.len();
        paired
    }

    /// The first result whose task still exists, if it is this task's. Or one before that, of which this is an edit.
    fn next_result(&self, host: &Arc<str>, mark: &Mark) -> Option<usize> {
        let left = &self.hosts.get(host)?.left;
        let gone = left.iter().take_while(|task| !self.loaded.contains_key(&task.mark.own)).count();
        let same = left.get(gone).filter(|task| task.mark.own == mark.own).map(|_| gone);
        let mut alike =
            left.iter().take(gone).enumerate().filter(|(_, task)| task.mark.heading == mark.heading);
        // Tasks without a name share their heading, and nothing says which of several this one was.
        let edited =
            alike.next().filter(|(_, first)| alike.all(|(_, other)| other.mark.own == first.mark.own));
        same.or(edited.map(|(index, _)| index))
    }

    fn take(&mut self, host: &Arc<str>, index: usize, mark: &Mark, has_moved: bool) -> Option<Finished> {
        let trail = self.hosts.get_mut(host)?;
        let task = trail.left.remove(index)?;
        let gone: Vec<_> = trail.left.drain(..if has_moved { 0 } else { index }).collect();
        for new in std::mem::take(&mut trail.passed) {
            self.note(host, format!("{new} is new"), true);
        }
        gone.iter().for_each(|task| self.note_gone(host, &task.mark));
        if !has_moved && task.mark.own == mark.own {
            return Some(task);
        }
        let what = if has_moved { "has moved" } else { "was edited" };
        self.note_change(host, &task, mark, format!("{} {what}", named(mark))).then_some(task)
    }

    fn pair_begun(
        &mut self,
        host: &Arc<str>,
        key: &TaskKey,
        mark: &Mark,
        found: &[(&Arc<str>, usize)],
    ) -> bool {
        let Some(trail) = self.hosts.get_mut(host).filter(|trail| !trail.begun.is_empty()) else {
            return false;
        };
        let is_edit =
            |begun: &Begun| !self.loaded.contains_key(&begun.mark.own) && begun.mark.heading == mark.heading;
        let index = trail.begun.iter().position(|begun| begun.mark.own == mark.own || is_edit(begun));
        let Some(index) = index.filter(|_| found.iter().all(|(other, _)| *other != host)) else {
            return false;
        };
        let mut begun = trail.begun.remove(index);
        let was_edited = std::mem::replace(&mut begun.mark, mark.clone()).own != mark.own;
        if was_edited {
            begun.list = None;
            begun.items.retain(|_| self.on_change != Some(Choice::Again));
        }
        let has_items = !begun.items.is_empty();
        trail.kept.begun.push((key.clone(), begun));
        if was_edited && has_items {
            self.note(
                host,
                format!("{} was edited after some of its items had finished", named(mark)),
                false,
            );
        }
        true
    }

    /// Keeps a result, with today's task and digests. False if the host has to run the task again.
    /// Unless the task `matters`, it may have seen fewer hosts, or less of them.
    pub fn keep(
        &mut self,
        host: &Arc<str>,
        key: TaskKey,
        old: &Finished,
        new: Finished,
        matters: bool,
    ) -> bool {
        self.awaited = self.awaited.saturating_sub(1);
        // The hosts of a run change as it goes, so the run itself compares `groups`.
        let counts =
            |used: &Use| !used.is_groups() && (matters || !(used.lists_hosts() || used.is_of_failed_host()));
        for ((used, _), _) in old.uses.iter().zip(&new.uses).filter(|(old, new)| old != new && counts(&old.0))
        {
            if !self.note_change(host, old, &new.mark, listing::change(&new.mark, used)) {
                return false;
            }
        }
        let kept = &mut self.hosts.entry(Arc::clone(host)).or_default().kept.finished;
        kept.push_back((key, kept.len() as u32, new));
        true
    }

    /// False if the host goes on from this task.
    fn note_change(&mut self, host: &Arc<str>, task: &Finished, today: &Mark, what: String) -> bool {
        self.note(host, what, !self.stopped_at.contains(&task.mark.own));
        let Some(trail) = self.hosts.get_mut(host).filter(|_| self.on_change == Some(Choice::Again)) else {
            return true;
        };
        trail.begun.retain(|begun| begun.is_in_doubt);
        trail.begun.iter_mut().for_each(|begun| *begun = Begun::in_doubt(&begun.mark));
        let dropped = std::mem::take(&mut trail.left);
        let dropped = [(task, today)].into_iter().chain(dropped.iter().map(|task| (task, &task.mark)));
        let doubts = dropped.filter(|(task, _)| task.result.notifies());
        trail.kept.begun.extend(doubts.map(|(_, mark)| (TaskKey::anywhere(mark.own), Begun::in_doubt(mark))));
        false
    }

    fn note_gone(&mut self, host: &Arc<str>, mark: &Mark) {
        self.note(
            host,
            format!("{} is gone, or is no longer reached", named(mark)),
            !self.stopped_at.contains(&mark.own),
        );
    }

    fn note(&mut self, host: &Arc<str>, what: String, stops: bool) {
        self.changes.entry((what, stops)).or_default().insert(Arc::clone(host));
    }

    /// What is kept, with a warning of the changes. It is an error unless the user has said what to do about them.
    pub fn finish(mut self) -> Result<(KeptByHost, Option<Diagnostic>), Diagnostic> {
        let mut kept = IndexMap::new();
        for (host, mut trail) in std::mem::take(&mut self.hosts) {
            trail.left.iter().for_each(|task| self.note_gone(&host, &task.mark));
            for begun in
                trail.begun.iter().filter(|begun| !begun.items.is_empty() || !begun.under_way.is_empty())
            {
                self.note(&host, format!("{} had begun, and is gone or renamed", named(&begun.mark)), true);
            }
            let doubts = trail.begun.iter().filter(|begun| begun.is_in_doubt);
            trail
                .kept
                .begun
                .extend(doubts.map(|it| (TaskKey::anywhere(it.mark.own), Begun::in_doubt(&it.mark))));
            kept.insert(host, trail.kept);
        }
        let stops = self.on_change.is_none() && self.changes.keys().any(|(_, stops)| *stops);
        let listed =
            |problem| listing::of_lines(problem, self.changes.iter().map(|((what, _), hosts)| (what, hosts)));
        if stops {
            return Err(listed(Diagnostic::of(Kind::Usage, "what finished tasks used has changed since they ran")).hint(
                "add `--resume-changed keep` to go on with their results, or `--resume-changed again` to have each host go on from its first changed task",
            ));
        }
        let consequence =
            if self.on_change == Some(Choice::Again) { "they run again" } else { "their results are kept" };
        let warning = (!self.changes.is_empty())
            .then(|| listed(Diagnostic::new(format!("what finished tasks used has changed; {consequence}"))));
        Ok((kept, warning))
    }
}
