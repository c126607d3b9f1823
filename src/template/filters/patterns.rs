//! The `regex_*` filters.

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{Found, PythonRegex, RegexFlags};
use crate::template::function::{Call, Function, tuple};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new(
        "regex_escape",
        "re_type='python'",
        "Escapes for a `python` or `posix_basic` pattern",
        escape,
    ),
    Function::new(
        "regex_findall",
        "regex, multiline=False, ignorecase=False",
        "Every match, or its groups",
        find_all,
    ),
    Function::new(
        "regex_replace",
        "pattern='', replacement='', ignorecase=False, multiline=False, count=0, mandatory_count=0",
        "Replaces matches",
        replace,
    ),
    Function::new(
        "regex_search",
        "regex, *groups, ignorecase=False, multiline=False, **ignored",
        r"The first match, or a list of its groups such as `\1`; else none",
        search,
    ),
];

/// The pattern in a parameter, with the call's `ignorecase` and `multiline`.
pub fn compile(call: &Call, parameter: &str) -> Result<PythonRegex> {
    let flags = RegexFlags {
        ignore_case: call.flag("ignorecase"),
        multiline: call.flag("multiline"),
        dot_all: false,
    };
    PythonRegex::with_flags(call.str(parameter)?, flags)
}

fn escape(call: &Call) -> Result<Value> {
    match call.str("re_type")? {
        "python" => Ok(PythonRegex::escape(&call.input.decoded()).into()),
        "posix_basic" => {
            Ok(PythonRegex::new(r"[\[\]^$.*\\]")?.replace(&call.input.decoded(), r"\\\g<0>", 0)?.0.into())
        }
        other => Err(Diagnostic::new(format!("`re_type` is `python` or `posix_basic`, not `{other}`"))),
    }
}

fn find_all(call: &Call) -> Result<Value> {
    let regex = compile(call, "regex")?;
    let item = |found: &Found| {
        let group = |index| Value::from(found.group(index).unwrap_or_default());
        match regex.group_count() {
            only @ (0 | 1) => group(only),
            count => tuple((1..=count).map(group)),
        }
    };
    Ok(Value::list(regex.find_all(&call.input.decoded())?.iter().map(item)))
}

fn replace(call: &Call) -> Result<Value> {
    let regex = compile(call, "pattern")?;
    let (text, count) =
        regex.replace(&call.input.decoded(), call.str("replacement")?, call.size("count")?)?;
    match call.size("mandatory_count")? {
        wanted if wanted == 0 || wanted == count => Ok(text.into()),
        wanted => Err(Diagnostic::new(format!(
            "`{}` should match {wanted} times, but matches {count} times",
            regex.as_str()
        ))),
    }
}

fn search(call: &Call) -> Result<Value> {
    call.warn_of_options();
    let (regex, text) = (compile(call, "regex")?, call.input.decoded());
    let groups =
        call.others.iter().map(|reference| group_index(&regex, reference)).collect::<Result<Vec<_>>>()?;
    Ok(match regex.search(&text)? {
        None => Value::Null,
        Some(found) if groups.is_empty() => found.group(0).into(),
        Some(found) => Value::list(groups.into_iter().map(|index| found.group(index))),
    })
}

fn group_index(regex: &PythonRegex, reference: &Value) -> Result<usize> {
    let name = reference.as_str().and_then(|text| text.strip_prefix('\\'));
    let index = name.and_then(|name| match name.strip_prefix("g<") {
        Some(name) => regex.group_index(name.rsplit_once('>')?.0),
        None => name.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok(),
    });
    index.filter(|index| *index <= regex.group_count()).ok_or_else(|| {
        Diagnostic::new(format!("{reference:?} names no group of the pattern"))
            .hint(r"name a group as `\1` or `\g<name>`")
    })
}
