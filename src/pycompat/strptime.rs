//! Python's `datetime.strptime`, which is more lenient than `jiff`'s and has defaults for every field.

use std::collections::HashMap;

use jiff::civil::{Date, ISOWeekDate, Time, Weekday};
use jiff::tz::Offset;

use super::{PythonRegex, RegexFlags};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Value;

const MONTHS: &str = "january|february|march|april|may|june|july|august|september|october|november|december";
const DAYS: &str = "monday|tuesday|wednesday|thursday|friday|saturday|sunday";

pub fn strptime(text: &str, format: &str) -> Result<Value> {
    let (mut pattern, mut codes) = (String::new(), Vec::new());
    translate(format, &mut pattern, &mut codes)?;
    let regex = PythonRegex::with_flags(&pattern, RegexFlags { ignore_case: true, ..RegexFlags::default() })?;
    let found = regex.match_start(text)?.filter(|found| found.range().end == text.len());
    let found =
        found.ok_or_else(|| Diagnostic::new(format!("`{text}` does not fit the format `{format}`")))?;
    let fields =
        (1..).zip(codes).filter_map(|(group, code)| Some((code, found.group(group)?.trim().to_lowercase())));
    Fields(fields.collect())
        .value()
        .ok_or_else(|| Diagnostic::new(format!("there is no such time as `{text}`")))
}

/// Appends a group to `pattern` for each directive, and the directive's letter to `codes`.
fn translate(format: &str, pattern: &mut String, codes: &mut Vec<char>) -> Result<()> {
    let mut letters = format.chars().peekable();
    while let Some(letter) = letters.next() {
        match (letter, letters.next_if(|_| letter == '%')) {
            ('%', Some('%')) => pattern.push('%'),
            ('%', Some('c')) => translate("%a %b %d %H:%M:%S %Y", pattern, codes)?,
            ('%', Some('x')) => translate("%m/%d/%y", pattern, codes)?,
            ('%', Some('X')) => translate("%H:%M:%S", pattern, codes)?,
            ('%', code) => {
                let unknown =
                    || Diagnostic::new(format!("`{format}` has a directive that cannot be used for parsing"));
                pattern.push_str(&format!("({})", code.and_then(shape).ok_or_else(unknown)?));
                codes.extend(code);
            }
            _ if letter.is_whitespace() => {
                while letters.next_if(|next| next.is_whitespace()).is_some() {}
                pattern.push_str(r"\s+");
            }
            _ => pattern.push_str(&PythonRegex::escape(&letter.to_string())),
        }
    }
    Ok(())
}

fn shape(code: char) -> Option<String> {
    let short = |names: &str| names.split('|').filter_map(|name| name.get(..3)).collect::<Vec<_>>().join("|");
    Some(String::from(match code {
        'a' => return Some(short(DAYS)),
        'b' => return Some(short(MONTHS)),
        'A' => DAYS,
        'B' => MONTHS,
        'Y' | 'G' => "[0-9]{4}",
        'y' => "[0-9]{2}",
        'm' | 'I' => "1[0-2]|0?[1-9]",
        'd' => "3[01]|[12][0-9]|[0 ]?[1-9]",
        'j' => "[0-9]{1,3}",
        'U' | 'W' | 'V' => "5[0-3]|[0-4]?[0-9]",
        'w' => "[0-6]",
        'u' => "[1-7]",
        'H' => "2[0-3]|[01]?[0-9]",
        'M' | 'S' => "[0-5]?[0-9]",
        'f' => "[0-9]{1,6}",
        'p' => "am|pm",
        'z' => "[+-][0-9]{2}(?::?[0-5][0-9]){1,2}|Z",
        'Z' => {
            return Some(format!(
                "utc|gmt|{}",
                PythonRegex::escape(&jiff::ZonedDateTime::now().strftime("%Z").to_string())
            ));
        }
        _ => return None,
    }))
}

/// What each directive matched, in lower case.
struct Fields(HashMap<char, String>);

impl Fields {
    fn number<T: std::str::FromStr>(&self, code: char) -> Option<T> {
        self.0.get(&code)?.parse().ok()
    }

    /// The place, from 1, of the name that either directive matched.
    fn named(&self, codes: [char; 2], names: &str) -> Option<i8> {
        let given = codes.iter().find_map(|code| self.0.get(code))?;
        (1..).zip(names.split('|')).find(|(_, name)| name.starts_with(given)).map(|(place, _)| place)
    }

    fn value(&self) -> Option<Value> {
        let is_afternoon = self.0.get(&'p').is_some_and(|half| half == "pm");
        let hour = self
            .number::<i8>('I')
            .map(|hour| hour % 12 + if is_afternoon { 12 } else { 0 })
            .or(self.number('H'));
        let [hour, minute, second] =
            [hour, self.number('M'), self.number('S')].map(Option::unwrap_or_default);
        let nanoseconds =
            self.0.get(&'f').and_then(|digits| format!("{digits:0<9}").parse().ok()).unwrap_or(0);
        let time = Time::new(hour, minute, second, nanoseconds).ok()?;
        let zone = self.0.get(&'z').map(|zone| Offset::from_seconds(zone_seconds(zone))).transpose().ok()?;
        Some(Value::DateTime(self.date()?.to_datetime(time), zone))
    }

    fn date(&self) -> Option<Date> {
        let short_year = self.number::<i16>('y').map(|year| year + if year < 69 { 2000 } else { 1900 });
        let year = self.number('Y').or(short_year).unwrap_or(1900);
        let weekday = self.named(['a', 'A'], DAYS).or(self.number('u')).or(self.number('w'));
        let weekday = weekday.and_then(|day| Weekday::from_sunday_zero_offset(day % 7).ok());
        if let (Some(year), Some(week), Some(weekday)) = (self.number('G'), self.number('V'), weekday) {
            return Some(ISOWeekDate::new(year, week, weekday).ok()?.date());
        }
        let new_year = Date::new(year, 1, 1).ok()?;
        let in_week = |code, first_day: Weekday| {
            let days = i16::from(new_year.weekday().until(first_day)) + i16::from(weekday?.since(first_day));
            Some(days + 7 * (self.number::<i16>(code)? - 1))
        };
        let days = self
            .number::<i16>('j')
            .map(|day| day - 1)
            .or(in_week('U', Weekday::Sunday))
            .or(in_week('W', Weekday::Monday));
        match days {
            Some(days) => new_year.checked_add(jiff::SignedDuration::from_hours(24 * i64::from(days))).ok(),
            None => {
                let month = self.named(['b', 'B'], MONTHS).or(self.number('m'));
                Date::new(year, month.unwrap_or(1), self.number('d').unwrap_or(1)).ok()
            }
        }
    }
}

fn zone_seconds(zone: &str) -> i32 {
    let digits = zone.bytes().filter(u8::is_ascii_digit).map(|digit| i32::from(digit - b'0'));
    let seconds: i32 = digits.zip([36_000, 3600, 600, 60, 10, 1]).map(|(digit, worth)| digit * worth).sum();
    if zone.starts_with('-') { -seconds } else { seconds }
}
