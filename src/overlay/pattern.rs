//! Which tasks a patch means.

use crate::names::{FREE_FORM, PluginName};
use crate::value::{Map, Text, Value};

/// A task's module and arguments, however they are spelled.
pub struct WrittenAction {
    /// The task's key that holds them: the module's name, `action` or `local_action`.
    pub key: Text,
    pub module: Text,
    pub arguments: Map,
    pub is_local: bool,
}

/// What overlays need to know of the language of playbooks.
#[derive(Clone, Copy)]
pub struct TaskSyntax {
    /// `None` for a block, or for a task that does not load.
    pub action: fn(&Map) -> Option<WrittenAction>,
    pub is_keyword: fn(&str) -> bool,
}

/// Alternatives, of which one has to fit.
#[derive(Clone)]
pub struct TaskPattern(pub Vec<Alternative>);

/// Whatever is given has to fit.
#[derive(Clone, Default)]
pub struct Alternative {
    pub name: Option<Text>,
    pub module: Option<Text>,
    pub arguments: Map,
}

impl TaskPattern {
    pub fn matches(&self, entry: &Map, syntax: TaskSyntax) -> bool {
        self.0.iter().any(|alternative| alternative.matches(entry, syntax))
    }

    /// Whether it goes by name alone.
    pub fn is_by_name(&self) -> bool {
        self.0.iter().all(|alternative| alternative.module.is_none())
    }

    /// Such as `"Restart" or "Restart nginx"`.
    pub fn describe(&self) -> String {
        let each = self.0.iter().map(|Alternative { name, module, arguments }| match (name, module) {
            (Some(name), _) => format!("\"{name}\""),
            (None, module) => describe_action(module.as_deref().unwrap_or_default(), arguments),
        });
        each.collect::<Vec<_>>().join(" or ")
    }
}

impl Alternative {
    fn matches(&self, entry: &Map, syntax: TaskSyntax) -> bool {
        if self.name.is_some() && self.name != entry.get("name").map(Value::to_text) {
            return false;
        }
        let Some(module) = &self.module else { return true };
        let Some(action) = (syntax.action)(entry) else { return false };
        let has = |(name, wanted): (&Value, &Value)| {
            let line = action.arguments.get(FREE_FORM).filter(|_| name.as_str() == Some("cmd"));
            let written = action.arguments.get(name).or(line);
            written.is_some_and(|written| written.to_string().trim() == wanted.to_string().trim())
        };
        names_plugin(module, &action.module) && self.arguments.iter().all(has)
    }
}

/// Whether a patch's name for a module or a lookup covers the playbook's. A short name, on either
/// side, stands for that name in any collection, since vendors add the collection from one release to the next.
pub fn names_plugin(wanted: &str, written: &str) -> bool {
    let (wanted, written) = (PluginName::parse(wanted), PluginName::parse(written));
    wanted.name == written.name
        && wanted.collection.zip(written.collection).is_none_or(|(wanted, written)| wanted == written)
}

pub fn describe_action(module: &str, arguments: &Map) -> String {
    let words = arguments.iter().map(|(name, value)| match name.as_str() {
        Some(FREE_FORM) => format!(" {}", value.to_string().trim()),
        _ => format!(" {name}={value}"),
    });
    format!("`{module}{}`", words.collect::<String>())
}
