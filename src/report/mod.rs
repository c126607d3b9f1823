//! Turns events into text or JSON. Nothing else in rplay prints.

mod colour;
mod console;
mod diagnostics;
mod diff;
mod keyboard;
mod layouts;
mod live;
mod log;
mod matching;
mod observer;
mod printable;
mod problems;
mod profile;
mod progress;
mod progress_bar;
mod stream;
mod values;
mod warnings;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use self::console::{Console, Stream};
pub use self::diagnostics::Severity;
pub use self::diagnostics::place;
use self::keyboard::Keyboard;
use self::observer::{Observer, Options};
pub use self::printable::printable;
use crate::config::{Display, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Events, Question, Sink, Waited};
use crate::value::to_bytes;

struct Output {
    console: Console,
    observers: Vec<Box<dyn Observer>>,
}

struct Reporter {
    output: Mutex<Output>,
    keyboard: Keyboard,
}

/// Ends the report when it is finished or dropped.
pub struct Report(Arc<Reporter>);

/// Starts the report of a run.
pub fn start(settings: &Settings) -> Result<(Events, Report)> {
    let options = Options {
        display: settings.display.clone(),
        verbosity: settings.verbosity,
        check_mode: settings.check,
    };
    let display = &options.display;
    let mut console = Console::new(display);
    // Problems come first, so that a task's errors are shown before the next banner.
    let mut observers: Vec<Box<dyn Observer>> =
        vec![Box::new(warnings::Warnings::new(settings.verbosity)), Box::new(problems::Problems::default())];
    if display.live {
        observers.push(Box::new(live::Live::new(display.layout)));
    }
    observers.extend(layouts::choose(&options)?);
    if display.profile {
        observers.push(Box::new(profile::Profile::new(display.layout)));
    }
    if let Some(path) = &display.events_file {
        observers.push(Box::new(stream::EventFile::create(path)?));
    }
    if console.can_show_progress(display) {
        let progress = progress::Progress::new(console.is_coloured());
        console.make_way_for(progress.bar().clone());
        observers.push(Box::new(progress));
    }
    let output = Mutex::new(Output { console, observers });
    let reporter = Arc::new(Reporter { output, keyboard: Keyboard::default() });
    Ok((Events::new(reporter.clone()), Report(reporter)))
}

impl Report {
    /// Returns whether all of it could be written. A reader that has left does not count against that.
    pub fn finish(self) -> bool {
        let reporter = Arc::clone(&self.0);
        drop(self);
        !reporter.output.lock().console.has_lost_output()
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.0.keyboard.close();
        let Output { console, observers } = &mut *self.0.output.lock();
        console.release();
        for observer in observers {
            observer.finish(console);
        }
    }
}

impl Reporter {
    /// Gives the terminal to one question at a time. Other output waits until it is answered.
    fn converse<T>(&self, listen: impl FnOnce(&Keyboard) -> T) -> T {
        let _turn = self.keyboard.take_turn();
        self.output.lock().console.hold();
        let answer = listen(&self.keyboard);
        self.output.lock().console.release();
        answer
    }
}

impl Sink for Reporter {
    fn emit(&self, event: Event) {
        let Output { console, observers } = &mut *self.output.lock();
        for observer in observers {
            observer.observe(&event, console);
        }
    }

    fn is_attended(&self) -> bool {
        Keyboard::is_attended()
    }

    fn ask(&self, question: &Question) -> Option<String> {
        if !Keyboard::is_attended() {
            return None;
        }
        // Echo goes off before the prompt appears, or a quick answer would be shown.
        self.converse(|keyboard| {
            keyboard.read_line(question.echo, || self.output.lock().console.prompt(&question.prompt))
        })
    }

    fn read_answer(&self, prompt: &str) -> Option<String> {
        self.converse(|keyboard| keyboard.read_line(true, || self.output.lock().console.prompt(prompt)))
    }

    fn wait(&self, duration: Duration) -> Option<Waited> {
        Keyboard::is_attended().then(|| {
            self.converse(|keyboard| keyboard.wait(duration, |text| self.output.lock().console.prompt(text)))
        })
    }
}

/// Writes a line on standard output, for a subcommand.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let text = text.as_ref();
    print_bytes(&to_bytes(&format!("{text}{}", if text.ends_with('\n') { "" } else { "\n" })))
}

/// Writes on standard output with nothing added.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    check_printed(Stream::Out.write(bytes))
}

/// Judges a write to standard output. A reader that has left, as `head` does, is no error.
pub fn check_printed(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line on standard error, for a subcommand whose standard output is data.
pub fn remark(text: impl AsRef<str>) {
    let _ = Stream::Error.write(format!("{}\n", text.as_ref()).as_bytes());
}

/// Shows an error outside a run.
pub fn diagnostic(error: &Diagnostic) {
    Console::new(&Display::default()).diagnostic(Severity::Error, error);
}

/// Shows one of lint's findings, on standard output.
pub fn finding(severity: Severity, rule: &str, diagnostic: &Diagnostic) -> Result<()> {
    print(Console::new(&Display::default()).render_finding(severity, rule, diagnostic))
}

/// Shows a warning outside a run.
pub fn warning(warning: &Diagnostic) {
    Console::new(&Display::default()).diagnostic(Severity::Warning, warning);
}
