//! Lists as sets. Items keep their order, except that integers come in Python's.

mod integers;

use indexmap::IndexSet;

use self::integers::IntegerSet;
use crate::diagnostic::Result;
use crate::template::function::{Call, Function, iterate};
use crate::value::Value;

type Set = IndexSet<Value>;

pub const FILTERS: &[Function] = &[
    Function::new("difference", "b", "The items that are not in `b`", |call| {
        apply(call, |a, b| a - b, IntegerSet::difference)
    })
    .returning_parts(),
    Function::new("intersect", "b", "The items that are also in `b`", |call| {
        apply(call, |a, b| a & b, IntegerSet::intersection)
    })
    .returning_parts(),
    Function::new("symmetric_difference", "b", "The items that are in only one of the two", |call| {
        apply(call, |a, b| a ^ b, IntegerSet::symmetric_difference)
    })
    .returning_parts(),
    Function::new("union", "b", "The items of both, once each", |call| {
        apply(call, |a, b| a | b, IntegerSet::union)
    })
    .returning_parts(),
];

fn apply(
    call: &Call,
    general: fn(&Set, &Set) -> Set,
    integers: fn(&IntegerSet, &IntegerSet) -> IntegerSet,
) -> Result<Value> {
    let left = call.items()?;
    // With nothing on the left, Ansible never looks at the right, which is often null then.
    let right = if left.is_empty() && call.get("b").is_null() { Vec::new() } else { iterate(call.get("b"))? };
    Ok(match (IntegerSet::of(&left), IntegerSet::of(&right)) {
        (Some(left), Some(right)) => Value::list(integers(&left, &right).members()),
        _ => Value::list(general(&left.into_iter().collect(), &right.into_iter().collect())),
    })
}
