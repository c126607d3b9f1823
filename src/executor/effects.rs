//! Applies what modules ask of the run: variables, hosts, groups and statistics.

use std::slice;

use super::HostName;
use super::batch::SerialBatch;
use super::task::Completion;
use crate::diagnostic::Result;
use crate::modules::Effect;
use crate::value::{Map, Value};

impl SerialBatch {
    /// Adds a host or a group at once, because the task's `changed` is whether the inventory changed.
    pub fn change_inventory(&self, effect: &Effect, host: &HostName) -> Result<Option<bool>> {
        let store = &self.run.project.variables;
        match effect {
            Effect::AddHost { name, groups, variables } => {
                let mut state = self.state.lock();
                state.all_hosts.insert(name.as_str().into());
                state.play_layers = None;
                store.change_inventory(|inventory| inventory.add_host(name, groups, variables)).map(Some)
            }
            Effect::GroupBy { group, parents } => {
                store.change_inventory(|inventory| inventory.add_to_group(host, group, parents)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `sharers` are the task's host, or with `run_once` every host of the batch.
    pub fn apply(&self, completion: &Completion, sharers: &[HostName]) {
        let store = &self.run.project.variables;
        for (delegate, effect) in &completion.effects {
            for host in delegate.as_ref().map_or(sharers, slice::from_ref) {
                match effect {
                    Effect::Facts(facts) => store.add_facts(host, facts),
                    Effect::IncludeVars(variables) => store.include(host, variables),
                    Effect::SetFacts { variables, cacheable } => {
                        if *cacheable {
                            store.add_facts(host, variables);
                        }
                        store.set(host, variables);
                    }
                    Effect::Stats { data, per_host: true, aggregate } => {
                        self.add_stats(host, data, *aggregate)
                    }
                    Effect::Stats { data, aggregate, .. } => {
                        self.add_stats("_run", data, *aggregate);
                        break;
                    }
                    Effect::AddHost { .. } | Effect::GroupBy { .. } => {}
                }
            }
        }
        if !completion.registered.is_empty() {
            sharers.iter().for_each(|host| store.set(host, &completion.registered));
        }
    }

    fn add_stats(&self, owner: &str, data: &Map, aggregate: bool) {
        let all = &mut self.run.state.lock().custom_stats;
        let mut stats = all.get(owner).and_then(Value::as_map).cloned().unwrap_or_default();
        for (key, value) in data.iter() {
            let earlier = stats.get(key).filter(|_| aggregate);
            stats.set(key, earlier.map_or_else(|| value.clone(), |earlier| aggregated(earlier, value)));
        }
        all.set(owner, stats);
    }
}

/// Adds values of one type. A value of another type changes nothing.
fn aggregated(earlier: &Value, more: &Value) -> Value {
    match (earlier, more) {
        (Value::Int(a), Value::Int(b)) => a.saturating_add(*b).into(),
        (Value::Float(a), Value::Float(b)) => (a + b).into(),
        (Value::Text(a), Value::Text(b)) => format!("{a}{b}").into(),
        (Value::List(a), Value::List(b)) => Value::list(a.iter().chain(b.iter())),
        (Value::Map(a), Value::Map(b)) => {
            let mut merged = Map::clone(a);
            merged.merge(b);
            merged.into()
        }
        _ => earlier.clone(),
    }
}
