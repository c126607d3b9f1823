//! Warnings on standard error. Without `-v`, one that repeats is a line with a count.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::console::Console;
use super::diagnostics::{Severity, place};
use super::observer::Observer;
use super::problems::some_of;
use crate::diagnostic::{Diagnostic, Kind, MissingPlugin};
use crate::event::Event;
use crate::value::Origin;

/// What the warnings that share a line have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Topic {
    Message(String),
    MissingModules,
    MissingInTemplates,
}

pub struct Warnings {
    is_verbose: bool,
    /// Until the run starts, every warning is held, so that its count is known when it is shown.
    is_loading: bool,
    /// Each place counts once, however many hosts and items come to it.
    seen: HashSet<(String, Option<String>)>,
    held: IndexMap<Topic, Vec<Diagnostic>>,
    shown: HashSet<Topic>,
}

impl Warnings {
    pub fn new(verbosity: u8) -> Self {
        Self {
            is_verbose: verbosity > 0,
            is_loading: true,
            seen: HashSet::new(),
            held: IndexMap::new(),
            shown: HashSet::new(),
        }
    }

    fn add(&mut self, warning: &Diagnostic, console: &mut Console) {
        if !self.seen.insert((warning.message.clone(), warning.origin.as_ref().map(Origin::to_string))) {
            return;
        }
        if warning.kind == Kind::Note {
            return console.diagnostic(Severity::Note, warning);
        }
        let topic = match warning.missing {
            Some(MissingPlugin::Module(_)) => Topic::MissingModules,
            Some(MissingPlugin::InTemplate(_)) => Topic::MissingInTemplates,
            None => Topic::Message(warning.message.clone()),
        };
        // A plugin that an include lacks can wait for the end: if a task needs it, that task says so.
        let is_news = !self.is_loading && warning.missing.is_none() && self.shown.insert(topic.clone());
        if self.is_verbose || is_news {
            console.diagnostic(Severity::Warning, warning);
        } else {
            self.held.entry(topic).or_default().push(warning.clone());
        }
    }

    fn show_held(&mut self, console: &mut Console) {
        for (topic, warnings) in self.held.drain(..) {
            let is_repeat = !self.shown.insert(topic.clone());
            match warnings.as_slice() {
                [only] if !is_repeat => console.diagnostic(Severity::Warning, only),
                _ => console
                    .diagnostic(Severity::Warning, &Diagnostic::new(summary(&topic, &warnings, is_repeat))),
            }
        }
    }
}

impl Observer for Warnings {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::Warning(warning) => self.add(warning, console),
            Event::Recap { .. } => self.show_held(console),
            _ if self.is_loading => {
                self.is_loading = false;
                self.show_held(console);
            }
            _ => {}
        }
    }

    fn finish(&mut self, console: &mut Console) {
        self.show_held(console);
    }
}

fn summary(topic: &Topic, warnings: &[Diagnostic], is_repeat: bool) -> String {
    let names: IndexSet<&str> = warnings
        .iter()
        .filter_map(|warning| warning.missing.as_ref())
        .map(|(MissingPlugin::Module(name) | MissingPlugin::InTemplate(name))| name.as_str())
        .collect();
    let names = some_of(&Vec::from_iter(names));
    let what = match topic {
        Topic::Message(message) => message.lines().next().unwrap_or(message).trim_end_matches('.').to_owned(),
        Topic::MissingModules => format!("modules are missing for tasks that may never run: {names}"),
        Topic::MissingInTemplates => format!("filters, tests or lookups cannot be loaded: {names}"),
    };
    let more = if is_repeat { " more" } else { "" };
    let plural = if warnings.len() == 1 { "" } else { "s" };
    let first = warnings.iter().find_map(|warning| warning.origin.as_ref());
    let first = first.map(|origin| format!(", from {}", place(origin))).unwrap_or_default();
    format!("{what} ({}{more} place{plural}{first}; -v shows each)", warnings.len())
}
