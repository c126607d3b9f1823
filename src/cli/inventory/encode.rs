//! An inventory as text that can be read back with its vaulted and unsafe values intact.

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Value};
use crate::yaml::json::JsonOptions;
use crate::yaml::{self, DumpOptions};

pub fn json(data: &Value) -> Result<String> {
    let options =
        JsonOptions { indent: Some(4), sort_keys: true, ensure_ascii: false, ..JsonOptions::default() };
    yaml::json::dump(&mark_vaulted(data), &options)
}

pub fn yaml(data: &Value) -> Result<String> {
    yaml::dump(data, &DumpOptions { flow_style: Some(false), allow_unicode: true, ..DumpOptions::default() })
}

pub fn toml(data: &Value) -> Result<String> {
    let unfit =
        |error: &dyn std::fmt::Display| Diagnostic::new(format!("TOML cannot hold this inventory: {error}"));
    let table: toml::Table = serde_json::from_str(&json(data)?).map_err(|error| unfit(&error))?;
    toml::to_string(&table).map_err(|error| unfit(&error))
}

fn mark_vaulted(value: &Value) -> Value {
    match value {
        Value::Encrypted(vaulted) => Map::new().with("__ansible_vault", vaulted).into(),
        other => map_children(other, |_, child| mark_vaulted(child)),
    }
}

/// Marks the text that must not be templated. Outside `vars`, text is only names.
pub fn mark_unsafe(value: &Value, in_variables: bool) -> Value {
    match value {
        Value::Text(text) if in_variables && !text.is_trusted() => {
            Map::new().with("__ansible_unsafe", text).into()
        }
        other => map_children(other, |key, child| mark_unsafe(child, in_variables || key == Some("vars"))),
    }
}

fn map_children(value: &Value, change: impl Fn(Option<&str>, &Value) -> Value) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(|item| change(None, item))),
        Value::Map(map) => {
            map.iter().map(|(key, child)| (key, change(key.as_str(), child))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}
