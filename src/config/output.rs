//! The colours of the output.

use super::Settings;
use super::given::{Environment, find_given};
use super::ini::Entry;
use crate::value::Value;

/// The keys of `[colors]`, with their defaults.
const COLORS: &[(&str, &str)] = &[
    ("changed", "yellow"),
    ("debug", "dark gray"),
    ("deprecate", "purple"),
    ("diff_add", "green"),
    ("diff_lines", "cyan"),
    ("diff_remove", "red"),
    ("error", "red"),
    ("highlight", "white"),
    ("included", "cyan"),
    ("ok", "green"),
    ("skip", "cyan"),
    ("unreachable", "bright red"),
    ("verbose", "blue"),
    ("warn", "bright purple"),
];

pub(super) fn configure(settings: &mut Settings, entries: &[Entry], environment: Environment) {
    for (name, _) in COLORS {
        let (key, variable) = (format!("colors.{name}"), format!("ANSIBLE_COLOR_{}", name.to_uppercase()));
        if let Some((given, _)) = find_given(&[&key], &[&variable], entries, environment) {
            settings.display.colors.insert((*name).into(), given.text);
        }
    }
}

/// A setting such as `COLOR_OK`, for the `config` lookup.
pub(super) fn color(settings: &Settings, name: &str) -> Option<Value> {
    let wanted = name.strip_prefix("COLOR_")?.to_lowercase();
    let default = default_color(&wanted)?;
    Some(settings.display.colors.get(&wanted).map_or(default, String::as_str).into())
}

/// The colour of a key of `[colors]` that is not set.
pub fn default_color(key: &str) -> Option<&'static str> {
    COLORS.iter().find(|(name, _)| *name == key).map(|(_, color)| *color)
}
