//! The variables that one template sees.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Layer, Precedence, VariableManager};
use crate::scope::TaskScope;
use crate::template::{HostScopes, Scope, Site, Variable};
use crate::value::{Map, Origin, Text, Value};

pub const TASK_VARIABLE: &str = "_task";

/// A stack of shared layers, searched from the top when a name is read.
#[derive(Clone)]
pub struct Variables {
    layers: Vec<Layer>,
    store: Arc<VariableManager>,
    site: Site,
    /// One host's entry in `hostvars` does not list `hostvars` again.
    lists_hosts: bool,
    /// Gives `_task`, once the task has a result.
    task: Option<Arc<dyn Fn() -> Value + Send + Sync>>,
    /// Names whose values an unfinished item may yet set.
    pending: Option<Arc<[Text]>>,
}

impl Variables {
    pub(super) fn new(store: &Arc<VariableManager>, mut layers: Vec<Layer>, site: Site) -> Self {
        layers.sort_by_key(|layer| layer.precedence);
        Self { layers, store: Arc::clone(store), site, lists_hosts: true, task: None, pending: None }
    }

    pub fn in_scope(mut self, scope: TaskScope) -> Self {
        self.site.scope = Some(scope);
        self
    }

    pub fn with_task(self, task: impl Fn() -> Value + Send + Sync + 'static) -> Self {
        Self { task: Some(Arc::new(task)), ..self }
    }

    /// Reading one of these names needs a permit, and so defers early work.
    pub fn with_pending(self, names: Arc<[Text]>) -> Self {
        Self { pending: Some(names), ..self }
    }

    fn may_read_pending(&self) -> bool {
        self.site.scope.as_ref().is_none_or(|scope| scope.permit().is_ok())
    }

    /// Adds a layer above the others of its precedence.
    pub fn push(&mut self, layer: Layer) {
        if !layer.variables.is_empty() {
            self.layers
                .insert(self.layers.partition_point(|below| below.precedence <= layer.precedence), layer);
        }
    }

    pub fn with(mut self, layer: Layer) -> Self {
        self.push(layer);
        self
    }

    /// Sets variables in the top layer of a precedence, for this scope only.
    pub fn update(&mut self, precedence: Precedence, more: &Map) {
        match self.layers.iter_mut().rfind(|layer| layer.precedence == precedence) {
            Some(layer) => Arc::make_mut(&mut layer.variables).update(more),
            None => self.push(Layer::new(precedence, more.clone())),
        }
    }

    /// Adds facts, for this scope only.
    pub fn add_facts(&mut self, facts: &Map) {
        let mut layer = self.store.facts_as_variables(facts);
        let mut all = self.raw("ansible_facts").and_then(|known| known.as_map().cloned()).unwrap_or_default();
        all.update(layer.get("ansible_facts").and_then(Value::as_map).unwrap_or(&Map::new()));
        layer.set("ansible_facts", all);
        self.update(Precedence::Facts, &layer);
    }

    /// Lowest first.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The winning definition, not yet templated.
    pub fn raw(&self, name: &str) -> Option<Value> {
        let mut definitions = self.layers.iter().rev().filter_map(|layer| layer.variables.get(name));
        let top = definitions.next()?;
        if !self.store.merges_maps() || top.as_map().is_none() {
            return Some(top.clone());
        }
        let maps: Vec<_> = [top].into_iter().chain(definitions).map_while(Value::as_map).collect();
        let mut merged = Map::new();
        maps.into_iter().rev().for_each(|map| merged.merge(map));
        Some(merged.into())
    }
}

impl Scope for Variables {
    fn get(&self, name: &str) -> Option<Variable> {
        if self.pending.as_ref().is_some_and(|names| names.iter().any(|it| it.as_str() == name))
            && !self.may_read_pending()
        {
            return None;
        }
        if let (TASK_VARIABLE, Some(task)) = (name, &self.task) {
            return Some(Variable::Value(task()));
        }
        Some(match name {
            "hostvars" => Variable::Hosts(Arc::new(HostsView {
                store: Arc::clone(&self.store),
                site: self.site.clone(),
            })),
            "groups" => Variable::Value(self.store.inventory().groups()),
            "playbook_dir" => Variable::Value(self.site.search.playbook_dir.as_path().into()),
            _ => Variable::Value(self.raw(name)?),
        })
    }

    fn names(&self) -> Vec<Text> {
        if self.pending.is_some() && !self.may_read_pending() {
            return Vec::new();
        }
        let defined = self.layers.iter().flat_map(|layer| layer.variables.keys()).map(Value::to_text);
        let computed = ["groups", "playbook_dir"].into_iter().chain(self.lists_hosts.then_some("hostvars"));
        defined.chain(computed.map(Text::from)).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn site(&self) -> &Site {
        &self.site
    }

    fn origin(&self, name: &str) -> Option<Origin> {
        self.layers.iter().rev().find_map(|layer| layer.variables.get_key_value(name))?.0.origin().cloned()
    }
}

struct HostsView {
    store: Arc<VariableManager>,
    site: Site,
}

impl HostScopes for HostsView {
    fn names(&self) -> Vec<Text> {
        self.store.host_names().into_iter().map(Text::from).collect()
    }

    fn scope(&self, host: &str) -> Option<Arc<dyn Scope>> {
        let host = self.store.known_name(host)?;
        match self.store.for_host(&host, Vec::new(), self.site.clone()) {
            Ok(variables) => Some(Arc::new(Variables { lists_hosts: false, ..variables })),
            Err(error) => {
                self.site
                    .scope
                    .as_ref()
                    .map_or_else(|| self.store.events.clone(), TaskScope::events)
                    .warn(error);
                None
            }
        }
    }
}
