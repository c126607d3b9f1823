//! Python's `os.path`. What looks at files looks at the controller's.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{PythonRegex, glob};
use crate::scope::Permit;
use crate::template::PathQuestion;
use crate::template::function::{Call, Function, mismatch, tuple};
use crate::value::{PathText, Value, to_path, to_text};

pub const FILTERS: &[Function] = &[
    Function::new("basename", "", "What follows the last slash", |call| {
        Ok(split(call.input_str()?, &['/']).1.into())
    }),
    Function::new("commonpath", "", "The deepest folder that holds every path of a list", common_path),
    Function::new("dirname", "", "What precedes the last slash", |call| {
        Ok(split(call.input_str()?, &['/']).0.into())
    }),
    Function::new("expanduser", "", "Expands a leading `~`", expand_user),
    Function::new("expandvars", "", "Expands `$NAME` and `${NAME}`", |call| {
        expand_variables(call.input_str()?).map(Value::from)
    }),
    Function::new("fileglob", "", "The files that a pattern matches", file_glob),
    Function::new("normpath", "", "Removes `.`, `..` and doubled slashes", |call| {
        Ok(normalise(call.input_str()?).into())
    }),
    Function::new("path_join", "", "Joins a list of parts; an absolute one starts afresh", path_join),
    Function::new("realpath", "*, strict=False", "The absolute path, with links resolved", real_path),
    Function::new(
        "relpath",
        "start=None",
        "The path relative to `start`, or to the working folder",
        relative_path,
    ),
    Function::new("splitext", "", "The path without its extension, and the extension", split_extension),
    Function::new("win_basename", "", "`basename` for a Windows path", |call| {
        Ok(split(split_drive(call.input_str()?).1, WINDOWS).1.into())
    }),
    Function::new("win_dirname", "", "`dirname` for a Windows path", windows_dirname),
    Function::new("win_splitdrive", "", "The drive or share, and the rest", |call| {
        Ok(tuple(<[&str; 2]>::from(split_drive(call.input_str()?))))
    }),
];

const WINDOWS: &[char] = &['\\', '/'];

/// The folder, without a last separator unless it is the root, and the name.
fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |index| index + 1));
    (Some(folder.trim_end_matches(separators)).filter(|trimmed| !trimmed.is_empty()).unwrap_or(folder), name)
}

fn split_extension(call: &Call) -> Result<Value> {
    let path = call.input_str()?;
    let name = split(path, &['/']).1.trim_start_matches('.');
    let length = name.rfind('.').map_or(0, |dot| name.len() - dot);
    Ok(tuple(<[&str; 2]>::from(path.split_at(path.len() - length))))
}

fn split_drive(path: &str) -> (&str, &str) {
    let is_share = path.chars().take_while(|letter| WINDOWS.contains(letter)).count() >= 2;
    let length = match path.char_indices().nth(1) {
        _ if is_share => path.match_indices(WINDOWS).nth(3).map_or(path.len(), |(index, _)| index),
        Some((index, ':')) => index + 1,
        _ => 0,
    };
    path.split_at(length)
}

fn windows_dirname(call: &Call) -> Result<Value> {
    let (drive, rest) = split_drive(call.input_str()?);
    Ok(format!("{drive}{}", split(rest, WINDOWS).0).into())
}

fn paths<'a>(call: &'a Call) -> Result<Vec<&'a str>> {
    let items = call.input.as_list().filter(|items| !items.is_empty());
    let items = items.ok_or_else(|| mismatch("the input", "a list of one or more paths", &call.input))?;
    items.iter().map(|item| item.as_str().ok_or_else(|| mismatch("each path", "text", item))).collect()
}

fn path_join(call: &Call) -> Result<Value> {
    match &call.input {
        Value::Text(_) => Ok(call.input.clone()),
        _ => Ok(PathBuf::from_iter(paths(call)?).as_path().into()),
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

fn shared_parts<'a>(left: impl IntoIterator<Item = &'a str>, right: &str) -> Vec<&'a str> {
    left.into_iter()
        .zip(parts(right))
        .take_while(|(left, right)| left == right)
        .map(|(part, _)| part)
        .collect()
}

fn common_path(call: &Call) -> Result<Value> {
    let paths = paths(call)?;
    let absolute = paths.iter().filter(|path| path.starts_with('/')).count();
    if absolute != 0 && absolute != paths.len() {
        return Err(Diagnostic::new("absolute and relative paths have nothing in common"));
    }
    let first = paths.iter().take(1).flat_map(|path| parts(path)).collect();
    let shared = paths.iter().fold(first, |shared: Vec<_>, path| shared_parts(shared, path));
    Ok(format!("{}{}", if absolute > 0 { "/" } else { "" }, shared.join("/")).into())
}

/// `os.path.normpath`.
pub fn normalise(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for part in parts(path) {
        if part != ".." || (kept.pop_if(|last| *last != "..").is_none() && root.is_empty()) {
            kept.push(part);
        }
    }
    if root.is_empty() && kept.is_empty() { ".".into() } else { format!("{root}{}", kept.join("/")) }
}

fn working_folder() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| Diagnostic::io("find", Path::new("the working folder"), &error))
}

fn relative_path(call: &Call) -> Result<Value> {
    if call.input_str()?.is_empty() {
        return Err(Diagnostic::new("the path is empty"));
    }
    let absolute =
        |path: &str| working_folder().map(|folder| normalise(&folder.join(to_path(path)).to_text()));
    let (path, start) = (absolute(call.input_str()?)?, absolute(call.optional_str("start")?.unwrap_or("."))?);
    let shared = shared_parts(parts(&path), &start).len();
    let steps: Vec<_> = parts(&start).skip(shared).map(|_| "..").chain(parts(&path).skip(shared)).collect();
    Ok(normalise(&steps.join("/")).into())
}

fn real_path(call: &Call) -> Result<Value> {
    const MAX_LINKS: usize = 40;
    let path = &to_path(call.input_str()?);
    if call.flag("strict") {
        return Ok(path
            .canonicalize()
            .map_err(|error| Diagnostic::io("resolve", path, &error))?
            .as_path()
            .into());
    }
    Ok(resolve(working_folder()?, path, &mut { MAX_LINKS }).as_path().into())
}

/// Unlike `canonicalize`, this goes on past what does not exist.
fn resolve(mut resolved: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
    for part in path.iter().filter(|part| *part != ".") {
        match std::fs::read_link(resolved.join(part)) {
            _ if part == ".." => _ = resolved.pop(),
            Ok(target) if *links_left > 0 => {
                *links_left -= 1;
                resolved = resolve(resolved, &target, links_left);
            }
            _ => resolved.push(part),
        }
    }
    resolved
}

/// `os.path.expanduser`.
fn expand_user(call: &Call) -> Result<Value> {
    let path = call.input_str()?;
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.into()) };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => std::env::home_dir().map(|home| home.to_text().into()),
        _ => home_of(user, &call.caller.scope.permit()?),
    };
    Ok(match home.map(|home| format!("{}{rest}", home.trim_end_matches('/'))) {
        Some(expanded) if expanded.is_empty() => "/".into(),
        expanded => expanded.unwrap_or_else(|| path.into()).into(),
    })
}

/// The shell asks whatever user database the system has.
fn home_of(user: &str, permit: &Permit) -> Option<String> {
    let is_name =
        user.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter)) && user != "-";
    let mut command = std::process::Command::new("sh");
    let output =
        is_name.then(|| permit.output(command.args(["-c", &format!("printf %s ~{user}")]), Vec::new()))?;
    Some(to_text(&output.ok()?.stdout).into_owned()).filter(|home| home.starts_with('/'))
}

/// `os.path.expandvars`.
pub fn expand_variables(text: &str) -> Result<String> {
    let tokens = PythonRegex::new(r"(?a)\$(\w+)|\$\{([^}]*)\}|[^$]+|\$")?.find_all(text)?;
    let expanded = tokens.iter().map(|token| {
        let value = token.group(1).or(token.group(2)).and_then(std::env::var_os);
        value.map_or_else(
            || token.group(0).unwrap_or_default().to_owned(),
            |value| value.to_text().into_owned(),
        )
    });
    Ok(expanded.collect())
}

fn file_glob(call: &Call) -> Result<Value> {
    let pattern = call.input_str()?;
    let mut here = glob(Path::new("."), pattern);
    here.retain(|path| to_path(path).is_file());
    let question = PathQuestion::new("fileglob", pattern, call.caller.origin, !here.is_empty());
    let on_host = call.caller.context.map_or(Ok(None), |context| context.matches_on_host(&question))?;
    Ok(Value::list(on_host.unwrap_or(here)))
}
