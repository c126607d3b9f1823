//! Turns text into a comment.

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function};
use crate::value::Value;

pub const FILTERS: &[Function] = &[Function::new(
    "comment",
    r"style='plain', *, decoration=None, beginning=None, end=None, prefix=None, postfix=None, prefix_count=1, postfix_count=1, newline='\n', **ignored",
    "A comment in the style `plain`, `c`, `cblock`, `erlang` or `xml`",
    comment,
)];

fn comment(call: &Call) -> Result<Value> {
    call.warn_of_options();
    let (beginning, decoration, end) = match call.str("style")? {
        "plain" => ("", "# ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "erlang" => ("", "% ", ""),
        "xml" => ("<!--", " - ", "-->"),
        other => return Err(Diagnostic::new(format!("there is no style `{other}`"))),
    };
    let part = |name, default| call.optional_str(name).map(|given| given.unwrap_or(default));
    let (beginning, decoration, end) =
        (part("beginning", beginning)?, part("decoration", decoration)?, part("end", end)?);
    let (bare, newline) = (decoration.trim_end(), call.str("newline")?);
    let (prefix, postfix) = (part("prefix", bare)?, part("postfix", bare)?);
    let body =
        format!("{decoration}{}", call.input_str()?.replace(newline, &format!("{newline}{decoration}")));
    let body = body.replace(&format!("{decoration}{newline}"), &format!("{bare}{newline}"));

    let mut lines = Vec::new();
    lines.extend(Some(beginning).filter(|line| !line.is_empty()));
    if !prefix.is_empty() {
        lines.extend(std::iter::repeat_n(
            if prefix == newline { "" } else { prefix },
            call.size("prefix_count")?,
        ));
    }
    lines.push(&body);
    lines.extend(std::iter::repeat_n(postfix, call.size("postfix_count")?));
    lines.extend(Some(end).filter(|line| !line.is_empty()));
    Ok(lines.join(newline).into())
}
