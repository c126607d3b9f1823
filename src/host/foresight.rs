//! Ends a round trip with a look at what the next tasks will ask about, so that those which only read,
//! or find nothing to change, need no round trip of their own.
//!
//! Nothing is assumed: the look comes after the last thing that may have changed anything on any
//! host, and is used only for a moment. It is as if those tasks had run right then.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Become;
use super::batch::{Operation, Reply, Step};
use super::sightings::{Look, Sightings};
use crate::diagnostic::Result;

/// On a quicker link, looking ahead costs more than it saves.
const SLOW_LINK: Duration = Duration::from_millis(20);
/// A look serves for half a round trip, within these bounds, since the host has a life of its own.
const FRESH: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(250)];
/// The most tasks that are looked ahead to while the run finds everything in order.
const LONG_REACH: usize = 12;

/// Counts the moments at which something may have changed. Any two hosts may share their files.
static DISTURBANCES: AtomicU64 = AtomicU64::new(0);

/// Outdates every look. For whatever acts on the world other than through a `Host`.
pub fn note_disturbance() {
    DISTURBANCES.fetch_add(1, Ordering::SeqCst);
}

/// Gives the looks for so many of the next tasks that need the host.
type Guess = Box<dyn Fn(usize) -> Vec<Look> + Send + Sync>;

/// What a task knows of those that follow it. A wrong guess costs time, and nothing else.
pub struct Outlook {
    guess: Guess,
    /// No other host runs the task.
    is_alone: bool,
    was_consulted: AtomicBool,
}

impl Outlook {
    pub fn new(is_alone: bool, guess: impl Fn(usize) -> Vec<Look> + Send + Sync + 'static) -> Self {
        Self { guess: Box::new(guess), is_alone, was_consulted: false.into() }
    }
}

#[derive(Default)]
pub struct Foresight {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    quickest_trip: Option<Duration>,
    /// The last request about a file changed it, so the next probably will.
    is_changing: bool,
    last: Option<Survey>,
}

struct Survey {
    sightings: Sightings,
    seen_as: Option<Become>,
    at: Instant,
    disturbances: u64,
}

/// One round trip, as far as foresight cares.
pub struct Trip<'a> {
    foresight: &'a Foresight,
    started: Instant,
    /// The count, if only this trip adds to it.
    disturbances: u64,
    sightings: Sightings,
}

impl Foresight {
    /// The looks that may pay after these steps.
    pub fn looks_after(&self, steps: &[Step], outlook: &Outlook) -> Vec<Step> {
        let (quickest_trip, is_changing) = {
            let state = self.state.lock();
            (state.quickest_trip, state.is_changing)
        };
        let runs_command = |step: &Step| matches!(&step.operation, Operation::Command(it) if !it.is_probe);
        let reach = match () {
            () if steps.is_empty() || quickest_trip.is_some_and(|it| it < SLOW_LINK) => return Vec::new(),
            // What the other hosts do would outdate the look.
            () if !outlook.is_alone && (is_changing || steps.iter().any(runs_command)) => return Vec::new(),
            // Only the look of a task's last round trip is of use, and there is no telling which that is.
            () if outlook.was_consulted.swap(true, Ordering::Relaxed) || is_changing => 1,
            () => LONG_REACH,
        };
        Sightings::steps_for((outlook.guess)(reach))
    }

    pub fn trip(&self) -> Trip<'_> {
        self.state.lock().last = None;
        let disturbances = DISTURBANCES.load(Ordering::SeqCst);
        Trip { foresight: self, started: Instant::now(), disturbances, sightings: Sightings::default() }
    }

    /// The replies to all of these steps, if the last look has them.
    pub fn answer(&self, steps: &[Step], become_: &Option<Become>) -> Option<Vec<Reply>> {
        let mut state = self.state.lock();
        let fresh = (state.quickest_trip? / 2).clamp(FRESH[0], FRESH[1]);
        let survey = state.last.as_ref().filter(|survey| {
            survey.at.elapsed() < fresh
                && survey.disturbances == DISTURBANCES.load(Ordering::SeqCst)
                && survey.seen_as == *become_
                && !steps.is_empty()
        })?;
        let replies: Vec<_> =
            steps.iter().map(|step| survey.sightings.answer(&step.operation)).collect::<Option<_>>()?;
        state.is_changing &= !replies.iter().any(|reply| matches!(reply, Reply::Change(_)));
        Some(replies)
    }
}

impl Trip<'_> {
    /// Takes the reply to one of the task's own steps.
    pub fn note(&mut self, reply: &Result<Reply>, operation: &Operation) {
        let is_harmless = match (reply, operation) {
            (Ok(Reply::File(_) | Reply::Tree(_)), _) => true,
            (Ok(Reply::Output(output)), Operation::Command(it)) => it.is_probe || output.not_run.is_some(),
            (Ok(Reply::Change(change)), _) => {
                self.foresight.state.lock().is_changing = change.changed();
                // Times are not among the attributes that `changed` compares.
                !change.changed() && change.declined.is_none() && !matches!(operation, Operation::Touch(_))
            }
            _ => false,
        };
        if !is_harmless {
            self.disturbances += 1;
            note_disturbance();
        }
    }

    /// Takes the reply to a look.
    pub fn saw(&mut self, look: &Operation, reply: Result<Reply>) {
        self.sightings.add(look, reply);
    }

    pub fn finish(self, become_: &Option<Become>) {
        let (mut state, took) = (self.foresight.state.lock(), self.started.elapsed());
        state.quickest_trip = Some(state.quickest_trip.map_or(took, |quickest| quickest.min(took)));
        state.last = Some(Survey {
            sightings: self.sightings,
            seen_as: become_.clone(),
            at: Instant::now(),
            disturbances: self.disturbances,
        });
    }
}
