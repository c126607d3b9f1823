//! Dictionaries inside a template, and the views `vars` and `hostvars`.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::{Item, is_worth_keeping};
use crate::diagnostic::Result;
use crate::template::{Context, HostScopes, Templar, limits};
use crate::value::{Map, Value};

pub type Entries = IndexMap<Value, Item, foldhash::fast::RandomState>;

pub struct Mapping {
    state: Mutex<State>,
    pub type_name: &'static str,
    is_literal: bool,
    pub depth: usize,
}

struct State {
    source: Option<Source>,
    /// With a source, the entries read so far. Without, all of them.
    entries: Entries,
}

#[derive(Clone)]
enum Source {
    Stored(Arc<Map>, Option<Context>),
    Variables(Context),
    Hosts(Arc<dyn HostScopes>, Arc<Templar>),
}

impl Mapping {
    fn view(source: Source, type_name: &'static str) -> Item {
        let state = Mutex::new(State { source: Some(source), entries: Entries::default() });
        Item::Dict(Arc::new(Self { state, type_name, is_literal: false, depth: 0 }))
    }

    pub fn stored(map: Arc<Map>, context: Option<Context>) -> Item {
        Self::view(Source::Stored(map, context), "dict")
    }

    pub fn variables(context: Context) -> Item {
        Self::view(Source::Variables(context), "dict")
    }

    pub fn hosts(hosts: Arc<dyn HostScopes>, templar: Arc<Templar>) -> Item {
        Self::view(Source::Hosts(hosts, templar), "HostVars")
    }

    pub fn build(entries: Entries, is_literal: bool) -> Result<Item> {
        let depth = limits::check_depth(entries.values().map(Item::depth).max().unwrap_or(0) + 1)?;
        let state = Mutex::new(State { source: None, entries });
        Ok(Item::Dict(Arc::new(Self { state, type_name: "dict", is_literal, depth })))
    }

    fn source(&self) -> Option<Source> {
        self.state.lock().source.clone()
    }

    pub fn len(&self) -> usize {
        match self.source() {
            None => self.state.lock().entries.len(),
            Some(Source::Stored(map, _)) => map.len(),
            Some(_) => self.keys().len(),
        }
    }

    pub fn keys(&self) -> Vec<Value> {
        match self.source() {
            None => self.state.lock().entries.keys().cloned().collect(),
            Some(Source::Stored(map, _)) => map.keys().cloned().collect(),
            Some(Source::Variables(context)) => {
                context.scope().names().into_iter().map(Value::Text).collect()
            }
            Some(Source::Hosts(hosts, _)) => hosts.names().into_iter().map(Value::Text).collect(),
        }
    }

    pub fn contains(&self, key: &Value) -> bool {
        match self.source() {
            None => self.state.lock().entries.contains_key(key),
            Some(Source::Stored(map, _)) => map.contains_key(key),
            Some(Source::Variables(context)) => {
                key.as_str().is_some_and(|name| context.scope().get(name).is_some())
            }
            Some(Source::Hosts(hosts, _)) => key.as_str().is_some_and(|name| hosts.scope(name).is_some()),
        }
    }

    pub fn get(&self, key: &Value) -> Result<Option<Item>> {
        if let Some(known) = self.state.lock().entries.get(key) {
            return Ok(Some(known.clone()));
        }
        let found = match (self.source(), key.as_str()) {
            (Some(Source::Stored(map, context)), _) => match map.get(key) {
                Some(value) if is_worth_keeping(value) => Some(Item::stored(value, context.as_ref())?),
                plain => return Ok(plain.map(Item::data)),
            },
            (Some(Source::Variables(context)), Some(name)) => Item::variable(name, &context)?,
            (Some(Source::Hosts(hosts, templar)), Some(name)) => hosts
                .scope(name)
                .map(|scope| Self::view(Source::Variables(templar.context(scope)), "HostVarsVars")),
            _ => None,
        };
        if let Some(item) = &found {
            self.state.lock().entries.insert(key.clone(), item.clone());
        }
        Ok(found)
    }

    pub fn entries(&self) -> Result<Entries> {
        let entry = |key: Value| Some(self.get(&key).transpose()?.map(|item| (key, item)));
        self.keys().into_iter().filter_map(entry).collect()
    }

    /// Changes the dictionary in place. `change` must not read it by another name.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> Result<T> {
        if self.source().is_some() {
            let entries = self.entries()?;
            *self.state.lock() = State { source: None, entries };
        }
        Ok(change(&mut self.state.lock().entries))
    }

    /// The stored map that this one started as.
    pub fn stored_map(&self) -> Option<(Arc<Map>, Option<Context>)> {
        match self.source()? {
            Source::Stored(map, context) => Some((map, context)),
            _ => None,
        }
    }

    /// The stored map, if nothing that could differ from it has been read.
    pub fn untouched(&self) -> Option<(Arc<Map>, Option<Context>)> {
        self.stored_map().filter(|_| self.state.lock().entries.is_empty())
    }

    pub fn detached(&self) -> Option<Item> {
        let entries = self.is_literal.then(|| self.entries())?.ok()?;
        Self::build(entries.into_iter().map(|(key, item)| (key, item.detached())).collect(), false).ok()
    }
}
