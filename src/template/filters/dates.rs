//! Times to text and back.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};

use super::numbers::{to_float, truncated};
use super::strptime::strptime;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, mismatch};
use crate::template::regex::PythonRegex;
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
        None => Timestamp::now(),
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

/// Python's `datetime.strftime`, over the GNU C library.
pub fn strftime(time: DateTime, zone: Option<Offset>, format: &str) -> Result<String> {
    let mut text = String::new();
    for token in PythonRegex::new(r"(?s)%([-_0^#]?\d{0,2})[EO]?(:z|.)|[^%]+|%")?.find_all(format)? {
        let filled =
            token.group(1).zip(token.group(2)).and_then(|(flags, code)| directive(time, zone, flags, code));
        text.push_str(filled.as_deref().or(token.group(0)).unwrap_or_default());
    }
    Ok(text)
}

/// `None` for a directive that the C library leaves as it is.
fn directive(time: DateTime, zone: Option<Offset>, flags: &str, code: &str) -> Option<String> {
    let mut fields = BrokenDownTime::from(time);
    fields.set_offset(zone);
    let format =
        |format: &str| fields.to_string_with_config(&Config::new().custom(PosixCustom::new()), format).ok();
    match (code, zone) {
        ("f", _) => Some(format!("{:06}", time.subsec_nanosecond() / 1000)),
        ("s", _) => {
            let zone = zone.map_or_else(TimeZone::system, TimeZone::fixed);
            Some(zone.to_timestamp(time).ok()?.as_second().to_string())
        }
        ("z" | ":z" | "Z", None) => Some(String::new()),
        ("Z", Some(Offset::UTC)) => Some("UTC".into()),
        ("Z", _) => format("UTC%:z"),
        ("N" | "q" | "Q" | ".", _) => None,
        _ => format(&format!("%{flags}{code}")),
    }
}
