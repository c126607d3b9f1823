//! Inventories that are nested maps of `hosts`, `vars` and `children`: YAML, JSON and TOML.

use std::borrow::Cow;

use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::inventory::{Graph, Name, address};
use crate::value::{Map, Value};

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

pub fn parse(document: &Value, events: &Events, graph: &mut Graph) -> Result<()> {
    let groups = document.as_map().filter(|groups| !groups.is_empty()).ok_or_else(|| {
        Diagnostic::syntax("an inventory must be a map of groups")
            .at(document.origin())
            .hint("start it with `all:`")
    })?;
    if groups.flag("plugin") {
        return Err(Diagnostic::syntax(
            "this configures a plugin, so its name must end in `.yml` or `.yaml`",
        )
        .at(groups.key_origin("plugin")));
    }
    groups.iter().try_for_each(|(name, body)| group(name, body, events, graph).map(drop))
}

fn group(key: &Value, body: &Value, events: &Events, graph: &mut Graph) -> Result<Option<Name>> {
    if !matches!(body, Value::Map(_) | Value::Null) {
        events.warn(
            Diagnostic::new(format!("skipping `{key}`, which is not a group's definition")).at(key.origin()),
        );
        return Ok(None);
    }
    let name = graph.add_group(name_of(key, "group")?).map_err(|error| error.at(key.origin()))?;
    for (section, content) in body.as_map().into_iter().flat_map(|body| body.iter()) {
        let Some(kind) = section.as_str().filter(|kind| SECTIONS.contains(kind)) else {
            let warning =
                Diagnostic::new(format!("skipping `{section}` in the group `{name}`")).at(section.origin());
            events.warn(warning.hint("a group has only `hosts`, `vars` and `children`"));
            continue;
        };
        let entries = entries(content).ok_or_else(|| {
            Diagnostic::syntax(format!(
                "`{kind}` of the group `{name}` is a {}, not a map",
                content.type_name()
            ))
            .at(section.origin())
            .hint("write each entry as `name:`, without a dash")
        })?;
        match kind {
            "vars" => graph.set_group_variables(&name, &entries)?,
            "hosts" => {
                entries.iter().try_for_each(|(entry, variables)| hosts(entry, variables, &name, graph))?
            }
            _ => children(&entries, &name, events, graph)?,
        }
    }
    Ok(Some(name))
}

/// A section's entries. A lone name stands for a map with just that key.
fn entries(content: &Value) -> Option<Cow<'_, Map>> {
    match content {
        Value::Map(map) => Some(Cow::Borrowed(map)),
        Value::Null => Some(Cow::default()),
        Value::Text(_) => Some(Cow::Owned(Map::new().with(content, Value::Null))),
        _ => None,
    }
}

fn children(entries: &Map, parent: &str, events: &Events, graph: &mut Graph) -> Result<()> {
    for (key, body) in entries.iter() {
        let child = group(key, body, events, graph)?.unwrap_or_else(|| key.to_string().into());
        graph.add_child(parent, &child).map_err(|error| error.at(key.origin()))?;
    }
    Ok(())
}

fn hosts(entry: &Value, variables: &Value, group: &str, graph: &mut Graph) -> Result<()> {
    let (names, port) = address::expand(name_of(entry, "host")?).map_err(|error| error.at(entry.origin()))?;
    if variables.is_truthy() && variables.as_map().is_none() {
        let message = format!("the variables of `{entry}` are a {}, not a map", variables.type_name());
        return Err(Diagnostic::syntax(message).at(entry.origin()).hint("write each as `name: value`"));
    }
    for name in &names {
        graph.add_host(name, Some(group), port).map_err(|error| error.at(entry.origin()))?;
        variables.as_map().inspect(|variables| graph.set_host_variables(name, variables));
    }
    Ok(())
}

fn name_of<'a>(key: &'a Value, what: &str) -> Result<&'a str> {
    key.as_str()
        .ok_or_else(|| Diagnostic::syntax(format!("the {what} name `{key}` is not text")).hint("quote it"))
}
