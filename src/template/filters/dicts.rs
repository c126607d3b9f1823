//! Merging dictionaries, and turning them into lists and back.

use super::lists::flatten_into;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, mismatch, present, require_defined, tuple};
use crate::value::{Map, Value};

pub const FILTERS: &[Function] = &[
    Function::new(
        "combine",
        "*others, recursive=False, list_merge='replace'",
        "Merges dictionaries; lists by `replace`, `keep`, `append`, `prepend`, `append_rp` or `prepend_rp`",
        combine,
    )
    .lenient()
    .returning_parts(),
    Function::new(
        "dict2items",
        "key_name='key', value_name='value'",
        "A list with a small dictionary for each entry",
        dict_to_items,
    )
    .lenient(),
    Function::new("items", "", "The pairs of key and value", items).lenient(),
    Function::new(
        "items2dict",
        "key_name='key', value_name='value'",
        "The reverse of `dict2items`",
        items_to_dict,
    )
    .lenient()
    .returning_parts(),
    Function::new(
        "rekey_on_member",
        "key, duplicates='error'",
        "A dictionary of the items by one of their entries; `duplicates` may be `overwrite`",
        rekey,
    )
    .lenient()
    .returning_parts(),
    Function::new(
        "subelements",
        "subelements, skip_missing=False",
        "Pairs of each item and each member of a list inside it",
        subelements,
    )
    .lenient()
    .returning_parts(),
];

type ListMerge = fn(&[Value], &[Value]) -> Vec<Value>;

fn without(items: &[Value], unwanted: &[Value]) -> Vec<Value> {
    items.iter().filter(|item| !unwanted.contains(item)).cloned().collect()
}

fn combine(call: &Call) -> Result<Value> {
    let lists: ListMerge = match call.str("list_merge")? {
        "replace" => |_, new| new.to_vec(),
        "keep" => |old, _| old.to_vec(),
        "append" => |old, new| [old, new].concat(),
        "prepend" => |old, new| [new, old].concat(),
        "append_rp" => |old, new| [&without(old, new), new].concat(),
        "prepend_rp" => |old, new| [new, &without(old, new)].concat(),
        other => return Err(Diagnostic::new(format!("there is no `list_merge` named `{other}`"))),
    };
    let mut layers = Vec::new();
    flatten_into(&mut layers, std::slice::from_ref(&call.input), 1, true)?;
    flatten_into(&mut layers, &call.others, 1, true)?;
    if let [only] = layers.as_slice() {
        return Ok(only.clone());
    }
    // From the last to the first, which matters to the list merges that remove duplicates.
    let mut merged = Map::new();
    for layer in layers.iter().rev() {
        let layer = layer.as_map().ok_or_else(|| mismatch("each value", "a dictionary", layer))?;
        layer.values().try_for_each(|value| present(value).map(drop))?;
        merged = merge(layer, &merged, call.flag("recursive"), lists);
    }
    Ok(merged.into())
}

fn merge(old: &Map, new: &Map, is_recursive: bool, lists: ListMerge) -> Map {
    if old == new {
        return new.clone().at(None);
    }
    let mut merged = old.clone().at(None);
    for (key, value) in new.iter() {
        let value = match (old.get(key), value) {
            (Some(Value::Map(old)), Value::Map(new)) if is_recursive => merge(old, new, true, lists).into(),
            (Some(Value::List(old)), Value::List(new)) => lists(old, new).into(),
            _ => value.clone(),
        };
        merged.set(key, value);
    }
    merged
}

fn each_entry(call: &Call, item: impl Fn(&Value, &Value) -> Value) -> Result<Value> {
    let items = call.input_map()?.iter().map(|(key, value)| Ok(item(key, present(value)?)));
    items.collect::<Result<Vec<_>>>().map(Value::from)
}

fn items(call: &Call) -> Result<Value> {
    each_entry(call, |key, value| tuple([key, value]))
}

fn dict_to_items(call: &Call) -> Result<Value> {
    each_entry(call, |key, value| {
        Map::new().with(call.get("key_name"), key).with(call.get("value_name"), value).into()
    })
}

fn optional_entry<'v>(item: &'v Value, key: &Value) -> Result<Option<&'v Value>> {
    let index = key.as_int().and_then(|index| usize::try_from(index).ok());
    let found = match (item, index) {
        (Value::Map(map), _) => map.get(key),
        (Value::List(list), Some(index)) => list.get(index),
        _ => return Err(mismatch("each item", "a dictionary", item)),
    };
    found.map(present).transpose()
}

fn entry<'v>(item: &'v Value, key: &Value) -> Result<&'v Value> {
    optional_entry(item, key)?.ok_or_else(|| Diagnostic::new(format!("an item has no entry {key:?}")))
}

fn as_key(value: &Value) -> Result<&Value> {
    match require_defined(value)?.type_name() {
        "list" | "dict" => Err(mismatch("a key", "text or a number", value)),
        _ => Ok(value),
    }
}

fn items_to_dict(call: &Call) -> Result<Value> {
    let items = call.input.as_list().ok_or_else(|| mismatch("the input", "a list", &call.input))?;
    let pair = |item| Ok((as_key(entry(item, call.get("key_name"))?)?, entry(item, call.get("value_name"))?));
    items.iter().map(pair).collect::<Result<Map>>().map(Value::from)
}

fn members<'a>(call: &'a Call) -> Result<Vec<&'a Value>> {
    match &call.input {
        Value::Map(map) => Ok(map.values().collect()),
        Value::List(list) => Ok(list.iter().collect()),
        other => Err(mismatch("the input", "a list or a dictionary", other)),
    }
}

fn rekey(call: &Call) -> Result<Value> {
    let overwrites = match call.str("duplicates")? {
        "error" => false,
        "overwrite" => true,
        _ => return Err(Diagnostic::new("`duplicates` is `error` or `overwrite`")),
    };
    let mut rekeyed = Map::new();
    for item in members(call)? {
        let key = as_key(entry(item, call.get("key"))?)?;
        if rekeyed.insert(key.clone(), item.clone()).is_some() && !overwrites {
            return Err(Diagnostic::new(format!("the key {key:?} is not unique"))
                .hint("pass `duplicates='overwrite'`"));
        }
    }
    Ok(rekeyed.into())
}

fn subelements(call: &Call) -> Result<Value> {
    let path = match call.get("subelements") {
        Value::Text(path) => path.split('.').map(Value::from).collect(),
        Value::List(path) => path.items.clone(),
        other => return Err(mismatch("`subelements`", "text or a list", other)),
    };
    let mut pairs = Vec::new();
    'items: for item in members(call)? {
        let mut inner = item;
        for key in &path {
            if call.flag("skip_missing") && optional_entry(inner, key)?.is_none() {
                continue 'items;
            }
            inner = entry(inner, key)?;
        }
        let inner = inner.as_list().ok_or_else(|| mismatch("the subelements", "a list", inner))?;
        pairs.extend(inner.iter().map(|member| tuple([item, member])));
    }
    Ok(pairs.into())
}
