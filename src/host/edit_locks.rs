//! Makes hosts that edit files on the same machine take turns.
//!
//! A lock covers a whole machine, because links give one file many paths and a crontab has none.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

/// The run's locks, by `Platform::machine`.
#[derive(Default)]
pub struct EditLocks(Mutex<HashMap<String, Arc<Machine>>>);

#[derive(Default)]
struct Machine {
    queue: Arc<tokio::sync::Mutex<()>>,
    holder: Mutex<Weak<Holder>>,
}

struct Holder {
    host_name: Arc<str>,
    _guard: OwnedMutexGuard<()>,
}

/// Dropping it lets the next host edit.
#[must_use]
pub struct EditLock {
    _holder: Arc<Holder>,
}

impl EditLocks {
    /// Waits until no other inventory host is editing on the machine.
    ///
    /// A host that has the lock gets it again at once. The items of its loop keep their order by
    /// themselves, and could not share a round trip if each waited for the one before.
    pub async fn lock(&self, machine: &str, host_name: &Arc<str>) -> EditLock {
        let machine = Arc::clone(self.0.lock().entry(machine.to_owned()).or_default());
        let current = machine.holder.lock().upgrade();
        if let Some(holder) = current.filter(|holder| holder.host_name == *host_name) {
            return EditLock { _holder: holder };
        }
        let guard = Arc::clone(&machine.queue).lock_owned().await;
        let holder = Arc::new(Holder { host_name: Arc::clone(host_name), _guard: guard });
        *machine.holder.lock() = Arc::downgrade(&holder);
        EditLock { _holder: holder }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn only_another_host_on_the_same_machine_waits() {
        let locks = EditLocks::default();
        let try_lock = |machine: &str, host: &str| locks.lock(machine, &host.into()).now_or_never();
        let held = [try_lock("balancer", "web1"), try_lock("balancer", "web1")];
        assert!(held.iter().all(Option::is_some));
        assert!(try_lock("database", "web2").is_some());
        assert!(try_lock("balancer", "web2").is_none());
        drop(held);
        assert!(try_lock("balancer", "web2").is_some());
    }
}
