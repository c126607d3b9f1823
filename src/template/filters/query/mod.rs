//! `json_query`. The `jmespath` crate parses the query, but its own evaluator would sort the keys
//! of every dictionary and drop the trust of every string, so the tree is walked here.

mod functions;

use std::cmp::Ordering;

use jmespath::ast::{Ast, Comparator};

use super::ordering::order;
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::PythonRegex;
use crate::template::function::{Call, Function, present};
use crate::value::{Map, Value};
use crate::yaml::json;

pub const FILTERS: &[Function] =
    &[Function::new("json_query", "expr", "Selects with a JMESPath query", json_query)
        .from(&["community.general"])
        .lenient()];

/// The parser and the walk recurse, at worst once for each character.
const MAX_QUERY_LENGTH: usize = 4000;

fn json_query(call: &Call) -> Result<Value> {
    let query = call.str("expr")?;
    if query.len() > MAX_QUERY_LENGTH {
        return Err(Diagnostic::new(format!("the query is longer than {MAX_QUERY_LENGTH} characters")));
    }
    let tree = jmespath::parse(&quote_bare_literals(query)?)
        .map_err(|error| Diagnostic::new(format!("invalid query `{query}`: {}", error.reason)))?;
    evaluate(&tree, &call.input)
}

/// Python's JMESPath still reads a word in backticks as text.
fn quote_bare_literals(query: &str) -> Result<String> {
    let tokens = PythonRegex::new(r#"(?s)`((?:\\.|[^`\\])*)`|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|."#)?;
    let respelled = tokens.find_all(query)?.into_iter().map(|token| match token.group(1) {
        Some(literal) if json::parse(&literal.replace("\\`", "`")).is_err() => {
            format!("`\"{}\"`", literal.trim_start())
        }
        _ => token.group(0).unwrap_or_default().to_owned(),
    });
    Ok(respelled.collect())
}

/// Zero is true in JMESPath.
fn is_true(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_)) || value.is_truthy()
}

fn evaluate(tree: &Ast, value: &Value) -> Result<Value> {
    let here = |tree: &Ast| evaluate(tree, value);
    let result = match tree {
        Ast::Identity { .. } => value.clone(),
        Ast::Field { name, .. } => value.get(name).into(),
        Ast::Literal { value, .. } => json::parse(&value.to_string())?,
        Ast::Subexpr { lhs, rhs, .. } => evaluate(rhs, &here(lhs)?)?,
        Ast::Index { idx, .. } => value.as_list().and_then(|items| index(items, *idx)).into(),
        Ast::Slice { start, stop, step, .. } => {
            value.as_list().map(|items| slice(items, *start, *stop, *step)).transpose()?.into()
        }
        Ast::Or { lhs, rhs, .. } => Some(here(lhs)?).filter(is_true).map_or_else(|| here(rhs), Ok)?,
        Ast::And { lhs, rhs, .. } => {
            Some(here(lhs)?).filter(|left| !is_true(left)).map_or_else(|| here(rhs), Ok)?
        }
        Ast::Not { node, .. } => (!is_true(&here(node)?)).into(),
        Ast::Condition { predicate, then, .. } if is_true(&here(predicate)?) => here(then)?,
        Ast::Condition { .. } => Value::Null,
        Ast::Comparison { comparator, lhs, rhs, .. } => compare(comparator, &here(lhs)?, &here(rhs)?)?,
        Ast::ObjectValues { node, .. } => here(node)?.as_map().map(|map| Value::list(map.values())).into(),
        Ast::Flatten { node, .. } => here(node)?.as_list().map(flatten).into(),
        Ast::Projection { lhs, rhs, .. } => {
            here(lhs)?.as_list().map(|items| project(rhs, items)).transpose()?.into()
        }
        Ast::MultiList { .. } | Ast::MultiHash { .. } if value.is_null() => Value::Null,
        Ast::MultiList { elements, .. } => elements.iter().map(here).collect::<Result<Vec<_>>>()?.into(),
        Ast::MultiHash { elements, .. } => {
            elements.iter().map(|pair| Ok((&pair.key, here(&pair.value)?))).collect::<Result<Map>>()?.into()
        }
        Ast::Function { name, args, .. } => functions::call(name, args, value, evaluate)?,
        Ast::Expref { .. } => {
            return Err(Diagnostic::new("`&` belongs in `map`, `sort_by`, `min_by` or `max_by`"));
        }
    };
    present(&result)?;
    Ok(result)
}

fn project(tree: &Ast, items: &[Value]) -> Result<Value> {
    let results = items.iter().map(|item| evaluate(tree, present(item)?)).collect::<Result<Vec<_>>>()?;
    Ok(Value::list(results.into_iter().filter(|result| !result.is_null())))
}

fn flatten(items: &[Value]) -> Value {
    Value::list(items.iter().flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item))))
}

fn index(items: &[Value], index: i32) -> Option<&Value> {
    let distance = index.unsigned_abs() as usize;
    items.get(if index < 0 { items.len().checked_sub(distance)? } else { distance })
}

fn slice(items: &[Value], start: Option<i32>, stop: Option<i32>, step: i32) -> Result<Value> {
    let length = items.len() as i64;
    // Counted from the end at which the slice starts.
    let bound = |given: Option<i32>, default: i64| {
        let position = given.map(|given| i64::from(given) + if given < 0 { length } else { 0 });
        position
            .map_or(default, |position| if step < 0 { length - 1 - position } else { position })
            .clamp(0, length) as usize
    };
    let ordered: Vec<_> = match step {
        0 => return Err(Diagnostic::new("a slice cannot have a step of 0")),
        1.. => items.iter().collect(),
        _ => items.iter().rev().collect(),
    };
    Ok(Value::list(
        ordered
            .into_iter()
            .take(bound(stop, length))
            .skip(bound(start, 0))
            .step_by(step.unsigned_abs() as usize),
    ))
}

fn compare(comparator: &Comparator, left: &Value, right: &Value) -> Result<Value> {
    let is_equal = left == right && left.as_bool().is_some() == right.as_bool().is_some();
    let has_order = |value: &Value| matches!(value, Value::Int(_) | Value::Float(_) | Value::Text(_));
    let accepts: fn(Ordering) -> bool = match comparator {
        Comparator::Equal => return Ok(is_equal.into()),
        Comparator::NotEqual => return Ok((!is_equal).into()),
        _ if !has_order(left) || !has_order(right) => return Ok(Value::Null),
        Comparator::LessThan => Ordering::is_lt,
        Comparator::LessThanEqual => Ordering::is_le,
        Comparator::GreaterThan => Ordering::is_gt,
        Comparator::GreaterThanEqual => Ordering::is_ge,
    };
    Ok(accepts(order(left, right)?).into())
}
