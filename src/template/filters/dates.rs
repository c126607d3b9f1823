//! Times to text and back.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::numbers::{to_float, truncated};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{strftime, strptime};
use crate::template::function::{Call, Function, mismatch};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new(
        "strftime",
        "second=None, utc=False",
        "Fills in a format for a Unix time, or for now",
        format_time,
    ),
    Function::new("to_datetime", "format='%Y-%m-%d %H:%M:%S'", "Parses a time", |call| {
        strptime(call.input_str()?, call.str("format")?)
    }),
];

fn format_time(call: &Call) -> Result<Value> {
    let instant = match call.given("second") {
        None => call.caller.scope.permit()?.now(),
        Some(given) => {
            let seconds = to_float(given).ok_or_else(|| mismatch("`second`", "a number", given))?;
            let microseconds = i64::try_from(truncated((seconds * 1e6).round_ties_even())?).ok();
            let instant = microseconds.and_then(|count| Timestamp::from_microsecond(count).ok());
            instant.ok_or_else(|| Diagnostic::new("`second` is out of range"))?
        }
    };
    let (zone, offset) =
        if call.flag("utc") { (TimeZone::UTC, Some(Offset::UTC)) } else { (TimeZone::system(), None) };
    strftime(zone.to_datetime(instant), offset, call.input_str()?).map(Value::from)
}
