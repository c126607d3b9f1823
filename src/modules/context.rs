//! Everything that a module may use.

use std::sync::Arc;

use crate::config::{Loader, Policy, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Events, Notice, TaskInfo};
use crate::host::{Connections, Host};
use crate::names::Resolver;
use crate::template;
use crate::value::{Map, Origin, Value};

/// The `module_defaults` around a task, for the modules that its own goes on to run.
pub trait ModuleDefaults: Send + Sync {
    /// `given` on top of the module's defaults, which are templated.
    fn under(&self, module: &str, given: Map, context: &template::Context) -> Result<Map>;
}

/// One task on one host. The executor fills it in.
#[derive(Clone)]
pub struct ModuleContext {
    /// The machine to act on: the delegate, if there is one.
    pub host: Host,
    /// The inventory's name for the host whose task this is.
    pub host_name: Arc<str>,
    /// The task's variables and search path.
    pub template: template::Context,
    pub loader: Arc<Loader>,
    pub settings: Arc<Settings>,
    pub policy: Policy,
    pub events: Events,
    pub check_mode: bool,
    pub diff: bool,
    pub no_log: bool,
    pub verbosity: u8,
    /// Whether the result lists the arguments, under `invocation`.
    pub shows_invocation: bool,
    /// Whether the playbook can read the result, or `-v` shows it. If not, a costly field may be left null.
    pub result_is_used: bool,
    /// The seconds that `async` gives the job, for a module that `starts_jobs`.
    pub async_limit: Option<u64>,
    pub origin: Option<Origin>,
    /// The arguments before templating.
    pub raw_args: Value,
    pub info: Arc<TaskInfo>,
    pub connections: Connections,
    pub module_defaults: Arc<dyn ModuleDefaults>,
    /// Says what the name of another module refers to.
    pub resolver: Arc<dyn Resolver>,
}

impl ModuleContext {
    /// The arguments for another module that this task runs.
    pub fn with_defaults_of(&self, module: &str, given: Map) -> Result<Map> {
        self.module_defaults.under(module, given, &self.template)
    }

    /// Accepts arguments on which ansible-core 2.21 fails the task, unless the task expects to fail.
    pub fn old_usage(&self, what: &str, modern: &str) -> Result<()> {
        self.policy.old_syntax_in(self.template.site().forgiven, self.origin.as_ref(), what, modern)
    }

    /// Whether a command's output is shown while it runs.
    pub fn is_live(&self) -> bool {
        self.settings.display.live && !self.no_log
    }

    /// Warns of arguments that Ansible would pass over in silence.
    pub fn warn_unused(&self, module: &str, arguments: &Map) {
        for name in arguments.keys() {
            self.warn(format!("`{module}` does nothing with `{name}`"));
        }
    }

    /// Warns, at the task's place and in its result.
    pub fn warn(&self, message: impl Into<String>) {
        self.notify(Notice::Warning, &message.into().into());
    }

    /// Shows a warning's text or a deprecation's `msg`, and puts the whole entry in the result.
    pub fn notify(&self, notice: Notice, entry: &Value) {
        notice.give(entry, None);
        if !self.no_log && (notice == Notice::Warning || self.settings.deprecation_warnings) {
            let message = entry.get("msg").unwrap_or(entry).to_string();
            self.events.warn(Diagnostic::new(message).at(self.origin.as_ref()));
        }
    }
}
