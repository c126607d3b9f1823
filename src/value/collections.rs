//! Lists and ordered maps.

use std::ops::{Deref, DerefMut};

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexMap};

use super::{Origin, Value};

#[derive(Clone, Default)]
pub struct List {
    pub items: Vec<Value>,
    pub origin: Option<Origin>,
    /// Tuples exist only inside an expression, where `%` and printing tell them from lists.
    pub is_tuple: bool,
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

/// A map in insertion order. It dereferences to `IndexMap`, which takes a `&str` or a `&Value` as key.
#[derive(Clone, Default, Debug)]
pub struct Map {
    entries: IndexMap<Value, Value, RandomState>,
    pub origin: Option<Origin>,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(entries: usize) -> Self {
        Self { entries: IndexMap::with_capacity_and_hasher(entries, RandomState::default()), origin: None }
    }

    pub fn at(self, origin: impl Into<Option<Origin>>) -> Self {
        Self { origin: origin.into(), ..self }
    }

    pub fn set(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        self.entries.insert(key.into(), value.into());
    }

    pub fn with(mut self, key: impl Into<Value>, value: impl Into<Value>) -> Self {
        self.set(key, value);
        self
    }

    /// Removes an entry, keeping the order of the others.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.entries.shift_remove(key)
    }

    /// Whether the entry exists and is true by Python's rules.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(Value::is_truthy)
    }

    /// Where a key was written.
    pub fn key_origin(&self, key: &str) -> Option<&Origin> {
        self.get_key_value(key)?.0.origin()
    }

    /// Sets every entry of `other`, as Python's `dict.update`.
    pub fn update(&mut self, other: &Map) {
        self.entries.extend(other.iter().map(|(key, value)| (key.clone(), value.clone())));
    }

    /// Like `update`, but maps under the same key are merged in turn.
    pub fn merge(&mut self, other: &Map) {
        for (key, value) in other.iter() {
            match (self.entries.get_mut(key), value) {
                (Some(Value::Map(mine)), Value::Map(theirs)) => std::sync::Arc::make_mut(mine).merge(theirs),
                _ => self.set(key.clone(), value.clone()),
            }
        }
    }
}

impl Deref for Map {
    type Target = IndexMap<Value, Value, RandomState>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl DerefMut for Map {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.entries
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self { entries, origin: None }
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}
