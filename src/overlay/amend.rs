//! Changes some keywords and arguments of a task, for `set`.

use super::pattern::{TaskSyntax, WrittenAction};
use crate::names::FREE_FORM;
use crate::value::{Map, Value};

/// `None` if `changes` has arguments and the entry has no module.
pub fn amended(entry: &Map, changes: &Map, syntax: TaskSyntax) -> Option<Map> {
    let mut keywords = changes.clone();
    let mut entry = match keywords.take("args").as_ref().and_then(Value::as_map) {
        Some(arguments) => with_arguments(entry, (syntax.action)(entry)?, arguments),
        None => entry.clone(),
    };
    for (keyword, change) in keywords.iter_mut() {
        // Keywords such as `vars` and `environment` keep their other entries.
        if let (Some(Value::Map(old)), Value::Map(new)) = (entry.get(keyword), &*change) {
            let mut merged = Map::clone(old);
            lay_over(&mut merged, new);
            *change = merged.into();
        }
    }
    lay_over(&mut entry, &keywords);
    Some(entry)
}

/// `null` removes a key.
fn lay_over(map: &mut Map, changes: &Map) {
    map.update(changes);
    map.retain(|key, _| !changes.get(key).is_some_and(Value::is_null));
}

/// The task with all its arguments in one place, spelled so that Ansible reads it too.
fn with_arguments(entry: &Map, action: WrittenAction, changes: &Map) -> Map {
    let WrittenAction { key, module, mut arguments, is_local } = action;
    if changes.contains_key("cmd") {
        arguments.take(FREE_FORM);
    }
    lay_over(&mut arguments, changes);
    let mut task = Map::new().at(entry.origin.clone());
    let templated = entry.get("args").filter(|args| args.as_text().is_some());
    let line = if templated.is_none() && !module.is_template() { arguments.take(FREE_FORM) } else { None };
    for (name, value) in entry.iter().filter(|(name, _)| name.as_str() != Some("args")) {
        match &line {
            _ if name.as_str() != Some(&key) => task.set(name, value),
            _ if module.is_template() => task.set("action", arguments.clone().with("module", &module)),
            Some(line) => task = task.with(&module, line).with("args", arguments.clone()),
            None => task.set(&module, arguments.clone()),
        }
    }
    task.extend(templated.map(|args| ("args".into(), args.clone())));
    task.extend(is_local.then(|| ("delegate_to".into(), "localhost".into())));
    task
}
