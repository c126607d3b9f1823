//! How a value relates to another, or to a pattern.

use std::cmp::Ordering;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::filters::{compile, order};
use crate::template::function::{Call, Function, iterate, mismatch, present, require_defined};
use crate::value::Value;

pub const TESTS: &[Function] = &[
    Function::new("eq", "other", "Equal", |call| Ok(is_equal(call).into())).alias(&["==", "equalto"]),
    Function::new("ne", "other", "Not equal", |call| Ok((!is_equal(call)).into())).alias(&["!="]),
    Function::new("lt", "other", "Less", |call| ordered(call, Ordering::is_lt)).alias(&["<", "lessthan"]),
    Function::new("le", "other", "Less or equal", |call| ordered(call, Ordering::is_le)).alias(&["<="]),
    Function::new("gt", "other", "Greater", |call| ordered(call, Ordering::is_gt))
        .alias(&[">", "greaterthan"]),
    Function::new("ge", "other", "Greater or equal", |call| ordered(call, Ordering::is_ge)).alias(&[">="]),
    Function::new("in", "seq", "An item, a key or a part of `seq`", |call| {
        contains(call.get("seq"), &call.input)
    })
    .lenient(),
    Function::new("contains", "value", "Has `value` as an item, a key or a part", |call| {
        contains(&call.input, call.get("value"))
    })
    .lenient(),
    Function::new("subset", "b", "Every item is in `b`", |call| is_subset(&call.input, call.get("b")))
        .alias(&["issubset"]),
    Function::new("superset", "b", "Has every item of `b`", |call| is_subset(call.get("b"), &call.input))
        .alias(&["issuperset"]),
    Function::new(
        "match",
        "pattern='', ignorecase=False, multiline=False",
        "A regular expression matches at the start",
        |call| matches(call, "match"),
    ),
    Function::new(
        "search",
        "pattern='', ignorecase=False, multiline=False",
        "A regular expression matches anywhere",
        |call| matches(call, "search"),
    ),
    Function::new(
        "regex",
        "pattern='', ignorecase=False, multiline=False, match_type='search'",
        "By `search`, `match` or `fullmatch`",
        |call| matches(call, call.str("match_type")?),
    ),
];

fn is_equal(call: &Call) -> bool {
    let is_tuple = |value: &Value| value.type_name() == "tuple";
    &call.input == call.get("other") && is_tuple(&call.input) == is_tuple(call.get("other"))
}

fn ordered(call: &Call, accepts: fn(Ordering) -> bool) -> Result<Value> {
    Ok(accepts(order(&call.input, call.get("other"))?).into())
}

fn contains(container: &Value, item: &Value) -> Result<Value> {
    Ok(match (container, require_defined(item)?) {
        (Value::Text(text), Value::Text(part)) => text.contains(part.as_str()),
        (Value::Text(_), other) => return Err(mismatch("what is sought in text", "text", other)),
        (Value::Map(map), _) => map.contains_key(item),
        (Value::List(list), _) => {
            list.iter().try_for_each(|member| present(member).map(drop))?;
            list.contains(item)
        }
        _ => iterate(container)?.contains(item),
    }
    .into())
}

fn is_subset(part: &Value, whole: &Value) -> Result<Value> {
    let whole: indexmap::IndexSet<_> = iterate(whole)?.into_iter().collect();
    Ok(iterate(part)?.iter().all(|item| whole.contains(item)).into())
}

fn matches(call: &Call, how: &str) -> Result<Value> {
    let (regex, text) = (compile(call, "pattern")?, call.input.decoded());
    Ok(match how {
        "search" => regex.is_found(&text)?,
        "match" => regex.match_start(&text)?.is_some(),
        "fullmatch" => regex.match_whole(&text)?.is_some(),
        _ => return Err(Diagnostic::new("`match_type` is `search`, `match` or `fullmatch`")),
    }
    .into())
}
