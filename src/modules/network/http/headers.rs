//! The `headers` parameter.

use crate::modules::prelude::*;

#[derive(Clone, Default)]
pub struct Headers {
    pub entries: Map,
    /// Written as `Name:value,Name:value`, which `get_url` once took.
    is_one_line: bool,
}

impl Headers {
    pub fn check_spelling(&self, task: &ModuleContext) -> Result<()> {
        match self.is_one_line {
            true => task.old_usage("`headers` is written as text", "write a mapping of names to values"),
            false => Ok(()),
        }
    }
}

impl Parameter for Headers {
    fn kind() -> String {
        Map::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        Map::parse(value).map(|entries| Self { entries, is_one_line: false }).or_else(|error| {
            let pairs = value.as_str().unwrap_or_default().split(',').map(|pair| pair.split_once(':'));
            let entries: Option<Map> =
                pairs.map(|pair| pair.map(|(name, it)| (name.trim(), it.trim()))).collect();
            entries.map(|entries| Self { entries, is_one_line: true }).ok_or(error)
        })
    }
}
