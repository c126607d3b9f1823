//! Python's `datetime`: its fields, and its formats.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};

use super::PythonRegex;
use crate::diagnostic::Result;
use crate::value::{Value, duration_parts};

pub fn property(value: &Value, name: &str) -> Option<Value> {
    let number: i128 = match (value, name) {
        (Value::Date(date), "year" | "month" | "day") => {
            return property(&Value::DateTime(date.to_datetime(Time::MIN), None), name);
        }
        (Value::DateTime(time, _), "year") => time.year().into(),
        (Value::DateTime(time, _), "month") => time.month().into(),
        (Value::DateTime(time, _), "day") => time.day().into(),
        (Value::DateTime(time, _), "hour") => time.hour().into(),
        (Value::DateTime(time, _), "minute") => time.minute().into(),
        (Value::DateTime(time, _), "second") => time.second().into(),
        (Value::DateTime(time, _), "microsecond") => (time.subsec_nanosecond() / 1000).into(),
        (Value::DateTime(_, None), "tzinfo") => return Some(Value::Null),
        (Value::Duration(span), "days") => duration_parts(*span).0,
        (Value::Duration(span), "seconds") => duration_parts(*span).1,
        (Value::Duration(span), "microseconds") => duration_parts(*span).2,
        (Value::Int(_) | Value::Float(_), "real") | (Value::Int(_), "numerator") => {
            return Some(value.clone());
        }
        _ => return None,
    };
    Some(Value::Int(number))
}

/// The wall-clock time of an instant, to Python's precision.
pub fn civil_time(instant: Timestamp, in_utc: bool) -> DateTime {
    let instant = Timestamp::from_microsecond(instant.as_microsecond()).unwrap_or(instant);
    if in_utc { TimeZone::UTC } else { TimeZone::system() }.to_datetime(instant)
}

/// Python's `datetime.strftime`, over the GNU C library.
pub fn strftime(time: DateTime, zone: Option<Offset>, format: &str) -> Result<String> {
    fill(format, |flags, code| directive(time, zone, flags, code))
}

/// Python's `time.strftime` of a local time, which knows the machine's zone and has no `%f`.
pub fn local_strftime(instant: Timestamp, format: &str) -> Result<String> {
    let local = instant.to_zoned_datetime(TimeZone::system());
    fill(format, |flags, code| match code {
        "Z" => Some(local.strftime("%Z").to_string()),
        "f" => None,
        _ => directive(local.datetime(), Some(local.offset()), flags, code),
    })
}

fn fill(format: &str, directive: impl Fn(&str, &str) -> Option<String>) -> Result<String> {
    let mut text = String::new();
    for token in PythonRegex::new(r"(?s)%([-_0^#]?\d{0,2})[EO]?(:z|.)|[^%]+|%")?.find_all(format)? {
        let filled = token.group(1).zip(token.group(2)).and_then(|(flags, code)| directive(flags, code));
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
        ("a" | "A" | "b" | "B" | "h" | "p" | "P", _) => {
            Some(laid_out_name(format(&format!("%{code}"))?, flags, code))
        }
        _ => format(&format!("%{flags}{code}")),
    }
}

/// The name of a day, a month or half a day, in the case and the width that the flags ask for.
fn laid_out_name(name: String, flags: &str, code: &str) -> String {
    let name = match (flags.chars().next(), code) {
        (_, "P") | (Some('#'), "p") => name.to_lowercase(),
        (Some('#' | '^'), _) => name.to_uppercase(),
        _ => name,
    };
    let width = flags.trim_start_matches(['-', '_', '^', '#']).parse().unwrap_or(0);
    if flags.starts_with('0') { format!("{name:0>width$}") } else { format!("{name:>width$}") }
}
