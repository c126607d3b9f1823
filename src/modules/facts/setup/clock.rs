//! The host's date and time.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::survey::Survey;
use crate::value::Map;

const LOCAL: [(&str, &str); 13] = [
    ("year", "%Y"),
    ("month", "%m"),
    ("weekday", "%A"),
    ("weekday_number", "%w"),
    ("weeknumber", "%W"),
    ("day", "%d"),
    ("hour", "%H"),
    ("minute", "%M"),
    ("second", "%S"),
    ("date", "%Y-%m-%d"),
    ("time", "%H:%M:%S"),
    ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
    ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
];

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    if let Some(date_time) = describe(survey.section("date"), survey.section("zone")) {
        facts.set("date_time", date_time);
    }
}

/// `date` is seconds, nanoseconds (which only some `date` programs know), offset and zone name.
fn describe(date: &str, zone_rule: &str) -> Option<Map> {
    let [seconds, nanoseconds, offset, zone] = date.trim_end().splitn(4, ' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let now = Timestamp::new(seconds.parse().ok()?, nanoseconds.parse().unwrap_or(0)).ok()?;
    let hours_minutes = i32::from(offset.parse::<i16>().ok()?);
    let shift = Offset::from_seconds(hours_minutes / 100 * 3600 + hours_minutes % 100 * 60).ok()?;
    let local = now.to_zoned_datetime(TimeZone::fixed(shift));
    let fields: Map =
        LOCAL.iter().map(|(name, format)| (*name, local.strftime(format).to_string())).collect();
    let fields = fields
        .with("epoch", seconds)
        .with("epoch_int", seconds)
        .with("iso8601_micro", now.strftime("%Y-%m-%dT%H:%M:%S.%6fZ").to_string())
        .with("iso8601", now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
        .with("tz", zone)
        .with("tz_dst", summer_name(zone_rule).unwrap_or(zone))
        .with("tz_offset", offset);
    Some(fields)
}

/// The second name in a POSIX rule such as `CET-1CEST,M3.5.0,M10.5.0/3`.
fn summer_name(rule: &str) -> Option<&str> {
    let (names, _) = rule.split_once(',')?;
    names.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|name| !name.is_empty()).nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_the_hosts_zone() {
        let fields = describe("1600000000 N -0330 NST\n", "NST3:30NDT,M3.2.0,M11.1.0\n").unwrap();
        assert_eq!(fields["iso8601_micro"], "2020-09-13T12:26:40.000000Z".into());
        assert_eq!(fields["iso8601_basic"], "20200913T085640000000".into());
        assert_eq!((&fields["weekday"], &fields["weeknumber"]), (&"Sunday".into(), &"36".into()));
        assert_eq!(fields["tz_dst"], "NDT".into());
    }
}
