//! Connection and become plugins that exist only as Python. The bridge runs them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::config::ControllerPath;
use crate::diagnostic::Result;
use crate::value::Value;

/// A plugin, with its options for one host.
#[derive(Clone)]
pub struct HostPlugin {
    /// The full name.
    pub name: Arc<str>,
    /// The variables that it reads, rendered.
    pub variables: Value,
    /// Its options as keywords and flags give them.
    pub keywords: Value,
    pub runner: Arc<dyn PluginRunner>,
}

impl HostPlugin {
    fn identity(&self) -> (&str, &Value, &Value) {
        (&self.name, &self.variables, &self.keywords)
    }
}

impl PartialEq for HostPlugin {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for HostPlugin {}

impl Hash for HostPlugin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// The options may hold a password.
impl fmt::Debug for HostPlugin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

pub trait PluginRunner: Send + Sync {
    /// Does no I/O: the plugin connects for the first command.
    fn connect(self: Arc<Self>, plugin: &HostPlugin) -> Box<dyn PluginConnection>;

    /// Wraps a shell command in a become plugin's own.
    fn become_command(&self, plugin: &HostPlugin, command: &str) -> Result<BecomeCommand>;

    /// Whether the plugin takes this output for the password prompt of that command.
    fn is_prompt(&self, plugin: &HostPlugin, command: &BecomeCommand, output: &[u8]) -> Result<bool>;
}

pub struct BecomeCommand {
    /// For `/bin/sh`.
    pub line: String,
    pub prompt: Value,
    pub needs_terminal: bool,
}

/// Runs one command at a time. Dropping it ends the command that is running.
pub trait PluginConnection: Send {
    fn execute(&mut self, execution: Execution) -> BoxFuture<'_, Result<Printed>>;

    fn close(self: Box<Self>) -> BoxFuture<'static, ()>;
}

pub struct Execution {
    /// For `/bin/sh`.
    pub command: String,
    pub input: Vec<u8>,
    /// A file whose content follows the input.
    pub more_input: Option<ControllerPath>,
    /// A connection plugin expects one of Ansible's become plugins, also for a method that is built in.
    pub become_: Option<HostPlugin>,
}

pub struct Printed {
    pub stdout: Arc<[u8]>,
    pub stderr: Arc<[u8]>,
}
