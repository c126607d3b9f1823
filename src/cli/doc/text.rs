//! A built-in's entry, for a person to read.

use super::entries::Entry;
use crate::names::PluginKind;
use crate::value::Value;

pub fn page(kind: PluginKind, name: &str, entry: &Entry) -> String {
    let mut text =
        format!("> {} {name} (built into rplay)\n\n  {}\n", kind.to_string().to_uppercase(), entry.summary);
    if !entry.options.is_empty() {
        text += "\nOPTIONS (= indicates it is required):\n";
    }
    for (name, option) in entry.options.iter() {
        let mark = if is_required(option) { '=' } else { '-' };
        text += format!("\n{mark} {name}  {}", description(option)).trim_end();
        text.push('\n');
        for key in ["aliases", "choices", "default", "type", "elements"] {
            text.extend(option.get(key).map(|value| format!("        {key}: {value}\n")));
        }
    }
    if !entry.notes.is_empty() {
        text += "\nNOTES:\n";
    }
    text.extend(entry.notes.iter().map(|note| format!("      * {note}\n")));
    text
}

/// A task to fill in.
pub fn snippet(name: &str, entry: &Entry) -> String {
    let mut text = format!("- name: {}\n  {name}:\n", serde_json::Value::from(entry.summary.as_str()));
    for (name, option) in entry.options.iter() {
        let required = if is_required(option) { "(required) " } else { "" };
        text += &format!("      {:<22} # {required}{}\n", format!("{name}:"), description(option));
    }
    text
}

fn is_required(option: &Value) -> bool {
    option.get("required").is_some()
}

fn description(option: &Value) -> String {
    let lines = option.get("description").map(Value::one_or_many).unwrap_or_default();
    lines.iter().map(Value::to_string).collect::<Vec<_>>().join(" ")
}
