//! Assembles the parts that loading, linting and running share.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::extra_vars::read_extra_vars;
use super::needs::Surveyed;
use super::{Flow, HostName};
use crate::config::{Collections, ControllerPath, Loader, Policy, Settings};
use crate::diagnostic::Result;
use crate::event::Events;
use crate::inventory::Inventory;
use crate::lookups::BuiltinPlugins;
use crate::overlay::Overlays;
use crate::playbook::{Playbook, Project, TagSelection};
use crate::python::{Bridge, Catalog};
use crate::template::{NoPlugins, Templar};
use crate::value::{Map, Value};
use crate::vars::{Layer, Rung, Store};
use crate::vault::Vault;

/// The ansible-core release whose behaviour rplay has, as `ansible_version` gives it.
pub const ANSIBLE_VERSION: [u32; 3] = [2, 21, 5];

pub struct Workspace {
    pub settings: Arc<Settings>,
    pub events: Events,
    pub project: Project,
    pub catalog: Arc<Catalog>,
    pub bridge: Arc<Bridge>,
    /// Some task counts on `invocation` in a loop's results.
    pub(super) reads_old_invocation: AtomicBool,
    pub(super) surveyed: Surveyed,
    inert_templar: OnceLock<Arc<Templar>>,
}

impl Workspace {
    /// Reads the inventory and the extra variables. `playbooks` only says where plugins may be.
    pub fn open(
        settings: Settings,
        vault: Vault,
        events: &Events,
        extra_vars: &[String],
        playbooks: &[PathBuf],
    ) -> Flow<Self> {
        let settings = Arc::new(settings);
        let loader = Arc::new(Loader::new(vault, events.clone()));
        let policy = Policy::new(settings.strict, settings.compat, events.clone());
        let beside = playbooks.iter().filter_map(|path| Some(ControllerPath::new(path).parent()?.to_owned()));
        let folders: Vec<_> = beside.chain(settings.playbook_dir.clone()).collect();
        let collections = Arc::new(Collections::new(&settings, &folders));
        let catalog = Catalog::new(&settings, Arc::clone(&collections), events);
        folders.iter().for_each(|folder| catalog.add_folder(folder));
        let bridge =
            Bridge::new(Arc::clone(&settings), Arc::clone(&catalog), Arc::clone(&loader), events.clone());
        let plugins = Arc::new(BuiltinPlugins::new(Arc::clone(&settings), Arc::clone(&bridge) as _));

        let mut common = read_extra_vars(extra_vars, &loader, events)?;
        let overlays = Overlays::load(&settings.overlays, &loader, events)?;
        common.extend(
            overlays.common_variables().map(|variables| Layer::new(Rung::Overlay, Arc::clone(variables))),
        );
        common.push(Layer::new(Rung::Magic, run_variables(&settings, &collections)));
        let inventory = Inventory::load(&settings, &loader, events, Arc::clone(&bridge) as _)?;
        let told = Arc::clone(&catalog);
        let project = Project {
            templar: Templar::new(&settings, policy.clone(), Arc::clone(&loader), plugins),
            variables: Store::new(&settings, events, inventory, common)?,
            on_folder: Box::new(move |folder| told.add_folder(folder)),
            settings: Arc::clone(&settings),
            loader,
            policy,
            collections,
            overlays,
        };
        Ok(Self {
            settings,
            events: events.clone(),
            project,
            catalog,
            bridge,
            reads_old_invocation: AtomicBool::default(),
            surveyed: Surveyed::default(),
            inert_templar: OnceLock::new(),
        })
    }

    /// Loads every playbook and checks what can be checked before anything connects.
    pub fn load(&self, paths: &[PathBuf]) -> Flow<Vec<Playbook>> {
        let loaded = paths.iter().map(|path| self.project.playbook(path));
        let (playbooks, errors): (Vec<_>, Vec<_>) =
            loaded.map(|loaded| (loaded.value, loaded.errors)).unzip();
        let mut errors = errors.concat();
        // A file that failed to load leaves patches unmatched that are not at fault.
        if errors.is_empty() {
            errors = self.project.check_overlays(&playbooks);
        }
        errors.extend(self.preflight(&playbooks));
        if errors.is_empty() { Ok(playbooks) } else { Err(errors) }
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.project.variables
    }

    /// An engine that calls no lookup or plugin, and whose warnings go nowhere.
    pub fn inert_templar(&self) -> &Arc<Templar> {
        self.inert_templar.get_or_init(|| {
            let policy = Policy::new(false, self.settings.compat, Events::default());
            Templar::new(&self.settings, policy, Arc::clone(&self.project.loader), Arc::new(NoPlugins))
        })
    }

    /// The hosts that match the pattern and are within `--limit`.
    pub fn hosts_of(&self, pattern: &str) -> Result<Vec<HostName>> {
        self.store().inventory().select_limited(&[pattern])
    }

    pub fn tags(&self) -> TagSelection<'_> {
        TagSelection { only: &self.settings.tags, skip: &self.settings.skip_tags }
    }
}

fn run_variables(settings: &Settings, collections: &Collections) -> Map {
    let [major, minor, revision] = ANSIBLE_VERSION;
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
        .with("ansible_forks", settings.forks)
        .with("ansible_verbosity", u32::from(settings.verbosity))
        .with("ansible_config_file", settings.config_file.as_deref())
        .with("ansible_inventory_sources", Value::list(&settings.inventory))
        .with("ansible_run_tags", tags)
        .with("ansible_skip_tags", Value::list(&settings.skip_tags))
        .with("ansible_playbook_python", collections.playbook_python().as_path());
    if let Some(limit) = &settings.limit {
        variables.set("ansible_limit", limit);
    }
    variables
}
