//! How `merge_variables` joins two values.

use std::mem::discriminant;

use crate::diagnostic::{Diagnostic, Result};
use crate::lookups::Request;
use crate::template::function::mismatch;
use crate::value::{Map, Value};

/// What is done to a list that two others were merged into.
enum Transformation {
    Flatten,
    KeepFirst,
    KeepLast,
}

/// Each text is one of the words that its option allows.
pub struct Merger<'a> {
    request: &'a Request<'a>,
    on_override: &'static str,
    dicts: &'static str,
    lists: &'static str,
    unlike_types: &'static str,
    others: &'static str,
    transformations: Vec<Transformation>,
}

/// The given word among those allowed, or else the first of them.
pub fn choose(option: &str, given: Option<&str>, words: &[&'static str]) -> Result<&'static str> {
    let found = words.iter().copied().find(|word| given.is_none_or(|given| given == *word));
    found.ok_or_else(|| Diagnostic::new(format!("`{option}` must be one of {}", words.join(", "))))
}

impl<'a> Merger<'a> {
    pub fn new(request: &'a Request<'a>, on_override: &'static str) -> Result<Self> {
        let word = |option: &str, words: &[&'static str]| {
            choose(option, request.optional_text(option)?.as_deref(), words)
        };
        let transformations = request.option("list_transformations");
        Ok(Self {
            request,
            on_override,
            dicts: word("dict_merge", &["deep", "shallow", "keep", "replace"])?,
            lists: word("list_merge", &["append", "prepend", "merge", "keep", "replace"])?,
            unlike_types: word("type_conflict_merge", &["replace", "keep"])?,
            others: word("default_merge", &["replace", "keep"])?,
            transformations: transformations
                .one_or_many()
                .iter()
                .map(Transformation::parse)
                .collect::<Result<_>>()?,
        })
    }

    /// Merges one more variable into what there is so far.
    pub fn add(&self, merged: Option<Value>, name: &str, value: Value) -> Result<Value> {
        match (merged, &value) {
            (None, Value::List(_) | Value::Map(_)) => Ok(value),
            (Some(Value::Map(old)), Value::Map(new)) => self.merge_maps(&old, new, name),
            (Some(Value::List(old)), Value::List(new)) => self.merge_lists(&old, new, name),
            (_, Value::List(_) | Value::Map(_)) => Err(Diagnostic::new(format!(
                "Unable to merge `{name}`: not all variables are of the same type"
            ))),
            _ => Err(mismatch(&format!("`{name}`"), "a list or a dictionary", &value)),
        }
    }

    /// `path` says where `new` is from. The values stay out of the messages, since they may be secrets.
    fn merge(&self, old: &Value, new: &Value, path: &str) -> Result<Value> {
        let pick = |strategy| if strategy == "keep" { old.clone() } else { new.clone() };
        match (old, new) {
            (Value::Map(_), Value::Map(_)) if self.dicts == "shallow" => return Ok(pick(self.others)),
            (Value::Map(old), Value::Map(new)) => return self.merge_maps(old, new, path),
            (Value::List(old), Value::List(new)) => return self.merge_lists(old, new, path),
            _ if old == new => return Ok(new.clone()),
            _ => {}
        }
        let problem = Diagnostic::new(format!("`{path}` overwrites another value of that key"));
        match self.on_override {
            "error" => return Err(problem.hint("allow that with `override='ignore'`")),
            "warn" => self.request.context.task_scope().warn(problem.at(self.request.call.origin)),
            _ => {}
        }
        Ok(pick(if discriminant(old) == discriminant(new) { self.others } else { self.unlike_types }))
    }

    fn merge_maps(&self, old: &Map, new: &Map, path: &str) -> Result<Value> {
        let mut merged = if self.dicts == "replace" { new.clone() } else { old.clone() };
        if matches!(self.dicts, "deep" | "shallow") {
            for (key, value) in new.iter() {
                let joined = old.get(key).map(|old| self.merge(old, value, &format!("{path}.{key}")));
                merged.set(key, joined.transpose()?.unwrap_or_else(|| value.clone()));
            }
        }
        Ok(merged.into())
    }

    fn merge_lists(&self, old: &[Value], new: &[Value], path: &str) -> Result<Value> {
        let merged = match self.lists {
            "append" => [old, new].concat(),
            "prepend" => [new, old].concat(),
            "keep" => old.to_vec(),
            "replace" => new.to_vec(),
            _ => {
                let pairs = old.iter().zip(new).enumerate();
                let both = pairs.map(|(index, (old, new))| self.merge(old, new, &format!("{path}.{index}")));
                let rest = old.iter().skip(new.len()).chain(new.iter().skip(old.len()));
                both.chain(rest.cloned().map(Ok)).collect::<Result<_>>()?
            }
        };
        Ok(self.transformations.iter().fold(merged, |list, it| it.apply(list)).into())
    }
}

impl Transformation {
    /// A name, or a map with `name` and `options`.
    fn parse(given: &Value) -> Result<Self> {
        let name = given.get("name").unwrap_or(given).to_text();
        if choose("list_transformations", Some(&name), &["flatten", "dedup"])? == "flatten" {
            return Ok(Self::Flatten);
        }
        let keep = given.get("options").and_then(|options| options.get("keep")).map(Value::to_text);
        Ok(if choose("keep", keep.as_deref(), &["first", "last"])? == "first" {
            Self::KeepFirst
        } else {
            Self::KeepLast
        })
    }

    fn apply(&self, list: Vec<Value>) -> Vec<Value> {
        let mut kept = Vec::new();
        for item in list {
            match (self, item.as_list()) {
                (Self::Flatten, Some(inner)) => kept.extend(self.apply(inner.to_vec())),
                (Self::KeepFirst, _) if kept.contains(&item) => {}
                (Self::KeepLast, _) => {
                    kept.retain(|earlier| *earlier != item);
                    kept.push(item);
                }
                _ => kept.push(item),
            }
        }
        kept
    }
}
