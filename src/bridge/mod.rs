//! Runs what exists only as Python, under the user's own ansible-core.
//!
//! `PluginLoader` says what a name means. `Bridge` starts the helper in `helper/` on first need.

mod action;
mod cache;
mod call;
mod callback;
mod connection;
mod description;
mod inventory;
mod pool;
mod program;
mod remote;
mod scopes;
mod server;
mod templating;
mod watchdog;
mod wire;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::plugins::{External, INSTALL_ANSIBLE, PluginLoader};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

pub use self::callback::{CallbackProcess, Printed};
use crate::config::{Compat, Installation, Loader, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::inventory::PluginVariables;
use crate::modules::{ModuleContext, TRACEBACK_VERBOSITY, TaskResult};
use crate::scope::{Notice, TaskScope};
use crate::template::Context;
use crate::value::{Map, Text, Value};

/// The releases of ansible-core 2 that the helper works with.
const SUPPORTED: RangeInclusive<u32> = 14..=21;

/// What Ansible's plugins want to know of a task, beyond what a built-in module does.
#[derive(Clone)]
pub struct Keywords {
    /// As written, also where that is the task's own host.
    pub delegate_to: Option<Text>,
    pub delegate_facts: bool,
    /// The variables of the machine that the task acts on.
    pub machine: Context,
    pub environment: Vec<(String, String)>,
}

/// What vars plugins gave, by the plugin loader's revision and the question.
type Answers = HashMap<(usize, String), PluginVariables>;

/// An answer of Python's, and the warnings that came with it.
type Remembered = (Value, Vec<(Notice, Value)>);

pub struct Bridge {
    settings: Arc<Settings>,
    plugins: Arc<PluginLoader>,
    loader: Arc<Loader>,
    /// The run's, for calls that belong to no task.
    scope: TaskScope,
    version: OnceLock<String>,
    pool: pool::Pool,
    /// A task that the run may reach needs the helper.
    is_expected: AtomicBool,
    names: Mutex<templating::Names>,
    plugin_variables: Mutex<Answers>,
    /// What connection and become plugins said of their options, by the loader's revision and the call.
    plugin_options: Mutex<HashMap<(usize, &'static str, Value), Remembered>>,
    /// The Python that discovery found, by host.
    interpreters: Mutex<HashMap<Arc<str>, String>>,
}

impl Bridge {
    pub fn new(
        settings: Arc<Settings>,
        plugins: Arc<PluginLoader>,
        loader: Arc<Loader>,
        scope: TaskScope,
    ) -> Arc<Self> {
        let bridge = Arc::new(Self {
            settings,
            plugins,
            loader,
            scope,
            version: OnceLock::new(),
            pool: pool::Pool::default(),
            is_expected: AtomicBool::new(false),
            names: Mutex::default(),
            plugin_variables: Mutex::default(),
            plugin_options: Mutex::default(),
            interpreters: Mutex::default(),
        });
        bridge.plugins.set_python(Arc::<Self>::downgrade(&bridge));
        bridge
    }

    /// What has to be installed before this module can run, if anything.
    pub fn missing(&self, module: &External) -> Option<Diagnostic> {
        if module.program.is_some() {
            return None;
        }
        let what = format!("`{}`", module.name);
        self.ansible(&what)
            .err()
            .or_else(|| self.plugins.missing_collection(module.replaces?.collection, &what))
    }

    pub fn expect(&self, module: &External) {
        self.is_expected.fetch_or(module.program.is_none(), Ordering::Relaxed);
    }

    /// Lets the helper load Ansible while the hosts log in and run the tasks before the one that needs it.
    pub fn start_if_expected(&self) {
        if !self.settings.no_optimize
            && self.is_expected.swap(false, Ordering::Relaxed)
            && let Some(installation) = self.plugins.collections().installation()
        {
            self.pool.start_early(&installation.python, self.helper_settings());
        }
    }

    /// With `async`, this starts a job that the built-in `async_status` reports on.
    pub fn run_module<'a>(
        self: &'a Arc<Self>,
        module: &'a External,
        arguments: Map,
        task: &'a ModuleContext,
        keywords: &'a Keywords,
    ) -> BoxFuture<'a, Result<TaskResult>> {
        match &module.program {
            Some((path, style)) => {
                let program = program::Program { name: &module.name, path, style: *style };
                Box::pin(self.run_program(program, arguments, task, keywords))
            }
            None => Box::pin(self.run_in_helper(module, arguments, task, keywords)),
        }
    }

    /// The user's Ansible, or an error that says that `what` needs it.
    fn ansible(&self, what: &str) -> Result<&Installation> {
        self.plugins.collections().note_python(|| what.to_owned());
        let needs =
            |but: String| Diagnostic::new(format!("{what} needs ansible-core 2.14 to 2.21, but {but}"));
        let Some(installation) = self.plugins.collections().installation() else {
            let but = match self.plugins.collections().interpreter() {
                Some(python) => format!("{} does not have it", python.display()),
                None => "there is no Python".into(),
            };
            return Err(needs(but).hint(INSTALL_ANSIBLE));
        };
        let version = self.version.get_or_init(|| installation.version().unwrap_or_default());
        let minor = version.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse().ok());
        match minor.is_some_and(|minor| SUPPORTED.contains(&minor)) {
            true => Ok(installation),
            false => {
                Err(needs(format!("{} has {version}", installation.python.display())).hint(INSTALL_ANSIBLE))
            }
        }
    }

    /// What flags and the playbook add to the configuration, which the helper reads for itself.
    fn helper_settings(&self) -> Value {
        let paths = |paths: &[std::path::PathBuf]| Value::list(paths.iter().map(|path| path.as_path()));
        Map::new()
            .with("collections", paths(&self.plugins.collections().search_path()))
            .with("library", paths(&self.settings.library))
            .with("verbosity", u32::from(self.settings.verbosity))
            .with("tracebacks", self.settings.verbosity >= TRACEBACK_VERBOSITY)
            .with("extra_vars", Value::list(&self.settings.extra_vars))
            .with("compat", self.settings.compat == Compat::V2_18)
            .with("timeout", self.settings.timeout)
            .into()
    }
}
