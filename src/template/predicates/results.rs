//! What became of a task, from its registered result.

use crate::diagnostic::{Diagnostic, Result};
use crate::scope::Notice;
use crate::template::function::{Call, Function};
use crate::value::Value;

pub const TESTS: &[Function] = &[
    Function::new("changed", "", "It, or an item of its loop, changed something", changed)
        .alias(&["change"])
        .lenient(),
    Function::new("failed", "", "It failed", |call| has(call, "failed", true)).alias(&["failure"]).lenient(),
    Function::new("succeeded", "", "It did not fail", |call| has(call, "failed", false))
        .alias(&["success", "successful"])
        .lenient(),
    Function::new("skipped", "", "It was skipped", |call| has(call, "skipped", true))
        .alias(&["skip"])
        .lenient(),
    Function::new("reachable", "", "The host was reached", |call| has(call, "unreachable", false)).lenient(),
    Function::new("unreachable", "", "The host was not reached", |call| has(call, "unreachable", true))
        .lenient(),
    Function::new("timedout", "", "It ran into its `timeout`", timed_out).lenient(),
    Function::new("started", "", "The job has started", |call| job(call, "started")).lenient(),
    Function::new("finished", "", "The job has ended", |call| job(call, "finished")).lenient(),
];

fn has(call: &Call, key: &str, wanted: bool) -> Result<Value> {
    Ok((call.input_map()?.flag(key) == wanted).into())
}

fn changed(call: &Call) -> Result<Value> {
    let result = call.input_map()?;
    let items = result.get("results").and_then(Value::as_list).unwrap_or_default();
    let any_item = || items.iter().filter_map(Value::as_map).any(|item| item.flag("changed"));
    Ok(result.get("changed").map_or_else(any_item, Value::is_truthy).into())
}

fn timed_out(call: &Call) -> Result<Value> {
    Ok(call
        .input_map()?
        .get("timedout")
        .and_then(|timeout| timeout.get("period"))
        .is_some_and(Value::is_truthy)
        .into())
}

fn job(call: &Call, stage: &str) -> Result<Value> {
    let reached = call.input_map()?.get(stage);
    if reached.is_none() {
        let problem = format!("`{stage}` is true here only because the task was not run with `async`");
        call.caller.scope.note(Notice::Warning, &problem, None);
        call.warn(Diagnostic::new(problem));
    }
    Ok(reached.is_none_or(Value::is_truthy).into())
}
