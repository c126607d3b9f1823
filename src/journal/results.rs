//! A task's result and its effects, as a journal holds them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use super::values::{StoredMap, StoredValue, index_of};
use crate::event::Status;
use crate::modules::footprint::{Touch, Trace, Traces};
use crate::modules::{Effect, IncludeRequest, TaskResult};
use crate::template::{Annotation, Templar};
use crate::value::{Map, Value};

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredResult {
    /// An index into `STATUSES`.
    status: u8,
    changed: bool,
    is_ignored: bool,
    no_log: bool,
    /// A map, or null where nothing will read them.
    fields: StoredValue,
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

impl StoredResult {
    pub fn of(outcome: &Outcome, templar: Option<&Templar>) -> Self {
        let Outcome { status, changed, is_ignored, no_log, .. } = *outcome;
        let status = index_of(&STATUSES, &status);
        let fields = StoredValue::of(&outcome.fields.clone().map(Value::Map).unwrap_or_default(), templar);
        let effects = outcome.effects().iter().map(|effect| StoredEffect::of(effect, templar)).collect();
        Self { status, changed, is_ignored, no_log, fields, effects }
    }

    pub fn has_changed(&self) -> bool {
        self.changed
    }

    pub fn is_skipped(&self) -> bool {
        self.status() == Status::Skipped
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

    pub fn restore(&self, templar: &Templar) -> TaskResult {
        let Self { changed, is_ignored, no_log, .. } = *self;
        let status = self.status();
        let values = self.fields.restore(templar);
        let mut annotations = templar.annotations(&values).into_iter();
        let invocation = annotations.find_map(|(kind, it)| (kind == Annotation::Invocation).then_some(it));
        let mut fields = values.as_map().cloned().unwrap_or_default();
        // `to_values` adds these again.
        fields
            .retain(|key, _| !matches!(key.as_str(), Some("changed" | "failed" | "skipped" | "unreachable")));
        let effects = self.effects.iter().map(|effect| effect.restore(templar)).collect();
        TaskResult {
            status,
            changed,
            is_ignored,
            no_log,
            fields,
            effects,
            invocation,
            ..TaskResult::default()
        }
    }
}

impl StoredEffect {
    fn of(effect: &Effect, templar: Option<&Templar>) -> Self {
        let stored = |map: &Map| StoredMap::of(map, templar);
        match effect {
            Effect::Facts(facts) => Self::Facts(stored(facts)),
            Effect::SetFacts { variables, cacheable } => Self::SetFacts(stored(variables), *cacheable),
            Effect::IncludeVars(variables) => Self::IncludeVars(stored(variables)),
            Effect::AddHost { name, groups, variables } => {
                Self::AddHost(name.clone(), groups.clone(), stored(variables))
            }
            Effect::GroupBy { group, parents } => Self::GroupBy(group.clone(), parents.clone()),
            Effect::Stats { data, per_host, aggregate } => Self::Stats(stored(data), *per_host, *aggregate),
            Effect::OnDelegate(host, effect) => {
                Self::OnDelegate(host.to_string(), Box::new(Self::of(effect, templar)))
            }
            Effect::Register(variables) => Self::Register(stored(variables)),
            Effect::Notify(name) => Self::Notify(name.to_string()),
            Effect::Include(IncludeRequest { arguments, item_variables, label }) => Self::Include(
                stored(arguments),
                stored(item_variables),
                label.as_ref().map(|label| StoredValue::of(label, templar)),
            ),
            Effect::Traced(traces) => {
                let paths = traces.paths.iter().map(|(trace, path)| (index_of(&TRACES, trace), path.clone()));
                Self::Traced(traces.host.to_string(), traces.become_user.clone(), paths.collect())
            }
        }
    }

    fn restore(&self, templar: &Templar) -> Effect {
        match self {
            Self::Facts(facts) => Effect::Facts(facts.restore(templar)),
            Self::SetFacts(variables, cacheable) => {
                Effect::SetFacts { variables: variables.restore(templar), cacheable: *cacheable }
            }
            Self::IncludeVars(variables) => Effect::IncludeVars(variables.restore(templar)),
            Self::AddHost(name, groups, variables) => Effect::AddHost {
                name: name.clone(),
                groups: groups.clone(),
                variables: variables.restore(templar),
            },
            Self::GroupBy(group, parents) => {
                Effect::GroupBy { group: group.clone(), parents: parents.clone() }
            }
            Self::Stats(data, per_host, aggregate) => {
                Effect::Stats { data: data.restore(templar), per_host: *per_host, aggregate: *aggregate }
            }
            Self::OnDelegate(host, effect) => {
                Effect::OnDelegate(host.as_str().into(), Box::new(effect.restore(templar)))
            }
            Self::Register(variables) => Effect::Register(variables.restore(templar)),
            Self::Notify(name) => Effect::Notify(name.as_str().into()),
            Self::Include(arguments, item, label) => Effect::Include(IncludeRequest {
                arguments: arguments.restore(templar),
                item_variables: Arc::new(item.restore(templar)),
                label: label.as_ref().map(|label| label.restore(templar)),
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
