//! The functions of the JMESPath specification.

use std::cmp::Ordering;

use jmespath::ast::Ast;

use super::super::lists::compensated_sum;
use super::super::numbers::truncated;
use super::super::ordering::{best_of, sorted, without_keys};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::require_defined;
use crate::value::{Map, Value};
use crate::yaml::json::{self, JsonOptions};
use crate::yaml::literal;

pub fn call(
    name: &str,
    arguments: &[Ast],
    value: &Value,
    evaluate: fn(&Ast, &Value) -> Result<Value>,
) -> Result<Value> {
    let result = match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, list])
        | ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
            let list = evaluate(list, value)?;
            let keyed = |items: &[Value]| {
                items.iter().map(|item| Ok((evaluate(ast, item)?, item.clone()))).collect::<Result<_>>()
            };
            list.as_list().map(keyed).transpose()?.and_then(|items| by_key(name, items))
        }
        _ => {
            let arguments = arguments.iter().map(|tree| evaluate(tree, value)).collect::<Result<Vec<_>>>()?;
            arguments.iter().try_for_each(|argument| require_defined(argument).map(drop))?;
            plain(name, &arguments)
        }
    };
    result.ok_or_else(|| {
        Diagnostic::new(format!("there is no function `{name}()` for arguments of these types"))
    })
}

fn by_key(name: &str, items: Vec<(Value, Value)>) -> Option<Value> {
    match name.trim_end_matches("_by") {
        "map" => Some(Value::list(items.into_iter().map(|(key, _)| key))),
        _ if !items.iter().all(|(key, _)| matches!(type_name(key), "number" | "string")) => None,
        "sort" => sorted(items, false).ok().map(without_keys),
        "min" => best_of(items, Ordering::Less).ok().map(Value::from),
        _ => best_of(items, Ordering::Greater).ok().map(Value::from),
    }
}

fn plain(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Float, Int, List, Text};
    Some(match (name, arguments) {
        ("abs", [Int(number)]) => number.checked_abs()?.into(),
        ("abs", [Float(number)]) => number.abs().into(),
        ("ceil" | "floor" | "to_number", [number @ Int(_)]) | ("to_number", [number @ Float(_)]) => {
            number.clone()
        }
        ("ceil", [Float(number)]) => truncated(number.ceil()).ok()?.into(),
        ("floor", [Float(number)]) => truncated(number.floor()).ok()?.into(),
        ("avg", [List(list)]) if list.is_empty() => Value::Null,
        ("avg", [List(list)]) => (sum(list)?.as_float()? / list.len() as f64).into(),
        ("sum", [List(list)]) => sum(list)?,
        ("contains", [List(list), item]) => list.contains(item).into(),
        ("contains", [Text(text), Text(part)]) => text.contains(part.as_str()).into(),
        ("starts_with", [Text(text), Text(part)]) => text.starts_with(part.as_str()).into(),
        ("ends_with", [Text(text), Text(part)]) => text.ends_with(part.as_str()).into(),
        ("join", [Text(glue), List(list)]) => {
            list.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(glue).into()
        }
        ("keys", [Value::Map(map)]) => Value::list(map.keys()),
        ("values", [Value::Map(map)]) => Value::list(map.values()),
        ("length", [Value::Map(map)]) => map.len().into(),
        ("length", [List(list)]) => list.len().into(),
        ("length", [Text(text)]) => text.chars().count().into(),
        ("sort" | "min" | "max", [List(list)]) => {
            by_key(name, list.iter().map(|item| (item.clone(), item.clone())).collect())?
        }
        ("merge", [_, ..]) => {
            let maps = arguments.iter().map(Value::as_map).collect::<Option<Vec<_>>>()?;
            maps.into_iter().flat_map(|map| map.iter()).collect::<Map>().into()
        }
        ("not_null", [_, ..]) => arguments.iter().find(|argument| !argument.is_null()).into(),
        ("reverse", [List(list)]) => Value::list(list.iter().rev()),
        ("reverse", [Text(text)]) => text.chars().rev().collect::<String>().into(),
        ("to_array", [same @ List(_)]) | ("to_string", [same @ Text(_)]) => same.clone(),
        ("to_array", [item]) => Value::list([item]),
        ("to_string", [value]) => json::dump(
            value,
            &JsonOptions { separators: Some((",".into(), ":".into())), ..JsonOptions::default() },
        )
        .ok()?
        .into(),
        ("to_number", [Text(text)]) => {
            literal::integer(text, 10).map_or_else(|| literal::float(text).into(), Int)
        }
        ("to_number", [_]) => Value::Null,
        ("type", [value]) => type_name(value).into(),
        _ => return None,
    })
}

fn sum(items: &[Value]) -> Option<Value> {
    if items.iter().any(|item| type_name(item) != "number") {
        return None;
    }
    match items.iter().map(Value::as_int).collect::<Option<Vec<_>>>() {
        Some(integers) => integers.into_iter().try_fold(0, i128::checked_add).map(Value::Int),
        None => Some(compensated_sum(&items.iter().filter_map(Value::as_float).collect::<Vec<_>>()).into()),
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Int(_) | Value::Float(_) => "number",
        Value::List(_) => "array",
        Value::Map(_) => "object",
        _ => "string",
    }
}
