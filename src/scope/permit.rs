//! The way from a template to the clock, to processes and to anything else that waits.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::{Weak, mpsc};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{TaskScope, cancellation};
use crate::diagnostic::{Diagnostic, Result};

/// Shows that the task's turn has come, and that it has not been cancelled.
pub struct Permit<'a>(&'a TaskScope);

impl<'a> Permit<'a> {
    pub(super) fn new(scope: &'a TaskScope) -> Self {
        Self(scope)
    }

    pub fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }

    pub fn fill_randomly(&self, bytes: &mut [u8]) -> Result<()> {
        getrandom::fill(bytes).map_err(|error| Diagnostic::new(format!("cannot get random bytes: {error}")))
    }

    /// Blocks this thread while other hosts go on. `work` may change anything, and has to heed cancellation.
    pub fn wait<T>(&self, work: impl FnOnce() -> T) -> T {
        if let Some(waiter) = self.0.0.waiter.as_ref().and_then(Weak::upgrade) {
            waiter.move_on();
        }
        self.0.note_change();
        let outcome = tokio::task::block_in_place(work);
        self.0.note_change();
        outcome
    }

    /// Waits for a future in the same way. Cancellation drops it.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let _stop = self.0.cancellation().on_cancel(move || _ = stop.send(()));
        let racing = async {
            tokio::select! {
                ready = future => Ok(ready),
                _ = stopped => Err(cancellation::stopped()),
            }
        };
        self.wait(|| tokio::runtime::Handle::current().block_on(racing))
    }

    /// Runs a program on the controller and takes its standard output. Cancellation kills it.
    pub fn output(&self, command: &mut Command, input: Vec<u8>) -> io::Result<Output> {
        let cancellation = self.0.cancellation();
        // In a group of its own a program cannot ask at the terminal, as a password manager may have to.
        let has_own_group = cancellation.has_parent() || std::fs::File::open("/dev/tty").is_err();
        if has_own_group {
            command.process_group(0);
        }
        self.wait(|| {
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let (pid, (ended, ending)) = (Pid::from_child(&child), mpsc::channel());
            let stopped = ended.clone();
            let _kill = cancellation.on_cancel(move || {
                // It fails only if the program has just ended.
                _ = if has_own_group {
                    kill_process_group(pid, Signal::KILL)
                } else {
                    kill_process(pid, Signal::KILL)
                };
                _ = stopped.send(Err(io::ErrorKind::Interrupted.into()));
            });
            // What the program started may outlive it and hold its output open, so another thread waits.
            std::thread::Builder::new().spawn(move || {
                let written = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(&input));
                _ = ended.send(written.and(child.wait_with_output()));
            })?;
            ending.recv().map_err(io::Error::other)?
        })
    }
}
