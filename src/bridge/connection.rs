//! The bridge as the source of connection and become plugins.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use super::Bridge;
use super::action::CancelOnDrop;
use super::call::{Call, Caller, field};
use crate::diagnostic::{Diagnostic, Result};
use crate::host::{
    Become, BecomeCommand, BecomeMethod, Execution, HostPlugin, PluginConnection, PluginRunner, Printed,
    Secret,
};
use crate::names::PluginKind;
use crate::scope::{Notice, TaskScope};
use crate::value::{Map, Value};

/// How long a plugin gets to close its connection.
const CLOSING_LIMIT: Duration = Duration::from_secs(10);

impl Bridge {
    /// The variables that can set a plugin's options. It fails for a plugin that rplay cannot use.
    pub fn plugin_variable_names(
        &self,
        kind: PluginKind,
        name: &str,
        scope: &TaskScope,
    ) -> Result<Vec<String>> {
        let request = Map::new().with("type", kind.key()).with("name", name);
        let names =
            self.remembered(format!("the {kind} plugin `{name}`"), "variable_names", request, scope)?;
        Ok(names.one_or_many().iter().map(Value::to_string).collect())
    }

    /// The plugin may take its user and password from settings of its own.
    pub fn become_with(&self, plugin: HostPlugin, scope: &TaskScope) -> Result<Become> {
        let options = self.remembered(about_become(&plugin), "become_options", described(&plugin), scope)?;
        let password = Some(field(&options, "password")).filter(|password| !password.is_empty());
        Ok(Become {
            user: field(&options, "user").to_owned(),
            password: password.map(|password| Secret(password.to_owned())),
            method: BecomeMethod::Plugin(Box::new(plugin)),
            executable: None,
            flags: None,
        })
    }

    /// Asks Python once. What it warned of, such as a deprecated plugin, goes to each task that asks.
    fn remembered(&self, what: String, kind: &'static str, request: Map, scope: &TaskScope) -> Result<Value> {
        let key = (self.plugins.revision(), kind, Value::from(request.clone()));
        let known = self.plugin_options.lock().get(&key).cloned();
        let (answer, notices) = match known {
            Some(known) => known,
            None => {
                let mut heard = Heard(Vec::new());
                let mut call = Call::new(self, what);
                call.caller = Some(&mut heard);
                let asked = (call.make(kind, request)?, heard.0);
                self.plugin_options.lock().insert(key, asked.clone());
                asked
            }
        };
        notices.iter().for_each(|(notice, entry)| scope.announce(*notice, entry, None));
        Ok(answer)
    }
}

/// Keeps the warnings of a call that belongs to no one task.
struct Heard(Vec<(Notice, Value)>);

impl Caller for Heard {
    fn answer(&mut self, _question: Value) -> Result<Value> {
        Ok(Value::Null)
    }

    fn warn(&mut self, notice: Notice, entry: Value) {
        self.0.push((notice, entry));
    }
}

impl PluginRunner for Bridge {
    fn connect(self: Arc<Self>, plugin: &HostPlugin) -> Box<dyn PluginConnection> {
        let scope = self.scope.cancellable();
        let ((commands, waiting), (printed, replies)) = (mpsc::channel(), unbounded_channel());
        let mut relay = Relay { commands: waiting, printed, scope: scope.clone() };
        let (what, request) = (format!("the connection plugin `{}`", plugin.name), described(plugin));
        let guard = CancelOnDrop(scope.clone());
        let call = tokio::task::spawn_blocking(move || {
            let mut call = Call::new(&self, what).in_scope(scope);
            call.caller = Some(&mut relay);
            call.make("connection", request)
        });
        Box::new(Conversation { commands, replies, call, _guard: guard })
    }

    fn become_command(&self, plugin: &HostPlugin, command: &str) -> Result<BecomeCommand> {
        let request = described(plugin).with("command", command);
        let built = Call::new(self, about_become(plugin)).make("become_command", request)?;
        Ok(BecomeCommand {
            line: field(&built, "line").to_owned(),
            prompt: built.get("prompt").cloned().unwrap_or_default(),
            needs_terminal: built.get("needs_terminal").is_some_and(Value::is_truthy),
        })
    }

    fn is_prompt(&self, plugin: &HostPlugin, command: &BecomeCommand, output: &[u8]) -> Result<bool> {
        let request =
            described(plugin).with("prompt", &command.prompt).with("output", Value::Bytes(output.into()));
        Ok(Call::new(self, about_become(plugin)).make("is_prompt", request)?.is_truthy())
    }
}

/// One call that lasts while the plugin is connected. The helper asks for each next command.
struct Conversation {
    commands: mpsc::Sender<Map>,
    replies: UnboundedReceiver<Value>,
    call: JoinHandle<Result<Value>>,
    _guard: CancelOnDrop,
}

impl PluginConnection for Conversation {
    fn execute(&mut self, execution: Execution) -> BoxFuture<'_, Result<Printed>> {
        Box::pin(async move {
            let request = Map::new()
                .with("command", execution.command)
                .with("input", Value::Bytes(execution.input.into()))
                .with("more_input", execution.more_input.as_ref().map(|path| path.to_path_buf()).as_deref())
                .with("become", execution.become_.as_ref().map(described));
            // If the call has failed, it says why below.
            _ = self.commands.send(request);
            match self.replies.recv().await.as_ref().map(Value::one_or_many) {
                Some([Value::Bytes(stdout), Value::Bytes(stderr)]) => {
                    Ok(Printed { stdout: Arc::clone(stdout), stderr: Arc::clone(stderr) })
                }
                Some(_) => Err(Diagnostic::new("the connection plugin gave no output")),
                None => {
                    let ending =
                        (&mut self.call).await.map_err(|error| Diagnostic::new(error.to_string()))?;
                    Err(ending.err().unwrap_or_else(|| Diagnostic::new("the connection plugin ended early")))
                }
            }
        })
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        let Self { commands, call, _guard: guard, .. } = *self;
        drop(commands);
        Box::pin(async move {
            // The task has its result, which a failure to close does not change.
            if let Ok(Ok(Err(error))) = tokio::time::timeout(CLOSING_LIMIT, call).await
                && !guard.0.cancellation().is_cancelled()
            {
                guard.0.warn(error);
            }
        })
    }
}

/// The blocking side of a conversation.
struct Relay {
    commands: mpsc::Receiver<Map>,
    printed: UnboundedSender<Value>,
    scope: TaskScope,
}

impl Caller for Relay {
    /// Null in place of a command closes the connection.
    fn answer(&mut self, question: Value) -> Result<Value> {
        if field(&question, "kind") != "next" {
            return Ok(Value::Null);
        }
        if let Some(printed) = question.get("printed") {
            _ = self.printed.send(printed.clone());
        }
        Ok(self.commands.recv().map_or(Value::Null, Value::from))
    }

    fn warn(&mut self, notice: Notice, entry: Value) {
        self.scope.announce(notice, &entry, None);
    }
}

fn about_become(plugin: &HostPlugin) -> String {
    format!("the become plugin `{}`", plugin.name)
}

fn described(plugin: &HostPlugin) -> Map {
    Map::new()
        .with("name", &plugin.name)
        .with("variables", &plugin.variables)
        .with("keywords", &plugin.keywords)
}
