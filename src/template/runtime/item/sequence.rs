//! Lists and tuples inside a template.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Item, is_worth_keeping};
use crate::diagnostic::Result;
use crate::template::{Context, limits};
use crate::value::{List, Value};

pub struct Sequence {
    state: Mutex<State>,
    pub is_tuple: bool,
    is_literal: bool,
    pub depth: usize,
}

enum State {
    /// Shares a stored list, and remembers the elements read so far.
    Stored {
        list: Arc<List>,
        context: Option<Context>,
        read: BTreeMap<usize, Item>,
    },
    Own(Vec<Item>),
}

impl Sequence {
    pub fn stored(list: Arc<List>, context: Option<Context>) -> Item {
        let is_tuple = list.is_tuple;
        let state = Mutex::new(State::Stored { list, context, read: BTreeMap::new() });
        Item::List(Arc::new(Self { state, is_tuple, is_literal: false, depth: 0 }))
    }

    pub fn list(items: Vec<Item>) -> Result<Item> {
        Self::build(items, false, false)
    }

    pub fn tuple(items: Vec<Item>) -> Result<Item> {
        Self::build(items, true, false)
    }

    pub fn build(items: Vec<Item>, is_tuple: bool, is_literal: bool) -> Result<Item> {
        Self::own(items, is_tuple, is_literal).map(Item::List)
    }

    pub fn own(items: Vec<Item>, is_tuple: bool, is_literal: bool) -> Result<Arc<Self>> {
        limits::check_items(items.len())?;
        let depth = limits::check_depth(items.iter().map(Item::depth).max().unwrap_or(0) + 1)?;
        Ok(Arc::new(Self { state: Mutex::new(State::Own(items)), is_tuple, is_literal, depth }))
    }

    pub fn len(&self) -> usize {
        match &*self.state.lock() {
            State::Stored { list, .. } => list.len(),
            State::Own(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Result<Option<Item>> {
        let (value, context) = match &*self.state.lock() {
            State::Own(items) => return Ok(items.get(index).cloned()),
            State::Stored { list, context, read } => match (read.get(&index), list.get(index)) {
                (None, Some(value)) if is_worth_keeping(value) => (value.clone(), context.clone()),
                (None, plain) => return Ok(plain.map(Item::data)),
                (known, _) => return Ok(known.cloned()),
            },
        };
        let item = Item::stored(&value, context.as_ref())?;
        if let State::Stored { read, .. } = &mut *self.state.lock() {
            read.insert(index, item.clone());
        }
        Ok(Some(item))
    }

    pub fn items(&self) -> Result<Vec<Item>> {
        (0..self.len()).filter_map(|index| self.get(index).transpose()).collect()
    }

    /// Changes the list in place. `change` must not read it by another name.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Vec<Item>) -> T) -> Result<T> {
        if let State::Own(items) = &mut *self.state.lock() {
            let outcome = change(items);
            return limits::check_items(items.len()).map(|()| outcome);
        }
        let items = self.items()?;
        *self.state.lock() = State::Own(items);
        self.edit(change)
    }

    /// The stored list, if nothing that could differ from it has been read.
    pub fn untouched(&self) -> Option<(Arc<List>, Option<Context>)> {
        match &*self.state.lock() {
            State::Stored { list, context, read } if read.is_empty() => {
                Some((Arc::clone(list), context.clone()))
            }
            _ => None,
        }
    }

    pub fn detached(&self) -> Option<Item> {
        let items = self.is_literal.then(|| self.items())?.ok()?;
        Self::build(items.into_iter().map(Item::detached).collect(), self.is_tuple, false).ok()
    }

    pub fn frozen(&self) -> Option<Value> {
        match &*self.state.lock() {
            State::Stored { list, context: None, read } if read.is_empty() => {
                Some(Value::List(Arc::clone(list)))
            }
            State::Stored { .. } => None,
            State::Own(items) => {
                let items = items.iter().map(|item| item.as_scalar().cloned()).collect::<Option<_>>()?;
                Some(List { items, origin: None, is_tuple: self.is_tuple }.into())
            }
        }
    }
}
