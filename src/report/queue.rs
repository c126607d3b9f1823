//! Hands events to a thread of their own, in order.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::event::Event;

/// A callback that asks for variables has the names of `vars_files` rendered on this thread.
const STACK_BYTES: usize = 256 << 20;

enum Job {
    Handle(Box<Event>),
    /// Dropped when the thread comes to it.
    Mark(Sender<()>),
}

pub struct Queue(Sender<Job>);

impl Queue {
    pub fn start(mut handle: impl FnMut(Event) + Send + 'static) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            for job in jobs {
                match job {
                    Job::Handle(event) => handle(*event),
                    Job::Mark(waiter) => drop(waiter),
                }
            }
        })?;
        Ok(Self(sender))
    }

    pub fn push(&self, event: Event) {
        // The thread ends only by a panic, which has been shown.
        _ = self.0.send(Job::Handle(event.into()));
    }

    /// Waits for what has been pushed, and then for the warnings that handling it has pushed.
    pub fn catch_up(&self) {
        for _ in 0..2 {
            let (mark, reached) = mpsc::channel();
            _ = self.0.send(Job::Mark(mark));
            _ = reached.recv();
        }
    }
}
