//! Filters that compare items, or one attribute of each.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, present, require_defined, tuple, undefined};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new(
        "dictsort",
        "case_sensitive=False, by='key', reverse=False",
        "A dictionary's pairs, sorted by `key` or `value`",
        dictsort,
    )
    .lenient()
    .returning_parts(),
    Function::new(
        "groupby",
        "attribute, default=None, case_sensitive=False",
        "Sorted pairs of a `grouper` and the `list` of its items",
        groupby,
    )
    .lenient()
    .returning_parts(),
    Function::new("max", "case_sensitive=False, attribute=None", "The largest item", |call| {
        extreme(call, Ordering::Greater)
    })
    .lenient()
    .returning_parts(),
    Function::new("min", "case_sensitive=False, attribute=None", "The smallest item", |call| {
        extreme(call, Ordering::Less)
    })
    .lenient()
    .returning_parts(),
    Function::new(
        "sort",
        "reverse=False, case_sensitive=False, attribute=None",
        "Sorts; `attribute` may name several, with commas",
        sort,
    )
    .lenient()
    .returning_parts(),
    Function::new(
        "unique",
        "case_sensitive=None, attribute=None",
        "The first of each set of equal items",
        unique,
    )
    .lenient()
    .returning_parts(),
    Function::new("version_sort", "reverse=False", "Sorts version numbers", version_sort)
        .from(&["community.general"]),
];

/// Python's ordering, or its refusal.
pub fn order(left: &Value, right: &Value) -> Result<Ordering> {
    left.compare(right).ok_or_else(|| {
        Diagnostic::new(format!(
            "cannot tell whether a {} is less than a {}",
            left.type_name(),
            right.type_name()
        ))
    })
}

/// Follows a dotted path, in which numbers are indices. No path gives the item itself.
pub fn attribute(item: &Value, path: &Value) -> Value {
    match path {
        Value::Null => item.clone(),
        Value::Text(path) => path.split('.').fold(item.clone(), |value, step| {
            element(&value, &step.parse::<u64>().map_or_else(|_| step.into(), Value::from))
        }),
        key => element(item, key),
    }
}

fn element(container: &Value, key: &Value) -> Value {
    let index = |length: usize| match key.as_int()? {
        index @ 0.. => usize::try_from(index).ok(),
        from_end => length.checked_sub(from_end.unsigned_abs().try_into().ok()?),
    };
    let found = match (container, key.as_str()) {
        (Value::Undefined(_), _) => Some(container.clone()),
        (Value::Map(map), _) => map.get(key).cloned(),
        (Value::List(group), Some("grouper")) if group.is_tuple => group.first().cloned(),
        (Value::List(group), Some("list")) if group.is_tuple => group.get(1).cloned(),
        (Value::List(list), _) => index(list.len()).and_then(|index| list.get(index)).cloned(),
        (Value::Text(text), _) => index(text.chars().count())
            .and_then(|index| text.chars().nth(index))
            .map(|letter| letter.to_string().into()),
        _ => None,
    };
    found.unwrap_or_else(|| {
        undefined(format!("object of type '{}' has no attribute {key:?}", container.type_name()))
    })
}

fn comparable(call: &Call, value: &Value) -> Result<Value> {
    Ok(match require_defined(value)? {
        Value::Text(text) if !call.flag("case_sensitive") => text.to_lowercase().into(),
        other => other.clone(),
    })
}

/// Each item after what it is compared by.
fn keyed(items: Vec<Value>, key: impl Fn(&Value) -> Result<Value>) -> Result<Vec<(Value, Value)>> {
    items.into_iter().map(|item| Ok((key(&item)?, item))).collect()
}

fn by_attribute(call: &Call) -> Result<Vec<(Value, Value)>> {
    keyed(call.items()?, |item| comparable(call, &attribute(item, call.get("attribute"))))
}

/// A stable merge sort by key. The standard one has no way to report keys without an order.
pub fn sorted(mut items: Vec<(Value, Value)>, is_reversed: bool) -> Result<Vec<(Value, Value)>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut right = sorted(items.split_off(items.len() / 2), is_reversed)?.into_iter().peekable();
    let overtakes = if is_reversed { Ordering::Greater } else { Ordering::Less };
    let mut merged = Vec::new();
    for left in sorted(items, is_reversed)? {
        while let Some((key, _)) = right.peek()
            && order(key, &left.0)? == overtakes
        {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}

pub fn without_keys(items: Vec<(Value, Value)>) -> Value {
    Value::list(items.into_iter().map(|(_, item)| item))
}

fn sort(call: &Call) -> Result<Value> {
    let paths = match call.get("attribute") {
        Value::Text(paths) => paths.split(',').map(Value::from).collect(),
        path => vec![path.clone()],
    };
    let key = |item: &Value| {
        paths
            .iter()
            .map(|path| comparable(call, &attribute(item, path)))
            .collect::<Result<Vec<_>>>()
            .map(Value::from)
    };
    sorted(keyed(call.items()?, key)?, call.flag("reverse")).map(without_keys).map_err(|mut error| {
        error.message = error
            .message
            .replace("a list is less than a list", "one item is less than another of a different type");
        error
    })
}

fn version_sort(call: &Call) -> Result<Value> {
    let key = |item: &Value| Ok(crate::pycompat::loose_version(&item.to_text()));
    sorted(keyed(call.items()?, key)?, call.flag("reverse")).map(without_keys)
}

fn dictsort(call: &Call) -> Result<Value> {
    let by_key = match call.str("by")? {
        "key" => true,
        "value" => false,
        _ => return Err(Diagnostic::new("`by` is `key` or `value`")),
    };
    let pairs = call.input_map()?.iter().map(|(key, value)| {
        Ok((comparable(call, if by_key { key } else { value })?, tuple([key, present(value)?])))
    });
    sorted(pairs.collect::<Result<_>>()?, call.flag("reverse")).map(without_keys)
}

fn groupby(call: &Call) -> Result<Value> {
    let grouper = |item: &Value| match (attribute(item, call.get("attribute")), call.given("default")) {
        (Value::Undefined(_), Some(default)) => default.clone(),
        (value, _) => value,
    };
    let items = sorted(keyed(call.items()?, |item| comparable(call, &grouper(item)))?, false)?;
    Ok(Value::list(items.chunk_by(|left, right| left.0 == right.0).map(|group| {
        tuple([group.first().map(|(_, item)| grouper(item)).into(), without_keys(group.to_vec())])
    })))
}

fn extreme(call: &Call, wanted: Ordering) -> Result<Value> {
    let best = best_of(by_attribute(call)?, wanted)?;
    Ok(best.unwrap_or_else(|| undefined("the sequence is empty, so it has no largest or smallest item")))
}

/// The first item whose key no other key beats.
pub fn best_of(items: Vec<(Value, Value)>, wanted: Ordering) -> Result<Option<Value>> {
    let mut items = items.into_iter();
    let Some(first) = items.next() else { return Ok(None) };
    let best = items.try_fold(first, |best, next| {
        order(&next.0, &best.0).map(|order| if order == wanted { next } else { best })
    });
    Ok(Some(best?.1))
}

fn unique(call: &Call) -> Result<Value> {
    let mut items = by_attribute(call)?;
    // Python cannot hash these. What Ansible then falls back on has no parameters, and tells case apart.
    if let Some((key, _)) = items.iter().find(|(key, _)| matches!(key.type_name(), "list" | "dict")) {
        let problem =
            |parameter| format!("`{parameter}` cannot be applied where a {} is compared", key.type_name());
        if call.given("attribute").is_some() {
            return Err(
                Diagnostic::new(problem("attribute")).hint("name an attribute that is text or a number")
            );
        }
        if call.get("case_sensitive").as_bool() == Some(false) {
            call.old_value(problem("case_sensitive=false"), "leave it out")?;
        }
        items.iter_mut().for_each(|(key, item)| key.clone_from(item));
    }
    let mut seen = HashSet::new();
    Ok(Value::list(items.iter().filter(|(key, _)| seen.insert(key)).map(|(_, item)| item)))
}
