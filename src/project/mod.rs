//! Assembles the parts that loading, linting and running share.

mod arguments;
mod extra_vars;
mod keywords;
mod loop_control;
mod overlays;
mod plays;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use self::extra_vars::read_extra_vars;
pub use self::keywords::{Keywords, to_number};
pub use self::loop_control::{LoopVariables, loop_option, loop_value};
pub use self::overlays::bypasses;
use crate::bridge::Bridge;
use crate::config::{Collections, Loader, Settings, Synced};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::inventory::Inventory;
use crate::lookups::BuiltinPlugins;
use crate::overlay::Overlays;
use crate::playbook::{Loaded, Playbook, PlaybookLoader, TASK_SYNTAX, TagSelection, Task, TaskKind};
use crate::plugins::{Action, PluginLoader};
use crate::scope::TaskScope;
use crate::template::Templar;
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence, VariableManager};
use crate::vault::Vault;

pub struct Project {
    pub settings: Arc<Settings>,
    pub events: Events,
    pub playbooks: PlaybookLoader,
    pub loader: Arc<Loader>,
    pub scope: TaskScope,
    pub templar: Arc<Templar>,
    pub overlays: Arc<Overlays>,
    pub variables: Arc<VariableManager>,
    pub plugins: Arc<PluginLoader>,
    pub bridge: Arc<Bridge>,
    pub surveyed: parking_lot::Mutex<HashSet<String>>,
}

impl Project {
    /// Reads the inventory and the extra variables. `playbooks` only says where plugins may be.
    pub fn open(
        settings: Settings,
        vault: Vault,
        events: &Events,
        extra_vars: &[String],
        playbooks: &[PathBuf],
    ) -> Result<Self, Vec<Diagnostic>> {
        if !settings.refusals.is_empty() {
            return Err(settings.refusals);
        }
        let settings = Arc::new(settings);
        let loader = Arc::new(Loader::new(vault, events.clone()).with_settings(&settings));
        let scope = TaskScope::of_run(&settings, events.clone());
        let plugins = PluginLoader::new(&settings, playbooks, events);
        let collections = Arc::clone(plugins.collections());
        if let Some(warning) = collections.synced().and_then(Synced::staleness) {
            events.warn(warning);
        }
        let bridge =
            Bridge::new(Arc::clone(&settings), Arc::clone(&plugins), Arc::clone(&loader), scope.clone());
        let lookups = Arc::new(BuiltinPlugins::new(Arc::clone(&settings), Arc::clone(&bridge) as _));

        let mut common = read_extra_vars(extra_vars, &loader, events)?;
        let overlays =
            Overlays::load(settings.overlays.as_deref().unwrap_or_default(), &loader, events, TASK_SYNTAX)?;
        common.extend(
            overlays
                .common_variables()
                .map(|variables| Layer::new(Precedence::Overlay, Arc::clone(variables))),
        );
        common.push(Layer::new(Precedence::Magic, run_variables(&settings, &collections, &scope)));
        // A play has its own, which may be more.
        common.push(Layer::new(
            Precedence::ConnectionDefaults,
            Map::new().with("ansible_forks", settings.forks),
        ));
        let inventory = Inventory::load(&settings, &loader, events, Arc::clone(&bridge) as _)?;
        let told = Arc::clone(&plugins);
        let playbooks = PlaybookLoader {
            templar: Templar::new(&settings, scope.clone(), Arc::clone(&loader), lookups),
            variables: VariableManager::new(
                &settings,
                events,
                inventory,
                common,
                &*plugins,
                Arc::clone(&bridge) as _,
            )?,
            on_folder: Box::new(move |folder| told.add_folder(folder)),
            settings: Arc::clone(&settings),
            loader,
            scope,
            collections,
            overlays,
            last_task_id: Default::default(),
        };
        Ok(Self {
            settings,
            events: events.clone(),
            loader: Arc::clone(&playbooks.loader),
            scope: playbooks.scope.clone(),
            templar: Arc::clone(&playbooks.templar),
            overlays: Arc::clone(&playbooks.overlays),
            variables: Arc::clone(&playbooks.variables),
            playbooks,
            plugins,
            bridge,
            surveyed: Default::default(),
        })
    }

    /// Reads the playbooks and applies the overlays.
    pub fn load(&self, paths: &[PathBuf]) -> Loaded<Vec<Playbook>> {
        let loaded = paths.iter().map(|path| self.playbooks.playbook(path));
        let (playbooks, errors): (Vec<_>, Vec<_>) =
            loaded.map(|loaded| (loaded.value, loaded.errors)).unzip();
        let mut errors = errors.concat();
        // A file that failed to load leaves patches unmatched that are not at fault.
        if errors.is_empty() {
            errors = self.playbooks.check_overlays(&playbooks);
        }
        Loaded { value: playbooks, errors }
    }

    /// What a task runs, if that is known before it starts.
    pub fn action_of(&self, task: &Task) -> Option<Arc<Action>> {
        if task.kind != TaskKind::Module || task.action.is_template() {
            return None;
        }
        self.plugins.action_quietly(&task.action, &task.level.collections()).ok()
    }

    /// The hosts that match the pattern and are within `--limit`.
    pub fn hosts_of(&self, pattern: &str) -> Result<Vec<Arc<str>>> {
        self.variables.inventory().select_limited(&[pattern])
    }

    pub fn tags(&self) -> TagSelection<'_> {
        TagSelection { only: &self.settings.tags, skip: &self.settings.skip_tags }
    }
}

fn run_variables(settings: &Settings, collections: &Collections, scope: &TaskScope) -> Map {
    let [major, minor, revision] = settings.compat.ansible_version();
    let full = format!("{major}.{minor}.{revision}");
    let version = Map::new()
        .with("string", &full)
        .with("full", &full)
        .with("major", major)
        .with("minor", minor)
        .with("revision", revision);
    let tags = if settings.tags.is_empty() { Value::list(["all"]) } else { Value::list(&settings.tags) };
    let mut variables = Map::new()
        .with("ansible_version", version)
        .with("ansible_check_mode", settings.check)
        .with("ansible_diff_mode", settings.diff)
        .with("ansible_verbosity", u32::from(settings.verbosity))
        .with("ansible_config_file", settings.config_file.as_deref())
        .with("ansible_inventory_sources", Value::list(&settings.inventory))
        .with("ansible_run_tags", tags)
        .with("ansible_skip_tags", Value::list(&settings.skip_tags))
        .with("ansible_playbook_python", collections.playbook_python().as_path());
    if let Some(limit) = &settings.limit {
        variables.set("ansible_limit", limit);
    }
    if let Some(text) = scope.omit_text() {
        variables.set("omit", text);
    }
    variables
}
