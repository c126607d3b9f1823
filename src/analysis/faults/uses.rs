//! Notes what each task needs beyond rplay itself, for `rplay sync`. No comment silences this.

use super::Linter;
use crate::modules::Builtin;
use crate::names::{PluginKind, PluginName};
use crate::playbook::{Keyword, Task, TaskKind};
use crate::plugins::Plugin;
use crate::value::Value;
use crate::vars::Layer;

/// The plugins that a task's keyword or a host's variable chooses.
const CHOICES: [(PluginKind, Keyword, &str); 2] = [
    (PluginKind::Connection, Keyword::Connection, "ansible_connection"),
    (PluginKind::Become, Keyword::BecomeMethod, "ansible_become_method"),
];

impl Linter<'_> {
    pub fn note_uses(&self, task: &Task, layers: &[Layer]) {
        for (kind, keyword, variable) in CHOICES {
            let by_keyword = task.level.settings(keyword).map(|setting| &setting.value);
            let by_variable = layers.iter().filter_map(|layer| layer.variables.get(variable));
            for name in by_keyword.chain(by_variable).filter_map(Value::as_text) {
                if !name.is_template() {
                    self.project.plugins.note_use(kind, name);
                }
            }
        }
        if task.kind != TaskKind::Module || task.action.is_template() {
            return;
        }
        let Some(action) = self.project.action_of(task) else {
            return self.note_outside(PluginKind::Module, &task.action);
        };
        let is_async = task.level.settings(Keyword::Async).next().is_some_and(|it| it.value.is_truthy());
        match &action.plugin {
            Plugin::Builtin(builtin) if is_async && !action.spec.starts_jobs => self.note_fallback(builtin),
            Plugin::Builtin(_) => {}
            Plugin::External(module) if module.program.is_some() => {}
            Plugin::External(module) => match module.replaces {
                Some(builtin) => self.note_fallback(builtin),
                None => self.note_outside(PluginKind::Module, &task.action),
            },
        }
    }

    /// Ansible's own version of a built-in module has to run.
    pub fn note_fallback(&self, builtin: &Builtin) {
        let collections = self.project.plugins.collections();
        collections.note_collection(builtin.collection);
        collections.note_python(|| format!("a use of `{}` that is not built in", builtin.name()));
    }

    /// Until its collection is there, nothing says whether a plugin is Python.
    pub fn note_outside(&self, kind: PluginKind, name: &str) {
        let collections = self.project.plugins.collections();
        let home = PluginName::parse(name).required_collection();
        if home.is_none_or(|home| collections.root_in_sight(home).is_some()) {
            collections.note_python(|| format!("the {kind} `{name}`"));
        }
    }
}
