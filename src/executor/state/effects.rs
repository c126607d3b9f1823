//! Applies what a task asks of the run: variables, facts and statistics.

use std::slice;

use crate::executor::HostName;
use crate::modules::Effect;
use crate::value::{Map, Value};
use crate::vars::VariableManager;

/// `hosts` are the task's host, or with `run_once` every host of the batch.
pub fn apply(effect: &Effect, hosts: &[HostName], manager: &VariableManager, stats: &mut Map) {
    match effect {
        Effect::OnDelegate(delegate, effect) => apply(effect, slice::from_ref(delegate), manager, stats),
        Effect::Facts(facts) => hosts.iter().for_each(|host| manager.add_facts(host, facts)),
        Effect::IncludeVars(variables) => hosts.iter().for_each(|host| manager.include(host, variables)),
        Effect::Register(variables) => hosts.iter().for_each(|host| manager.set(host, variables)),
        Effect::SetFacts { variables, cacheable } => {
            for host in hosts {
                if *cacheable {
                    manager.add_facts(host, variables);
                }
                manager.set(host, variables);
            }
        }
        Effect::Stats { data, per_host: true, aggregate } => {
            hosts.iter().for_each(|host| add_stats(stats, host, data, *aggregate));
        }
        Effect::Stats { data, per_host: false, aggregate } => add_stats(stats, "_run", data, *aggregate),
        // These take effect sooner, or are steps to run.
        Effect::AddHost { .. }
        | Effect::GroupBy { .. }
        | Effect::Traced(_)
        | Effect::Notify(_)
        | Effect::Include(_) => {}
    }
}

fn add_stats(all: &mut Map, owner: &str, data: &Map, aggregate: bool) {
    let mut stats = all.get(owner).and_then(Value::as_map).cloned().unwrap_or_default();
    for (key, value) in data.iter() {
        match stats.get(key) {
            Some(earlier) if aggregate => stats.set(key, aggregated(earlier, value)),
            _ => stats.set(key, value),
        }
    }
    all.set(owner, stats);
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
