//! When to stop listening to what a finished command has left holding its output.

use std::time::Duration;

use tokio::time::Instant;

use super::observer::Observer;
use crate::diagnostic::Diagnostic;

/// As in Ansible.
const SILENCE: Duration = Duration::from_secs(1);
/// Ansible would wait for ever on a daemon that keeps printing.
const LONGEST: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Linger {
    ended: Instant,
    heard: Instant,
}

impl Linger {
    pub fn from_now() -> Self {
        Self { ended: Instant::now(), heard: Instant::now() }
    }

    pub fn hear(&mut self) {
        self.heard = Instant::now();
    }

    pub fn deadline(self) -> Instant {
        (self.heard + SILENCE).min(self.ended + LONGEST)
    }

    pub fn end(self, Observer { events, host }: &Observer) {
        if self.heard + SILENCE > self.deadline() {
            let seconds = LONGEST.as_secs();
            let message =
                format!("a command on {host} left a program that still printed after {seconds} seconds");
            events.warn(
                Diagnostic::new(message).hint("its output was closed, which may end it; send that to a file"),
            );
        }
    }
}
