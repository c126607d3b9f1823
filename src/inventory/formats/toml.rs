//! TOML inventories, which differ from YAML ones only in listing `children` by name.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Origin, Source, Text, Value};

/// The file in the shape of a YAML inventory.
pub fn document(source: &Arc<Source>) -> Result<Value> {
    let mut groups: toml::Table = source.text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| source.text.get(..span.start)).unwrap_or_default();
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        Diagnostic::syntax(error.message()).at(&Origin::new(source, before.matches('\n').count() + 1, column))
    })?;
    for children in groups.iter_mut().filter_map(|(_, group)| group.get_mut("children")) {
        if let Some(names) = children.as_array() {
            let entry =
                |name: &toml::Value| (name.as_str().unwrap_or_default().into(), toml::Table::new().into());
            *children = toml::Value::Table(names.iter().map(entry).collect());
        }
    }
    Ok(convert(toml::Value::Table(groups)))
}

fn convert(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => Text::trusted(text).into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) if moment.date.is_none() => moment.to_string().into(),
        toml::Value::Datetime(moment) => {
            crate::yaml::parse(&moment.to_string()).unwrap_or_else(|_| moment.to_string().into())
        }
        toml::Value::Array(items) => Value::list(items.into_iter().map(convert)),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, value)| (key, convert(value))).collect::<Map>().into()
        }
    }
}
