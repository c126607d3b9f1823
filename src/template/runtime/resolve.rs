//! Turns items back into values, rendering whatever they still hold.

use std::sync::Arc;

use foldhash::HashMap;

use super::item::{Item, Mapping, Missing, Object, Sequence};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Context, limits};
use crate::value::{List, Map, Trust, Value};

/// What a value is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// For a filter or an operator: tuples, `omit` and undefined elements stay.
    Operand,
    /// Like `Operand`, but two parts are one object only where they would be in Ansible.
    Dump,
    /// For the playbook: tuples become lists, `omit` drops out, and nothing may be undefined.
    Result,
    /// Like `Result`, but undefined values stay.
    Inspection,
    /// Like `Result`, for a task's own values rather than variables.
    Argument,
    /// Like `Result`, for a loop's items, which keep the text that `omit` is under `--compat 2.18`.
    Items,
}

pub fn resolve(item: &Item, resolution: Resolution, context: &Context) -> Result<Value> {
    Resolver::new(resolution, context).item(item)
}

/// Makes operands for a filter that hands some of their parts back, and knows those parts again in the
/// result. A template that then changes one changes the original, as in Python.
pub struct Lender<'a>(Resolver<'a>);

impl<'a> Lender<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self(Resolver { reads_every_part: true, ..Resolver::new(Resolution::Operand, context) })
    }

    pub fn lend(&mut self, item: &Item) -> Result<Value> {
        self.0.item(item)
    }

    pub fn take_back(self, result: &Value) -> Result<Item> {
        let lent =
            self.0.done.values().filter_map(|(item, value, _)| Some((address(value)?, item))).collect();
        with_originals(result, &lent)
    }
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::List(list) => Some(Arc::as_ptr(list).addr()),
        Value::Map(map) => Some(Arc::as_ptr(map).addr()),
        _ => None,
    }
}

fn with_originals(value: &Value, lent: &HashMap<usize, &Item>) -> Result<Item> {
    if let Some(original) = address(value).and_then(|address| lent.get(&address)) {
        return Ok(Item::clone(original));
    }
    match value {
        Value::List(list) if list.iter().any(|item| address(item).is_some()) => {
            let items = list.iter().map(|item| with_originals(item, lent));
            Sequence::build(items.collect::<Result<_>>()?, list.is_tuple, false)
        }
        Value::Map(map) if map.values().any(|item| address(item).is_some()) => {
            let entries = map.iter().map(|(key, item)| Ok((key.clone(), with_originals(item, lent)?)));
            Mapping::build(entries.collect::<Result<_>>()?, false)
        }
        other => Ok(Item::data(other)),
    }
}

struct Resolver<'a> {
    resolution: Resolution,
    context: &'a Context,
    /// Whether stored containers go through their items too, so that each is in `done`.
    reads_every_part: bool,
    depth: usize,
    /// How many elements have been made.
    built: usize,
    /// Containers by address, with their sizes. One that occurs twice stays one, which `to_yaml` shows.
    /// The item is held so that its address is not reused.
    done: HashMap<usize, (Item, Value, usize)>,
}

impl<'a> Resolver<'a> {
    fn new(resolution: Resolution, context: &'a Context) -> Self {
        Self { resolution, context, reads_every_part: false, depth: 0, built: 0, done: HashMap::default() }
    }

    fn is_final(&self) -> bool {
        !matches!(self.resolution, Resolution::Operand | Resolution::Dump)
    }

    fn stands_for_omit(&self, text: &str) -> bool {
        self.is_final()
            && self.resolution != Resolution::Items
            && self.context.task_scope().omit_text() == Some(text)
    }

    fn item(&mut self, item: &Item) -> Result<Value> {
        match item {
            Item::Scalar(value) => Ok(self.stored(value, None)?.unwrap_or_else(|| value.clone())),
            Item::List(list) => self.once(item, Arc::as_ptr(list).addr(), |this| this.sequence(list)),
            Item::Dict(dict) => self.once(item, Arc::as_ptr(dict).addr(), |this| this.mapping(dict)),
            Item::Undefined(missing) => self.missing(missing),
            Item::Object(object) => self.object(object),
        }
    }

    fn once(
        &mut self,
        item: &Item,
        address: usize,
        build: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if let Some((_, value, size)) = self.done.get(&address).cloned() {
            return self.count(size).map(|()| value);
        }
        let before = self.built;
        let value = build(self)?;
        if self.depth > 0 {
            self.done.insert(address, (item.clone(), value.clone(), self.built - before));
        }
        Ok(value)
    }

    fn count(&mut self, elements: usize) -> Result<()> {
        self.built += elements;
        limits::check_items(self.built)
    }

    fn inside<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _operation = limits::Operation::begin()?;
        self.depth = limits::check_depth(self.depth + 1)?;
        let built = build(self);
        self.depth -= 1;
        built
    }

    fn missing(&mut self, missing: &Missing) -> Result<Value> {
        match self.resolution {
            Resolution::Inspection if missing.failure().is_some() => Err(missing.error()),
            Resolution::Operand | Resolution::Dump if missing.is_absent_else() => Ok("".into()),
            Resolution::Operand | Resolution::Dump | Resolution::Inspection => Ok(missing.to_value()),
            Resolution::Result | Resolution::Argument | Resolution::Items => {
                self.item(&missing.settle_as_result()?)
            }
        }
    }

    fn object(&mut self, object: &Object) -> Result<Value> {
        match object {
            Object::Range(range) => {
                let values = range.values()?;
                if self.is_final() {
                    self.context.old_value(&range.place, "a `range` is used as a list", "add `| list`")?;
                }
                self.count(values.len()).map(|()| values.into())
            }
            Object::Method(owner, name) => {
                let hint = match owner {
                    Item::Dict(_) => {
                        format!("call it, as `.{name}()`, or write `['{name}']` for the key of that name")
                    }
                    _ => format!("call it, as `.{name}()`"),
                };
                Err(Diagnostic::new(format!("`{name}` is a method of {}, not a value", owner.type_name()))
                    .hint(hint))
            }
            other => Err(Diagnostic::new(format!("type '{}' cannot be used as a value", other.type_name()))),
        }
    }

    /// Stored values share their parts to save memory, where Ansible's are copies.
    fn apart(&self, stored: Value) -> Value {
        if self.resolution == Resolution::Dump { stored.with_trust(Trust::Data) } else { stored }
    }

    fn sequence(&mut self, sequence: &Sequence) -> Result<Value> {
        if !self.reads_every_part
            && let Some((list, context)) = sequence.untouched()
        {
            return self
                .stored_list(&list, context.as_ref())
                .map(|new| self.apart(new.unwrap_or(Value::List(list))));
        }
        let items = self.inside(|this| sequence.items()?.iter().map(|item| this.item(item)).collect())?;
        self.list(List { items, origin: None, is_tuple: sequence.is_tuple })
    }

    fn mapping(&mut self, mapping: &Mapping) -> Result<Value> {
        if !self.reads_every_part
            && let Some((map, context)) = mapping.untouched()
        {
            return self
                .stored_map(&map, context.as_ref())
                .map(|new| self.apart(new.unwrap_or(Value::Map(map))));
        }
        let map = self.inside(|this| {
            mapping.entries()?.into_iter().map(|(key, item)| Ok((key, this.item(&item)?))).collect()
        })?;
        self.map(map)
    }

    fn list(&mut self, mut list: List) -> Result<Value> {
        self.count(list.len())?;
        if self.is_final() {
            list.items.retain(|item| !matches!(item, Value::Omit));
            list.is_tuple = false;
        }
        Ok(list.into())
    }

    fn map(&mut self, mut map: Map) -> Result<Value> {
        self.count(map.len())?;
        let is_dropped = |value: &Value| self.is_final() && matches!(value, Value::Omit);
        let omitted: Vec<_> =
            map.iter().filter(|(_, value)| is_dropped(value)).map(|(key, _)| key.clone()).collect();
        if omitted.is_empty() {
            return Ok(map.into());
        }
        map.retain(|_, value| !is_dropped(value));
        let map = Arc::new(map);
        self.context.templar().memory().note_omitted(&map, omitted);
        Ok(Value::Map(map))
    }

    /// `None` when the value can stay as it is, so that plain data is shared and not copied.
    fn stored(&mut self, value: &Value, context: Option<&Context>) -> Result<Option<Value>> {
        Ok(match (value, context) {
            (Value::List(list), _) => self.stored_list(list, context)?,
            (Value::Map(map), _) => self.stored_map(map, context)?,
            (Value::Text(text), _) if self.stands_for_omit(text) => Some(Value::Omit),
            (Value::Text(text), _) if text.is_markup() && self.is_final() => Some(text.shared().into()),
            (Value::Text(text), _) if !text.is_template() => None,
            (Value::Text(text), Some(context)) if self.resolution == Resolution::Argument => {
                Some(context.argument_template(text)?)
            }
            (Value::Text(_) | Value::Encrypted(_), Some(_)) => {
                Some(self.item(&Item::stored(value, context)?)?)
            }
            _ if !self.is_final() => None,
            // A key that was read as a value. Whoever gets this result must not render it.
            (Value::Text(text), None) => Some(text.clone().with_trust(Trust::Data).into()),
            (Value::Undefined(undefined), _) if self.resolution != Resolution::Inspection => {
                return Err(undefined.as_ref().into());
            }
            (Value::Omit, _) => Some(Value::Omit),
            _ => None,
        })
    }

    fn stored_list(&mut self, list: &List, context: Option<&Context>) -> Result<Option<Value>> {
        let changes = self.changes(list.iter(), context)?;
        if changes.is_empty() && !(list.is_tuple && self.is_final()) {
            return Ok(None);
        }
        let mut list = list.clone();
        for (index, value) in changes {
            if let Some(slot) = list.items.get_mut(index) {
                *slot = value;
            }
        }
        self.list(list).map(Some)
    }

    fn stored_map(&mut self, map: &Map, context: Option<&Context>) -> Result<Option<Value>> {
        let changes = self.changes(map.values(), context)?;
        if changes.is_empty() {
            return Ok(None);
        }
        let mut map = map.clone();
        for (index, value) in changes {
            if let Some((_, slot)) = map.get_index_mut(index) {
                *slot = value;
            }
        }
        self.map(map).map(Some)
    }

    fn changes<'v>(
        &mut self,
        values: impl Iterator<Item = &'v Value>,
        context: Option<&Context>,
    ) -> Result<Vec<(usize, Value)>> {
        if context.is_none() && !self.is_final() {
            return Ok(Vec::new());
        }
        self.inside(|this| {
            let mut changes = Vec::new();
            for (index, value) in values.enumerate() {
                changes.extend(this.stored(value, context)?.map(|value| (index, value)));
            }
            Ok(changes)
        })
    }
}
