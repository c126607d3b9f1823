//! What a journal's entries come to: each host's finished tasks in order, and the tasks that it had begun.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::format::{Digest, Entry, Finished, HostEntry, ItemMark, Mark, Progress, Use};
use super::listing;
use super::results::StoredResult;
use super::values::StoredValue;
use crate::diagnostic::{Diagnostic, Kind, Result};

const GO_BACK: &str = "`--resume-at TASK` goes on from an earlier task";

#[derive(Default)]
pub struct History {
    pub seed: u64,
    pub answers: Vec<(String, StoredValue)>,
    pub hosts: IndexMap<Arc<str>, HostHistory>,
    /// The tasks at which some host stopped, which are the ones that users mend.
    pub stopped_at: HashSet<Digest>,
    /// The tasks that one host ran for all, and whose result is dropped. The others lack them without their being new.
    pub dropped_once: HashSet<Digest>,
}

#[derive(Default)]
pub struct HostHistory {
    pub finished: Vec<Finished>,
    pub begun: Vec<Begun>,
    has_failed: bool,
    /// The tasks that made a change after the failure.
    cleanups: Vec<Mark>,
}

/// A task that a host did not finish.
#[derive(Clone)]
pub struct Begun {
    pub mark: Mark,
    pub list: Option<(StoredValue, Vec<(Use, Digest)>)>,
    pub items: Vec<(ItemMark, StoredResult)>,
    /// The items whose command may or may not have run.
    pub under_way: Vec<ItemMark>,
    pub is_in_doubt: bool,
    pub uses: Vec<(Use, Digest)>,
}

impl History {
    pub fn of(entries: Vec<Entry>) -> Self {
        let (mut history, mut of_hosts) = (Self::default(), IndexMap::<String, Vec<HostEntry>>::new());
        for entry in entries {
            match entry {
                Entry::Start { seed, .. } => history.seed = seed,
                Entry::Answer { name, value } => history.answers.push((name, value)),
                Entry::OfHost(host, entry) => of_hosts.entry(host).or_default().push(entry),
                Entry::End => {}
            }
        }
        for (host, entries) in of_hosts {
            let of_host = HostHistory::of(entries, &mut history);
            history.hosts.insert(host.into(), of_host);
        }
        history
    }

    /// Drops the results from the last task of this name on, for the hosts that failed, or for all if none did.
    pub fn go_back_to(&mut self, name: &str) -> Result<()> {
        let has_any_failed = self.hosts.values().any(|past| past.has_failed);
        let is_named =
            |task: &Finished| task.mark.title == name || task.mark.title.ends_with(&format!(" : {name}"));
        let mut is_found = false;
        for past in self.hosts.values_mut().filter(|past| past.has_failed || !has_any_failed) {
            let Some(start) = past.finished.iter().rposition(is_named) else { continue };
            is_found = true;
            past.cleanups.clear();
            past.begun.iter_mut().for_each(|begun| begun.items.clear());
            let dropped = past.finished.split_off(start);
            self.dropped_once.extend(run_once(&dropped));
            let doubts = dropped.iter().filter(|task| task.result.notifies());
            past.begun.extend(doubts.map(|task| Begun::in_doubt(&task.mark)));
        }
        let message =
            || format!("`--resume-at` names \"{name}\", but no host that stopped had finished such a task");
        if is_found { Ok(()) } else { Err(Diagnostic::of(Kind::Usage, message())) }
    }

    /// The error for commands whose outcome nobody knows; `None` if there are none.
    pub fn under_way(&self) -> Option<Diagnostic> {
        let begun =
            self.hosts.iter().flat_map(|(host, past)| past.begun.iter().map(move |begun| (begun, host)));
        let commands =
            begun.filter(|(begun, _)| !begun.under_way.is_empty()).map(|(begun, host)| (&begun.mark, host));
        let error = Diagnostic::of(
            Kind::Usage,
            "a command was under way when the run stopped, and may or may not have finished",
        );
        let hint = "look at the host; then add `--resume-command again` to run it again, or `--resume-command done` to count it as done";
        listing::of_tasks(error.hint(hint), commands)
    }

    /// What stopped a host may have failed the tasks just before too, as when a server was down.
    pub fn ignored_failures(&self) -> Option<Diagnostic> {
        let tasks = self.hosts.iter().filter(|(_, past)| past.has_failed).flat_map(|(host, past)| {
            let has_worked = |task: &Finished| task.result.has_changed() && !task.result.is_ignored_failure();
            let latest = past.finished.rsplit(has_worked).next().unwrap_or_default();
            latest.iter().filter(|task| task.result.is_ignored_failure()).map(move |task| (&task.mark, host))
        });
        let warning = Diagnostic::new(
            "these tasks failed just before the run stopped, perhaps for the same reason; that was ignored, and their results are kept",
        );
        listing::of_tasks(warning.hint(GO_BACK), tasks)
    }

    pub fn cleanups(&self) -> Option<Diagnostic> {
        let tasks =
            self.hosts.iter().flat_map(|(host, past)| past.cleanups.iter().map(move |mark| (mark, host)));
        let warning = Diagnostic::new(
            "these tasks made changes after the failure, and may have undone what came before it",
        );
        listing::of_tasks(warning.hint(GO_BACK), tasks)
    }
}

fn run_once(tasks: &[Finished]) -> impl Iterator<Item = Digest> {
    tasks.iter().filter(|task| task.is_once).map(|task| task.mark.own)
}

impl HostHistory {
    fn of(entries: Vec<HostEntry>, History { stopped_at, dropped_once, .. }: &mut History) -> Self {
        let halt = entries.iter().fold(None, |halt, entry| match entry {
            HostEntry::Halted(kept) => halt.or(Some(*kept as usize)),
            HostEntry::Forgiven => None,
            _ => halt,
        });
        let (mut finished, mut begun) = (Vec::new(), IndexMap::<Digest, Begun>::new());
        // What follows the failure, such as an `always`, was done because of it, and is done again.
        let (mut after_failure, mut dropped) = (None::<IndexMap<Digest, Begun>>, Vec::<Finished>::new());
        for entry in entries {
            match (entry, &mut after_failure) {
                (HostEntry::Finished { task, .. }, Some(later)) => {
                    later.shift_remove(&task.mark.own);
                    dropped.push(task);
                }
                (HostEntry::Finished { task, .. }, None) if Some(finished.len()) == halt => {
                    stopped_at.insert(task.mark.own);
                    begun.entry(task.mark.own).and_modify(|begun| begun.uses.clone_from(&task.uses));
                    dropped.push(task);
                    after_failure = Some(IndexMap::new());
                }
                (HostEntry::Finished { after, task }, None) => {
                    begun.shift_remove(&task.mark.own);
                    finished.push((after, task));
                }
                (HostEntry::Progress(mark, progress), later) => {
                    let all = later.as_mut().unwrap_or(&mut begun);
                    all.entry(mark.own).or_insert_with(|| Begun::new(&mark)).add(progress);
                }
                (HostEntry::Halted(_) | HostEntry::Forgiven, _) => {}
            }
        }
        stopped_at.extend(begun.keys());
        for (own, later) in after_failure.into_iter().flatten() {
            begun.entry(own).or_insert(Begun { items: Vec::new(), ..later });
        }
        for task in dropped.iter().filter(|task| task.result.notifies()) {
            begun.entry(task.mark.own).or_insert_with(|| Begun::new(&task.mark)).is_in_doubt = true;
        }
        dropped_once.extend(run_once(&dropped));
        let cleanups =
            dropped.into_iter().skip(1).filter(|task| task.result.has_changed()).map(|task| task.mark);
        finished.sort_by_key(|(after, _)| *after);
        let begun = begun
            .into_values()
            .filter(|begun| !begun.items.is_empty() || !begun.under_way.is_empty() || begun.is_in_doubt);
        Self {
            finished: finished.into_iter().map(|(_, task)| task).collect(),
            begun: begun.collect(),
            has_failed: halt.is_some(),
            cleanups: cleanups.collect(),
        }
    }
}

impl Begun {
    fn new(mark: &Mark) -> Self {
        let (items, under_way, uses) = Default::default();
        Self { mark: mark.clone(), list: None, items, under_way, is_in_doubt: false, uses }
    }

    /// For a task that runs again, and may then not find the change that its handlers are owed for.
    pub fn in_doubt(mark: &Mark) -> Self {
        Self { is_in_doubt: true, ..Self::new(mark) }
    }

    fn add(&mut self, progress: Progress) {
        match progress {
            Progress::Listed(items, uses) => self.list = Some((items, uses)),
            Progress::Started(item) if self.under_way.contains(&item) => {}
            Progress::Started(item) => self.under_way.push(item),
            Progress::Used(uses) => self.uses = uses,
            Progress::InDoubt(is) => self.is_in_doubt = is,
            Progress::Settled(item) => self.under_way.retain(|other| *other != item),
            Progress::ItemFinished(item, result) => {
                self.under_way.retain(|other| *other != item);
                self.items.push((item, result));
            }
        }
    }

    /// The entries that give this again.
    pub fn entries(&self) -> impl Iterator<Item = HostEntry> {
        let list = self.list.iter().map(|(items, uses)| Progress::Listed(items.clone(), uses.clone()));
        let items = self.items.iter().map(|(item, result)| Progress::ItemFinished(*item, result.clone()));
        let all = list.chain(items).chain(self.under_way.iter().copied().map(Progress::Started));
        all.chain([Progress::InDoubt(self.is_in_doubt), Progress::Used(self.uses.clone())])
            .map(|progress| HostEntry::Progress(self.mark.clone(), progress))
    }
}
