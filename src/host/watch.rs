//! Looks again at the file being edited at the end of a round trip, so that an edit which follows at
//! once and changes nothing needs no round trip of its own.
//!
//! Nothing is assumed: the look comes after the last thing that may have changed anything on any
//! host, and is used only for a moment. It is as if the edit had run right then.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::batch::{Operation, Reply, Step, Stop};
use super::{Algorithm, Become, Change, Content, Expect, FileInfo, HostPath, Inspect, Write};
use crate::diagnostic::Result;

/// On a quicker link, the extra look costs more than it saves.
const SLOW_LINK: Duration = Duration::from_millis(20);
/// Shorter than anything that could reach the host by another way over such a link.
const FRESH: Duration = Duration::from_millis(20);
const LARGEST: u64 = 16 << 10;
/// A file that has not been edited for this many looks is let go.
const LOOKS: u32 = 3;

/// Counts the replies, from all hosts, after which something may have changed.
pub type Disturbances = Arc<AtomicU64>;

pub struct Watch {
    disturbances: Disturbances,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    quickest_trip: Option<Duration>,
    path: HostPath,
    looks_left: u32,
    sighting: Option<Sighting>,
}

struct Sighting {
    path: HostPath,
    seen_as: Option<Become>,
    file: FileInfo,
    at: Instant,
    disturbances: u64,
}

/// One round trip, as far as the watch cares.
pub struct Trip<'a> {
    watch: &'a Watch,
    started: Instant,
    /// The count, if only this trip adds to it.
    disturbances: u64,
}

impl Watch {
    pub fn new(disturbances: Disturbances) -> Self {
        Self { disturbances, state: Mutex::default() }
    }

    pub fn set(&self, path: &HostPath) {
        let mut state = self.state.lock();
        (state.path, state.looks_left) = (path.clone(), LOOKS);
    }

    /// The look to add to these steps, if it may pay.
    pub fn look_after(&self, steps: &[Step]) -> Option<Step> {
        let mut state = self.state.lock();
        let may_pay = match &steps.last()?.operation {
            Operation::Inspect(Inspect { path, .. }) | Operation::Write(Write { path, .. }) => {
                *path == state.path
            }
            other => matches!(other, Operation::Command(_)),
        };
        if !may_pay || state.quickest_trip? < SLOW_LINK {
            return None;
        }
        state.looks_left = state.looks_left.checked_sub(1)?;
        let look = Inspect { content_up_to: Some(LARGEST), ..Inspect::new(&state.path) };
        Some(Step { operation: look.into(), stop: Stop::Never })
    }

    pub fn trip(&self) -> Trip<'_> {
        Trip { watch: self, started: Instant::now(), disturbances: self.disturbances.load(Ordering::SeqCst) }
    }

    /// The answer to a write that the last look shows to be needless.
    pub fn answer(&self, write: &Write, escalation: &Option<Become>) -> Option<Change> {
        let state = self.state.lock();
        let Sighting { path, seen_as, file, at, disturbances } = state.sighting.as_ref()?;
        let (Expect::Content(old), Content::Bytes(new)) = (&write.expect, &write.content) else {
            return None;
        };
        let is_fresh = at.elapsed() < FRESH && *disturbances == self.disturbances.load(Ordering::SeqCst);
        let is_needless = old == new && file.content.as_ref() == Some(new) && write.attributes.hold_for(file);
        (is_fresh && *path == write.path && seen_as == escalation && is_needless).then(|| Change {
            before: Some(file.clone()),
            after: Some(file.clone()),
            checksum: Some(Algorithm::Sha1.of(new)),
            ..Change::default()
        })
    }
}

impl Trip<'_> {
    pub fn note(&mut self, reply: &Result<Reply>) {
        let is_harmless = match reply {
            Ok(Reply::File(_) | Reply::Tree(_)) => true,
            Ok(Reply::Change(change)) => !change.changed() && change.declined.is_none(),
            _ => false,
        };
        if !is_harmless {
            self.disturbances += 1;
            self.watch.disturbances.fetch_add(1, Ordering::SeqCst);
        }
    }

    pub fn saw(&self, look: &Step, escalation: &Option<Become>, reply: Result<Reply>) {
        let (Operation::Inspect(look), Ok(Reply::File(file))) = (&look.operation, reply) else { return };
        self.watch.state.lock().sighting = file.map(|file| Sighting {
            path: look.path.clone(),
            seen_as: escalation.clone(),
            file,
            at: Instant::now(),
            disturbances: self.disturbances,
        });
    }

    pub fn finish(self) {
        let (mut state, took) = (self.watch.state.lock(), self.started.elapsed());
        state.quickest_trip = Some(state.quickest_trip.map_or(took, |quickest| quickest.min(took)));
    }
}
