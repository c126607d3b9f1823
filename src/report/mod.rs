//! Turns events into text or JSON. Nothing else in rplay prints.

mod callbacks;
mod colour;
mod console;
mod diagnostics;
mod diff;
mod ids;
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
mod queue;
mod results;
mod runner;
mod stream;
mod values;
mod warnings;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use self::console::{Console, Stream};
pub use self::diagnostics::Severity;
pub use self::diagnostics::place;
use self::keyboard::Keyboard;
use self::observer::{Observer, Options};
pub use self::printable::printable;
use self::queue::Queue;
use self::runner::Runner;
use crate::config::{Display, Layout, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Events, Question, Sink, Waited};
use crate::project::Project;
use crate::value::to_bytes;

/// The parts of the report, in the order in which they see each event.
struct Output {
    console: Console,
    /// These come first, so that a task's errors are shown before the next banner.
    before: Vec<Box<dyn Observer>>,
    layout: Box<dyn Observer>,
    /// Marks what the layout prints.
    runner: Option<Runner>,
    after: Vec<Box<dyn Observer>>,
}

struct Reporter {
    output: Mutex<Output>,
    keyboard: Keyboard,
    wants_detail: AtomicBool,
    wants_whole_results: bool,
    /// Once there is a Python callback, every event goes through this, so that no host waits for one.
    queue: OnceLock<Queue>,
}

/// Ends the report when it is finished or dropped.
pub struct Report(Arc<Reporter>);

/// The report, for the work that it is about.
pub struct Reporting(Arc<Reporter>);

/// Starts the report of a run.
pub fn start(settings: &Settings) -> Result<Report> {
    let options = Options::of(settings);
    let display = &options.display;
    let mut console = Console::new(display);
    let mut before: Vec<Box<dyn Observer>> =
        vec![Box::new(warnings::Warnings::new(settings.verbosity)), Box::new(problems::Problems::default())];
    if display.live {
        before.push(Box::new(live::Live::new(display.layout)));
    }
    let runner = display.runner_events.then(|| Runner::new(display)).transpose()?;
    let mut after: Vec<Box<dyn Observer>> = Vec::new();
    if let Some(folder) = &display.tree {
        after.push(Box::new(layouts::Tree::create(folder)?));
    }
    if display.profile {
        after.push(Box::new(profile::Profile::new(display.layout)));
    }
    if let Some(path) = &display.events_file {
        after.push(Box::new(stream::EventFile::create(path)?));
    }
    if console.can_show_progress(display) {
        let progress = progress::Progress::new(console.is_coloured());
        console.make_way_for(progress.bar().clone());
        after.push(Box::new(progress));
    }
    Ok(Report(Arc::new(Reporter {
        output: Mutex::new(Output { console, before, layout: layouts::choose(&options), runner, after }),
        keyboard: Keyboard::default(),
        wants_detail: AtomicBool::new(display.runner_events || display.layout.is_exclusive()),
        wants_whole_results: display.layout != Layout::Default
            || display.tree.is_some()
            || display.events_file.is_some(),
        queue: OnceLock::new(),
    })))
}

impl Report {
    pub fn handle(&self) -> Reporting {
        Reporting(Arc::clone(&self.0))
    }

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
        self.0.emit(Event::Ended);
        self.0.catch_up();
        let Output { console, before, layout, after, .. } = &mut *self.0.output.lock();
        console.release();
        for observer in before.iter_mut().chain([layout]).chain(after) {
            observer.finish(console);
        }
    }
}

impl Reporting {
    pub fn events(&self) -> Events {
        Events::new(Arc::clone(&self.0) as _)
    }

    /// Adds the callbacks other than a built-in layout. `playbooks` is empty for an ad-hoc command.
    pub fn start_callbacks(&self, project: &Project, playbooks: &[PathBuf]) -> Result<()> {
        let (reporter, chosen) =
            (&self.0, project.plugins.callbacks(&project.settings, playbooks.is_empty()));
        let terminal = callbacks::Terminal::of(&reporter.output.lock().console);
        let started = callbacks::start(chosen, project, playbooks, terminal)?;
        reporter.wants_detail.fetch_or(started.wants_detail, Ordering::Relaxed);
        if started.has_python {
            let handler = Arc::clone(reporter);
            match Queue::start(move |event| handler.output.lock().handle(&event)) {
                Ok(queue) => _ = reporter.queue.set(queue),
                Err(error) => {
                    let message = format!("cannot start a thread, so no callback runs: {error}");
                    project.events.warn(Diagnostic::new(message));
                    return Ok(());
                }
            }
        }
        let mut output = reporter.output.lock();
        output.after.extend(started.others);
        if let Some(layout) = started.layout {
            output.layout = layout;
        }
        Ok(())
    }
}

impl Output {
    fn handle(&mut self, event: &Event) {
        if let Event::Finished(result) = event
            && result.is_diffed()
        {
            self.handle(&Event::Diffed(result.clone()));
        }
        let Self { console, before, layout, runner, after } = self;
        before.iter_mut().for_each(|observer| observer.observe(event, console));
        match runner {
            Some(runner) => runner.wrap(event, &mut **layout, console),
            None => layout.observe(event, console),
        }
        after.iter_mut().for_each(|observer| observer.observe(event, console));
    }
}

impl Reporter {
    /// Gives the terminal to one question at a time. Other output waits until it is answered.
    fn converse<T>(&self, listen: impl FnOnce(&Keyboard) -> T) -> T {
        let _turn = self.keyboard.take_turn();
        self.catch_up();
        self.output.lock().console.hold();
        let answer = listen(&self.keyboard);
        self.output.lock().console.release();
        answer
    }
}

impl Sink for Reporter {
    fn emit(&self, event: Event) {
        match self.queue.get() {
            Some(queue) => queue.push(event),
            None => self.output.lock().handle(&event),
        }
    }

    fn wants_whole_results(&self) -> bool {
        self.wants_whole_results || self.wants_detail()
    }

    fn wants_detail(&self) -> bool {
        self.wants_detail.load(Ordering::Relaxed)
    }

    fn is_queued(&self) -> bool {
        self.queue.get().is_some()
    }

    fn catch_up(&self) {
        if let Some(queue) = self.queue.get() {
            queue.catch_up();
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
