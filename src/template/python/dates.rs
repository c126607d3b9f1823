//! The methods and properties of dates, times and their differences.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{civil_time, strftime, strptime};
use crate::template::function::{Call, Function, Table, tuple};
use crate::value::Value;

const CALENDAR: &[Function] = &[
    Function::new("ctime", "", "", |call| formatted(call, "%a %b %e %H:%M:%S %Y")),
    Function::new("fromisoformat", "date_string", "", from_iso_format),
    Function::new("isocalendar", "", "", iso_calendar),
    Function::new("isoformat", "sep='T', timespec='auto'", "", iso_format),
    Function::new("isoweekday", "", "", |call| {
        Ok(i32::from(moment(call).0.weekday().to_monday_one_offset()).into())
    }),
    Function::new("replace", "**fields", "", replace),
    Function::new("strftime", "format", "", |call| formatted(call, call.str("format")?)),
    Function::new("timetuple", "", "", |call| Ok(time_tuple(call, moment(call).0, -1))),
    Function::new("today", "", "", |call| Ok(like_input(call, present(call, false)?, None))),
    Function::new("toordinal", "", "", |call| {
        Ok((moment(call).0.date().duration_since(Date::constant(1, 1, 1)).as_hours() / 24 + 1).into())
    }),
    Function::new("weekday", "", "", |call| {
        Ok(i32::from(moment(call).0.weekday().to_monday_zero_offset()).into())
    }),
];

const CLOCK: &[Function] = &[
    Function::new("astimezone", "tz=None", "", in_local_zone),
    Function::new("date", "", "", |call| Ok(Value::Date(moment(call).0.date()))),
    Function::new("dst", "", "", |_| Ok(Value::Null)),
    Function::new("fromtimestamp", "timestamp", "", |call| from_timestamp(call, false)),
    Function::new("now", "", "", |call| Ok(Value::DateTime(present(call, false)?, None))),
    Function::new("strptime", "string, format", "", |call| {
        strptime(call.str("string")?, call.str("format")?)
    }),
    Function::new("time", "", "", |call| {
        Ok(call.input.to_string().split_once(' ').map_or("", |(_, time)| time).into())
    }),
    Function::new("timestamp", "", "", |call| Ok((instant(call)?.as_microsecond() as f64 / 1e6).into())),
    Function::new("tzname", "", "", |call| {
        if moment(call).1.is_some() { formatted(call, "%Z") } else { Ok(Value::Null) }
    }),
    Function::new("utcfromtimestamp", "timestamp", "", |call| from_timestamp(call, true)),
    Function::new("utcnow", "", "", |call| Ok(Value::DateTime(present(call, true)?, None))),
    Function::new("utctimetuple", "", "", |call| match moment(call) {
        (time, None) => Ok(time_tuple(call, time, 0)),
        _ => Ok(time_tuple(call, civil_time(instant(call)?, true), 0)),
    }),
    Function::new("utcoffset", "", "", |call| {
        Ok(moment(call).1.map(|zone| Value::Duration(zone.duration_since(Offset::UTC))).into())
    }),
];

pub static OF_DATES: Table = Table::new(&[("", CALENDAR)]);
pub static OF_TIMES: Table = Table::new(&[("", CALENDAR), ("", CLOCK)]);
pub static OF_DURATIONS: Table = Table::new(&[(
    "",
    &[Function::new("total_seconds", "", "", |call| match &call.input {
        Value::Duration(span) => Ok((span.as_micros() as f64 / 1e6).into()),
        _ => Ok(Value::Null),
    })],
)]);

fn out_of_range(error: jiff::Error) -> Diagnostic {
    Diagnostic::new(error.to_string())
}

fn moment(call: &Call) -> (DateTime, Option<Offset>) {
    match &call.input {
        Value::DateTime(time, zone) => (*time, *zone),
        Value::Date(date) => (date.to_datetime(Time::MIN), None),
        _ => (DateTime::ZERO, None),
    }
}

fn instant(call: &Call) -> Result<Timestamp> {
    let (time, zone) = moment(call);
    zone.map_or_else(TimeZone::system, TimeZone::fixed).to_timestamp(time).map_err(out_of_range)
}

fn formatted(call: &Call, format: &str) -> Result<Value> {
    let (time, zone) = moment(call);
    strftime(time, zone, format).map(Value::from)
}

fn present(call: &Call, in_utc: bool) -> Result<DateTime> {
    Ok(civil_time(call.caller.scope.permit()?.now(), in_utc))
}

/// A date if the input is one, and otherwise a time.
fn like_input(call: &Call, time: DateTime, zone: Option<Offset>) -> Value {
    if matches!(call.input, Value::Date(_)) { Value::Date(time.date()) } else { Value::DateTime(time, zone) }
}

fn from_iso_format(call: &Call) -> Result<Value> {
    let pieces = Pieces::parse(call.str("date_string")?).map_err(out_of_range)?;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN));
    Ok(like_input(call, time, pieces.to_numeric_offset()))
}

/// A tuple whose elements also have names.
fn named(call: &Call, names: &'static [&'static str], parts: impl IntoIterator<Item = i32>) -> Value {
    let whole = tuple(parts);
    if let (Value::List(list), Some(context)) = (&whole, call.caller.context) {
        context.templar().memory().note_field_names(list, names);
    }
    whole
}

fn time_tuple(call: &Call, time: DateTime, daylight_saving: i8) -> Value {
    let names =
        &["tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"];
    let small = [
        time.month(),
        time.day(),
        time.hour(),
        time.minute(),
        time.second(),
        time.weekday().to_monday_zero_offset(),
    ];
    let parts = [time.year()]
        .into_iter()
        .chain(small.map(i16::from))
        .chain([time.day_of_year(), daylight_saving.into()]);
    named(call, names, parts.map(i32::from))
}

fn in_local_zone(call: &Call) -> Result<Value> {
    if call.given("tz").is_some() {
        return Err(Diagnostic::new("`tz` can only be `None`"));
    }
    let instant = instant(call)?;
    Ok(Value::DateTime(civil_time(instant, false), Some(TimeZone::system().to_offset(instant))))
}

fn from_timestamp(call: &Call, in_utc: bool) -> Result<Value> {
    let seconds =
        call.get("timestamp").as_float().ok_or_else(|| Diagnostic::new("the timestamp must be a number"))?;
    let instant = Timestamp::from_microsecond((seconds * 1e6).round() as i64).map_err(out_of_range)?;
    Ok(Value::DateTime(civil_time(instant, in_utc), None))
}

fn iso_calendar(call: &Call) -> Result<Value> {
    let date = moment(call).0.date().iso_week_date();
    let parts: [i32; 3] =
        [date.year().into(), date.week().into(), date.weekday().to_monday_one_offset().into()];
    Ok(named(call, &["year", "week", "weekday"], parts))
}

fn iso_format(call: &Call) -> Result<Value> {
    let Value::DateTime(time, zone) = &call.input else { return Ok(call.input.to_string().into()) };
    let clock = format!("{}.{:06}", time.strftime("%H:%M:%S"), time.subsec_nanosecond() / 1000);
    let length = match call.str("timespec")? {
        "hours" => 2,
        "minutes" => 5,
        "seconds" => 8,
        "auto" if clock.ends_with(".000000") => 8,
        "milliseconds" => 12,
        "auto" | "microseconds" => 15,
        other => return Err(Diagnostic::new(format!("`{other}` is not a timespec"))),
    };
    let midnight = Value::DateTime(DateTime::ZERO, *zone).to_string();
    let offset = midnight.split_once(" 00:00:00").map_or("", |(_, offset)| offset);
    Ok(format!("{}{}{}{offset}", time.date(), call.str("sep")?, clock.get(..length).unwrap_or(&clock)).into())
}

fn replace(call: &Call) -> Result<Value> {
    let (time, mut zone) = moment(call);
    let mut changed = time.with();
    for (name, value) in call.options.iter() {
        let invalid = || Diagnostic::new(format!("`{name}` cannot be {value:?}"));
        let number = || value.as_int().ok_or_else(invalid);
        let small = || i8::try_from(number()?).map_err(|_| invalid());
        changed = match name.as_str().unwrap_or_default() {
            "year" => changed.year(i16::try_from(number()?).map_err(|_| invalid())?),
            "month" => changed.month(small()?),
            "day" => changed.day(small()?),
            "hour" => changed.hour(small()?),
            "minute" => changed.minute(small()?),
            "second" => changed.second(small()?),
            "microsecond" => changed
                .subsec_nanosecond(i32::try_from(number()?.saturating_mul(1000)).map_err(|_| invalid())?),
            "tzinfo" if value.is_null() => {
                zone = None;
                changed
            }
            _ => return Err(invalid()),
        };
    }
    Ok(like_input(call, changed.build().map_err(out_of_range)?, zone))
}
