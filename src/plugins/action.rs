//! What a task runs: a module, an action plugin, or both.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::resolve::{Place, Resolution};
use super::style::Style;
use super::{INSTALL_ANSIBLE, PluginLoader, install_collection};
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::footprint::Footprint;
use crate::modules::{self, Builtin, ModuleSpec};
use crate::names::{PluginKind, PluginName};
use crate::value::{Map, Text};

/// A task's action, resolved.
pub struct Action {
    /// The name as the task has it, once templated.
    pub written: String,
    pub plugin: Plugin,
    /// For a module that is not built in, a spec that promises nothing.
    pub spec: &'static ModuleSpec,
    /// After redirects; what `module_defaults` goes by.
    pub full_name: Arc<str>,
    deprecations: Vec<String>,
    /// Whether it runs once for all hosts. For an action plugin, this is empty until Python has said.
    bypass_host_loop: OnceLock<bool>,
}

#[derive(Clone)]
pub enum Plugin {
    Builtin(&'static Builtin),
    External(Arc<External>),
}

/// A module or action plugin that the bridge runs.
#[derive(Default)]
pub struct External {
    /// As the task has it.
    pub name: String,
    pub collections: Vec<Text>,
    /// A module that rplay can run by itself, with no Ansible.
    pub program: Option<(PathBuf, Style)>,
    /// It is a module with no action plugin, so it is certain to need its host.
    pub is_plain_module: bool,
    /// The built-in of which this is Ansible's version. Its collection may not be installed.
    pub replaces: Option<&'static Builtin>,
}

impl Action {
    /// The built-in that runs the task, unless something else does.
    pub fn builtin(&self) -> Option<&'static Builtin> {
        match self.plugin {
            Plugin::Builtin(builtin) => Some(builtin),
            Plugin::External(_) => None,
        }
    }

    /// The built-in module that the name refers to, even if Ansible's version of it has to run.
    pub fn module(&self) -> Option<&'static Builtin> {
        match &self.plugin {
            Plugin::Builtin(builtin) => Some(builtin),
            Plugin::External(external) => external.replaces,
        }
    }

    /// Whether free-form text stays text. Ansible goes by the spelling here, so that a project's own
    /// `shell` is written as the built-in is.
    pub fn takes_text(&self) -> bool {
        let namesake = PluginName::parse(&self.written).in_core().and_then(modules::find);
        self.module().or(namesake).is_some_and(|module| module.spec().takes_text)
    }

    /// Whether it is the module that applies manifests to Kubernetes, or OpenShift's version of that.
    pub fn is_k8s(&self) -> bool {
        let name = PluginName::parse(&self.full_name);
        let homes = ["kubernetes.core", "community.kubernetes", "community.okd", "redhat.openshift"];
        name.name == "k8s" && name.collection.is_some_and(|collection| homes.contains(&collection))
    }

    pub fn footprint(&self, arguments: &Map) -> Footprint {
        match self.module() {
            Some(module) => Footprint::of(module.spec(), arguments),
            None => Footprint::of_external(PluginName::parse(&self.full_name), arguments),
        }
    }

    /// Ansible's own version of the module, for what the built-in leaves out.
    pub fn python_fallback(&self, collections: &[Text]) -> Arc<External> {
        Arc::new(External {
            name: self.written.clone(),
            collections: collections.to_vec(),
            program: None,
            is_plain_module: false,
            replaces: self.module(),
        })
    }
}

impl PluginLoader {
    /// What a task that names this module runs, given its `collections` keyword. Warns of deprecations.
    ///
    /// The error is a syntax error for a name that nothing has, and a general one for a removed module.
    pub fn action(&self, name: &str, collections: &[Text]) -> Result<Arc<Action>> {
        let action = self.action_quietly(name, collections)?;
        for deprecation in &action.deprecations {
            self.events.warn(Diagnostic::new(deprecation));
        }
        Ok(action)
    }

    /// As `action`, for a task that may never run.
    pub fn action_quietly(&self, name: &str, collections: &[Text]) -> Result<Arc<Action>> {
        let key = collections.iter().fold(name.to_owned(), |key, collection| key + " " + collection);
        if let Some(action) = self.actions.read().get(&key) {
            return Ok(Arc::clone(action));
        }
        // A failure is not remembered, because an earlier task may yet install what is missing.
        let action = Arc::new(self.resolve_action(name, collections)?);
        self.actions.write().insert(key, Arc::clone(&action));
        Ok(action)
    }

    /// Whether the task runs once for all hosts. Python is asked about an action plugin.
    pub fn bypass_host_loop(&self, action: &Action) -> bool {
        *action.bypass_host_loop.get_or_init(|| {
            let (Plugin::External(external), Some(python)) = (&action.plugin, self.python()) else {
                return false;
            };
            // A plugin that cannot be loaded fails the task when it is run, and says why then.
            python.bypasses_host_loop(external).unwrap_or(false)
        })
    }

    fn resolve_action(&self, name: &str, collections: &[Text]) -> Result<Action> {
        // As in Ansible, the list holds names as a task writes them.
        if self.rejected_modules.iter().any(|rejected| rejected == name) {
            return Err(Diagnostic::syntax(format!("the module `{name}` is forbidden here"))
                .note("it is in the `module_rejectlist` of the file that `plugin_filters_cfg` names", None));
        }
        let mut module = self.resolve(PluginKind::Module, name, collections);
        let action = self.resolve(PluginKind::Action, name, collections);
        // An action that never leaves the controller, such as `debug`, runs no module of its name.
        if let (Place::File(_), None, Place::Builtin(found)) = (&module.place, &module.action, &action.place)
            && modules::find(found).is_some_and(|builtin| builtin.spec().controller)
        {
            module.place = Place::Nowhere;
        }
        let is_plain_module = matches!((&module.place, &action.place), (Place::File(_), Place::Nowhere))
            && module.action.is_none();
        let external = |program, replaces| {
            let (name, collections) = (name.to_owned(), collections.to_vec());
            Plugin::External(Arc::new(External { name, collections, program, is_plain_module, replaces }))
        };
        let has_action_file = matches!(action.place, Place::File(_));
        let plugin = match (&module.place, &action.place) {
            (Place::Removed(why), _) | (_, Place::Removed(why)) => return Err(Diagnostic::new(why)),
            (Place::File(path), _) if !has_action_file && module.action.is_none() => {
                external(Style::of_file(path).map(|style| (path.clone(), style)), None)
            }
            (Place::File(_), _) | (_, Place::File(_)) => external(None, None),
            (Place::Builtin(found), _) | (_, Place::Builtin(found)) => {
                let builtin = modules::find(found).ok_or_else(|| self.unknown(name, &module))?;
                // Only Ansible's own version would run the project's module.
                if builtin.spec().runs.concat().iter().any(|inner| self.has_own_module(inner)) {
                    external(None, Some(builtin))
                } else {
                    Plugin::Builtin(builtin)
                }
            }
            _ => return Err(self.unknown(name, &module)),
        };
        let spec = match &plugin {
            Plugin::Builtin(builtin) => builtin.spec(),
            Plugin::External(_) => ModuleSpec::external(),
        };
        let goes_by_action = !module.exists() || (has_action_file && module.action.is_none());
        Ok(Action {
            written: name.to_owned(),
            plugin,
            spec,
            full_name: if goes_by_action { action.name.as_str() } else { module.name.as_str() }.into(),
            deprecations: [module.deprecations, action.deprecations].concat(),
            bypass_host_loop: if has_action_file { OnceLock::new() } else { spec.bypass_host_loop.into() },
        })
    }

    fn unknown(&self, written: &str, module: &Resolution) -> Diagnostic {
        let error = Diagnostic::syntax(format!("couldn't resolve module/action '{written}'"));
        let name = PluginName::parse(&module.name);
        if let Some(collection) = name.required_collection() {
            return match self.collections.root(collection) {
                Some(root) => error.hint(format!("{} has no module `{}`", root.display(), name.name)),
                None => error.hint(install_collection(collection)),
            };
        }
        let own = self.project_plugins(PluginKind::Module);
        let builtins = modules::BUILTINS.iter().map(Builtin::name);
        let known: Vec<&str> =
            own.iter().map(|(name, _)| name.as_str()).chain(builtins.map(|it| it as &str)).collect();
        let error = error.suggest(name.name, known);
        if self.collections.installation().is_some() {
            return error;
        }
        error.note(format!("it is not built in, so it needs ansible-core: {INSTALL_ANSIBLE}"), None)
    }
}
