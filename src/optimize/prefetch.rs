//! Ends a round trip with a look at what the next tasks will ask about. Those that only read, or find
//! nothing to change, then need no round trip of their own.
//!
//! The look comes after the task's own requests. It serves the same user, for at most half a round
//! trip, and only while nothing has been changed on any machine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::prefetch_cache::{self, PrefetchCache};
use super::prefetch_plan::PrefetchPlan;
use crate::diagnostic::Result;
use crate::host::{Become, Deliver, Host, HostPath, Operation, Reply, Sender, Step};
use crate::scope::TaskScope;

/// On a quicker link, prefetching costs more than it saves.
const SLOW_LINK: Duration = Duration::from_millis(20);
/// The least and the most time for which a look serves. Other programs on the host may change its files.
const FRESH: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(250)];
/// The most tasks that are prefetched for while the run finds everything in order.
const LONG_REACH: usize = 12;

/// What prefetching knows of one connection.
#[derive(Default)]
pub struct Link(Mutex<LinkState>);

#[derive(Default)]
struct LinkState {
    quickest_trip: Option<Duration>,
    /// The last request about a file changed it, so the next probably will.
    is_changing: bool,
    /// The task whose request was the last to bring a look.
    last_task: Option<u64>,
    last: Option<Prefetched>,
    /// Files that tasks were given from the cache. The next trip reads them, which sets their access times.
    unread: Vec<HostPath>,
}

struct Prefetched {
    cache: PrefetchCache,
    become_: Option<Become>,
    at: Instant,
    /// The run's count of changes, if only the trip that brought this has added to it.
    changes: u64,
    generation: u64,
}

/// Stands in front of every connection, since it has to see each change. Only some tasks have a plan.
pub struct Prefetch {
    pub host: Host,
    pub link: Arc<Link>,
    pub plan: Option<PrefetchPlan>,
    pub run: TaskScope,
}

impl Prefetch {
    /// The reply to this step, if the last look has it and is still good.
    fn cached(&self, step: &Step, become_: &Option<Become>) -> Option<Reply> {
        let state = &mut *self.link.0.lock();
        let fresh = (state.quickest_trip? / 2).clamp(FRESH[0], FRESH[1]);
        let last = state.last.as_mut()?;
        let is_good = last.at.elapsed() < fresh
            && last.changes == self.run.changes()
            && last.generation == self.host.connection().generation()
            && last.become_ == *become_;
        if !is_good {
            return None;
        }
        let reply = last.cache.answer(&step.operation)?;
        state.unread.extend(last.cache.note_read(&step.operation));
        state.is_changing &= !matches!(reply, Reply::Change(_));
        Some(reply)
    }

    /// How many of the next tasks it may pay to look at after these steps.
    fn reach(&self, steps: &[Step], plan: &PrefetchPlan) -> usize {
        let mut state = self.link.0.lock();
        if steps.is_empty() || state.quickest_trip.is_some_and(|quickest| quickest < SLOW_LINK) {
            return 0;
        }
        let runs_command = |step: &Step| matches!(&step.operation, Operation::Command(it) if !it.is_probe);
        // What the other hosts do would outdate the look.
        if !plan.0.is_alone && (state.is_changing || steps.iter().any(runs_command)) {
            return 0;
        }
        // Only the look of a task's last round trip is of use, and there is no telling which that is.
        let is_first_trip = state.last_task.replace(plan.0.task.id) != Some(plan.0.task.id);
        if !is_first_trip || state.is_changing { 1 } else { LONG_REACH }
    }

    fn looks_after(&self, steps: &[Step]) -> Vec<Step> {
        let Some(plan) = &self.plan else { return Vec::new() };
        let reach = self.reach(steps, plan);
        if reach == 0 {
            return Vec::new();
        }
        let mut looks = prefetch_cache::steps_for(plan.looks(reach));
        looks.iter_mut().for_each(|look| self.host.add_environment(&mut look.operation));
        looks
    }

    /// Takes the reply to one of the task's own steps.
    fn may_have_changed(&self, operation: &Operation, reply: &Result<Reply>) -> bool {
        match (reply, operation) {
            (Ok(Reply::File(_) | Reply::Tree(_)), _) => false,
            (Ok(Reply::Output(output)), Operation::Command(it)) => !it.is_probe && output.not_run.is_none(),
            (Ok(Reply::Change(change)), _) => {
                self.link.0.lock().is_changing = change.changed();
                // Times are not among the attributes that `changed` compares.
                change.changed() || change.declined.is_some() || matches!(operation, Operation::Touch(_))
            }
            _ => true,
        }
    }

    async fn round_trip(&self, own: &[Step], become_: &Option<Become>, deliver: Deliver<'_>) -> Result<()> {
        let unread = {
            let mut state = self.link.0.lock();
            state.last = None;
            std::mem::take(&mut state.unread)
        };
        let before = Vec::from_iter(prefetch_cache::reading(&unread));
        let steps = [&before, own, &self.looks_after(own)].concat();
        let own_steps = before.len()..before.len() + own.len();
        let (started, generation) = (Instant::now(), self.host.connection().generation());
        let (mut cache, mut changes, mut answered) = (PrefetchCache::default(), self.run.changes(), 0);
        let mut observe = |reply: Result<Reply>| {
            let Some(Step { operation, .. }) = steps.get(answered) else { return };
            if own_steps.contains(&answered) {
                if self.may_have_changed(operation, &reply) {
                    self.run.note_change();
                    changes += 1;
                }
                deliver(reply);
            } else if answered >= own_steps.end {
                cache.add(operation, reply);
            }
            answered += 1;
        };
        if let Err(error) = self.host.sender().send(&steps, become_, &mut observe).await {
            self.run.note_change();
            // The task may have had its answers, with only the looks lost, as after a reboot.
            let has_answers = own_steps.end < steps.len() && answered >= own_steps.end;
            return if has_answers { Ok(()) } else { Err(error) };
        }
        let (mut state, took) = (self.link.0.lock(), started.elapsed());
        state.quickest_trip = Some(state.quickest_trip.map_or(took, |quickest| quickest.min(took)));
        state.last =
            Some(Prefetched { cache, become_: become_.clone(), at: Instant::now(), changes, generation });
        Ok(())
    }
}

impl Sender for Prefetch {
    fn send<'a>(
        &'a self,
        mut steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            while let Some((step, rest)) = steps.split_first()
                && let Some(reply) = self.cached(step, become_)
            {
                let reply = Ok(reply);
                let is_over = rest.is_empty() || step.stop.applies_to(&reply);
                deliver(reply);
                if is_over {
                    return Ok(());
                }
                steps = rest;
            }
            self.round_trip(steps, become_, deliver).await
        })
    }

    fn guess_content(&self, path: &HostPath) -> Option<Arc<[u8]>> {
        self.host.sender().guess_content(path)
    }
}
