//! What the entries for roles and for collections have in common.

use std::path::{Path, PathBuf};

use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Value, to_path};

/// A key's text, unless it is absent or empty. A version is often written as a number.
pub fn field(entry: &Value, key: &str) -> Result<Option<String>> {
    match entry.get(key) {
        None | Some(Value::Null) => Ok(None),
        Some(value @ (Value::List(_) | Value::Map(_))) => {
            Err(Diagnostic::new(format!("`{key}` has to be text")).at(value.origin()))
        }
        Some(value) => Ok(Some(value.to_string().trim().to_owned()).filter(|text| !text.is_empty())),
    }
}

pub fn local_path(written: &str, base: &Path) -> PathBuf {
    let path = if written.starts_with('~') { to_path(written) } else { base.join(to_path(written)) };
    ControllerPath::new(path).to_path_buf()
}
