//! Records what a run finishes, so that a later one can go on where it stopped.
//!
//! A resumed run plays the playbooks from the start, and takes the journal's result in place of each
//! finished task. So includes, blocks, handlers and the recap come about as they did.

mod digests;
mod format;
mod history;
mod items;
mod listing;
mod log;
mod note;
mod outcome;
mod pairing;
mod positions;
mod recorder;
mod recording;
mod replay;
mod results;
mod sealed;
mod stages;
mod store;
mod values;

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;

use self::digests::Digests;
pub use self::format::Use;
use self::format::{Entry, HostEntry};
use self::history::History;
pub use self::items::Item;
use self::pairing::{Kept, Pairing};
use self::recorder::Recorder;
pub use self::recording::Ending;
pub use self::replay::EarlierItems;
use self::store::Slot;
pub use self::store::Store;
use self::values::StoredValue;
use crate::config::Choice;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;
use crate::scope::FailedHosts;

/// One run's journal. Every method does nothing where it does not apply, so the executor need not ask.
pub struct Journal {
    digests: Digests,
    seed: u64,
    /// How many plays have started.
    play: AtomicUsize,
    recorder: Option<Mutex<Recorder>>,
    /// Only in a rehearsal.
    pairing: Option<Mutex<Pairing>>,
    /// What an earlier run did, and this one has yet to come to.
    earlier: Option<Mutex<HashMap<Arc<str>, Kept>>>,
    answers: Mutex<VecDeque<(String, StoredValue)>>,
    /// Made at the first failure, so that a run which succeeds pays nothing for it.
    failed: OnceLock<FailedHosts>,
    /// The lines of `outdated`, with their hosts.
    outdated: Mutex<IndexMap<String, IndexSet<Arc<str>>>>,
}

/// A journal that has been read, and is held against other runs.
pub struct Saved {
    slot: Slot,
    history: History,
}

impl Saved {
    pub fn read(store: Store, token: &str) -> Result<Self> {
        store.resume(token).map(|(slot, entries)| Self { slot, history: History::of(entries) })
    }

    pub fn seed(&self) -> u64 {
        self.history.seed
    }
}

/// What a rehearsal does not take of a `Saved`.
pub struct Stopped {
    slot: Slot,
    answers: Vec<(String, StoredValue)>,
    /// About what may make its results untrue.
    warnings: Vec<Diagnostic>,
}

impl Journal {
    /// For a run that cannot be resumed.
    pub fn off(project: &Arc<Project>) -> Self {
        Self {
            digests: Digests::new(project),
            seed: project.scope.seed(),
            play: AtomicUsize::new(0),
            recorder: None,
            pairing: None,
            earlier: None,
            answers: Mutex::default(),
            failed: OnceLock::new(),
            outdated: Mutex::default(),
        }
    }

    /// For a run from the start. If it writes as it goes, this also gives the flag that resumes it.
    pub fn begin(project: &Arc<Project>, store: Store) -> Result<(Self, Option<String>)> {
        let journal = Self::off(project);
        let mut recorder = Recorder::new(store.begin()?, journal.seed);
        let flag = project
            .settings
            .resume
            .streams
            .then(|| recorder.stream(Vec::new()).map(|()| recorder.flag_with_key()));
        Ok((Self { recorder: Some(Mutex::new(recorder)), ..journal }, flag.transpose()?))
    }

    /// For a run that only pairs the saved results with the tasks.
    pub fn rehearsal(project: &Arc<Project>, saved: Saved) -> Result<(Self, Stopped)> {
        let (Saved { slot, mut history }, choices) = (saved, &project.settings.resume);
        if let Some(name) = &choices.at {
            history.go_back_to(name)?;
        }
        let warnings = [slot.overtaken(), history.ignored_failures(), history.cleanups()];
        let warnings = warnings.into_iter().flatten().collect();
        match choices.on_command {
            None => history.under_way().map_or(Ok(()), Err)?,
            Some(Choice::Again) => history
                .hosts
                .values_mut()
                .flat_map(|past| &mut past.begun)
                .for_each(|it| it.under_way.clear()),
            Some(Choice::Keep) => {}
        }
        let answers = std::mem::take(&mut history.answers);
        let journal = Self {
            earlier: Some(Mutex::default()),
            answers: Mutex::new(answers.clone().into()),
            pairing: Some(Mutex::new(Pairing::new(history, choices.on_change))),
            ..Self::off(project)
        };
        Ok((journal, Stopped { slot, answers, warnings }))
    }

    /// For the run that follows a rehearsal. It writes as it goes, or the old journal would outlive its truth.
    pub fn resume(project: &Arc<Project>, rehearsal: &Self, stopped: Stopped) -> Result<Self> {
        let over = || Pairing::new(History::default(), None);
        let pairing = rehearsal
            .pairing
            .as_ref()
            .map_or_else(over, |pairing| std::mem::replace(&mut pairing.lock(), over()));
        let (kept, warning) = pairing.finish()?;
        warning.into_iter().chain(stopped.warnings).for_each(|warning| project.events.warn(warning));
        let mut entries: Vec<_> =
            stopped.answers.iter().cloned().map(|(name, value)| Entry::Answer { name, value }).collect();
        for (host, kept) in &kept {
            let finished = kept
                .finished
                .iter()
                .map(|(_, index, task)| HostEntry::Finished { after: index + 1, task: task.clone() });
            let begun = kept.begun.iter().flat_map(|(_, begun)| begun.entries());
            entries.extend(finished.chain(begun).map(|entry| Entry::OfHost(host.to_string(), entry)));
        }
        let count: usize = kept.values().map(|kept| kept.finished.len()).sum();
        let mut recorder = Recorder::new(stopped.slot, rehearsal.seed);
        recorder.stream(entries)?;
        project
            .events
            .say(0, format!("Resuming after {count} finished task{}", if count == 1 { "" } else { "s" }));
        Ok(Self {
            recorder: Some(Mutex::new(recorder)),
            earlier: Some(Mutex::new(kept.into_iter().collect())),
            answers: Mutex::new(stopped.answers.into()),
            ..Self::off(project)
        })
    }

    /// Removes the journal after a run that succeeded. Otherwise saves it, and gives the flag that resumes the run.
    pub fn close(&self, has_succeeded: bool) -> Option<Result<String, Diagnostic>> {
        let mut recorder = self.recorder.as_ref()?.lock();
        if has_succeeded {
            recorder.discard();
            return None;
        }
        Some(recorder.save(&self.digests))
    }

    /// The warning about results that a resumed run has not come to, although its rehearsal did.
    pub fn unreached(&self) -> Option<Diagnostic> {
        let earlier = self.earlier.as_ref()?.lock();
        let tasks =
            earlier.iter().flat_map(|(host, kept)| kept.finished.iter().map(move |(.., task)| (host, task)));
        let problem = Diagnostic::new("an unbroken run would not have run these tasks on these hosts");
        listing::of_tasks(
            problem,
            tasks.filter(|(_, task)| task.result.has_changed()).map(|(host, task)| (&task.mark, host)),
        )
    }

    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    pub fn is_rehearsal(&self) -> bool {
        self.pairing.is_some()
    }

    /// Whether there was an earlier run.
    pub fn is_resumed(&self) -> bool {
        self.earlier.is_some()
    }

    pub fn start_play(&self) {
        self.play.fetch_add(1, Ordering::Relaxed);
    }

    /// Sorts hosts at random, and in the same way when the run is resumed.
    pub fn lot(&self, host: &str) -> impl Ord + use<> {
        digests::of_bytes(format!("{} {} {host}", self.seed, self.play.load(Ordering::Relaxed)).as_bytes())
    }
}
