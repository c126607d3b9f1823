//! Tuples drawn from one or several lists.

use crate::diagnostic::Result;
use crate::template::function::{Call, Function, iterate, tuple, within_limit};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new("combinations", "r", "Every choice of `r` items", |call| {
        choices(call, |chosen, next| chosen.last().is_none_or(|last| next > *last))
    })
    .lenient()
    .returning_parts(),
    Function::new("permutations", "r=None", "Every ordering of `r` items, or of all", |call| {
        choices(call, |chosen, next| !chosen.contains(&next))
    })
    .lenient()
    .returning_parts(),
    Function::new("product", "*lists, repeat=1", "The Cartesian product", product)
        .lenient()
        .returning_parts(),
    Function::new(
        "zip",
        "*lists, strict=False",
        "Tuples of the items at each index, up to the shortest list",
        zip,
    )
    .lenient()
    .returning_parts(),
    Function::new("zip_longest", "*lists, fillvalue=None", "The same up to the longest list", zip_longest)
        .lenient()
        .returning_parts(),
];

fn lists(call: &Call) -> Result<Vec<Vec<Value>>> {
    [&call.input].into_iter().chain(&call.others).map(iterate).collect()
}

/// Tuples with one item from each pool, by index, where `may_follow` allows that index.
fn draw(pools: &[&[Value]], may_follow: fn(&[usize], usize) -> bool) -> Result<Value> {
    let mut rows = vec![Vec::new()];
    for pool in pools {
        let mut longer = Vec::new();
        for row in &rows {
            longer.extend(
                (0..pool.len())
                    .filter(|next| may_follow(row, *next))
                    .map(|next| [row.as_slice(), &[next]].concat()),
            );
            within_limit(longer.len().checked_mul(pools.len()))?;
        }
        rows = longer;
    }
    Ok(Value::list(
        rows.iter().map(|row| tuple(row.iter().zip(pools).filter_map(|(index, pool)| pool.get(*index)))),
    ))
}

fn choices(call: &Call, may_follow: fn(&[usize], usize) -> bool) -> Result<Value> {
    let items = call.items()?;
    let size = if call.given("r").is_some() { call.size("r")? } else { items.len() };
    draw(&vec![items.as_slice(); size], may_follow)
}

fn product(call: &Call) -> Result<Value> {
    let lists = lists(call)?;
    let count = within_limit(lists.len().checked_mul(call.size("repeat")?))?;
    draw(&lists.iter().map(Vec::as_slice).cycle().take(count).collect::<Vec<_>>(), |_, _| true)
}

fn rows(lists: &[Vec<Value>], count: Option<usize>, filler: &Value) -> Value {
    Value::list(
        (0..count.unwrap_or(0))
            .map(|index| tuple(lists.iter().map(|list| list.get(index).unwrap_or(filler)))),
    )
}

fn zip(call: &Call) -> Result<Value> {
    let lists = lists(call)?;
    let lengths = || lists.iter().map(Vec::len);
    if call.flag("strict") && lengths().min() != lengths().max() {
        return Err(crate::diagnostic::Diagnostic::new("the lists differ in length"));
    }
    Ok(rows(&lists, lengths().min(), &Value::Null))
}

fn zip_longest(call: &Call) -> Result<Value> {
    let lists = lists(call)?;
    Ok(rows(&lists, lists.iter().map(Vec::len).max(), call.get("fillvalue")))
}
