//! A callback plugin that runs in Python, as a part of the report.

use std::sync::Arc;

use super::messages::Messages;
use crate::bridge::{CallbackProcess, Printed};
use crate::diagnostic::Result;
use crate::event::{Event, Events};
use crate::plugins::PythonCallback;
use crate::project::Project;
use crate::report::console::{Console, Stream};
use crate::report::observer::Observer;
use crate::value::Map;

pub struct Plugin {
    /// `None` once it has ended.
    process: Option<(CallbackProcess, Messages)>,
    /// What it printed while it loaded.
    greeting: Printed,
    events: Events,
    is_interrupted: bool,
}

impl Plugin {
    /// `None` if it turns out not to be enabled, or not to be a callback.
    pub fn load(callback: &PythonCallback, request: Map, project: &Project) -> Result<Option<Self>> {
        let (messages, events) = (Messages::new(Arc::clone(&project.variables)), project.events.clone());
        let loaded = project.bridge.load_callback(&callback.name, request, &|it| messages.answer(it))?;
        Ok(loaded.map(|(process, greeting)| Self {
            process: Some((process, messages)),
            greeting,
            events,
            is_interrupted: false,
        }))
    }

    /// `builtin` shows rplay's own messages, and everything if the plugin breaks down.
    pub fn into_layout(self, builtin: Box<dyn Observer>) -> impl Observer {
        Layout { plugin: self, builtin }
    }

    fn show(&self, printed: Printed, console: &mut Console) {
        // The plugin has written to the log itself.
        for (stream, text) in [(Stream::Out, printed.out), (Stream::Error, printed.error)] {
            if !text.is_empty() {
                console.raw(stream, text);
            }
        }
        printed.problems.into_iter().for_each(|problem| self.events.warn(problem));
    }
}

impl Observer for Plugin {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        let greeting = std::mem::take(&mut self.greeting);
        self.show(greeting, console);
        let Some((process, messages)) = &mut self.process else { return };
        let message = match event {
            Event::Ended => None,
            // Ansible gives no recap then, and a callback would take one for the end of a whole run.
            _ if self.is_interrupted => return,
            _ => match messages.of(event) {
                None => return,
                message => message,
            },
        };
        self.is_interrupted |= matches!(event, Event::Interrupted);
        let is_last = message.is_none();
        let outcome = process.deliver(message, &|question| messages.answer(question));
        if is_last || outcome.is_err() {
            self.process = None;
        }
        match outcome {
            Ok(printed) => self.show(printed, console),
            Err(error) => self.events.warn(error.note("the run goes on without it", None)),
        }
    }
}

struct Layout {
    plugin: Plugin,
    builtin: Box<dyn Observer>,
}

impl Observer for Layout {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        self.plugin.observe(event, console);
        if self.plugin.process.is_none() || matches!(event, Event::Message { .. } | Event::Patched(_)) {
            self.builtin.observe(event, console);
        }
    }
}
