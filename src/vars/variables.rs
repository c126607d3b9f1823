//! The variables that one template sees.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};

use super::{Layer, Precedence, VariableManager};
use crate::scope::TaskScope;
use crate::template::{HostScopes, Scope, Site, Variable};
use crate::value::{Map, Origin, Text, Value};

pub const TASK_VARIABLE: &str = "_task";
/// The variables that leave out a host once it has failed.
pub const HOST_LISTS: [&str; 3] = ["ansible_play_hosts", "ansible_play_batch", "play_hosts"];

/// A stack of shared layers, searched from the top when a name is read.
#[derive(Clone)]
pub struct Variables {
    layers: Vec<Layer>,
    store: Arc<VariableManager>,
    site: Site,
    pub(super) host: Option<Arc<str>>,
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
        Self {
            layers,
            store: Arc::clone(store),
            site,
            host: None,
            lists_hosts: true,
            task: None,
            pending: None,
        }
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

    pub fn without(mut self, ranks: RangeInclusive<Precedence>) -> Self {
        self.layers.retain(|layer| !ranks.contains(&layer.precedence));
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
        Some(self.merged(name, self.top(name, |_| true)?.2).into_owned())
    }

    /// As `raw`, but only what a user has written: `None` where a task has set the variable. Facts are
    /// passed over, because the fact cache may have them earlier in one run than in another.
    pub fn definition(&self, name: &str) -> Option<Value> {
        if name == "groups" {
            return Some(self.store.inventory().groups());
        }
        let (precedence, _, value) = self.top(name, |precedence| precedence != Precedence::Facts)?;
        (precedence != Precedence::SetFact).then(|| self.merged(name, value).into_owned())
    }

    /// What tasks have set under this name. Of `ansible_facts` that is only the names, since each gathering changes some.
    pub fn learnt(&self, name: &str) -> Option<Value> {
        let (precedence, _, value) = self.top(name, |_| true)?;
        match (precedence, name, value) {
            (Precedence::Facts, "ansible_facts", Value::Map(facts)) => Some(Value::list(facts.keys())),
            (Precedence::Facts | Precedence::IncludeVars | Precedence::SetFact, ..) => Some(value.clone()),
            _ => None,
        }
    }

    /// The winning layer's precedence, key and value.
    fn top(&self, name: &str, counts: impl Fn(Precedence) -> bool) -> Option<(Precedence, &Value, &Value)> {
        let mut layers = self.layers.iter().rev().filter(|layer| counts(layer.precedence));
        layers.find_map(|layer| {
            layer.variables.get_key_value(name).map(|(key, value)| (layer.precedence, key, value))
        })
    }

    fn note_read(&self, name: &str, top: Option<(Precedence, &Value, &Value)>) {
        let (Some(reads), Some(host)) = (self.site.scope.as_ref().and_then(TaskScope::reads), &self.host)
        else {
            return;
        };
        let in_hostvars = !self.lists_hosts;
        if in_hostvars && reads.has_failed(host) {
            reads.in_hostvars((host, true), name, self.learnt(name).map(Cow::Owned));
        }
        let is_the_runs = |precedence| {
            matches!(precedence, Precedence::Magic | Precedence::Item | Precedence::ConnectionDefaults)
        };
        // How a host is reached may be mended, and those variables include its passwords.
        let is_left_out =
            name.starts_with("ansible_") || top.is_some_and(|(precedence, ..)| is_the_runs(precedence));
        if is_left_out && !HOST_LISTS.contains(&name) {
            return;
        }
        let definition = || match top {
            Some((Precedence::Facts, ..)) | None => self.definition(name).map(Cow::Owned),
            Some((Precedence::SetFact, ..)) => None,
            Some((.., value)) => Some(self.merged(name, value)),
        };
        if in_hostvars {
            return reads.in_hostvars((host, false), name, definition());
        }
        reads.variable(host, name, || {
            let key = top.and_then(|(_, key, _)| key.as_text());
            (
                key.map_or_else(|| name.into(), |key| Arc::clone(key.shared())),
                definition().map(Cow::into_owned),
            )
        });
    }

    fn merged<'a>(&self, name: &str, top: &'a Value) -> Cow<'a, Value> {
        if !self.store.merges_maps() || top.as_map().is_none() {
            return Cow::Borrowed(top);
        }
        let definitions = self.layers.iter().rev().filter_map(|layer| layer.variables.get(name));
        let maps: Vec<_> =
            definitions.skip_while(|value| !std::ptr::eq(*value, top)).map_while(Value::as_map).collect();
        let mut merged = Map::new();
        maps.into_iter().rev().for_each(|map| merged.merge(map));
        Cow::Owned(merged.into())
    }
}

impl Scope for Variables {
    fn get_unless_fact(&self, name: &str) -> Option<Variable> {
        if self.top(name, |_| true).is_some_and(|(precedence, ..)| precedence == Precedence::Facts) {
            return self.definition(name).map(Variable::Value);
        }
        self.get(name)
    }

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
            "groups" => {
                self.note_read(name, None);
                Variable::Value(self.store.inventory().groups())
            }
            "playbook_dir" => Variable::Value(self.site.search.playbook_dir.as_path().into()),
            _ => {
                let top = self.top(name, |_| true);
                self.note_read(name, top);
                Variable::Value(self.merged(name, top?.2).into_owned())
            }
        })
    }

    fn names(&self) -> Vec<Text> {
        if self.pending.is_some() && !self.may_read_pending() {
            return Vec::new();
        }
        let most = self.layers.iter().map(|layer| layer.variables.len()).sum();
        let mut seen = HashSet::with_capacity(most);
        let defined = self.layers.iter().flat_map(|layer| layer.variables.keys());
        let mut names = Vec::from_iter(defined.filter(|name| seen.insert(*name)).map(Value::to_text));
        let computed = ["groups", "playbook_dir"].into_iter().chain(self.lists_hosts.then_some("hostvars"));
        names.extend(computed.filter(|name| !seen.contains(&Value::from(*name))).map(Text::from));
        names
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
