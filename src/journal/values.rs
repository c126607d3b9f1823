//! Values and results as a journal holds them. Text keeps its trust, so a host's text stays data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use crate::event::Status;
use crate::modules::footprint::{Touch, Trace, Traces};
use crate::modules::{Effect, IncludeRequest, TaskResult};
use crate::value::{List, Map, Text, Trust, Value};

#[derive(Clone, Serialize, Deserialize)]
pub enum StoredValue {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text {
        text: String,
        is_trusted: bool,
        is_markup: bool,
    },
    Bytes(Vec<u8>),
    Date(String),
    /// With its offset in seconds.
    DateTime(String, Option<i32>),
    Duration(i64, i32),
    List {
        items: Vec<StoredValue>,
        is_tuple: bool,
    },
    Map(StoredMap),
    Encrypted(String),
    Omit,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredMap(Vec<(StoredValue, StoredValue)>);

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredResult {
    /// An index into `STATUSES`.
    status: u8,
    changed: bool,
    is_ignored: bool,
    no_log: bool,
    fields: StoredMap,
    effects: Vec<StoredEffect>,
}

const STATUSES: [Status; 4] = [Status::Ok, Status::Skipped, Status::Failed, Status::Unreachable];

#[derive(Clone, Serialize, Deserialize)]
enum StoredEffect {
    Facts(StoredMap),
    SetFacts(StoredMap, bool),
    IncludeVars(StoredMap),
    AddHost(String, Vec<String>, StoredMap),
    GroupBy(String, Vec<String>),
    Stats(StoredMap, bool, bool),
    OnDelegate(String, Box<StoredEffect>),
    Register(StoredMap),
    Notify(String),
    Include(StoredMap, StoredMap, Option<StoredValue>),
    /// Each path has an index into `TRACES`.
    Traced(String, Option<String>, Vec<(u8, String)>),
}

const TRACES: [Trace; 12] = [
    Trace::OnHost(Touch::Mentions),
    Trace::OnHost(Touch::Inspects),
    Trace::OnHost(Touch::MakesFolder),
    Trace::OnHost(Touch::Fills),
    Trace::OnHost(Touch::Writes),
    Trace::OnController(Touch::Mentions),
    Trace::OnController(Touch::Inspects),
    Trace::OnController(Touch::MakesFolder),
    Trace::OnController(Touch::Fills),
    Trace::OnController(Touch::Writes),
    Trace::MadeOnController,
    Trace::NamedByHost,
];

fn index_of<T: PartialEq>(table: &[T], wanted: &T) -> u8 {
    (0..).zip(table).find_map(|(index, other)| (other == wanted).then_some(index)).unwrap_or_default()
}

impl From<&Value> for StoredValue {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null | Value::Undefined(_) => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::Text(text) => Self::Text {
                text: text.to_string(),
                is_trusted: text.is_trusted(),
                is_markup: text.is_markup(),
            },
            Value::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
            Value::Date(date) => Self::Date(date.to_string()),
            Value::DateTime(time, offset) => {
                Self::DateTime(time.to_string(), offset.map(|offset| offset.seconds()))
            }
            Value::Duration(duration) => Self::Duration(duration.as_secs(), duration.subsec_nanos()),
            Value::List(list) => {
                Self::List { items: list.iter().map(Into::into).collect(), is_tuple: list.is_tuple }
            }
            Value::Map(map) => Self::Map((&**map).into()),
            Value::Encrypted(text) => Self::Encrypted(text.to_string()),
            Value::Omit => Self::Omit,
        }
    }
}

impl StoredValue {
    /// A date that does not parse cannot be in a journal that rplay has sealed.
    pub fn restore(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Text { text, is_trusted, is_markup } => {
                let text = Text::from(text.as_str()).with_trust(if *is_trusted {
                    Trust::Trusted
                } else {
                    Trust::Data
                });
                Value::Text(if *is_markup { text.into_markup() } else { text })
            }
            Self::Bytes(bytes) => Value::Bytes(bytes.as_slice().into()),
            Self::Date(date) => date.parse().map(Value::Date).unwrap_or_default(),
            Self::DateTime(time, seconds) => {
                let offset = seconds.and_then(|seconds| jiff::tz::Offset::from_seconds(seconds).ok());
                time.parse().map(|time| Value::DateTime(time, offset)).unwrap_or_default()
            }
            Self::Duration(seconds, nanoseconds) => {
                Value::Duration(jiff::SignedDuration::new(*seconds, *nanoseconds))
            }
            Self::List { items, is_tuple } => {
                List { items: items.iter().map(Self::restore).collect(), origin: None, is_tuple: *is_tuple }
                    .into()
            }
            Self::Map(map) => map.restore().into(),
            Self::Encrypted(text) => Value::Encrypted(text.as_str().into()),
            Self::Omit => Value::Omit,
        }
    }
}

impl From<&Map> for StoredMap {
    fn from(map: &Map) -> Self {
        Self(map.iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl StoredMap {
    fn restore(&self) -> Map {
        self.0.iter().map(|(key, value)| (key.restore(), value.restore())).collect()
    }
}

impl From<&Outcome> for StoredResult {
    fn from(outcome: &Outcome) -> Self {
        let Outcome { status, changed, is_ignored, no_log, .. } = *outcome;
        let status = index_of(&STATUSES, &status);
        let fields = outcome.fields.as_deref().map_or(StoredMap(Vec::new()), Into::into);
        Self {
            status,
            changed,
            is_ignored,
            no_log,
            fields,
            effects: outcome.effects().iter().map(Into::into).collect(),
        }
    }
}

impl StoredResult {
    pub fn has_changed(&self) -> bool {
        self.changed
    }

    pub fn is_ignored_failure(&self) -> bool {
        self.is_ignored && matches!(self.status(), Status::Failed | Status::Unreachable)
    }

    fn status(&self) -> Status {
        STATUSES.get(usize::from(self.status)).copied().unwrap_or(Status::Failed)
    }

    pub fn notifies(&self) -> bool {
        self.changed && self.effects.iter().any(|effect| matches!(effect, StoredEffect::Notify(_)))
    }

    /// Whether the task did anything that outlasts it, on the host or in the run.
    pub fn has_consequences(&self) -> bool {
        let lasts =
            |effect: &StoredEffect| !matches!(effect, StoredEffect::Notify(_) | StoredEffect::Traced(..));
        self.changed || self.effects.iter().any(lasts)
    }

    pub fn restore(&self) -> TaskResult {
        let Self { changed, is_ignored, no_log, .. } = *self;
        let status = self.status();
        let mut fields = self.fields.restore();
        // `to_values` adds these again.
        fields
            .retain(|key, _| !matches!(key.as_str(), Some("changed" | "failed" | "skipped" | "unreachable")));
        let effects = self.effects.iter().map(StoredEffect::restore).collect();
        TaskResult { status, changed, is_ignored, no_log, fields, effects, ..TaskResult::default() }
    }
}

impl From<&Effect> for StoredEffect {
    fn from(effect: &Effect) -> Self {
        match effect {
            Effect::Facts(facts) => Self::Facts(facts.into()),
            Effect::SetFacts { variables, cacheable } => Self::SetFacts(variables.into(), *cacheable),
            Effect::IncludeVars(variables) => Self::IncludeVars(variables.into()),
            Effect::AddHost { name, groups, variables } => {
                Self::AddHost(name.clone(), groups.clone(), variables.into())
            }
            Effect::GroupBy { group, parents } => Self::GroupBy(group.clone(), parents.clone()),
            Effect::Stats { data, per_host, aggregate } => Self::Stats(data.into(), *per_host, *aggregate),
            Effect::OnDelegate(host, effect) => {
                Self::OnDelegate(host.to_string(), Box::new((&**effect).into()))
            }
            Effect::Register(variables) => Self::Register(variables.into()),
            Effect::Notify(name) => Self::Notify(name.to_string()),
            Effect::Include(IncludeRequest { arguments, item_variables, label }) => {
                Self::Include(arguments.into(), (&**item_variables).into(), label.as_ref().map(Into::into))
            }
            Effect::Traced(traces) => {
                let paths = traces.paths.iter().map(|(trace, path)| (index_of(&TRACES, trace), path.clone()));
                Self::Traced(traces.host.to_string(), traces.become_user.clone(), paths.collect())
            }
        }
    }
}

impl StoredEffect {
    fn restore(&self) -> Effect {
        match self {
            Self::Facts(facts) => Effect::Facts(facts.restore()),
            Self::SetFacts(variables, cacheable) => {
                Effect::SetFacts { variables: variables.restore(), cacheable: *cacheable }
            }
            Self::IncludeVars(variables) => Effect::IncludeVars(variables.restore()),
            Self::AddHost(name, groups, variables) => {
                Effect::AddHost { name: name.clone(), groups: groups.clone(), variables: variables.restore() }
            }
            Self::GroupBy(group, parents) => {
                Effect::GroupBy { group: group.clone(), parents: parents.clone() }
            }
            Self::Stats(data, per_host, aggregate) => {
                Effect::Stats { data: data.restore(), per_host: *per_host, aggregate: *aggregate }
            }
            Self::OnDelegate(host, effect) => {
                Effect::OnDelegate(host.as_str().into(), Box::new(effect.restore()))
            }
            Self::Register(variables) => Effect::Register(variables.restore()),
            Self::Notify(name) => Effect::Notify(name.as_str().into()),
            Self::Include(arguments, item, label) => Effect::Include(IncludeRequest {
                arguments: arguments.restore(),
                item_variables: Arc::new(item.restore()),
                label: label.as_ref().map(StoredValue::restore),
            }),
            Self::Traced(host, become_user, paths) => {
                let trace =
                    |(index, path): &(u8, String)| Some((*TRACES.get(usize::from(*index))?, path.clone()));
                let paths = paths.iter().filter_map(trace).collect();
                Effect::Traced(Arc::new(Traces {
                    host: host.as_str().into(),
                    become_user: become_user.clone(),
                    paths,
                }))
            }
        }
    }
}
