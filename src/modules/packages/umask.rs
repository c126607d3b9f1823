//! The `umask` parameter of `pip` and `git`.

use crate::modules::prelude::*;

#[derive(Clone, Copy)]
pub struct Umask(pub u32);

impl Parameter for Umask {
    fn kind() -> String {
        Value::kind()
    }

    /// YAML has already read a bare `022` as octal.
    fn parse(value: &Value) -> Result<Self> {
        let bits = match value {
            Value::Text(text) => u32::from_str_radix(text, 8).ok(),
            other => other.as_int().and_then(|bits| bits.try_into().ok()),
        };
        bits.filter(|bits| *bits <= 0o777)
            .map(Self)
            .ok_or_else(|| Diagnostic::new("umask must be an octal integer"))
    }
}
