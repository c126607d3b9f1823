//! Standard output, standard error and the log, as one place to write to.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use indicatif::ProgressBar;
use unicode_width::UnicodeWidthStr;

use super::colour::{self, Tone};
use super::diagnostics::{self, Severity};
use super::log::Log;
use super::printable::{printable, without_stray_bytes};
use super::progress_bar;
use crate::config::{Display, Layout};
use crate::diagnostic::Diagnostic;

/// Banners are never narrower than this.
const USUAL_COLUMNS: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Error,
}

impl Stream {
    /// Where rplay's own additions go: standard output, unless that is for a program.
    pub fn beside(layout: Layout) -> Self {
        if layout.is_exclusive() { Self::Error } else { Self::Out }
    }

    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Out => Unbuffered(io::stdout().lock()).write_all(bytes),
            Self::Error => io::stderr().write_all(bytes),
        }
    }
}

/// Standard output. The standard library's own handle takes a descriptor that is not writable for success.
struct Unbuffered(io::StdoutLock<'static>);

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(&self.0, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Channel {
    terminal: bool,
    coloured: bool,
    closed: bool,
}

impl Channel {
    fn new(terminal: bool, display: &Display) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let refused = display.no_color || is_set("NO_COLOR") || is_dumb_terminal();
        Self { terminal, coloured: display.force_color || (terminal && !refused), closed: false }
    }
}

fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

pub struct Console {
    out: Channel,
    error: Channel,
    colours: BTreeMap<String, String>,
    log: Option<Log>,
    progress: Option<ProgressBar>,
    /// What was written while a question is open.
    held: Option<Vec<(Stream, String)>>,
    has_lost_output: bool,
}

impl Console {
    pub fn new(display: &Display) -> Self {
        let mut console = Self {
            out: Channel::new(io::stdout().is_terminal(), display),
            error: Channel::new(io::stderr().is_terminal(), display),
            colours: display.colors.clone(),
            log: None,
            progress: None,
            held: None,
            has_lost_output: false,
        };
        match display.log_path.as_deref().map(Log::open).transpose() {
            Ok(log) => console.log = log,
            Err(problem) => console.diagnostic(Severity::Warning, &problem),
        }
        console
    }

    /// Whether there is a person to read the live progress line.
    pub fn can_show_progress(&self, display: &Display) -> bool {
        let for_people = !display.layout.is_exclusive() && !display.runner_events;
        display.progress && for_people && self.out.terminal && !is_dumb_terminal()
    }

    pub fn is_coloured(&self) -> bool {
        self.out.coloured
    }

    /// From now on, the bar is taken off the screen while anything is written.
    pub fn make_way_for(&mut self, bar: ProgressBar) {
        self.progress = Some(bar);
    }

    fn channel(&mut self, stream: Stream) -> &mut Channel {
        match stream {
            Stream::Out => &mut self.out,
            Stream::Error => &mut self.error,
        }
    }

    pub fn columns(&self) -> usize {
        let size = self.out.terminal.then(|| rustix::termios::tcgetwinsize(io::stdout()).ok()).flatten();
        size.map_or(0, |size| usize::from(size.ws_col)).max(USUAL_COLUMNS)
    }

    pub fn line(&mut self, tone: Tone, text: &str) {
        self.line_on(Stream::Out, tone, text);
    }

    /// Writes the text, and a line break unless it ends with one.
    pub fn line_on(&mut self, stream: Stream, tone: Tone, text: &str) {
        let text = text.strip_suffix('\n').unwrap_or(text);
        self.compose(stream, &[(tone, text), (Tone::Plain, "\n")]);
    }

    pub fn banner(&mut self, title: &str) {
        self.banner_on(Stream::Out, title);
    }

    pub fn banner_on(&mut self, stream: Stream, title: &str) {
        let title = title.trim();
        let stars = (self.columns() - 1).saturating_sub(title.width()).max(3);
        self.line_on(stream, Tone::Plain, &format!("\n{title} {}", "*".repeat(stars)));
    }

    /// Writes pieces of different colours, with nothing added.
    pub fn compose(&mut self, stream: Stream, pieces: &[(Tone, &str)]) {
        if let Some(log) = &mut self.log {
            let tone = pieces.first().map_or(Tone::Plain, |(tone, _)| *tone);
            log.record(tone, &pieces.iter().map(|(_, text)| *text).collect::<String>());
        }
        let Channel { terminal, coloured, .. } = *self.channel(stream);
        let mut shown = String::new();
        for (tone, text) in pieces {
            let text = if terminal { printable(text) } else { Cow::Borrowed(*text) };
            shown.push_str(&if coloured { colour::paint(&text, *tone, &self.colours).into() } else { text });
        }
        self.raw(stream, shown);
    }

    /// Writes to the log alone.
    pub fn log(&mut self, tone: Tone, text: &str) {
        self.log.iter_mut().for_each(|log| log.record(tone, text));
    }

    pub fn diagnostic(&mut self, severity: Severity, diagnostic: &Diagnostic) {
        if let Some(log) = &mut self.log {
            let tone = if severity == Severity::Error { Tone::Error } else { Tone::Warn };
            log.record(tone, &diagnostics::render(severity, diagnostic, false));
        }
        self.raw(Stream::Error, diagnostics::render(severity, diagnostic, self.error.coloured) + "\n");
    }

    pub fn render_finding(&self, severity: Severity, id: &str, diagnostic: &Diagnostic) -> String {
        diagnostics::render_with_id(severity, Some(id), diagnostic, self.out.coloured) + "\n\n"
    }

    /// Warns that some output could not be written, and remembers that for the exit code.
    pub fn report_lost_output(&mut self, problem: &Diagnostic) {
        self.has_lost_output = true;
        self.diagnostic(Severity::Warning, problem);
    }

    pub fn has_lost_output(&self) -> bool {
        self.has_lost_output
    }

    /// Writes text as it is, and leaves it out of the log.
    pub fn raw(&mut self, stream: Stream, text: String) {
        if let Some(held) = &mut self.held {
            return held.push((stream, text));
        }
        if self.channel(stream).closed {
            return;
        }
        let text = without_stray_bytes(&text);
        let write = || stream.write(text.as_bytes());
        let written = self.progress.as_ref().map_or_else(write, |bar| bar.suspend(write));
        if let Err(error) = written {
            self.channel(stream).closed = true;
            self.has_lost_output |= stream == Stream::Out && error.kind() != io::ErrorKind::BrokenPipe;
            // Stopping halfway through an installation would do more harm than losing its output.
            let message = format!("cannot write to standard output: {error}; the run continues without it");
            self.diagnostic(Severity::Warning, &Diagnostic::new(message));
        }
    }

    /// Keeps all output back until `release`, except that of `prompt`.
    pub fn hold(&mut self) {
        self.held.get_or_insert_default();
        if let Some(bar) = &self.progress {
            progress_bar::hide(bar);
        }
    }

    pub fn prompt(&self, text: &str) {
        let stream = if self.out.terminal { Stream::Out } else { Stream::Error };
        let _ = stream.write(printable(text).as_bytes());
    }

    pub fn release(&mut self) {
        let Some(held) = self.held.take() else { return };
        for (stream, text) in held {
            self.raw(stream, text);
        }
        if let Some(bar) = &self.progress {
            progress_bar::show(bar);
        }
    }
}
