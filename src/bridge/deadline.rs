//! A task's `timeout`, for filters, tests and lookups. They block, so no timer can drop them.

use std::time::{Duration, Instant};

tokio::task_local! {
    static DEADLINE: Deadline;
}

#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// 0 seconds means no limit.
    pub fn after(seconds: u64) -> Self {
        Self(Instant::now().checked_add(Duration::from_secs(seconds)).filter(|_| seconds > 0))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| deadline <= Instant::now())
    }

    pub fn limits<T>(self, work: impl FnOnce() -> T) -> T {
        DEADLINE.sync_scope(self, work)
    }

    pub fn limits_future<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        DEADLINE.scope(self, work)
    }

    pub(super) fn current() -> Option<Instant> {
        DEADLINE.try_with(|deadline| deadline.0).ok().flatten()
    }
}
