//! One call to the helper, with the questions that it asks on the way.

use std::io::{self, ErrorKind};

use super::Bridge;
use super::pool::Worker;
use super::scopes::Scopes;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Event;
use crate::modules::TRACEBACK_VERBOSITY;
use crate::scope::{Notice, TaskScope};
use crate::value::{Map, Value};

/// The task behind a call, which has a host to act on and a result to put warnings in.
pub trait Caller {
    fn answer(&mut self, question: Value) -> Result<Value>;
    fn warn(&mut self, notice: Notice, entry: Value);
}

pub struct Call<'a> {
    bridge: &'a Bridge,
    /// Such as "the filter `slug`".
    what: String,
    scope: TaskScope,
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
        Self { bridge, what, scope: bridge.scope.clone(), scopes: None, caller: None, relayed: None }
    }

    pub fn in_scope(self, scope: TaskScope) -> Self {
        Self { scope, ..self }
    }

    /// Blocks until the helper has answered. Cancellation kills the worker.
    pub fn make(mut self, kind: &str, request: Map) -> Result<Value> {
        let (bridge, scope) = (self.bridge, self.scope.clone());
        let permit = scope.permit()?;
        let python = &bridge.ansible(&self.what)?.python;
        let folders = Value::list(bridge.plugins.folders().iter().map(|folder| folder.as_path()));
        let request = request.with("kind", kind).with("folders", folders).into();
        permit.wait(|| {
            let mut worker = bridge.pool.begin(python, &bridge.helper_settings(), &request)?;
            let group = worker.group();
            let kill = scope.cancellation().on_cancel(move || group.kill());
            let ending = self.converse(&mut worker);
            drop(kill);
            scope.cancellation().check()?;
            let printed = worker.take_output();
            let ending = ending.map_err(|error| {
                group.kill();
                self.breakdown(&error, &printed)
            })?;
            bridge.pool.give_back(worker);
            if !printed.is_empty() {
                scope.warn(Diagnostic::new(format!("{} printed: {printed}", self.what)));
            }
            ending
        })
    }

    /// The outer error is a broken worker; the inner one is the plugin's.
    fn converse(&mut self, worker: &mut Worker) -> io::Result<Result<Value>> {
        loop {
            let message = worker.receive()?;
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
                "say" if self.scope.no_log() => {}
                "say" => self.scope.emit(Event::Message { text: value().to_string(), verbosity: 0 }),
                _ => {
                    let answer = self.answer(message);
                    worker.send(&self.reply(answer).into())?;
                }
            }
        }
    }

    fn warn(&mut self, notice: Notice, entry: Value) {
        match &mut self.caller {
            Some(caller) => caller.warn(notice, entry),
            None => self.scope.announce(notice, &entry, None),
        }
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
            ("delegated_variables", Some(scopes), _) => Ok(scopes.delegated_variables()),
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
        let relayed = self.relayed.take().filter(|_| message.get("is_relayed").is_some_and(Value::is_truthy));
        let mut error =
            relayed.unwrap_or_else(|| Diagnostic::of(kind, text)).note(format!("in {}", self.what), None);
        error.has_traceback = self.bridge.settings.verbosity >= TRACEBACK_VERBOSITY;
        match error.has_traceback {
            true => error.note(field(message, "traceback").trim_end(), None),
            false => error,
        }
    }

    fn breakdown(&self, error: &io::Error, printed: &str) -> Diagnostic {
        let what = &self.what;
        let error = Diagnostic::new(match error.kind() {
            ErrorKind::InvalidData => format!("{what} failed: {error}"),
            _ => format!("the Python process died while it ran {what}"),
        });
        match printed {
            "" => error,
            _ => error.note(format!("it had printed:\n{printed}"), None),
        }
    }
}
