//! Everything that a module may use.

use std::sync::Arc;

use crate::config::{Loader, Settings};
use crate::diagnostic::Result;
use crate::event::TaskInfo;
use crate::host::{Become, EditLocks, Host};
use crate::names::Resolver;
use crate::scope::{Notice, TaskScope};
use crate::template;
use crate::value::{Map, Origin, Value};

/// The `module_defaults` around a task, for the modules that its own goes on to run.
pub trait ModuleDefaults: Send + Sync {
    /// `given` on top of the module's defaults, which are templated.
    fn under(&self, module: &str, given: Map, context: &template::Context) -> Result<Map>;
}

/// What a module needs whose program connects one machine with another.
pub struct Ends {
    pub controller: Host,
    /// As written, even if it names the task's own host.
    pub delegate_to: Option<String>,
    /// What the task asks for, even if the login user is that user already.
    pub become_: Option<Become>,
}

/// One task on one host. The executor fills it in.
#[derive(Clone)]
pub struct ModuleContext {
    /// The machine to act on: the delegate, if there is one.
    pub host: Host,
    /// Only for a module that is declared `#[starts_on_controller]`.
    pub ends: Option<Arc<Ends>>,
    /// The inventory's name for the host whose task this is.
    pub host_name: Arc<str>,
    /// The task's variables and search path.
    pub template: template::Context,
    pub loader: Arc<Loader>,
    pub settings: Arc<Settings>,
    pub scope: TaskScope,
    pub check_mode: bool,
    pub diff: bool,
    pub verbosity: u8,
    /// Whether one of Ansible's modules is to list its arguments, under `invocation`.
    pub wants_invocation: bool,
    /// Whether the playbook can read the result, or `-v` shows it. If not, a costly field may be left null.
    pub result_is_used: bool,
    /// The seconds that `async` gives the job, for a module that `starts_jobs`.
    pub async_limit: Option<u64>,
    pub origin: Option<Origin>,
    /// The arguments before templating.
    pub raw_args: Value,
    pub info: Arc<TaskInfo>,
    pub edit_locks: Arc<EditLocks>,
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
        self.scope.old_usage(self.origin.as_ref(), what, modern)
    }

    /// Whether a command's output is shown while it runs.
    pub fn is_live(&self) -> bool {
        self.settings.display.live && !self.scope.no_log()
    }

    /// Warns of arguments that Ansible would pass over in silence.
    pub fn warn_unused(&self, module: &str, arguments: &Map) {
        for name in arguments.keys() {
            self.warn(format!("`{module}` does nothing with `{name}`"));
        }
    }

    /// Warns, at the task's place and in its result.
    pub fn warn(&self, message: impl Into<String>) {
        self.scope.announce(Notice::Warning, &message.into().into(), self.origin.as_ref());
    }
}
