//! One call to the helper, with the questions that it asks on the way.

use std::io::{self, ErrorKind};

use super::pool::{ProcessGroup, Worker};
use super::scopes::Scopes;
use super::{Bridge, Deadline};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Event, Events, Notice};
use crate::modules::TRACEBACK_VERBOSITY;
use crate::value::{Map, Value};

/// The task behind a call, which has a host to act on and a result to put warnings in.
pub trait Caller {
    /// Told which processes serve the call, and with `None` that they are done.
    fn served_by(&mut self, group: Option<ProcessGroup>);
    fn answer(&mut self, question: Value) -> Result<Value>;
    fn warn(&mut self, notice: Notice, entry: Value);
    /// Under `no_log`, a sink that discards everything.
    fn events(&self) -> &Events;
}

pub struct Call<'a> {
    bridge: &'a Bridge,
    /// Such as "the filter `slug`".
    what: String,
    pub scopes: Option<Scopes>,
    pub caller: Option<&'a mut dyn Caller>,
    /// The last error that the helper was given, which has more detail than its echo.
    relayed: Option<Diagnostic>,
}

/// The text under a key of a message.
pub fn field<'a>(message: &'a Value, key: &str) -> &'a str {
    message.get(key).and_then(Value::as_str).unwrap_or_default()
}

impl<'a> Call<'a> {
    pub fn new(bridge: &'a Bridge, what: String) -> Self {
        Self { bridge, what, scopes: None, caller: None, relayed: None }
    }

    /// Blocks until the helper has answered.
    pub fn make(mut self, kind: &str, request: Map) -> Result<Value> {
        let bridge = self.bridge;
        let python = &bridge.ansible(&self.what)?.python;
        let folders = Value::list(bridge.plugins.folders().iter().map(|folder| folder.as_path()));
        let request = request.with("kind", kind).with("folders", folders).into();
        tokio::task::block_in_place(|| {
            let mut worker = bridge.pool.begin(python, &bridge.helper_settings(), &request)?;
            self.caller.iter_mut().for_each(|caller| caller.served_by(Some(worker.group())));
            let ending = self.converse(&mut worker);
            self.caller.iter_mut().for_each(|caller| caller.served_by(None));
            let printed = worker.take_output();
            let ending = ending.map_err(|error| {
                worker.group().kill();
                self.breakdown(&error, &printed)
            })?;
            bridge.pool.give_back(worker);
            if !printed.is_empty() {
                self.show(Event::Warning(Diagnostic::new(format!("{} printed: {printed}", self.what))));
            }
            ending
        })
    }

    /// The outer error is a broken worker; the inner one is the plugin's.
    fn converse(&mut self, worker: &mut Worker) -> io::Result<Result<Value>> {
        loop {
            let message = worker.receive(Deadline::current())?;
            let value = || message.get("value").cloned().unwrap_or_default();
            match field(&message, "kind") {
                "done" => {
                    return Ok(Ok(self
                        .scopes
                        .as_ref()
                        .map_or_else(value, |scopes| scopes.restore(&value()))));
                }
                "failed" => return Ok(Err(self.failure(&message))),
                "warning" => self.warn(Notice::Warning, value()),
                "deprecation" => self.warn(Notice::Deprecation, value()),
                "say" => self.show(Event::Message { text: value().to_string(), verbosity: 0 }),
                _ => {
                    let answer = self.answer(message);
                    worker.send(&self.reply(answer).into())?;
                }
            }
        }
    }

    fn show(&self, event: Event) {
        self.caller.as_ref().map_or(&self.bridge.events, |caller| caller.events()).emit(event);
    }

    fn warn(&mut self, notice: Notice, entry: Value) {
        if let Some(caller) = &mut self.caller {
            return caller.warn(notice, entry);
        }
        if notice == Notice::Warning || self.bridge.settings.deprecation_warnings {
            self.bridge.events.warn(Diagnostic::new(entry.get("msg").unwrap_or(&entry).to_string()));
        }
        notice.give(entry, None);
    }

    fn answer(&mut self, question: Value) -> Result<Value> {
        match (field(&question, "kind"), &mut self.scopes, &mut self.caller) {
            ("decrypt", ..) => {
                let plain = self.bridge.loader.vault().decrypt(field(&question, "data").as_bytes())?;
                Ok(Value::Bytes(plain.into()))
            }
            ("variables", Some(scopes), _) => {
                Ok(scopes.variables(question.get("host").and_then(Value::as_str)))
            }
            ("render", Some(scopes), _) => {
                let stub = question.get("stub").and_then(|stub| stub.as_int()?.try_into().ok());
                scopes.render(stub, question.get("variables").unwrap_or(&Value::Null))
            }
            (_, _, Some(caller)) => caller.answer(question),
            ("prompt", ..) => Ok(Value::Null),
            (other, ..) => Err(Diagnostic::new(format!("`{other}` is not available to {}", self.what))),
        }
    }

    fn reply(&mut self, answer: Result<Value>) -> Map {
        match answer {
            Ok(value) => Map::new().with("value", value),
            Err(error) => {
                let cause = match error.kind {
                    Kind::Unreachable => "unreachable",
                    Kind::Undefined => "undefined",
                    _ => "other",
                };
                Map::new().with("error", &self.relayed.insert(error).message).with("cause", cause)
            }
        }
    }

    fn failure(&mut self, message: &Value) -> Diagnostic {
        let text = field(message, "error");
        let kind = match field(message, "cause") {
            "unreachable" => Kind::Unreachable,
            "undefined" => Kind::Undefined,
            _ => Kind::General,
        };
        let relayed = self.relayed.take().filter(|error| error.kind == kind && text.contains(&error.message));
        let error =
            relayed.unwrap_or_else(|| Diagnostic::of(kind, text)).note(format!("in {}", self.what), None);
        match self.bridge.settings.verbosity >= TRACEBACK_VERBOSITY {
            true => error.note(field(message, "traceback").trim_end(), None),
            false => error,
        }
    }

    fn breakdown(&self, error: &io::Error, printed: &str) -> Diagnostic {
        let what = &self.what;
        let error = Diagnostic::new(match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                format!("{what} did not finish within the task's timeout")
            }
            ErrorKind::InvalidData => format!("{what} failed: {error}"),
            _ => format!("the Python process died while it ran {what}"),
        });
        match printed {
            "" => error,
            _ => error.note(format!("it had printed:\n{printed}"), None),
        }
    }
}
