//! What the parts of the report have in common.

use super::console::Console;
use crate::config::{Display, Settings};
use crate::event::Event;

/// The settings that every part of the report shares.
#[derive(Clone, Default)]
pub struct Options {
    pub display: Display,
    pub verbosity: u8,
    pub check_mode: bool,
}

impl Options {
    pub fn of(settings: &Settings) -> Self {
        Self { display: settings.display.clone(), verbosity: settings.verbosity, check_mode: settings.check }
    }
}

/// One part of the report. Each sees every event, in order.
pub trait Observer: Send {
    fn observe(&mut self, event: &Event, console: &mut Console);

    /// Writes what it has held back.
    fn finish(&mut self, _console: &mut Console) {}
}
