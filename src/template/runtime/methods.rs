//! Methods of lists, dictionaries and the template's own objects.

use std::sync::atomic::Ordering::Relaxed;

use super::arguments::{self, Arguments};
use super::evaluate::Evaluator;
use super::item::{Entries, Item, Mapping, Object, Sequence, element, position};
use super::operators::same;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::filters::sorted;
use crate::template::python;
use crate::template::syntax::Span;
use crate::value::Value;

const LIST: [&str; 11] =
    ["append", "clear", "copy", "count", "extend", "index", "insert", "pop", "remove", "reverse", "sort"];
const READ_ONLY_DICT: [&str; 4] = ["get", "items", "keys", "values"];
const DICT: [&str; 7] = ["clear", "copy", "fromkeys", "pop", "popitem", "setdefault", "update"];

/// Methods that only Python 2 or an older Ansible had: the name, what it does, and the modern spelling.
const OLD: [(&str, &str, &str); 12] = [
    ("iteritems", "items", "write `.items()`"),
    ("iterkeys", "keys", "write `.keys()`"),
    ("itervalues", "values", "write `.values()`"),
    ("viewitems", "items", "write `.items()`"),
    ("viewkeys", "keys", "write `.keys()`"),
    ("viewvalues", "values", "write `.values()`"),
    ("has_key", "__contains__", "write `key in dictionary`"),
    ("__contains__", "__contains__", "write `item in container`"),
    ("__len__", "__len__", "use the `length` filter"),
    ("__getitem__", "__getitem__", "write `container[key]`"),
    ("__setitem__", "__setitem__", "write `.update({key: value})`"),
    ("__delitem__", "pop", "write `.pop(key)`"),
];

/// What to write in place of a method that only an older Ansible had.
pub fn modern_method(name: &str) -> Option<&'static str> {
    OLD.iter().find(|(old, ..)| *old == name).map(|(.., modern)| *modern)
}

pub fn is_old(name: &str) -> bool {
    OLD.iter().any(|(old, ..)| *old == name)
}

pub fn exists(owner: &Item, name: &str) -> bool {
    let is_special = || name.starts_with("__") && is_old(name);
    match owner {
        Item::Scalar(value) => {
            python::method(value, name).is_some() || (value.as_str().is_some() && is_special())
        }
        Item::List(list) if list.is_tuple => ["count", "index"].contains(&name) || is_special(),
        Item::List(_) => LIST.contains(&name) || is_special(),
        Item::Dict(dict) => {
            READ_ONLY_DICT.contains(&name)
                || (dict.type_name == "dict" && DICT.contains(&name))
                || is_old(name)
        }
        Item::Object(object) => {
            matches!(
                (&**object, name),
                (Object::Pass(..), "cycle" | "changed")
                    | (Object::Cycler(..), "next" | "reset")
                    | (Object::Range(_), "index" | "count")
            )
        }
        Item::Undefined(_) => false,
    }
}

impl Evaluator<'_> {
    pub fn call_method(
        &mut self,
        owner: &Item,
        name: &str,
        arguments: Arguments,
        span: Span,
    ) -> Result<Item> {
        let old = OLD.iter().find(|(old, ..)| *old == name);
        if let Some((_, _, modern)) = old {
            self.context().old_syntax(
                &self.place(span),
                format!("`.{name}()` no longer exists in templates"),
                *modern,
            )?;
        }
        let name = old.map_or(name, |(_, meaning, _)| meaning);
        match owner {
            _ if name.starts_with("__") && old.is_some() => self.special_method(owner, name, arguments),
            Item::Scalar(value) => match python::method(value, name) {
                Some(method) => self.call_plain(method, owner, arguments),
                None => Err(no_method(owner, name)),
            },
            _ if matches!(name, "count" | "index") => self.search(owner, name, arguments),
            Item::List(list) => self.list_method(list, name, arguments),
            Item::Dict(dict) => self.dict_method(dict, name, arguments),
            _ => self.object_method(owner, name, arguments),
        }
    }

    fn special_method(&self, owner: &Item, name: &str, arguments: Arguments) -> Result<Item> {
        match (name, owner) {
            ("__len__", _) => Ok(Item::data(owner.elements()?.len())),
            ("__contains__", _) => {
                let ([wanted], []) = arguments.bind(name, ["key"], [])?;
                self.contains(owner, &wanted).map(Item::data)
            }
            ("__getitem__", _) => {
                let ([key], []) = arguments.bind(name, ["key"], [])?;
                let key = self.key(&key)?;
                element(owner, &key)?.ok_or_else(|| no_key(&key))
            }
            (_, Item::Dict(dict)) => {
                let ([key, value], []) = arguments.bind(name, ["key", "value"], [])?;
                let key = self.key(&key)?;
                dict.edit(|entries| entries.insert(key, value)).map(|_| Item::NONE)
            }
            (_, Item::List(list)) if !list.is_tuple => {
                let ([index, value], []) = arguments.bind(name, ["index", "value"], [])?;
                let at = position(arguments::integer(&index)?, list.len());
                let replaced = list.edit(|items| Some(std::mem::replace(items.get_mut(at?)?, value)))?;
                replaced
                    .map(|_| Item::NONE)
                    .ok_or_else(|| Diagnostic::new("list assignment index out of range"))
            }
            _ => Err(no_method(owner, name)),
        }
    }

    fn search(&self, list: &Item, name: &str, arguments: Arguments) -> Result<Item> {
        let ([wanted], [start, stop]) = arguments.bind(name, ["value"], ["start", "stop"])?;
        let wanted = self.value(&wanted)?;
        if name == "count" {
            return Ok(Item::data(
                self.value(list)?.one_or_many().iter().filter(|element| same(element, &wanted)).count(),
            ));
        }
        let length = list.length().unwrap_or(0);
        let bound = |bound: Option<Item>, default| {
            bound.map_or(Ok(default), |bound| arguments::integer(&bound).map(|at| clamped(at, length)))
        };
        let stop = bound(stop, length)?;
        let found = self.position_of(list, &wanted, bound(start, 0)?)?.filter(|at| *at < stop);
        found.map(Item::data).ok_or_else(|| Diagnostic::new(format!("{wanted:?} is not in list")))
    }

    fn list_method(&self, list: &Sequence, name: &str, arguments: Arguments) -> Result<Item> {
        match name {
            "append" | "extend" => {
                let ([value], []) = arguments.bind(name, ["value"], [])?;
                let added = if name == "append" { vec![value] } else { value.elements()? };
                list.edit(|items| items.extend(added))?;
            }
            "insert" => {
                let ([index, value], []) = arguments.bind(name, ["index", "value"], [])?;
                let index = arguments::integer(&index)?;
                list.edit(|items| items.insert(clamped(index, items.len()), value))?;
            }
            "pop" => {
                let ([], [index]) = arguments.bind(name, [], ["index"])?;
                let index = index.as_ref().map_or(Ok(-1), arguments::integer)?;
                let popped = list.edit(|items| position(index, items.len()).map(|at| items.remove(at)))?;
                return popped.ok_or_else(|| Diagnostic::new("`pop`: the list has no such item"));
            }
            "remove" => {
                let ([value], []) = arguments.bind(name, ["value"], [])?;
                let found = self.position_of(&Sequence::list(list.items()?)?, &self.value(&value)?, 0)?;
                let at = found.ok_or_else(|| Diagnostic::new("`remove`: the value is not in the list"))?;
                list.edit(|items| items.remove(at))?;
            }
            "sort" => self.sort(list, arguments)?,
            _ => {
                arguments.bind(name, [], [])?;
                match name {
                    "copy" => return Sequence::list(list.items()?),
                    "clear" => list.edit(Vec::clear)?,
                    _ => list.edit(|items| items.reverse())?,
                }
            }
        }
        Ok(Item::NONE)
    }

    fn sort(&self, list: &Sequence, arguments: Arguments) -> Result<()> {
        let ([], [reverse]) = arguments.bind("sort", [], ["reverse"])?;
        let items = list.items()?;
        let keyed = items.iter().enumerate().map(|(at, item)| Ok((self.value(item)?, at.into())));
        let order = sorted(keyed.collect::<Result<_>>()?, arguments::flag(reverse.as_ref())?)?;
        let item = |(_, at): &(Value, Value)| items.get(usize::try_from(at.as_int()?).ok()?).cloned();
        list.edit(|items| *items = order.iter().filter_map(item).collect())
    }

    fn dict_method(&self, dict: &Mapping, name: &str, arguments: Arguments) -> Result<Item> {
        match name {
            "update" => {
                let added = self.entries_of(name, arguments)?;
                dict.edit(|entries| entries.extend(added)).map(|()| Item::NONE)
            }
            "fromkeys" => {
                let ([keys], [value]) = arguments.bind(name, ["keys"], ["value"])?;
                let entry = |key: &Item| Ok((self.key(key)?, value.clone().unwrap_or(Item::NONE)));
                Mapping::build(keys.elements()?.iter().map(entry).collect::<Result<_>>()?, false)
            }
            "get" | "pop" | "setdefault" => {
                let ([key], [default]) = arguments.bind(name, ["key"], ["default"])?;
                let key = self.key(&key)?;
                match name {
                    "get" => Ok(dict.get(&key)?.or(default).unwrap_or(Item::NONE)),
                    "pop" => dict
                        .edit(|entries| entries.shift_remove(&key))?
                        .or(default)
                        .ok_or_else(|| no_key(&key)),
                    _ => dict
                        .edit(|entries| entries.entry(key).or_insert(default.unwrap_or(Item::NONE)).clone()),
                }
            }
            _ => arguments.bind(name, [], []).and_then(|_| whole_dict_method(dict, name)),
        }
    }

    /// What `dict(...)` makes of its arguments.
    pub fn entries_of(&self, function: &str, mut arguments: Arguments) -> Result<Entries> {
        let mut entries = match arguments.shift() {
            None => Entries::default(),
            Some(Item::Dict(dict)) => dict.entries()?,
            Some(pairs) => {
                let entry = |pair: &Item| match pair.elements()?.as_slice() {
                    [key, value] => Ok((self.key(key)?, value.clone())),
                    other => Err(Diagnostic::new(format!(
                        "`{function}` needs pairs, but one has {} items",
                        other.len()
                    ))),
                };
                pairs.elements()?.iter().map(entry).collect::<Result<_>>()?
            }
        };
        if !arguments.positional.is_empty() {
            return Err(Diagnostic::new(format!("`{function}` takes one dictionary or list of pairs")));
        }
        entries.extend(arguments.keywords.into_iter().map(|(name, item)| (name.into(), item)));
        Ok(entries)
    }

    fn object_method(&self, owner: &Item, name: &str, arguments: Arguments) -> Result<Item> {
        match (owner.as_object(), name) {
            (Some(Object::Pass(_, index)), "cycle") => {
                let choice =
                    index.checked_rem(arguments.positional.len()).and_then(|at| arguments.positional.get(at));
                choice.cloned().ok_or_else(|| Diagnostic::new("`loop.cycle` needs some items"))
            }
            (Some(Object::Pass(whole, _)), "changed") => {
                let seen = self.value(&Sequence::list(arguments.positional)?)?;
                Ok(Item::data(whole.last_seen.lock().replace(seen.clone()) != Some(seen)))
            }
            (Some(Object::Cycler(items, position)), _) => {
                let current = position.load(Relaxed);
                position.store(
                    if name == "next" && current + 1 < items.len() { current + 1 } else { 0 },
                    Relaxed,
                );
                Ok(items.get(current).filter(|_| name == "next").cloned().unwrap_or(Item::NONE))
            }
            _ => Err(no_method(owner, name)),
        }
    }
}

pub fn whole_dict_method(dict: &Mapping, name: &str) -> Result<Item> {
    let pair =
        |(key, value): (Value, Item)| Sequence::tuple(vec![Item::data(key), value.succeeded()?.detached()]);
    match name {
        "keys" => Ok(Item::data(dict.keys())),
        "values" => Sequence::list(
            dict.entries()?.into_values().map(|value| value.detached().succeeded()).collect::<Result<_>>()?,
        ),
        "items" => Sequence::list(dict.entries()?.into_iter().map(pair).collect::<Result<_>>()?),
        "copy" => Mapping::build(dict.entries()?, false),
        "popitem" => dict
            .edit(Entries::pop)?
            .map_or_else(|| Err(Diagnostic::new("`popitem`: the dictionary is empty")), pair),
        _ => dict.edit(Entries::clear).map(|()| Item::NONE),
    }
}

/// An index that may count from the end, moved to the nearer end if it lies outside.
fn clamped(index: i128, length: usize) -> usize {
    position(index, length).unwrap_or(if index < 0 { 0 } else { length })
}

fn no_key(key: &Value) -> Diagnostic {
    Diagnostic::new(format!("there is no key {key:?}"))
}

fn no_method(owner: &Item, name: &str) -> Diagnostic {
    Diagnostic::new(format!("'{}' object has no method `{name}`", owner.type_name()))
}
