//! What a module hands back.

use crate::event::Diff;
use crate::value::{Map, Value};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// As registered: `changed`, `failed`, `skipped`, `msg` and the module's own fields.
    pub result: Map,
    pub diff: Vec<Diff>,
    pub effects: Vec<Effect>,
    /// The result is the point of the task, as with `debug`.
    pub always_show: bool,
    /// An action plugin raised this failure, so `failed_when` and `until` do not see it.
    pub is_final: bool,
}

/// A change to the run itself, which the executor applies.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Facts that came from a host, and so cannot set connection variables.
    Facts(Map),
    SetFacts {
        variables: Map,
        cacheable: bool,
    },
    IncludeVars(Map),
    AddHost {
        name: String,
        groups: Vec<String>,
        variables: Map,
    },
    GroupBy {
        group: String,
        parents: Vec<String>,
    },
    Stats {
        data: Map,
        per_host: bool,
        aggregate: bool,
    },
}

impl Outcome {
    pub fn ok() -> Self {
        Self::changed(false)
    }

    pub fn changed(changed: bool) -> Self {
        Self::default().with("changed", changed)
    }

    /// A failure that has fields to return. Without any, return a `Diagnostic`.
    pub fn failed(message: impl Into<Value>) -> Self {
        Self::ok().fail(message)
    }

    pub fn skipped(message: impl Into<Value>) -> Self {
        Self::ok().with("skipped", true).with("msg", message)
    }

    pub fn fail(self, message: impl Into<Value>) -> Self {
        self.with("failed", true).with("msg", message)
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.result.set(key, value);
        self
    }

    /// Sets the field only if there is a value for it.
    pub fn with_some(self, key: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub fn with_all(mut self, fields: &Map) -> Self {
        self.result.update(fields);
        self
    }

    pub fn with_diff(mut self, diff: impl Into<Option<Diff>>) -> Self {
        self.diff.extend(diff.into());
        self
    }

    /// Repeats the diff in the result, unless the module has put one there.
    pub fn with_diff_field(self) -> Self {
        let field = match self.diff.as_slice() {
            _ if self.result.contains_key("diff") => None,
            [] => None,
            [diff] => Some(diff_field(diff)),
            several => Some(Value::list(several.iter().map(diff_field))),
        };
        self.with_some("diff", field)
    }

    pub fn with_effect(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self
    }

    pub fn is_changed(&self) -> bool {
        self.result.flag("changed")
    }

    pub fn is_failed(&self) -> bool {
        self.result.flag("failed")
    }
}

/// A diff as Ansible has it in a result.
pub fn diff_field(diff: &Diff) -> Value {
    match diff {
        Diff::Prepared(text) => Map::new().with("prepared", text).into(),
        Diff::Compared { before, after, before_header, after_header } => {
            let headers = [("before_header", before_header), ("after_header", after_header)];
            let headers: Map =
                headers.into_iter().filter_map(|(key, header)| Some((key, header.as_ref()?))).collect();
            headers.with("before", before).with("after", after).into()
        }
    }
}

impl From<Map> for Outcome {
    fn from(result: Map) -> Self {
        Self { result, ..Self::default() }
    }
}
