//! The variables that outlive a task: the inventory's, and what each host has learnt.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{RwLock, RwLockReadGuard};

use super::fact_cache::{CachePlugins, FactCache};
use super::facts::{facts_layer, without_connection_settings};
use super::{Layer, Precedence, Variables};
use crate::config::{HashBehaviour, Settings, VarsRoot};
use crate::diagnostic::Result;
use crate::event::Events;
use crate::inventory::Inventory;
use crate::names::Resolver;
use crate::template::Site;
use crate::value::Map;

pub struct VariableManager {
    settings: Arc<Settings>,
    pub(super) events: Events,
    inventory: RwLock<Inventory>,
    /// Each host's layers from the inventory, for the playbook folders last asked about.
    of_inventory: RwLock<HashMap<Arc<str>, Inherited>>,
    /// The extra variables and those that describe the run.
    common: Vec<Layer>,
    hosts: RwLock<HashMap<Arc<str>, Learnt>>,
    cache: Option<FactCache>,
}

struct Inherited {
    folders: Vec<PathBuf>,
    layers: Vec<Layer>,
}

#[derive(Default)]
struct Learnt {
    /// As modules return them.
    facts: Map,
    /// As templates read them.
    visible_facts: Arc<Map>,
    included: Arc<Map>,
    set: Arc<Map>,
}

impl VariableManager {
    pub fn new(
        settings: &Arc<Settings>,
        events: &Events,
        inventory: Inventory,
        common: Vec<Layer>,
        resolver: &dyn Resolver,
        caches: Arc<dyn CachePlugins>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            cache: FactCache::open(settings, events, resolver, caches)?,
            settings: Arc::clone(settings),
            events: events.clone(),
            inventory: RwLock::new(inventory),
            of_inventory: RwLock::default(),
            common,
            hosts: RwLock::default(),
        }))
    }

    pub fn inventory(&self) -> RwLockReadGuard<'_, Inventory> {
        self.inventory.read()
    }

    pub fn change_inventory<T>(&self, change: impl FnOnce(&mut Inventory) -> T) -> T {
        let outcome = change(&mut self.inventory.write());
        self.of_inventory.write().clear();
        outcome
    }

    pub fn host_names(&self) -> Vec<Arc<str>> {
        self.inventory().graph().hosts().map(|host| Arc::clone(&host.name)).collect()
    }

    /// The inventory's name for a host, which may be the implicit `localhost`.
    pub fn known_name(&self, host: &str) -> Option<Arc<str>> {
        self.inventory().resolve(host)
    }

    pub fn is_extra(&self, name: &str) -> bool {
        self.common
            .iter()
            .any(|layer| layer.precedence == Precedence::Extra && layer.variables.contains_key(name))
    }

    /// The extra variables, not rendered.
    pub fn extra(&self) -> Map {
        let mut extra = Map::new();
        for layer in self.common.iter().filter(|layer| layer.precedence == Precedence::Extra) {
            self.combine(&mut extra, &layer.variables);
        }
        extra
    }

    pub fn without_host(self: &Arc<Self>, mut layers: Vec<Layer>, site: Site) -> Variables {
        layers.extend_from_slice(&self.common);
        Variables::new(self, layers, site)
    }

    pub fn for_host(
        self: &Arc<Self>,
        host: &Arc<str>,
        mut layers: Vec<Layer>,
        site: Site,
    ) -> Result<Variables> {
        layers.extend(self.inventory_layers(host, self.variable_folders(&site))?);
        self.with_learnt(host, |learnt| {
            let own = [
                (Precedence::Facts, &learnt.visible_facts),
                (Precedence::IncludeVars, &learnt.included),
                (Precedence::SetFact, &learnt.set),
            ];
            layers.extend(own.map(|(precedence, variables)| Layer::new(precedence, Arc::clone(variables))));
        });
        let mut variables = self.without_host(layers, site);
        variables.host = Some(Arc::clone(host));
        Ok(variables)
    }

    fn inventory_layers(&self, host: &Arc<str>, folders: Vec<PathBuf>) -> Result<Vec<Layer>> {
        if let Some(known) = self.of_inventory.read().get(host).filter(|known| known.folders == folders) {
            return Ok(known.layers.clone());
        }
        let layers = self.inventory().host_layers(host, &folders)?;
        let layers: Vec<_> =
            layers.into_iter().map(|layer| Layer::new(Precedence::Inventory, layer.variables)).collect();
        self.of_inventory.write().insert(Arc::clone(host), Inherited { folders, layers: layers.clone() });
        Ok(layers)
    }

    /// The folders whose `group_vars` and `host_vars` apply, besides the inventory's own.
    fn variable_folders(&self, site: &Site) -> Vec<PathBuf> {
        let search = &site.search;
        match (self.settings.playbook_vars_root, search.folders.first()) {
            (VarsRoot::Bottom, Some(innermost)) => vec![innermost.clone()],
            (VarsRoot::All, _) => {
                [&search.playbook_dir].into_iter().chain(search.folders.iter().rev()).cloned().collect()
            }
            _ => vec![search.playbook_dir.clone()],
        }
    }

    fn with_learnt<T>(&self, host: &Arc<str>, work: impl FnOnce(&mut Learnt) -> T) -> T {
        work(self.hosts.write().entry(Arc::clone(host)).or_insert_with(|| {
            let facts = self.cache.as_ref().and_then(|cache| cache.read(host)).unwrap_or_default();
            Learnt { visible_facts: self.facts_as_variables(&facts).into(), facts, ..Learnt::default() }
        }))
    }

    pub(super) fn facts_as_variables(&self, facts: &Map) -> Map {
        facts_layer(facts, self.settings.inject_facts_as_vars)
    }

    pub(super) fn merges_maps(&self) -> bool {
        self.settings.hash_behaviour == HashBehaviour::Merge
    }

    /// Lays `more` over `variables`, as `hash_behaviour` says.
    pub fn combine(&self, variables: &mut Map, more: &Map) {
        if self.merges_maps() { variables.merge(more) } else { variables.update(more) }
    }

    pub fn add_facts(&self, host: &Arc<str>, facts: &Map) {
        let facts = without_connection_settings(facts, &self.events);
        self.change_facts(host, |known| self.combine(known, &facts));
    }

    pub fn clear_facts(&self, host: &Arc<str>) {
        self.change_facts(host, |known| known.clear());
    }

    fn change_facts(&self, host: &Arc<str>, change: impl FnOnce(&mut Map)) {
        self.with_learnt(host, |learnt| {
            change(&mut learnt.facts);
            learnt.visible_facts = self.facts_as_variables(&learnt.facts).into();
            if let Some(cache) = &self.cache {
                cache.write(host, &learnt.facts);
            }
        });
    }

    pub fn has_gathered(&self, host: &Arc<str>) -> bool {
        self.with_learnt(host, |learnt| learnt.facts.flag("_ansible_facts_gathered"))
    }

    /// For `set_fact` and `register`, which replace a map whatever `hash_behaviour` says.
    pub fn set(&self, host: &Arc<str>, variables: &Map) {
        self.with_learnt(host, |learnt| Arc::make_mut(&mut learnt.set).update(variables));
    }

    /// For `include_vars`.
    pub fn include(&self, host: &Arc<str>, variables: &Map) {
        self.with_learnt(host, |learnt| self.combine(Arc::make_mut(&mut learnt.included), variables));
    }
}
