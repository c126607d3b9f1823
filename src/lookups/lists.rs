//! The lookups that only rearrange their terms.

use std::sync::Arc;

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::filters::random::Random;
use crate::template::function::{iterate, mismatch, within_limit};
use crate::template::read_back;
use crate::value::{Map, Value};

const fn rearranging(
    name: &'static str,
    terms: &'static str,
    summary: &'static str,
    run: fn(&Request) -> Result<Vec<Value>>,
) -> Lookup {
    Lookup { name, terms, options: &[], summary, run }
}

pub const CARTESIAN: Lookup =
    rearranging("cartesian", "lists", "Every combination of one item from each list.", cartesian);
pub const DICT: Lookup =
    rearranging("dict", "dictionaries", "A `key` and `value` pair for each entry.", dict);
pub const FLATTENED: Lookup =
    rearranging("flattened", "lists", "The items, flattened at every level.", |request| {
        Ok(leaves(request.terms))
    });
pub const INDEXED_ITEMS: Lookup =
    rearranging("indexed_items", "lists", "Each item with its index.", |request| {
        Ok(flatten(request.terms)
            .into_iter()
            .enumerate()
            .map(|(index, item)| vec![index.into(), item].into())
            .collect())
    });
pub const ITEMS: Lookup =
    rearranging("items", "lists", "The items, flattened by one level.", |request| Ok(flatten(request.terms)));
pub const LIST: Lookup =
    rearranging("list", "values", "The terms as they are.", |request| Ok(request.terms.to_vec()));
pub const NESTED: Lookup =
    rearranging("nested", "lists", "Every combination of one item from each list.", nested);
pub const RANDOM_CHOICE: Lookup = rearranging("random_choice", "values", "One of the terms.", |request| {
    Ok(Random::unseeded(request.context.task_scope())?.choose(request.terms).cloned().into_iter().collect())
});
pub const SUBELEMENTS: Lookup = rearranging(
    "subelements",
    "dictionaries, key, flags",
    "Each dictionary with each item under its `key`. The flags may be `{'skip_missing': true}`.",
    subelements,
);
pub const TOGETHER: Lookup = rearranging(
    "together",
    "lists",
    "The first items of all lists, then the second, padded with `None`.",
    together,
);

fn flatten(terms: &[Value]) -> Vec<Value> {
    terms.iter().flat_map(|term| term.as_list().unwrap_or(std::slice::from_ref(term))).cloned().collect()
}

/// As in Ansible, a list ends at text that spells nothing.
fn leaves(items: &[Value]) -> Vec<Value> {
    let is_none = |item: &Value| matches!(item.as_str(), Some("None" | "null"));
    let given = items.iter().take_while(|item| !is_none(item));
    given.flat_map(|item| item.as_list().map_or_else(|| vec![item.clone()], leaves)).collect()
}

fn cartesian(request: &Request) -> Result<Vec<Value>> {
    if request.terms.is_empty() {
        return Err(Diagnostic::new("it needs at least one list"));
    }
    let mut rows = vec![Vec::new()];
    for term in request.terms {
        let list = if term.as_str().is_some() {
            vec![term.clone()]
        } else {
            iterate(term).unwrap_or_else(|_| vec![term.clone()])
        };
        within_limit(rows.len().checked_mul(list.len()))?;
        let longer = |row: &[Value], item| [row, &flatten(std::slice::from_ref(item))].concat();
        rows = rows.iter().flat_map(|row| list.iter().map(|item| longer(row, item))).collect();
    }
    Ok(rows.into_iter().map(Value::from).collect())
}

fn dict(request: &Request) -> Result<Vec<Value>> {
    let mut pairs = Vec::new();
    for term in request.terms {
        let spelled = term.as_str().and_then(read_back).filter(|data| data.as_map().is_some());
        if spelled.is_some() {
            let what = "this is text that is shaped like a dictionary";
            request.context.task_scope().old_usage(
                request.call.origin,
                what,
                "build a dictionary, or add `| from_yaml`",
            )?;
        }
        let entries = spelled
            .as_ref()
            .unwrap_or(term)
            .as_map()
            .ok_or_else(|| mismatch("each term", "a dictionary", term))?;
        pairs.extend(
            entries.iter().map(|(key, value)| Value::from(Map::new().with("key", key).with("value", value))),
        );
    }
    Ok(pairs)
}

fn lists(request: &Request) -> Result<Vec<Vec<Value>>> {
    if request.terms.is_empty() {
        return Err(Diagnostic::new("it needs at least one list"));
    }
    request.terms.iter().map(iterate).collect()
}

fn nested(request: &Request) -> Result<Vec<Value>> {
    let mut lists = lists(request)?.into_iter();
    let mut rows = lists.next().unwrap_or_default();
    for list in lists {
        within_limit(rows.len().checked_mul(list.len()))?;
        rows = rows
            .iter()
            .flat_map(|row| list.iter().map(move |item| flatten(&[row.clone(), item.clone()]).into()))
            .collect();
    }
    rows.iter().map(|row| Ok(flatten(&iterate(row).unwrap_or_else(|_| vec![row.clone()])).into())).collect()
}

fn together(request: &Request) -> Result<Vec<Value>> {
    let lists = lists(request)?;
    let row =
        |index| lists.iter().map(|list| list.get(index).cloned().unwrap_or_default()).collect::<Vec<_>>();
    Ok((0..lists.iter().map(Vec::len).max().unwrap_or(0)).map(|index| flatten(&row(index)).into()).collect())
}

fn subelements(request: &Request) -> Result<Vec<Value>> {
    let usage = "it expects a list of two or three terms: first a dict or a list, second a string";
    let (owners, path, skips_missing) = match request.terms {
        [owners, Value::Text(path)] => (owners, path, false),
        [owners, Value::Text(path), Value::Map(flags)] => {
            (owners, path, flags.get("skip_missing").and_then(Value::to_switch) == Some(true))
        }
        [_, Value::Text(_), _] => {
            return Err(Diagnostic::new("the optional third item must be a dict of flags"));
        }
        _ => return Err(Diagnostic::new(usage)),
    };
    let owners = match owners {
        Value::Map(result) if result.flag("skipped") => Vec::new(),
        Value::Map(by_name) => by_name.values().collect(),
        Value::List(list) => list.iter().collect(),
        _ => return Err(Diagnostic::new(usage)),
    };
    let mut pairs = Vec::new();
    for owner in owners {
        let mut owner = owner.as_map().ok_or_else(|| mismatch("each item", "a dictionary", owner))?.clone();
        match take_path(&mut owner, path) {
            _ if owner.flag("skipped") => {}
            Err(_) if skips_missing => {}
            Err(error) => return Err(error.hint("add `{'skip_missing': true}` as a third term")),
            Ok(Value::List(items)) => {
                let owner = Value::from(owner);
                pairs.extend(items.iter().map(|item| Value::list([&owner, item])));
            }
            Ok(other) => {
                return Err(Diagnostic::new(format!(
                    "the key {path} should point to a list, not {}",
                    other.type_name()
                )));
            }
        }
    }
    Ok(pairs)
}

/// Removes the value at a dotted path.
fn take_path(owner: &mut Map, path: &str) -> Result<Value> {
    let missing = |key| Diagnostic::new(format!("could not find '{key}' key in iterated item"));
    let Some((first, rest)) = path.split_once('.') else {
        return owner.take(path).ok_or_else(|| missing(path));
    };
    match owner.get_mut(first).ok_or_else(|| missing(first))? {
        Value::Map(inner) => take_path(Arc::make_mut(inner), rest),
        other => Err(Diagnostic::new(format!(
            "the key {first} should point to a dictionary, not {}",
            other.type_name()
        ))),
    }
}
