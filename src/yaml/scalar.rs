//! What an unquoted scalar means in YAML 1.1.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    Text,
}

impl Type {
    /// The type that the shape of a plain scalar gives it.
    pub fn of(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Self::Bool,
            "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Self::Bool,
            _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
                Self::Text
            }
            _ if is_int(text) => Self::Int,
            _ if is_float(text) => Self::Float,
            _ if Stamp::split(text).is_some_and(|stamp| stamp.is_implicit()) => Self::Timestamp,
            _ => Self::Text,
        }
    }

    /// The name in a tag such as `!!int`.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::Timestamp => "timestamp",
            Self::Text => "str",
        }
    }

    pub fn tagged(name: &str) -> Option<Self> {
        let all = [Self::Null, Self::Bool, Self::Int, Self::Float, Self::Timestamp, Self::Text];
        all.into_iter().find(|kind| kind.tag() == name)
    }

    /// The value of `text` as this type, if it is one.
    pub fn read(self, text: &str) -> Option<Value> {
        match self {
            Self::Null => Some(Value::Null),
            Self::Bool => match text.to_ascii_lowercase().as_str() {
                "yes" | "true" | "on" => Some(true.into()),
                "no" | "false" | "off" => Some(false.into()),
                _ => None,
            },
            Self::Int => read_int(&text.replace('_', "")),
            Self::Float => read_float(&text.replace('_', "").to_ascii_lowercase()).map(Value::Float),
            Self::Timestamp => Stamp::split(text)?.value(),
            Self::Text => Some(text.into()),
        }
    }
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn only_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|digit| digit == '_' || digit.is_digit(radix))
}

/// Digits and underscores, then any number of base-sixty places such as `:30`.
fn is_whole_part(text: &str) -> bool {
    let mut places = text.split(':');
    text.starts_with(|first: char| first.is_ascii_digit())
        && places.next().is_some_and(|first| only_digits(first, 10))
        && places.all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn split_radix(digits: &str) -> (u32, &str) {
    match (digits.strip_prefix("0b"), digits.strip_prefix("0x")) {
        (Some(rest), _) => (2, rest),
        (_, Some(rest)) => (16, rest),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    }
}

fn is_int(text: &str) -> bool {
    match split_radix(split_sign(text).1) {
        (10, digits) => is_whole_part(digits),
        (radix, digits) => !digits.is_empty() && only_digits(digits, radix),
    }
}

fn is_float(text: &str) -> bool {
    let unsigned = split_sign(text).1;
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, rest)) = unsigned.split_once('.') else { return false };
    let (fraction, exponent) = match rest.split_once(['e', 'E']) {
        Some((fraction, exponent)) => (fraction, Some(exponent)),
        None => (rest, None),
    };
    let starts_well = match whole {
        "" => text == unsigned && fraction.starts_with(|first: char| first.is_ascii_digit()),
        _ => is_whole_part(whole),
    };
    let signed_digits = |exponent: &str| {
        exponent.strip_prefix(['+', '-']).is_some_and(|digits| is_number(digits, 1..=usize::MAX))
    };
    starts_well
        && only_digits(fraction, 10)
        && exponent.is_none_or(|exponent| !whole.contains(':') && signed_digits(exponent))
}

fn is_number(text: &str, length: std::ops::RangeInclusive<usize>) -> bool {
    length.contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_digit())
}

fn read_int(text: &str) -> Option<Value> {
    let (sign, unsigned) = split_sign(text);
    let (radix, digits) = split_radix(unsigned);
    let magnitude = digits.split(':').try_fold(0_i128, |total, place| {
        total.checked_mul(60)?.checked_add(i128::from_str_radix(place, radix).ok()?)
    });
    match magnitude {
        Some(magnitude) => magnitude.checked_mul(sign.into()).map(Value::Int),
        // Too large for us, but as text it still prints as it would in Ansible.
        None => (radix == 10 && is_number(digits, 1..=usize::MAX)).then(|| text.into()),
    }
}

fn read_float(text: &str) -> Option<f64> {
    let (sign, unsigned) = split_sign(text);
    let magnitude = match unsigned {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        _ => unsigned
            .split(':')
            .try_fold(0.0, |total, place| Some(total * 60.0 + place.parse::<f64>().ok()?))?,
    };
    Some(magnitude * f64::from(sign))
}

/// The fields of something shaped like a timestamp, not yet checked against the calendar.
struct Stamp<'a> {
    date: [&'a str; 3],
    time: Option<[&'a str; 3]>,
    fraction: &'a str,
    zone: Option<i32>,
}

impl<'a> Stamp<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let (date, rest) = text.split_at(text.find(['T', 't', ' ', '\t']).unwrap_or(text.len()));
        let date = three_numbers(date, '-', [4..=4, 1..=2, 1..=2])?;
        if rest.is_empty() {
            return Some(Self { date, time: None, fraction: "", zone: None });
        }
        let rest = rest.strip_prefix(['T', 't']).unwrap_or_else(|| rest.trim_start_matches([' ', '\t']));
        let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-', ' ', '\t']).unwrap_or(rest.len()));
        let (clock, fraction) = clock.split_once('.').unwrap_or((clock, ""));
        let time = three_numbers(clock, ':', [1..=2, 2..=2, 2..=2])?;
        let zone =
            if zone.is_empty() { None } else { Some(zone_seconds(zone.trim_start_matches([' ', '\t']))?) };
        is_number(fraction, 0..=usize::MAX).then_some(Self { date, time: Some(time), fraction, zone })
    }

    /// Without a tag, a date alone needs two digits for its month and its day.
    fn is_implicit(&self) -> bool {
        self.time.is_some() || self.date.iter().all(|field| field.len() > 1)
    }

    fn value(&self) -> Option<Value> {
        let [year, month, day] = self.date;
        let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
        let Some([hour, minute, second]) = self.time else { return Some(Value::Date(date)) };
        let nanoseconds = format!("{:0<6.6}000", self.fraction).parse().ok()?;
        let time =
            Time::new(hour.parse().ok()?, minute.parse().ok()?, second.parse().ok()?, nanoseconds).ok()?;
        Some(Value::DateTime(date.to_datetime(time), self.zone.map(Offset::from_seconds).transpose().ok()?))
    }
}

fn three_numbers(
    text: &str,
    separator: char,
    lengths: [std::ops::RangeInclusive<usize>; 3],
) -> Option<[&str; 3]> {
    let fields: [&str; 3] = text.split(separator).collect::<Vec<_>>().try_into().ok()?;
    fields.iter().zip(lengths).all(|(field, length)| is_number(field, length)).then_some(fields)
}

fn zone_seconds(zone: &str) -> Option<i32> {
    if zone == "Z" {
        return Some(0);
    }
    let (sign, digits) = split_sign(zone);
    let (hours, minutes) = digits.split_once(':').unwrap_or((digits, "00"));
    if digits == zone || !is_number(hours, 1..=2) || !is_number(minutes, 2..=2) {
        return None;
    }
    Some(i32::from(sign) * (hours.parse::<i32>().ok()? * 3600 + minutes.parse::<i32>().ok()? * 60))
}
