//! Picking from, joining and reshaping sequences.

use super::numbers::too_large;
use super::ordering::attribute;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{
    Call, Function, iterate, mismatch, present, require_defined, undefined, within_limit,
};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new("batch", "linecount, fill_with=None", "Lists of `linecount` items each", batch)
        .lenient()
        .returning_parts(),
    Function::new("first", "", "The first item", |call| end(call, <[Value]>::first)).lenient(),
    Function::new(
        "flatten",
        "levels=None, skip_nulls=True",
        "The items of nested lists in one list",
        flatten,
    )
    .lenient()
    .returning_parts(),
    Function::new("join", "d='', attribute=None", "The items as text, with `d` between them", join).lenient(),
    Function::new("last", "", "The last item", |call| end(call, <[Value]>::last)).lenient().keeping_markup(),
    Function::new("length", "", "The number of items", length).alias(&["count"]).lenient(),
    Function::new("list", "", "The items, keys or characters as a list", |call| {
        call.items().map(Value::from)
    })
    .lenient(),
    Function::new("reverse", "", "The items or the text backwards", reverse).lenient().keeping_markup(),
    Function::new("slice", "slices, fill_with=None", "`slices` lists of about equal length", slice)
        .lenient()
        .returning_parts(),
    Function::new("sum", "attribute=None, start=0", "Adds numbers, or lists if `start` is one", sum)
        .lenient()
        .returning_parts(),
];

fn end(call: &Call, pick: fn(&[Value]) -> Option<&Value>) -> Result<Value> {
    let item = match call.input.as_list() {
        Some(items) => pick(items).cloned(),
        None => pick(&call.items()?).cloned(),
    };
    Ok(item.unwrap_or_else(|| undefined("the sequence is empty, so it has no first or last item")))
}

fn length(call: &Call) -> Result<Value> {
    Ok(match &call.input {
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        Value::Text(text) => text.chars().count(),
        other => iterate(other)?.len(),
    }
    .into())
}

fn reverse(call: &Call) -> Result<Value> {
    match &call.input {
        Value::Text(text) => Ok(text.chars().rev().collect::<String>().into()),
        _ => Ok(Value::list(call.items()?.into_iter().rev())),
    }
}

/// The items, or the `attribute` of each.
fn operands(call: &Call) -> Result<Vec<Value>> {
    let operand = |item: &Value| require_defined(&attribute(item, call.get("attribute"))).cloned();
    call.items()?.iter().map(operand).collect()
}

fn join(call: &Call) -> Result<Value> {
    let parts: Vec<_> = operands(call)?.iter().map(Value::to_string).collect();
    Ok(parts.join(&call.get("d").to_text()).into())
}

fn sum(call: &Call) -> Result<Value> {
    let (start, operands) = (call.get("start"), operands(call)?);
    let all = || [start].into_iter().chain(&operands);
    let wrong = |expected, item| mismatch("every item", expected, item);
    match start {
        Value::List(_) => {
            let lists = all().map(|item| item.as_list().ok_or_else(|| wrong("a list", item)));
            Ok(lists.collect::<Result<Vec<_>>>()?.concat().into())
        }
        _ if all().all(|item| item.as_int().is_some()) => all()
            .filter_map(Value::as_int)
            .try_fold(0, i128::checked_add)
            .map(Value::Int)
            .ok_or_else(too_large),
        _ => {
            let numbers = all().map(|item| item.as_float().ok_or_else(|| wrong("a number", item)));
            Ok(compensated_sum(&numbers.collect::<Result<Vec<_>>>()?).into())
        }
    }
}

/// Neumaier's summation, which Python uses.
pub fn compensated_sum(numbers: &[f64]) -> f64 {
    let (total, lost) = numbers.iter().fold((0.0_f64, 0.0), |(total, lost), &next| {
        let (large, small) = if total.abs() >= next.abs() { (total, next) } else { (next, total) };
        (total + next, lost + ((large - (total + next)) + small))
    });
    if lost.is_finite() { total + lost } else { total }
}

fn positive(call: &Call, name: &str) -> Result<usize> {
    Some(call.size(name)?)
        .filter(|size| *size > 0)
        .ok_or_else(|| Diagnostic::new(format!("`{name}` must be above 0")))
}

fn batch(call: &Call) -> Result<Value> {
    let (mut items, size) = (call.items()?, positive(call, "linecount")?);
    if let Some(filler) = call.given("fill_with") {
        items.resize(within_limit(items.len().checked_next_multiple_of(size))?, filler.clone());
    }
    Ok(Value::list(items.chunks(size).map(Value::list)))
}

fn slice(call: &Call) -> Result<Value> {
    let (items, slices) = (call.items()?, positive(call, "slices")?);
    let (size, longer) = (items.len() / slices, items.len() % slices);
    let mut items = items.iter();
    Ok(Value::list((0..slices).map(|index| {
        let filler = call.given("fill_with").filter(|_| index >= longer);
        Value::list(items.by_ref().take(size + usize::from(index < longer)).chain(filler))
    })))
}

fn flatten(call: &Call) -> Result<Value> {
    let mut flat = Vec::new();
    let levels = call.optional_int("levels")?.unwrap_or(i128::MAX);
    flatten_into(&mut flat, &call.items()?, levels, call.flag("skip_nulls"))?;
    Ok(flat.into())
}

pub fn flatten_into(flat: &mut Vec<Value>, items: &[Value], levels: i128, skip_nulls: bool) -> Result<()> {
    for item in items {
        match present(item)? {
            Value::List(inner) if levels > 0 => flatten_into(flat, inner, levels - 1, skip_nulls)?,
            _ if skip_nulls && (item.is_null() || matches!(item.as_str(), Some("None" | "null"))) => {}
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}
