//! Notes what each host finishes: in memory until the run ends badly, or on disk as it goes.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::digests::Digests;
use super::format::{Entry, HostEntry};
use super::log::Log;
use super::note::{Note, Step};
use super::positions::{Position, Positions};
use super::sealed::Writer;
use super::stages::Stages;
use super::store::Slot;
use super::values::StoredValue;
use crate::diagnostic::Diagnostic;
use crate::scope::{HostvarsReads, Used};
use crate::template::Templar;

/// How much a journal in memory may hold, in bytes.
const LARGEST: usize = 256 << 20;

#[derive(Default)]
struct Memory {
    log: Log,
    /// How many of its notes the positions have counted. Only a failure needs them to.
    counted: usize,
    /// The steps of each host's current task, which are needed only if that does not succeed.
    steps: HashMap<Arc<str>, Vec<Note>>,
    stages: Stages,
    weight: usize,
    weight_of_hostvars: usize,
}

impl Memory {
    fn take_steps(&mut self, host: &str) -> Vec<Note> {
        // `remove` would hash the name even so.
        if self.steps.is_empty() { Vec::new() } else { self.steps.remove(host).unwrap_or_default() }
    }

    fn add(&mut self, host: &Arc<str>, mut note: Note, templar: &Templar) {
        if matches!(note, Note::Step(_)) {
            return self.steps.entry(Arc::clone(host)).or_default().push(note);
        }
        self.take_steps(host).into_iter().for_each(|step| self.log.push(host, step));
        if let Some(outcome) = note.outcome() {
            self.weight += size_of::<Note>() + outcome.weight();
            self.weight = self.weight.saturating_sub(self.stages.pack(&mut self.log, host, outcome, templar));
        }
        self.log.push(host, note);
    }
}

enum Medium {
    Memory(Memory),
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
        Self {
            slot,
            medium: Medium::Memory(Memory::default()),
            seed,
            answers,
            hosts,
            last_used: Arc::default(),
        }
    }

    /// From now on it writes as the run goes. `earlier` is what is kept of an earlier run.
    pub fn stream(&mut self, earlier: Vec<Entry>) -> Result<(), Diagnostic> {
        for entry in &earlier {
            if let Entry::OfHost(host, HostEntry::Finished { .. }) = entry {
                self.hosts.count(&host.as_str().into());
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
        if let Medium::Memory(Memory { log, counted, .. }) = &mut self.medium {
            let finished = log.since(*counted).filter(|(_, note)| matches!(note, Note::Finished { .. }));
            finished.for_each(|(host, _)| self.hosts.count(host));
            *counted = log.len();
        }
        self.hosts.of(host)
    }

    /// Forgets the steps of a task that has succeeded.
    pub fn drop_steps(&mut self, host: &str) {
        if let Medium::Memory(memory) = &mut self.medium {
            memory.take_steps(host);
        }
    }

    pub fn shared(&mut self, used: &Used, hostvars: &HostvarsReads) -> Arc<Used> {
        if !self.last_used.is_same(used) {
            if let Medium::Memory(memory) = &mut self.medium {
                memory.weight += size_of_val(&used.variables[..]) + size_of_val(&used.hostvars[..]);
                memory.weight_of_hostvars = hostvars.weight();
            }
            // A copy has no spare room, and leaves the next task the memory that is in use already.
            self.last_used = Arc::new(used.clone());
        }
        Arc::clone(&self.last_used)
    }

    pub fn answer(&mut self, name: &str, value: StoredValue) {
        let entry = Entry::Answer { name: name.into(), value };
        match self.medium {
            Medium::Disk(_) => self.write(&entry, false),
            _ => self.answers.push(entry),
        }
    }

    pub fn add(&mut self, host: &Arc<str>, note: Note, digests: &Digests) {
        match &mut self.medium {
            Medium::Memory(memory) if memory.weight + memory.weight_of_hostvars > LARGEST => {
                let problem = Diagnostic::new(format!(
                    "the run's results exceed {} MiB, so it kept no journal",
                    LARGEST >> 20
                ));
                self.medium =
                    Medium::Lost(problem.hint("`--journal` writes one of any size as the run goes"));
            }
            Medium::Memory(memory) => memory.add(host, note, digests.templar()),
            Medium::Disk(_) => {
                if matches!(note, Note::Finished { .. }) {
                    self.hosts.count(host);
                }
                // Whatever else is lost in a power cut is safe to do again.
                let is_urgent = matches!(&note, Note::Step(step) if matches!(step.1, Step::Started(_) | Step::InDoubt(true)));
                self.write(&Entry::OfHost(host.to_string(), note.entry(digests, &mut None)), is_urgent);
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
        if let Medium::Memory(memory) = &mut self.medium {
            std::mem::forget(std::mem::take(memory));
        }
    }

    /// Gives the flag that resumes the run.
    pub fn save(&mut self, digests: &Digests) -> Result<String, Diagnostic> {
        self.write(&Entry::End, true);
        match &mut self.medium {
            Medium::Lost(problem) => return Err(problem.clone()),
            Medium::Disk(_) => {}
            Medium::Memory(Memory { log, stages, steps, .. }) => {
                std::mem::take(stages).unpack(log, digests.templar());
                let mut latest = None;
                let steps = steps.iter().flat_map(|(host, steps)| steps.iter().map(move |step| (host, step)));
                let notes = log.since(0).map(|(host, note)| (host, note)).chain(steps);
                let entries = notes
                    .map(|(host, note)| Entry::OfHost(host.to_string(), note.entry(digests, &mut latest)));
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
