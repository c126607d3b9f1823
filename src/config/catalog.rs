//! Every setting that rplay knows, with its present value, for `rplay config`.

use super::Settings;
use super::output::COLORS;
use super::settings::DEFINITIONS;
use super::unused::{HARMLESS, UNSUPPORTED};
use crate::names::PluginKind;
use crate::value::Value;

pub struct Described {
    pub name: &'static str,
    pub summary: &'static str,
    /// `section.key` in `ansible.cfg`.
    pub keys: Vec<String>,
    pub variables: Vec<String>,
    pub default: Value,
    pub value: Value,
    /// The file or variable that set it, or `default`.
    pub origin: String,
    /// The kind and name of the plugin whose option it is in Ansible.
    pub plugin: Option<(String, String)>,
}

impl Settings {
    /// Sorted by name.
    pub fn catalog(&self) -> Vec<Described> {
        let defaults = Self::default();
        let mut all = Vec::<Described>::new();
        let mut add = |name, summary, keys: &[&str], variables: &[&str], is_output| {
            let (Some((value, origin)), Some((default, _))) = (self.by_name(name), defaults.by_name(name))
            else {
                return;
            };
            let owned = |words: &[&str]| {
                words.iter().filter(|it| !it.is_empty()).map(|it| (*it).to_owned()).collect()
            };
            let (keys, variables): (Vec<String>, Vec<String>) = (owned(keys), owned(variables));
            if let Some(known) = all.iter_mut().find(|known| known.name == name) {
                known.keys.extend(keys);
                known.variables.extend(variables);
                return;
            }
            let plugin = plugin_of(name, &keys, is_output);
            all.push(Described {
                name,
                summary,
                keys,
                variables,
                default,
                value,
                origin: origin.into(),
                plugin,
            });
        };
        for it in DEFINITIONS {
            add(it.name, it.summary, it.keys, it.variables, it.topic == "Output");
        }
        for (rows, summary) in [(HARMLESS, "Accepted, with no effect."), (UNSUPPORTED, "Not supported.")] {
            // rplay has no default of its own for these.
            for &(name, key, variable, _) in rows.iter().filter(|(name, ..)| self.given.contains_key(name)) {
                add(name, summary, &[key], &[variable], false);
            }
        }
        for (name, key, _) in COLORS {
            add(
                name,
                "A colour of the output.",
                &[&format!("colors.{key}")],
                &[&format!("ANSIBLE_{name}")],
                true,
            );
        }
        all.sort_by_key(|setting| setting.name);
        all
    }
}

/// Ansible writes a plugin's option in lower case, and keeps it in that plugin's section.
fn plugin_of(name: &str, keys: &[String], is_output: bool) -> Option<(String, String)> {
    if !name.starts_with(char::is_lowercase) {
        return None;
    }
    let section = keys.first().and_then(|key| key.split_once('.')).map(|(section, _)| section);
    let (kind, plugin) = match section {
        Some("defaults") if is_output => (PluginKind::Callback.key(), "default"),
        Some("defaults") => ("shell", "sh"),
        None | Some("connection" | "ssh_connection") => (PluginKind::Connection.key(), "ssh"),
        Some(section) => {
            let become_ = section.strip_suffix("_become_plugin").map(|name| (PluginKind::Become.key(), name));
            let inventory =
                section.strip_prefix("inventory_plugin_").map(|name| (PluginKind::Inventory.key(), name));
            become_
                .or(inventory)
                .unwrap_or((PluginKind::Callback.key(), section.trim_start_matches("callback_")))
        }
    };
    Some((kind.into(), plugin.into()))
}
