//! Turns the name of a module or plugin into what runs it. `PluginLoader::resolve` does so for every kind.

mod action;
mod builtins;
mod callbacks;
mod connections;
mod defaults;
mod native;
mod project;
mod resolve;
mod style;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

pub use action::{Action, External, Plugin};
pub use builtins::{Aggregate, ConnectionPlugin, Strategy, all as builtins_of};
pub use callbacks::{Callbacks, PythonCallback};
pub use connections::Provided;
use parking_lot::{Mutex, RwLock};
use project::ProjectPlugins;
pub use style::{PASTE_MARKER, Style};

use crate::config::{Collections, ControllerPath, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::names::{CORE, LEGACY, PluginKind, PluginName};
use crate::value::Value;

pub const INSTALL_ANSIBLE: &str = "run `rplay sync`, with `--with ansible-core` if it sees no need for that, \
                                   or set RPLAY_PYTHON to a Python that has it";

/// What can be known of a Python plugin only by loading it.
pub trait Python: Send + Sync {
    /// The full names of the filters or tests that the project's files and ansible-core define.
    fn functions(&self, kind: PluginKind) -> Result<Vec<String>>;

    /// Whether the action plugin runs once for all hosts.
    fn bypasses_host_loop(&self, action: &External) -> Result<bool>;
}

/// Everything that a run's names can refer to.
pub struct PluginLoader {
    collections: Arc<Collections>,
    events: Events,
    checks_group_metadata: bool,
    rejected_modules: Vec<String>,
    /// Weak, because the bridge holds this loader.
    python: OnceLock<Weak<dyn Python>>,
    project: RwLock<ProjectPlugins>,
    /// The filters and tests that the project's files define.
    functions: RwLock<HashMap<PluginKind, Vec<String>>>,
    actions: RwLock<HashMap<String, Arc<Action>>>,
    runtimes: Mutex<HashMap<String, Value>>,
    groups: Mutex<HashMap<String, Option<defaults::Members>>>,
}

impl PluginLoader {
    /// Plugins and collections may lie beside any of `playbooks`, which are not read.
    pub fn new(settings: &Settings, playbooks: &[PathBuf], events: &Events) -> Arc<Self> {
        let beside = playbooks.iter().filter_map(|path| Some(ControllerPath::new(path).parent()?.to_owned()));
        let folders: Vec<_> = beside.chain(settings.playbook_dir.clone()).collect();
        let loader = Self {
            collections: Arc::new(Collections::new(settings, &folders)),
            events: events.clone(),
            checks_group_metadata: settings.validate_action_group_metadata,
            rejected_modules: settings.rejected_modules.clone(),
            python: OnceLock::new(),
            project: RwLock::new(ProjectPlugins::new(settings)),
            functions: RwLock::default(),
            actions: RwLock::default(),
            runtimes: Mutex::default(),
            groups: Mutex::default(),
        };
        folders.iter().for_each(|folder| loader.add_folder(folder));
        Arc::new(loader)
    }

    pub fn set_python(&self, python: Weak<dyn Python>) {
        self.python.get_or_init(|| python);
    }

    fn python(&self) -> Option<Arc<dyn Python>> {
        self.python.get()?.upgrade()
    }

    pub fn collections(&self) -> &Arc<Collections> {
        &self.collections
    }

    /// Makes the plugins beside a playbook or in a role available for the rest of the run.
    pub fn add_folder(&self, folder: &Path) {
        if self.project.write().add(&ControllerPath::new(folder)) {
            self.functions.write().clear();
            self.actions.write().clear();
            self.groups.lock().clear();
        }
    }

    /// The playbook and role folders that have plugins, in the order of the search.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.project.read().folders().map(Path::to_owned).collect()
    }

    /// The names and files of the project's own plugins of one kind.
    pub fn project_plugins(&self, kind: PluginKind) -> Vec<(String, PathBuf)> {
        self.project.read().plugins(kind).map(|(name, path)| (name.to_owned(), path.to_owned())).collect()
    }

    pub fn has_project_plugins(&self, kind: PluginKind) -> bool {
        self.project.read().plugins(kind).next().is_some()
    }

    /// Differs once more plugins are in reach.
    pub fn revision(&self) -> usize {
        self.project.read().folders().count()
    }

    /// Whether Python could have a filter, a test or a lookup of this name.
    pub fn may_have(&self, kind: PluginKind, written: &str) -> bool {
        if !written.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter)) {
            return false;
        }
        let name = PluginName::parse(written);
        match name.required_collection() {
            Some(collection) => self.collections.root(collection).is_some(),
            None if name.searches_project() && self.has_project_plugins(kind) => true,
            None => self.collections.installation().is_some(),
        }
    }

    /// An error that says that `what` needs this collection, unless it is installed.
    pub fn missing_collection(&self, collection: &str, what: &str) -> Option<Diagnostic> {
        if [CORE, LEGACY].contains(&collection) || self.collections.root(collection).is_some() {
            return None;
        }
        let message = format!("{what} needs the collection `{collection}`, which was not found");
        Some(Diagnostic::new(message).hint(install_collection(collection)))
    }
}

fn install_collection(collection: &str) -> String {
    format!("run `rplay sync`; if that does not fetch {collection}, add it to requirements.yml")
}
