//! Tells the report what is happening on a host.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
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

    pub fn transaction(&self) -> Transaction<'_> {
        Transaction(Some(self))
    }

    pub fn progress(&self, path: &str, total: u64) -> Progress {
        Progress { observer: self.clone(), path: path.into(), done: 0, shown: 0, total }
    }
}

/// Warns if it is dropped before the transaction is known to have ended.
pub struct Transaction<'a>(Option<&'a Observer>);

impl Transaction<'_> {
    pub fn ended(mut self) {
        self.0 = None;
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let Some(Observer { events, host }) = self.0 else { return };
        let warning = Diagnostic::new(format!("a package transaction on {host} was left to run to its end"));
        events.warn(warning.hint("let it finish before you restart the host; its result is not reported"));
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
