//! Turns the name of a module or plugin into what runs it, without starting Python.

mod defaults;
mod kind;
mod locate;
mod project;
mod style;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use kind::PluginKind;
use locate::{Located, Place};
use parking_lot::{Mutex, RwLock};
use project::ProjectPlugins;

pub use style::{PASTE_MARKER, Style};

use crate::config::{Collections, ControllerPath, Settings, split_name};
use crate::diagnostic::Diagnostic;
use crate::event::Events;
use crate::modules::{self, Builtin};
use crate::value::{Text, Value};

pub const INSTALL_ANSIBLE: &str = "install it with `python3 -m pip install 'ansible-core>=2.19,<2.22'`, \
                                   or set RPLAY_PYTHON to a Python that has it";

const CORE: &str = "ansible.builtin";
const LEGACY: &str = "ansible.legacy";

#[derive(Clone)]
pub enum Resolved {
    Builtin(&'static Builtin),
    External(Arc<External>),
    /// `why` is a syntax error for a name that nothing has, and a general one for a removed module.
    Unknown {
        why: Diagnostic,
    },
}

/// A module or action plugin that is not built in.
#[derive(Debug, Default)]
pub struct External {
    /// As the task has it.
    pub name: String,
    pub collections: Vec<Text>,
    /// A module that rplay can run by itself, with no Ansible.
    pub program: Option<(PathBuf, Style)>,
    /// Where the twin of a built-in is kept. That collection may not be installed.
    pub collection: Option<&'static str>,
    /// Its action plugin runs once for all hosts.
    pub bypass_host_loop: bool,
}

struct Entry {
    resolved: Resolved,
    /// After redirects; what `module_defaults` goes by.
    full_name: Option<Arc<str>>,
    deprecations: Vec<String>,
}

/// Everything that a run's names can refer to.
pub struct PluginLoader {
    collections: Arc<Collections>,
    events: Events,
    checks_group_metadata: bool,
    project: RwLock<ProjectPlugins>,
    entries: RwLock<HashMap<String, Arc<Entry>>>,
    runtimes: Mutex<HashMap<String, Value>>,
    groups: Mutex<HashMap<String, Option<defaults::Members>>>,
}

impl PluginLoader {
    pub fn new(settings: &Settings, collections: Arc<Collections>, events: &Events) -> Arc<Self> {
        Arc::new(Self {
            collections,
            events: events.clone(),
            checks_group_metadata: settings.validate_action_group_metadata,
            project: RwLock::new(ProjectPlugins::new(settings)),
            entries: RwLock::default(),
            runtimes: Mutex::default(),
            groups: Mutex::default(),
        })
    }

    pub fn collections(&self) -> &Arc<Collections> {
        &self.collections
    }

    /// Makes the plugins beside a playbook or in a role available for the rest of the run.
    pub fn add_folder(&self, folder: &Path) {
        if self.project.write().add(&ControllerPath::new(folder)) {
            self.entries.write().clear();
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
    pub fn may_have(&self, kind: PluginKind, name: &str) -> bool {
        let is_name = name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter));
        match split_name(name).map(|(collection, _)| collection) {
            _ if !is_name => false,
            None | Some(LEGACY) if self.has_project_plugins(kind) => true,
            None | Some(LEGACY | CORE) => self.collections.installation().is_some(),
            Some(collection) => self.collections.root(collection).is_some(),
        }
    }

    /// What a task that names this module runs, given its `collections` keyword.
    pub fn resolve_module(&self, name: &str, collections: &[Text]) -> Resolved {
        let entry = self.entry(name, collections);
        for deprecation in &entry.deprecations {
            self.events.warn(Diagnostic::new(deprecation));
        }
        entry.resolved.clone()
    }

    /// Ansible's own module of this name, for what the built-in leaves out.
    pub fn python_fallback(&self, name: &str, collections: &[Text]) -> Arc<External> {
        let collection = match self.entry(name, collections).resolved {
            Resolved::Builtin(builtin) => Some(builtin.collection),
            _ => None,
        };
        let (name, collections) = (name.to_owned(), collections.to_vec());
        Arc::new(External { name, collections, collection, ..External::default() })
    }

    /// An error that says that `what` needs this collection, unless it is installed.
    pub fn missing_collection(&self, collection: &str, what: &str) -> Option<Diagnostic> {
        let is_there = [CORE, LEGACY].contains(&collection) || self.collections.root(collection).is_some();
        let error =
            Diagnostic::new(format!("{what} needs the collection `{collection}`, which was not found"));
        (!is_there).then(|| error.hint(install_collection(collection)))
    }

    /// Whether a task of this module runs once for all hosts.
    pub fn bypass_host_loop(&self, name: &str, collections: &[Text]) -> bool {
        match &self.entry(name, collections).resolved {
            Resolved::Builtin(builtin) => builtin.spec().bypass_host_loop,
            Resolved::External(module) => module.bypass_host_loop,
            Resolved::Unknown { .. } => false,
        }
    }

    fn entry(&self, name: &str, collections: &[Text]) -> Arc<Entry> {
        let key = collections.iter().fold(name.to_owned(), |key, collection| key + " " + collection);
        if let Some(entry) = self.entries.read().get(&key) {
            return Arc::clone(entry);
        }
        let entry = Arc::new(self.look_up(name, collections));
        // An earlier task may yet install what is missing.
        if entry.full_name.is_some() {
            self.entries.write().insert(key, Arc::clone(&entry));
        }
        entry
    }

    fn look_up(&self, name: &str, collections: &[Text]) -> Entry {
        let module = self.locate(PluginKind::Module, name, collections);
        let action = self.locate(PluginKind::Action, name, collections);
        let external = |program| {
            let (name, collections) = (name.to_owned(), collections.to_vec());
            let bypass_host_loop = matches!(&action.place, Place::File(path) if bypasses_host_loop(path));
            Resolved::External(Arc::new(External {
                name,
                collections,
                program,
                collection: None,
                bypass_host_loop,
            }))
        };
        let has_action = module.action.is_some() || matches!(action.place, Place::File(_));
        let resolved = match (&module.place, &action.place) {
            (Place::Removed(why), _) | (_, Place::Removed(why)) => {
                Resolved::Unknown { why: Diagnostic::new(why) }
            }
            (Place::File(path), _) if !has_action => {
                external(Style::of_file(path).map(|style| (path.clone(), style)))
            }
            (Place::File(_), _) | (_, Place::File(_)) => external(None),
            (Place::Builtin(builtin), _) | (_, Place::Builtin(builtin)) => {
                // Only Ansible's own version would run the project's module.
                match builtin.spec().runs.concat().iter().any(|inner| self.has_own_module(inner)) {
                    true => external(None),
                    false => Resolved::Builtin(builtin),
                }
            }
            (Place::Nowhere, Place::Nowhere) => Resolved::Unknown { why: self.unknown(name, &module) },
        };
        let goes_by_action = module.action.is_none() && matches!(action.place, Place::File(_));
        let named = if goes_by_action || !module.exists() { &action } else { &module };
        let full_name = named.exists().then(|| named.name.as_str().into());
        Entry { resolved, full_name, deprecations: [module.deprecations, action.deprecations].concat() }
    }

    fn unknown(&self, name: &str, located: &Located) -> Diagnostic {
        let error = Diagnostic::syntax(format!("couldn't resolve module/action '{name}'"));
        let (collection, short) = split_name(&located.name).unwrap_or((CORE, name));
        if collection != CORE {
            return match self.collections.root(collection) {
                Some(root) => error.hint(format!("{} has no module `{short}`", root.display())),
                None => error.hint(install_collection(collection)),
            };
        }
        let own = self.project_plugins(PluginKind::Module);
        let names = modules::BUILTINS
            .iter()
            .map(|builtin| builtin.name())
            .chain(own.iter().map(|(name, _)| name.as_str()));
        let error = error.suggest(short, names.collect::<Vec<_>>());
        match self.collections.installation() {
            None => {
                error.note(format!("it is not built in, so it needs ansible-core: {INSTALL_ANSIBLE}"), None)
            }
            Some(_) => error,
        }
    }
}

fn install_collection(collection: &str) -> String {
    format!("install it with `ansible-galaxy collection install {collection}`")
}

/// The executor has to know before any Python runs.
fn bypasses_host_loop(action_plugin: &Path) -> bool {
    let source = std::fs::read_to_string(action_plugin).unwrap_or_default();
    source.lines().any(|line| line.replace(' ', "").starts_with("BYPASS_HOST_LOOP=True"))
}
