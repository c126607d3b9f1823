//! A line for each step, and on a terminal a count of the bytes received.

use std::io::Read;

use indicatif::{ProgressBar, ProgressStyle};

use crate::diagnostic::Diagnostic;
use crate::report;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let progress = Self(ProgressBar::no_length());
        progress.show("");
        progress
    }

    pub fn say(&self, line: impl AsRef<str>) {
        // The install goes on if nobody reads about it.
        _ = self.0.suspend(|| report::print(report::printable(line.as_ref())));
    }

    pub fn warn(&self, warning: &Diagnostic) {
        self.0.suspend(|| report::warning(warning));
    }

    pub fn counting(&self, reader: impl Read) -> impl Read {
        self.show("{spinner} {binary_bytes} received");
        self.0.wrap_read(reader)
    }

    /// Takes the count off the screen until more arrives, so that it cannot cover another program's question.
    pub fn pause(&self) {
        self.show("");
        self.0.force_draw();
    }

    fn show(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.0.set_style(style);
        }
    }
}
