//! The many spellings of a task's module and arguments.

use super::entries::RENAMED;
use super::keywords::Place;
use super::{Keyword, parse_key_values};
use crate::diagnostic::{Diagnostic, Result, closest};
use crate::names::{CORE, PluginName};
use crate::overlay::{TaskSyntax, WrittenAction};
use crate::value::{Map, Text, Value};

pub(super) struct Action {
    pub name: Text,
    pub arguments: Map,
    pub templated_args: Option<Text>,
    /// Written as `local_action`.
    pub is_local: bool,
}

/// For overlays, which look at tasks before they are loaded.
pub const TASK_SYNTAX: TaskSyntax = TaskSyntax { action: written_action, is_keyword };

/// Also those that only older releases had.
fn is_keyword(key: &str) -> bool {
    Keyword::named(key).is_some_and(|keyword| keyword.fits(Place::Task))
        || key.starts_with("with_")
        || ["static", "always_run"].contains(&key)
        || RENAMED.iter().any(|(old, _)| *old == key)
}

fn written_action(task: &Map) -> Option<WrittenAction> {
    let mut entries = task.clone();
    entries.retain(|key, _| !is_keyword(&key.to_text()));
    let action = read_action(task, &entries, task.get("args")).ok()?;
    let key = entries.keys().next()?.to_text();
    Some(WrittenAction { key, module: action.name, arguments: action.arguments, is_local: action.is_local })
}

/// Reads the action from the entries of a task that are not keywords, and its `args`.
pub(super) fn read_action(task: &Map, entries: &Map, args: Option<&Value>) -> Result<Action> {
    let (key, value) = only_entry(task, entries)?;
    let key = key.to_text();
    let (name, mut arguments) = match key.as_str() {
        "action" | "local_action" => named_inside(&key, value)?,
        _ => (key.clone(), arguments_of(&key, value)?),
    };
    // Ansible hands a module its own state under such names, check mode among it.
    let is_reserved = |key: &&Value| key.as_str().is_some_and(|key| key.starts_with("_ansible_"));
    if let Some(key) = arguments.keys().find(is_reserved).filter(|_| !is_command(&name)) {
        let error =
            Diagnostic::new(format!("`{key}` starts with `_ansible_`, which is reserved for Ansible itself"));
        return Err(error.at(key.origin().or(task.origin.as_ref())));
    }
    let mut templated_args = None;
    match args {
        None => {}
        Some(Value::Text(text)) if text.is_template() => templated_args = Some(text.clone()),
        Some(Value::Map(defaults)) => {
            let inline = std::mem::replace(&mut arguments, Map::clone(defaults));
            arguments.update(&inline);
        }
        Some(other) => {
            return Err(Diagnostic::syntax("`args` must be a mapping, or one template that gives a mapping")
                .at(other.origin().or(task.origin.as_ref())));
        }
    }
    Ok(Action { name, arguments, templated_args, is_local: key.as_str() == "local_action" })
}

fn only_entry<'a>(task: &Map, entries: &'a Map) -> Result<(&'a Value, &'a Value)> {
    match (entries.get_index(0), entries.get_index(1)) {
        (Some(entry), None) => Ok(entry),
        (Some((first, _)), Some((second, _))) => {
            let misspelt = entries
                .keys()
                .find_map(|key| Some((key, closest(key.as_str()?, Keyword::names_for(Place::Task))?)));
            let error =
                Diagnostic::syntax(format!("a task has one module, but this has `{first}` and `{second}`"));
            Err(match misspelt {
                Some((key, keyword)) => error.at(key.origin()).hint(format!("did you mean `{keyword}`?")),
                None => error
                    .at(second.origin())
                    .hint("start a new task with `-`, or indent this under the module"),
            })
        }
        _ => Err(Diagnostic::syntax("this task names no module")
            .at(task.origin.as_ref())
            .hint("add one, such as `command:` or `debug:`")),
    }
}

/// `action: copy src=a` and `action: {module: copy, src: a}`.
fn named_inside(key: &Text, value: &Value) -> Result<(Text, Map)> {
    let mut others = value.as_map().cloned().unwrap_or_default();
    let line = others.take("module").unwrap_or_else(|| value.clone());
    let Some(line) = line.as_text().filter(|line| !line.trim().is_empty()) else {
        return Err(Diagnostic::syntax(format!("`{key}` must name a module")).at(key.origin()));
    };
    let text = line.trim_start();
    let name_ends = if text.starts_with("{{") {
        text.find("}}").map(|at| at + 2)
    } else {
        text.find(char::is_whitespace)
    };
    let (name, rest) = text.split_at(name_ends.unwrap_or(text.len()));
    let name = line.derive(name);
    let nested = others.take("args").unwrap_or_default();
    others.update(&arguments_of(&name, &line.derive(rest.trim_start()).into())?);
    others.update(&arguments_of(&name, &nested)?);
    Ok((name, others))
}

fn arguments_of(name: &Text, value: &Value) -> Result<Map> {
    match value {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(Map::clone(map)),
        Value::Text(line) => parse_key_values(line, is_command(name)),
        other => Err(Diagnostic::syntax(format!(
            "the arguments of `{name}` must be a mapping or text, not a {}",
            other.type_name()
        ))
        .at(name.origin())
        .hint("if it is meant as text, put it in quotes")),
    }
}

/// Ansible's parser goes by the spelling, so a project's own `shell` takes a command line too.
fn is_command(action: &str) -> bool {
    let name = PluginName::parse(action);
    match name.name {
        "command" | "shell" | "script" | "raw" => name.reaches(&[CORE]),
        "win_command" | "win_shell" => name.reaches(&["ansible.windows"]),
        _ => false,
    }
}
