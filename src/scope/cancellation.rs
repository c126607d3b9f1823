//! Ends work that blocks its thread, which dropping a future cannot do.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::diagnostic::{Diagnostic, Result};

/// The run's is cancelled by a signal, and a task's also by its `timeout`.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    actions: HashMap<u64, Box<dyn FnOnce() + Send>>,
    last_id: u64,
    /// The parent cancels this one for as long as it lives.
    link: Option<Registration>,
}

/// Withdraws an action when it is dropped.
pub struct Registration {
    state: Weak<Mutex<State>>,
    id: u64,
}

impl Cancellation {
    pub fn child(&self) -> Self {
        let child = Self::default();
        let weak = Arc::downgrade(&child.0);
        let link = self.on_cancel(move || weak.upgrade().into_iter().for_each(|child| Self(child).cancel()));
        child.0.lock().link = Some(link);
        child
    }

    /// Returns once every registered action has run.
    pub fn cancel(&self) {
        let actions = {
            let mut state = self.0.lock();
            state.is_cancelled = true;
            std::mem::take(&mut state.actions)
        };
        actions.into_values().for_each(|action| action());
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    /// Whether this is a task's own, which has a time limit.
    pub fn has_parent(&self) -> bool {
        self.0.lock().link.is_some()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(stopped()) } else { Ok(()) }
    }

    /// Runs `action` on cancellation, or at once if that has happened.
    #[must_use]
    pub fn on_cancel(&self, action: impl FnOnce() + Send + 'static) -> Registration {
        let mut state = self.0.lock();
        state.last_id += 1;
        let id = state.last_id;
        if state.is_cancelled {
            drop(state);
            action();
        } else {
            state.actions.insert(id, Box::new(action));
        }
        Registration { state: Arc::downgrade(&self.0), id }
    }
}

pub fn stopped() -> Diagnostic {
    Diagnostic::new("the task was stopped")
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(state) = self.state.upgrade() {
            state.lock().actions.remove(&self.id);
        }
    }
}
