//! Kills a worker that takes too long.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::pool::ProcessGroup;
use crate::scope::{Cancellation, Registration};

/// How long a worker may work in all, once the run is cancelled.
const GRACE: Duration = Duration::from_secs(5);

enum Order {
    Watch,
    Rest,
    Hurry,
}

pub struct Watchdog {
    orders: Sender<Order>,
    has_killed: Arc<AtomicBool>,
    _on_cancel: Registration,
}

impl Watchdog {
    pub fn start(group: ProcessGroup, limit: Option<Duration>, run: &Cancellation) -> io::Result<Self> {
        let ((orders, received), has_killed) = (mpsc::channel(), Arc::<AtomicBool>::default());
        let (hurry, flag) = (Sender::clone(&orders), Arc::clone(&has_killed));
        thread::Builder::new().spawn(move || {
            if runs_out(&received, limit) {
                flag.store(true, Ordering::SeqCst);
                group.kill();
            }
        })?;
        Ok(Self { orders, has_killed, _on_cancel: run.on_cancel(move || _ = hurry.send(Order::Hurry)) })
    }

    /// Times `work`, which has to end when the worker dies.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        // The thread is gone only once it has killed the worker.
        _ = self.orders.send(Order::Watch);
        let outcome = work();
        _ = self.orders.send(Order::Rest);
        outcome
    }

    pub fn has_killed(&self) -> bool {
        self.has_killed.load(Ordering::SeqCst)
    }
}

/// False once the watchdog is dropped.
fn runs_out(orders: &Receiver<Order>, limit: Option<Duration>) -> bool {
    let (mut since, mut grace): (Option<Instant>, Option<Duration>) = (None, None);
    loop {
        let left = since.zip(grace.or(limit)).map(|(since, allowed)| allowed.saturating_sub(since.elapsed()));
        match orders.recv_timeout(left.unwrap_or(Duration::MAX)) {
            Ok(Order::Watch) => since = Some(Instant::now()),
            Ok(Order::Rest) => {
                let spent = since.take().map_or(Duration::ZERO, |since| since.elapsed());
                grace = grace.map(|grace| grace.saturating_sub(spent));
            }
            Ok(Order::Hurry) => (since, grace) = (since.map(|_| Instant::now()), Some(GRACE)),
            Err(error) => return error == RecvTimeoutError::Timeout,
        }
    }
}
