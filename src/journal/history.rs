//! What a journal's entries come to: each host's finished tasks in order, and the tasks that it had begun.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::format::{Digest, Entry, Finished, HostEntry, Mark, Progress, Use};
use super::values::{StoredResult, StoredValue};

#[derive(Default)]
pub struct History {
    pub seed: u64,
    pub answers: Vec<(String, StoredValue)>,
    pub hosts: IndexMap<Arc<str>, HostHistory>,
    /// The tasks at which some host stopped, which are the ones that users mend.
    pub stopped_at: HashSet<Digest>,
}

#[derive(Default)]
pub struct HostHistory {
    pub finished: Vec<Finished>,
    pub begun: Vec<Begun>,
}

/// A task that a host did not finish.
#[derive(Clone)]
pub struct Begun {
    pub mark: Mark,
    pub list: Option<(StoredValue, Vec<(Use, Digest)>)>,
    pub items: Vec<(Digest, StoredResult)>,
    /// The items whose command may or may not have run.
    pub under_way: Vec<Digest>,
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
            let of_host = HostHistory::of(entries, &mut history.stopped_at);
            history.hosts.insert(host.into(), of_host);
        }
        history
    }
}

impl HostHistory {
    fn of(entries: Vec<HostEntry>, stopped_at: &mut HashSet<Digest>) -> Self {
        let halt = entries.iter().fold(None, |halt, entry| match entry {
            HostEntry::Halted(kept) => halt.or(Some(*kept as usize)),
            HostEntry::Forgiven => None,
            _ => halt,
        });
        let (mut finished, mut begun) = (Vec::new(), IndexMap::<Digest, Begun>::new());
        for entry in entries {
            match entry {
                // What follows, such as an `always`, was done because of the failure.
                HostEntry::Finished { task, .. } if Some(finished.len()) == halt => {
                    stopped_at.insert(task.mark.own);
                    begun.entry(task.mark.own).and_modify(|begun| begun.uses = task.uses);
                    break;
                }
                HostEntry::Finished { after, task } => {
                    begun.shift_remove(&task.mark.own);
                    finished.push((after, task));
                }
                HostEntry::Progress(mark, progress) => {
                    let new = || Begun {
                        mark: mark.clone(),
                        list: None,
                        items: Vec::new(),
                        under_way: Vec::new(),
                        is_in_doubt: false,
                        uses: Vec::new(),
                    };
                    begun.entry(mark.own).or_insert_with(new).add(progress);
                }
                HostEntry::Halted(_) | HostEntry::Forgiven => {}
            }
        }
        stopped_at.extend(begun.keys());
        finished.sort_by_key(|(after, _)| *after);
        let begun = begun
            .into_values()
            .filter(|begun| !begun.items.is_empty() || !begun.under_way.is_empty() || begun.is_in_doubt);
        Self { finished: finished.into_iter().map(|(_, task)| task).collect(), begun: begun.collect() }
    }
}

impl Begun {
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
