//! The colours of the output.

use super::Settings;
use super::given::{Environment, find_given};
use super::ini::Entry;
use crate::value::Value;

/// Ansible's name, the key in `[colors]` and the default.
pub(super) const COLORS: &[(&str, &str, &str)] = &[
    ("COLOR_CHANGED", "changed", "yellow"),
    ("COLOR_DEBUG", "debug", "dark gray"),
    ("COLOR_DEPRECATE", "deprecate", "purple"),
    ("COLOR_DIFF_ADD", "diff_add", "green"),
    ("COLOR_DIFF_LINES", "diff_lines", "cyan"),
    ("COLOR_DIFF_REMOVE", "diff_remove", "red"),
    ("COLOR_ERROR", "error", "red"),
    ("COLOR_HIGHLIGHT", "highlight", "white"),
    ("COLOR_INCLUDED", "included", "cyan"),
    ("COLOR_OK", "ok", "green"),
    ("COLOR_SKIP", "skip", "cyan"),
    ("COLOR_UNREACHABLE", "unreachable", "bright red"),
    ("COLOR_VERBOSE", "verbose", "blue"),
    ("COLOR_WARN", "warn", "bright purple"),
];

pub(super) fn configure(settings: &mut Settings, entries: &[Entry], environment: Environment) {
    for &(name, key, _) in COLORS {
        let (place, variable) = (format!("colors.{key}"), format!("ANSIBLE_{name}"));
        if let Some((given, _)) = find_given(&[&place], &[&variable], entries, environment) {
            settings.display.colors.insert(key.into(), given.text.clone());
            settings.given.insert(name, given);
        }
    }
}

/// A setting such as `COLOR_OK`, for the `config` lookup.
pub(super) fn color(settings: &Settings, name: &str) -> Option<Value> {
    let &(_, key, default) = COLORS.iter().find(|row| row.0 == name)?;
    Some(settings.display.colors.get(key).map_or(default, String::as_str).into())
}

/// The colour of a key of `[colors]` that is not set.
pub fn default_color(key: &str) -> Option<&'static str> {
    COLORS.iter().find(|row| row.1 == key).map(|&(.., color)| color)
}
