//! What a journal in memory keeps of a result. There is one for each task on each host, so it has to be small.

use std::borrow::Cow;
use std::sync::Arc;

use crate::event::Status;
use crate::modules::{Effect, TaskResult};
use crate::value::{Map, Value};

/// What a later task can tell of a result.
pub struct Outcome {
    pub status: Status,
    pub changed: bool,
    pub is_ignored: bool,
    pub no_log: bool,
    pub fields: Option<Arc<Map>>,
    effects: Effects,
}

/// The quickest tasks set one variable and do no more. A map for that would take six times its room.
enum Effects {
    Fact(Arc<str>, Value),
    Registered(Arc<str>, Value),
    Any(Box<[Effect]>),
}

impl Effects {
    fn of(effects: &[Effect]) -> Self {
        let single = |variables: &Map, kind: fn(Arc<str>, Value) -> Self| {
            let (name, value) = variables.first().filter(|_| variables.len() == 1)?;
            Some(kind(Arc::clone(name.as_text()?.shared()), value.clone()))
        };
        let single = match effects {
            [Effect::SetFacts { variables, cacheable: false }] => single(variables, Self::Fact),
            [Effect::Register(variables)] => single(variables, Self::Registered),
            _ => None,
        };
        single.unwrap_or_else(|| Self::Any(effects.into()))
    }
}

impl Outcome {
    /// `fields` are needed for a failure, which a `rescue` reads, and for an item.
    pub fn of(result: &TaskResult, fields: Option<Arc<Map>>) -> Self {
        let TaskResult { status, changed, is_ignored, no_log, .. } = *result;
        Self { status, changed, is_ignored, no_log, fields, effects: Effects::of(&result.effects) }
    }

    pub fn effects(&self) -> Cow<'_, [Effect]> {
        let map = |name: &str, value: &Value| Map::new().with(name, value);
        match &self.effects {
            Effects::Fact(name, value) => {
                vec![Effect::SetFacts { variables: map(name, value), cacheable: false }].into()
            }
            Effects::Registered(name, value) => vec![Effect::Register(map(name, value))].into(),
            Effects::Any(effects) => Cow::Borrowed(effects),
        }
    }

    /// The variables of its first `set_fact`. A loop's items have been joined into one.
    pub fn facts(&mut self) -> impl Iterator<Item = (&Arc<str>, &mut Value)> {
        let (single, effects) = match &mut self.effects {
            Effects::Fact(name, value) => (Some((&*name, value)), &mut [][..]),
            Effects::Registered(..) => (None, &mut [][..]),
            Effects::Any(effects) => (None, &mut **effects),
        };
        let variables = effects.iter_mut().find_map(|effect| match effect {
            Effect::SetFacts { variables, .. } => Some(variables),
            _ => None,
        });
        let several = variables.into_iter().flat_map(|variables| variables.iter_mut());
        single.into_iter().chain(several.filter_map(|(name, value)| Some((name.as_text()?.shared(), value))))
    }

    /// About how many bytes it keeps alive.
    pub fn weight(&self) -> usize {
        let of_effect = |effect: &Effect| match effect {
            Effect::Register(variables) => variables.values().map(weight_of_result).sum(),
            Effect::Facts(variables) | Effect::SetFacts { variables, .. } => {
                variables.values().map(weight_of_fact).sum()
            }
            Effect::Traced(traces) => traces.paths.iter().map(|(_, path)| path.len()).sum(),
            _ => 0,
        };
        match &self.effects {
            Effects::Fact(_, value) => weight_of_fact(value),
            Effects::Registered(_, value) => weight_of_result(value),
            Effects::Any(effects) => effects.iter().map(|it| size_of::<Effect>() + of_effect(it)).sum(),
        }
    }
}

fn weight_of_result(value: &Value) -> usize {
    weight(value, 5)
}

/// A fact often shares its parts with other variables, and walking those would take too long.
pub fn weight_of_fact(value: &Value) -> usize {
    weight(value, 0)
}

fn weight(value: &Value, depth: usize) -> usize {
    let inside = |value| depth.checked_sub(1).map_or(0, |depth| weight(value, depth));
    size_of::<Value>()
        + match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(items) if depth == 0 => items.len() * size_of::<Value>(),
            Value::List(items) => items.iter().map(inside).sum(),
            Value::Map(map) if depth == 0 => map.len() * 2 * size_of::<Value>(),
            Value::Map(map) => map.values().map(inside).sum(),
            _ => 0,
        }
}
