//! The output settings that are more than one value each: callbacks and colours.

use super::ini::Entry;
use super::load::{Environment, find_given};
use super::{Layout, ResultFormat, Settings};
use crate::diagnostic::Diagnostic;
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
    let unsupported = |name: &str| Diagnostic::new(format!("the callback `{name}` is not supported"));
    match (Layout::of_callback(&settings.stdout_callback), short_name(&settings.stdout_callback)) {
        (Some(layout), _) => settings.display.layout = layout,
        (None, "yaml") => settings.display.result_format = ResultFormat::Yaml,
        (None, name) => settings.warnings.push(unsupported(name).hint("the default layout is used")),
    }
    for name in &settings.callbacks_enabled {
        let timing = matches!(short_name(name), "profile_tasks" | "profile_roles" | "timer");
        let warning = unsupported(name);
        settings.warnings.push(if timing {
            warning.hint("`--profile` lists the slowest tasks")
        } else {
            warning
        });
    }
}

fn short_name(callback: &str) -> &str {
    callback.rsplit('.').next().unwrap_or(callback)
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
