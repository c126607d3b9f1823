//! Reads what the person at the terminal types.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use crate::event::Waited;

const CONTROL_C: u8 = 3;

#[derive(Default)]
pub struct Keyboard {
    turn: Mutex<()>,
    /// The terminal's modes before they were changed.
    saved: Mutex<Option<Termios>>,
    closed: AtomicBool,
}

impl Keyboard {
    /// Whether standard input is a terminal that rplay may read. A background job would be stopped.
    pub fn is_attended() -> bool {
        let in_background =
            || termios::tcgetpgrp(io::stdin()).is_ok_and(|it| it != rustix::process::getpgrp());
        io::stdin().is_terminal() && !in_background()
    }

    pub fn take_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock()
    }

    /// Puts the terminal back for good, although a question may still be open after a Ctrl-C.
    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.restore();
    }

    fn is_closed(&self) -> bool {
        self.closed.load(Ordering::SeqCst)
    }

    fn change(&self, edit: impl FnOnce(&mut Termios)) {
        let mut saved = self.saved.lock();
        if let (false, Ok(mut modes)) = (self.is_closed(), termios::tcgetattr(io::stdin())) {
            *saved = Some(modes.clone());
            edit(&mut modes);
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        }
    }

    fn restore(&self) {
        if let Some(modes) = self.saved.lock().take() {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        }
    }

    /// A line without its ending, or `None` at the end of input.
    pub fn read_line(&self, echo: bool, prompt: impl FnOnce()) -> Option<String> {
        if self.is_closed() {
            return None;
        }
        if !echo {
            self.change(|modes| {
                modes.local_modes = (modes.local_modes - LocalModes::ECHO) | LocalModes::ECHONL
            });
        }
        prompt();
        let mut line = String::new();
        let read = io::stdin().read_line(&mut line);
        self.restore();
        read.is_ok_and(|length| length > 0).then(|| line.trim_end_matches(['\r', '\n']).to_owned())
    }

    /// Waits as `pause` does: after a Ctrl-C, `C` continues and `A` aborts.
    pub fn wait(&self, duration: Duration, prompt: impl Fn(&str)) -> Waited {
        self.change(|modes| {
            modes.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
            // A read then gives up after a tenth of a second.
            modes.special_codes[SpecialCodeIndex::VMIN] = 0;
            modes.special_codes[SpecialCodeIndex::VTIME] = 1;
        });
        let (started, mut interrupted) = (Instant::now(), false);
        let waited = loop {
            if self.is_closed() || (!interrupted && started.elapsed() >= duration) {
                break Waited::Continue;
            }
            match (next_key(), interrupted) {
                (Some(b'c'), true) => break Waited::Continue,
                (Some(b'a' | CONTROL_C), true) => break Waited::Abort,
                (Some(CONTROL_C), false) => {
                    interrupted = true;
                    prompt("Press 'C' to continue the play or 'A' to abort \n");
                }
                _ => {}
            }
        };
        self.restore();
        waited
    }
}

fn next_key() -> Option<u8> {
    let mut key = [0];
    if rustix::io::read(io::stdin(), &mut key) == Ok(1) {
        return Some(key[0].to_ascii_lowercase());
    }
    // A terminal that has gone away answers at once, every time.
    std::thread::sleep(Duration::from_millis(10));
    None
}
