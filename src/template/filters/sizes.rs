//! Numbers of bytes as people write them.

use super::numbers::{number, to_float, truncated};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, mismatch};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new("filesizeformat", "binary=False", "Such as `1.5 MB`, or `1.4 MiB`", file_size),
    Function::new(
        "human_readable",
        "isbits=False, unit=None",
        "Such as `1.50 KB`, in powers of 1024",
        human_readable,
    ),
    Function::new(
        "human_to_bytes",
        "default_unit=None, isbits=False",
        "The number that `1.5K` or `2 GB` stands for",
        human_to_bytes,
    ),
];

/// The letter and the word for each power, from the first.
const UNITS: [(char, &str); 8] = [
    ('K', "kilo"),
    ('M', "mega"),
    ('G', "giga"),
    ('T', "tera"),
    ('P', "peta"),
    ('E', "exa"),
    ('Z', "zetta"),
    ('Y', "yotta"),
];

/// The largest unit that is no larger than `size`, and how large that unit is.
fn fitting_unit(size: f64, base: f64) -> Option<(char, f64)> {
    (1..)
        .zip(UNITS)
        .map(|(power, (letter, _))| (letter, base.powi(power)))
        .take_while(|(_, unit)| size >= *unit)
        .last()
}

fn named_unit(name: &str) -> Option<(char, &'static str, f64)> {
    let first = name.chars().next()?.to_ascii_uppercase();
    let (power, (letter, word)) = (1..).zip(UNITS).find(|(_, (letter, _))| *letter == first)?;
    Some((letter, word, 1024_f64.powi(power)))
}

fn file_size(call: &Call) -> Result<Value> {
    let size = to_float(&call.input).ok_or_else(|| mismatch("the input", "a number", &call.input))?;
    let is_binary = call.flag("binary");
    Ok(match fitting_unit(size, if is_binary { 1024.0 } else { 1000.0 }) {
        None if size == 1.0 => "1 Byte".into(),
        None => format!("{} Bytes", truncated(size)?),
        Some((letter, unit)) if is_binary => format!("{:.1} {letter}iB", size / unit),
        Some((letter, unit)) => format!("{:.1} {}B", size / unit, if letter == 'K' { 'k' } else { letter }),
    }
    .into())
}

fn human_readable(call: &Call) -> Result<Value> {
    let size = number(&call.input)?;
    let unit = match call.optional_str("unit")? {
        None => fitting_unit(size, 1024.0),
        Some(name) => named_unit(name).filter(|_| name.len() == 1).map(|(letter, _, unit)| (letter, unit)),
    };
    let (short, long) = if call.flag("isbits") { ('b', "bits") } else { ('B', "Bytes") };
    Ok(match unit {
        Some((letter, unit)) => format!("{:.2} {letter}{short}", size / unit),
        None => format!("{size:.2} {long}"),
    }
    .into())
}

fn human_to_bytes(call: &Call) -> Result<Value> {
    let text = call.text();
    let (short, long) = if call.flag("isbits") { ('b', "bit") } else { ('B', "byte") };
    let invalid = || {
        Diagnostic::new(format!("`{text}` is not a size"))
            .hint(format!("write it like `512`, `1.5K` or `2 G{short}`"))
    };
    let suffix = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let amount: f64 = text.strip_suffix(suffix).and_then(|digits| digits.parse().ok()).ok_or_else(invalid)?;
    let name = Some(suffix.trim())
        .filter(|name| !name.is_empty())
        .or(call.optional_str("default_unit")?)
        .unwrap_or("B");
    let unit = match named_unit(name) {
        Some((letter, word, unit))
            if name.len() == 1
                || name == format!("{letter}{short}")
                || name.to_lowercase() == format!("{word}{long}") =>
        {
            unit
        }
        None if name.eq_ignore_ascii_case("b") || name.eq_ignore_ascii_case(long) => 1.0,
        _ => return Err(invalid()),
    };
    truncated((amount * unit).round_ties_even()).map(Value::Int)
}
