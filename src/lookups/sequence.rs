//! The `sequence` lookup.

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::printf;
use crate::template::limits;
use crate::value::{Map, Value};

pub const SEQUENCE: Lookup = Lookup {
    name: "sequence",
    terms: "options, or [start-]end[/stride][:format]",
    options: &[("start", "1"), ("end", "None"), ("count", "None"), ("stride", "1"), ("format", "'%d'")],
    summary: "Numbers as text, with the end included.",
    run,
};

fn run(request: &Request) -> Result<Vec<Value>> {
    if request.terms.is_empty() && !request.call.options.is_empty() {
        return numbers(request);
    }
    let mut all = Vec::new();
    for term in request.texts()? {
        all.extend(numbers(&match (shorthand(term), request.split_term(term)) {
            (Some(options), _) => request.with_options(&options)?,
            (_, Ok((Some(rest), _))) => {
                return Err(Diagnostic::new(format!("`{rest}` is not of the form `name=value`")));
            }
            (_, split) => split?.1,
        })?);
    }
    Ok(all)
}

fn shorthand(term: &str) -> Option<Map> {
    fn split(text: &str, separator: char) -> (&str, Option<&str>) {
        text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
    }
    let (range, format) = split(term, ':');
    let (range, stride) = split(range, '/');
    let (start, end) = range.split_once('-').map_or((None, range), |(start, end)| (Some(start), end));
    let numbers = [("start", start), ("end", Some(end)), ("stride", stride)];
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let options =
        numbers.into_iter().chain([("format", format)]).filter_map(|(name, value)| Some((name, value?)));
    numbers.iter().filter_map(|(_, number)| *number).all(is_number).then(|| options.collect())
}

fn numbers(request: &Request) -> Result<Vec<Value>> {
    let (start, stride, format) = (
        i128::from(request.integer("start")?),
        i128::from(request.integer("stride")?),
        request.text("format")?,
    );
    let end = match (request.optional_integer("end")?, request.optional_integer("count")?) {
        (Some(end), None) => end.into(),
        (None, Some(0)) => return Ok(Vec::new()),
        (None, Some(count)) => start + i128::from(count) * stride - 1,
        _ => return Err(Diagnostic::new("it needs either `end` or `count`")),
    };
    if (end - start).signum() * stride.signum() < 0 {
        let direction =
            if stride > 0 { "backwards make stride negative" } else { "forward don't make stride negative" };
        return Err(Diagnostic::new(format!("to count {direction}")));
    }
    if format.matches('%').count() != 1 {
        return Err(Diagnostic::new(format!("bad formatting string: {format}"))
            .hint("it needs one field, such as `%02d`"));
    }
    let count = (end - start).checked_div(stride).map_or(0, |steps| steps + 1);
    limits::check_items(usize::try_from(count).unwrap_or(usize::MAX))?;
    (0..count).map(|step| printf(&format, &Value::Int(start + step * stride)).map(Value::from)).collect()
}
