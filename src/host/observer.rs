//! Tells the report what is happening on a host.

use std::sync::Arc;

use crate::event::{Event, Events};

/// Smaller transfers are over too soon to show.
const PROGRESS_STEP: u64 = 1 << 20;

#[derive(Clone)]
pub struct Observer {
    pub events: Events,
    pub host: Arc<str>,
}

impl Observer {
    pub fn output(&self, stderr: bool, bytes: &[u8]) {
        self.events.emit(Event::Output { host: self.host.clone(), stderr, bytes: bytes.to_vec() });
    }

    pub fn progress(&self, path: &str, total: u64) -> Progress {
        Progress { observer: self.clone(), path: path.into(), done: 0, shown: 0, total }
    }
}

pub struct Progress {
    observer: Observer,
    path: String,
    done: u64,
    shown: u64,
    total: u64,
}

impl Progress {
    pub fn advance(&mut self, count: usize) {
        self.done = self.done.saturating_add(count as u64);
        if self.done - self.shown >= PROGRESS_STEP && self.done < self.total {
            self.show(self.done);
        }
    }

    fn show(&mut self, done: u64) {
        self.shown = done;
        let (host, path) = (self.observer.host.clone(), self.path.clone());
        self.observer.events.emit(Event::Transfer { host, path, done, total: self.total });
    }
}

impl Drop for Progress {
    /// Takes the bar away, however the transfer ended.
    fn drop(&mut self) {
        if self.shown > 0 {
            self.show(self.total);
        }
    }
}
