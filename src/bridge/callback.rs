//! A callback plugin, in a worker of its own for the whole run, so that it can be ended alone.
//!
//! The call lasts as long as the plugin does. It asks for the `next` event, with what the last one printed.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Bridge;
use super::call::field;
use super::pool::Worker;
use super::watchdog::Watchdog;
use crate::config::Loader;
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::TRACEBACK_VERBOSITY;
use crate::value::{Map, Value};

/// Gives the variables or the tasks that the plugin asks for.
type Answer<'a> = &'a dyn Fn(&Value) -> Value;

/// What a plugin wrote to its two streams, and the exceptions that it raised.
#[derive(Default)]
pub struct Printed {
    pub out: String,
    pub error: String,
    pub problems: Vec<Diagnostic>,
}

pub struct CallbackProcess {
    /// Such as "the callback `ara_default`".
    what: String,
    worker: Worker,
    watchdog: Watchdog,
    loader: Arc<Loader>,
    shows_tracebacks: bool,
}

impl Bridge {
    /// `None` if the plugin is not to run, which only its class can say.
    pub fn load_callback(
        &self,
        name: &str,
        request: Map,
        answer: Answer<'_>,
    ) -> Result<Option<(CallbackProcess, Printed)>> {
        let what = format!("the callback `{name}`");
        let python = &self.ansible(&what)?.python;
        let folders = Value::list(self.plugins.folders().iter().map(|folder| folder.as_path()));
        let request = request.with("kind", "callback").with("folders", folders).into();
        let worker = self.pool.begin(python, &self.helper_settings(), &request);
        let worker = worker.map_err(|error| error.note(format!("for {what}"), None))?;
        let seconds = self.settings.callback_timeout;
        let limit = (seconds > 0).then(|| Duration::from_secs(seconds));
        let watchdog = Watchdog::start(worker.group(), limit, self.scope.cancellation())
            .map_err(|error| Diagnostic::new(format!("cannot start a thread for {what}: {error}")))?;
        let (loader, shows_tracebacks) =
            (Arc::clone(&self.loader), self.settings.verbosity >= TRACEBACK_VERBOSITY);
        let mut process = CallbackProcess { what, worker, watchdog, loader, shows_tracebacks };
        let message = process.exchange(None, "while loading", answer)?;
        if field(&message, "kind") == "done" {
            return Ok(None);
        }
        let printed = process.printed(&message);
        Ok(Some((process, printed)))
    }
}

impl CallbackProcess {
    /// Blocks until the plugin has handled the event. `None` ends it. After an error it is gone.
    pub fn deliver(&mut self, event: Option<Map>, answer: Answer<'_>) -> Result<Printed> {
        let method = event.as_ref().and_then(|event| event.get("method"));
        let doing = method.map_or_else(|| "while exiting".into(), |method| format!("in `v2_{method}`"));
        let message = self.exchange(Some(Map::new().with("value", event)), &doing, answer)?;
        Ok(self.printed(message.get("value").unwrap_or(&message)))
    }

    /// Gives the message with which the plugin asks for the next event, or ends.
    fn exchange(&mut self, reply: Option<Map>, doing: &str, answer: Answer<'_>) -> Result<Value> {
        let Self { what, worker, watchdog, loader, .. } = self;
        let message = watchdog.watch(|| converse(worker, reply, loader, answer)).map_err(|_| {
            worker.group().kill();
            if !watchdog.has_killed() {
                return Diagnostic::new(format!("the Python process of {what} died {doing}"));
            }
            Diagnostic::new(format!("{what} hung {doing}, and was ended"))
                .hint("if it is only slow, raise RPLAY_CALLBACK_TIMEOUT")
        })?;
        if field(&message, "kind") == "failed" {
            return Err(self.failure(doing, &message));
        }
        Ok(message)
    }

    fn printed(&self, message: &Value) -> Printed {
        let problems = message.get("problems").map_or(&[][..], Value::one_or_many).iter();
        Printed {
            out: field(message, "out").into(),
            error: field(message, "err").into(),
            problems: problems.map(|it| self.failure(&format!("in `{}`", field(it, "method")), it)).collect(),
        }
    }

    fn failure(&self, doing: &str, message: &Value) -> Diagnostic {
        let error = Diagnostic::new(format!("{} failed {doing}: {}", self.what, field(message, "error")));
        if self.shows_tracebacks { error.note(field(message, "traceback").trim_end(), None) } else { error }
    }
}

fn converse(
    worker: &mut Worker,
    mut reply: Option<Map>,
    loader: &Loader,
    answer: Answer<'_>,
) -> io::Result<Value> {
    loop {
        if let Some(reply) = reply.take() {
            worker.send(&reply.into())?;
        }
        let message = worker.receive()?;
        let outcome = match field(&message, "kind") {
            "next" | "done" | "failed" => return Ok(message),
            "variables" | "tasks" => Ok(answer(&message)),
            "decrypt" => {
                loader.vault().decrypt(field(&message, "data").as_bytes()).map(|it| Value::Bytes(it.into()))
            }
            other => Err(Diagnostic::new(format!("`{other}` is not available to a callback"))),
        };
        reply = Some(match outcome {
            Ok(value) => Map::new().with("value", value),
            Err(error) => Map::new().with("error", &error.message).with("cause", "other"),
        });
    }
}
