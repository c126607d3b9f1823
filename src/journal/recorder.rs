//! Notes what each host finishes: in memory until the run ends badly, or on disk as it goes.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use indexmap::IndexMap;

use super::digests::Digests;
use super::format::{Digest, Entry, Finished, HostEntry, Progress, Use};
use super::items::Item;
use super::sealed::Writer;
use super::stages::{Noted, Stages};
use super::store::Slot;
use super::values::{Outcome, StoredValue};
use crate::diagnostic::Diagnostic;
use crate::playbook::Task;
use crate::scope::Used;
use crate::value::Value;

/// How much a journal in memory may hold, in bytes.
const LARGEST: usize = 256 << 20;

/// An entry before the work of making digests, which a run that succeeds never needs.
pub enum Note {
    Finished { after: u32, is_once: bool, task: Arc<Task>, used: Arc<Used>, outcome: Outcome },
    Halted(u32),
    Forgiven,
    Step(Box<(Arc<Task>, Step)>),
}

impl Noted for Note {
    fn outcome(&mut self) -> Option<&mut Outcome> {
        if let Self::Finished { outcome, .. } = self { Some(outcome) } else { None }
    }
}

/// See `Progress`.
pub enum Step {
    Listed(Value, Used),
    Started(Item),
    Settled(Item),
    ItemFinished(Item, Outcome),
    InDoubt(bool),
}

/// Where a host stands. Each number is a count of its `Finished` entries.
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
    notes: Vec<Note>,
    stages: Stages,
}

type Positions = IndexMap<Arc<str>, Position, foldhash::fast::RandomState>;

fn position_in<'a>(hosts: &'a mut Positions, host: &Arc<str>) -> &'a mut Position {
    let index = hosts
        .get_index_of(host)
        .unwrap_or_else(|| hosts.insert_full(Arc::clone(host), Position::default()).0);
    &mut hosts[index]
}

enum Medium {
    Memory {
        weight: usize,
    },
    Disk(Box<Writer>),
    /// Why there is no journal.
    Lost(Diagnostic),
}

pub struct Recorder {
    slot: Slot,
    medium: Medium,
    seed: u64,
    answers: Vec<Entry>,
    hosts: Positions,
    last_used: Arc<Used>,
}

impl Recorder {
    pub fn new(slot: Slot, seed: u64) -> Self {
        let (answers, hosts) = Default::default();
        Self { slot, medium: Medium::Memory { weight: 0 }, seed, answers, hosts, last_used: Arc::default() }
    }

    /// From now on it writes as the run goes. `earlier` is what is kept of an earlier run.
    pub fn stream(&mut self, earlier: Vec<Entry>) -> Result<(), Diagnostic> {
        for entry in &earlier {
            if let Entry::OfHost(host, HostEntry::Finished { .. }) = entry {
                self.position(&host.as_str().into()).finished += 1;
            }
        }
        let start = Entry::Start { seed: self.seed, is_streamed: true };
        let writer =
            self.slot.write([start].into_iter().chain(earlier)).map_err(|error| self.failure(&error))?;
        self.medium = Medium::Disk(Box::new(writer));
        Ok(())
    }

    fn failure(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::io("write a journal in", self.slot.folder(), error)
    }

    pub fn flag_with_key(&self) -> String {
        self.slot.flag(true)
    }

    pub fn position(&mut self, host: &Arc<str>) -> &mut Position {
        position_in(&mut self.hosts, host)
    }

    pub fn shared(&mut self, used: Used) -> Arc<Used> {
        if !self.last_used.is_same(&used) {
            if let Medium::Memory { weight } = &mut self.medium {
                *weight += size_of_val(used.variables.as_slice());
            }
            self.last_used = Arc::new(used);
        }
        Arc::clone(&self.last_used)
    }

    pub fn answer(&mut self, name: &str, value: &Value) {
        let entry = Entry::Answer { name: name.into(), value: value.into() };
        match self.medium {
            Medium::Disk(_) => self.write(&entry, false),
            _ => self.answers.push(entry),
        }
    }

    /// Forgets the steps of a task that has succeeded.
    pub fn drop_steps(&mut self, host: &Arc<str>) {
        let notes = &mut self.position(host).notes;
        while notes.pop_if(|note| matches!(note, Note::Step(_))).is_some() {}
    }

    pub fn add(&mut self, host: &Arc<str>, note: Note, digests: &Digests) {
        match &mut self.medium {
            Medium::Memory { weight } if *weight > LARGEST => {
                self.hosts
                    .values_mut()
                    .for_each(|position| (position.notes, position.stages) = Default::default());
                let problem = Diagnostic::new(format!(
                    "the run's results exceed {} MiB, so it kept no journal",
                    LARGEST >> 20
                ));
                self.medium =
                    Medium::Lost(problem.hint("`--journal` writes one of any size as the run goes"));
            }
            Medium::Memory { weight } => {
                if let Note::Finished { outcome, .. } = &note {
                    *weight += size_of::<Note>() + outcome.weight();
                }
                let position = position_in(&mut self.hosts, host);
                position.notes.push(note);
                *weight = weight.saturating_sub(position.stages.pack(&mut position.notes));
            }
            Medium::Disk(_) => {
                // Whatever else is lost in a power cut is safe to do again.
                let is_urgent = matches!(&note, Note::Step(step) if matches!(step.1, Step::Started(_) | Step::InDoubt(true)));
                self.write(
                    &Entry::OfHost(host.to_string(), entry_of(&note, digests, &mut HashMap::new())),
                    is_urgent,
                );
            }
            Medium::Lost(_) => {}
        }
    }

    fn write(&mut self, entry: &Entry, is_urgent: bool) {
        let Medium::Disk(writer) = &mut self.medium else { return };
        if let Err(error) =
            writer.add(entry).and_then(|()| if is_urgent { writer.sync() } else { writer.flush() })
        {
            // With an entry missing, it would have a command repeated.
            self.slot.remove();
            self.medium = Medium::Lost(self.failure(&error));
        }
    }

    pub fn discard(&mut self) {
        self.slot.remove();
        // The process is about to end, and freeing the notes one by one would cost more than taking them did.
        std::mem::forget(std::mem::take(&mut self.hosts));
    }

    /// Gives the flag that resumes the run.
    pub fn save(&mut self, digests: &Digests) -> Result<String, Diagnostic> {
        self.write(&Entry::End, true);
        match &self.medium {
            Medium::Lost(problem) => return Err(problem.clone()),
            Medium::Disk(_) => {}
            Medium::Memory { .. } => {
                for position in self.hosts.values_mut() {
                    std::mem::take(&mut position.stages).unpack(&mut position.notes);
                }
                let mut known = HashMap::new();
                let notes = self
                    .hosts
                    .iter()
                    .flat_map(|(host, position)| position.notes.iter().map(move |note| (host, note)));
                let entries = notes
                    .map(|(host, note)| Entry::OfHost(host.to_string(), entry_of(note, digests, &mut known)));
                let start = Entry::Start { seed: self.seed, is_streamed: false };
                let all = [start]
                    .into_iter()
                    .chain(std::mem::take(&mut self.answers))
                    .chain(entries)
                    .chain([Entry::End]);
                self.slot.write(all).map_err(|error| self.failure(&error))?;
            }
        }
        Ok(self.slot.flag(false))
    }
}

/// `known` has the uses that are worked out already, by task and by the address of what was read.
fn entry_of(
    note: &Note,
    digests: &Digests,
    known: &mut HashMap<(u64, usize), Vec<(Use, Digest)>>,
) -> HostEntry {
    match note {
        Note::Finished { after, is_once, task, used, outcome } => {
            let uses = known
                .entry((task.id, Arc::as_ptr(used).addr()))
                .or_insert_with(|| digests.uses(task, used))
                .clone();
            HostEntry::Finished {
                after: *after,
                task: Finished { mark: digests.mark(task), is_once: *is_once, uses, result: outcome.into() },
            }
        }
        Note::Halted(kept) => HostEntry::Halted(*kept),
        Note::Forgiven => HostEntry::Forgiven,
        Note::Step(step) => {
            let (task, step) = &**step;
            let progress = match step {
                Step::Listed(items, used) => {
                    Progress::Listed(StoredValue::from(items), digests.uses(task, used))
                }
                Step::Started(item) => Progress::Started(item.mark()),
                Step::InDoubt(is) => Progress::InDoubt(*is),
                Step::Settled(item) => Progress::Settled(item.mark()),
                Step::ItemFinished(item, outcome) => Progress::ItemFinished(item.mark(), outcome.into()),
            };
            HostEntry::Progress(digests.mark(task), progress)
        }
    }
}
