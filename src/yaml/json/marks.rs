//! The objects with which Ansible marks unsafe and vaulted text in JSON.

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Trust, Value};

const UNSAFE: &str = "__ansible_unsafe";
const VAULT: &str = "__ansible_vault";

pub fn has_marks(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.contains_key(UNSAFE) || map.contains_key(VAULT) || map.values().any(has_marks),
        Value::List(items) => items.iter().any(has_marks),
        _ => false,
    }
}

/// Replaces each mark with its text. All other text gets `trust`.
pub fn unmarked(value: &Value, trust: Trust) -> Result<Value> {
    Ok(match (value, value.get(UNSAFE), value.get(VAULT)) {
        (_, Some(data @ Value::Text(_)), _) => data.clone(),
        (_, _, Some(Value::Text(vaulted))) => Value::Encrypted(vaulted.clone()),
        (_, Some(other), _) | (_, _, Some(other)) => {
            return Err(Diagnostic::new(format!(
                "only text can be marked unsafe or vaulted, not a {}",
                other.type_name()
            )));
        }
        (Value::Map(map), ..) => {
            map.iter().map(|(key, value)| Ok((key, unmarked(value, trust)?))).collect::<Result<Map>>()?.into()
        }
        (Value::List(items), ..) => {
            items.iter().map(|item| unmarked(item, trust)).collect::<Result<Vec<_>>>()?.into()
        }
        _ => value.with_trust(trust),
    })
}
