//! Python's `str` and `repr`.

use std::fmt::{self, Write};

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::{Value, code_points};

impl Value {
    /// Python's `repr`.
    pub fn repr(&self) -> String {
        format!("{self:?}")
    }

    /// A date or a time as Python's `isoformat` writes it.
    pub fn iso_format(&self) -> Option<String> {
        match self {
            Self::Date(date) => Some(date.to_string()),
            Self::DateTime(time, zone) => Some(iso_time(*time, *zone, 'T')),
            _ => None,
        }
    }
}

/// Python's `str`.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Encrypted(text) => out.pad(text),
            Self::Date(date) => write!(out, "{date}"),
            Self::DateTime(time, zone) => out.write_str(&iso_time(*time, *zone, ' ')),
            Self::Duration(duration) => write_duration(out, *duration),
            other => write!(out, "{other:?}"),
        }
    }
}

/// Python's `repr`.
impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("None"),
            Self::Bool(flag) => out.write_str(if *flag { "True" } else { "False" }),
            Self::Int(number) => write!(out, "{number}"),
            Self::Float(number) => out.write_str(&float_repr(*number)),
            Self::Text(text) | Self::Encrypted(text) => out.write_str(&string_repr(text)),
            Self::Bytes(bytes) => out.write_str(&bytes_repr(bytes)),
            Self::Date(date) => {
                write!(out, "datetime.date({}, {}, {})", date.year(), date.month(), date.day())
            }
            Self::DateTime(time, zone) => write_time_repr(out, *time, *zone),
            Self::Duration(duration) => write!(out, "datetime.timedelta({})", duration_arguments(*duration)),
            Self::List(list) => {
                let items = list.iter().map(Value::repr).collect::<Vec<_>>().join(", ");
                match (list.is_tuple, list.len()) {
                    (false, _) => write!(out, "[{items}]"),
                    (true, 1) => write!(out, "({items},)"),
                    (true, _) => write!(out, "({items})"),
                }
            }
            Self::Map(map) => {
                let entries: Vec<_> = map.iter().map(|(key, value)| format!("{key:?}: {value:?}")).collect();
                write!(out, "{{{}}}", entries.join(", "))
            }
            Self::Undefined(undefined) => write!(out, "<< {} >>", undefined.message),
            Self::Omit => out.write_str("<<Omit>>"),
        }
    }
}

/// Python's `repr` of a float.
pub fn float_repr(number: f64) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    // Rust switches to an exponent at the same sizes as Python, but spells it shorter.
    let shortest = format!("{number:?}");
    match shortest.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => shortest,
    }
}

/// Python's `repr` of a string.
pub fn string_repr(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for code in code_points(text) {
        let Some(character) = char::from_u32(code) else {
            _ = write!(quoted, "\\u{code:04x}");
            continue;
        };
        match character {
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if character == quote || character == '\\' => quoted.extend(['\\', character]),
            _ if is_printable(character) => quoted.push(character),
            '\0'..='\u{ff}' => _ = write!(quoted, "\\x{code:02x}"),
            '\u{100}'..='\u{ffff}' => _ = write!(quoted, "\\u{code:04x}"),
            _ => _ = write!(quoted, "\\U{code:08x}"),
        }
    }
    quoted.push(quote);
    quoted
}

fn bytes_repr(bytes: &[u8]) -> String {
    let escaped = bytes.escape_ascii().to_string().replace("\\\"", "\"");
    if bytes.contains(&b'\'') && !bytes.contains(&b'"') {
        return format!("b\"{}\"", escaped.replace("\\'", "'"));
    }
    format!("b'{escaped}'")
}

/// Python's `str.isprintable`, except that it does not know which characters are unassigned.
pub fn is_printable(character: char) -> bool {
    let invisible = matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{f0000}'..
    );
    character == ' ' || !(invisible || character.is_control() || character.is_whitespace())
}

fn iso_time(time: DateTime, zone: Option<Offset>, separator: char) -> String {
    let mut text = format!("{}{separator}{}", time.date(), time.strftime("%H:%M:%S"));
    if time.subsec_nanosecond() >= 1000 {
        _ = write!(text, ".{:06}", time.subsec_nanosecond() / 1000);
    }
    if let Some(zone) = zone {
        let minutes = zone.seconds().abs() / 60;
        _ = write!(
            text,
            "{}{:02}:{:02}",
            if zone.is_negative() { '-' } else { '+' },
            minutes / 60,
            minutes % 60
        );
    }
    text
}

fn write_time_repr(out: &mut fmt::Formatter<'_>, time: DateTime, zone: Option<Offset>) -> fmt::Result {
    write!(out, "datetime.datetime({}", time.strftime("%Y, %-m, %-d, %-H, %-M"))?;
    match (time.second(), time.subsec_nanosecond() / 1000) {
        (0, 0) => {}
        (second, 0) => write!(out, ", {second}")?,
        (second, microsecond) => write!(out, ", {second}, {microsecond}")?,
    }
    match zone.map(|zone| zone.duration_since(Offset::UTC)) {
        None => out.write_str(")"),
        Some(offset) if offset.is_zero() => out.write_str(", tzinfo=datetime.timezone.utc)"),
        Some(offset) => write!(out, ", tzinfo=datetime.timezone({:?}))", Value::Duration(offset)),
    }
}

/// Days, seconds and microseconds as Python keeps them: only the days can be negative.
pub fn duration_parts(duration: jiff::SignedDuration) -> (i128, i128, i128) {
    const DAY: i128 = 86_400_000_000;
    let within_day = duration.as_micros().rem_euclid(DAY);
    (duration.as_micros().div_euclid(DAY), within_day / 1_000_000, within_day % 1_000_000)
}

fn duration_arguments(duration: jiff::SignedDuration) -> String {
    let (days, seconds, microseconds) = duration_parts(duration);
    let named: Vec<_> = [("days", days), ("seconds", seconds), ("microseconds", microseconds)]
        .into_iter()
        .filter(|(_, amount)| *amount != 0)
        .map(|(unit, amount)| format!("{unit}={amount}"))
        .collect();
    if named.is_empty() { "0".into() } else { named.join(", ") }
}

fn write_duration(out: &mut fmt::Formatter<'_>, duration: jiff::SignedDuration) -> fmt::Result {
    let (days, seconds, microseconds) = duration_parts(duration);
    if days != 0 {
        write!(out, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
    }
    write!(out, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    if microseconds == 0 { Ok(()) } else { write!(out, ".{microseconds:06}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_python() {
        let printed = [1.0, 1e15, 1e16, 0.0001, 1.5e-5, f64::NEG_INFINITY].map(float_repr);
        assert_eq!(printed, ["1.0", "1000000000000000.0", "1e+16", "0.0001", "1.5e-05", "-inf"]);
    }

    #[test]
    fn strings_choose_their_quotes() {
        let printed = ["it's", "'\"", "é\u{a0}\n"].map(string_repr);
        assert_eq!(printed, [r#""it's""#, r#"'\'"'"#, r"'é\xa0\n'"]);
    }
}
