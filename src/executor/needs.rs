//! Warns before the run of the Python filters, tests and lookups that cannot be loaded.

use std::sync::Arc;

use super::Workspace;
use crate::lookups;
use crate::playbook::Task;
use crate::template::syntax::{Expr, Form, Node};
use crate::template::{PluginKind, is_built_in};
use crate::value::Value;

impl Workspace {
    /// Only a warning, because a template may never reach the plugin.
    pub(super) fn warn_of_missing_plugins(&self, task: &Task) {
        if !self.bridge.may_lack_plugins() {
            return;
        }
        let repeat = task.repeat.as_ref();
        if let Some(lookup) = repeat.and_then(|repeat| repeat.lookup.as_ref()) {
            self.warn_if_missing(PluginKind::Lookup, lookup, task);
        }
        let values = task.arguments.values().chain(repeat.map(|repeat| &repeat.source));
        values.for_each(|value| self.scan(value, Form::Inline, task));
        task.conditions().into_iter().for_each(|value| self.scan(value, Form::Expression, task));
    }

    fn scan(&self, value: &Value, form: Form, task: &Task) {
        match value {
            Value::List(list) => list.iter().for_each(|item| self.scan(item, form, task)),
            Value::Map(map) => map.values().for_each(|item| self.scan(item, form, task)),
            Value::Text(text) if form == Form::Expression || text.is_template() => {
                let Ok(unit) = self.project.templar.parse(text, form) else { return };
                let expressions = unit.template.steps.iter().flat_map(|step| step.expressions());
                for (kind, name) in expressions.flat_map(Expr::walk).filter_map(plugin_of) {
                    self.warn_if_missing(kind, &name, task);
                }
            }
            _ => {}
        }
    }

    fn warn_if_missing(&self, kind: PluginKind, name: &str, task: &Task) {
        let is_ours = match kind {
            PluginKind::Lookup => lookups::find(name).is_some(),
            _ => is_built_in(kind, name),
        };
        if let Some(problem) = (!is_ours).then(|| self.bridge.missing_plugin(kind, name)).flatten() {
            self.events.warn(problem.at(task.origin.as_ref()));
        }
    }
}

fn plugin_of(expression: &Expr) -> Option<(PluginKind, Arc<str>)> {
    match &expression.node {
        Node::Apply(apply) => Some((apply.kind, Arc::clone(&apply.name))),
        Node::Call(callee, arguments) => match (&callee.node, &arguments.first()?.value.node) {
            (Node::Name(function), Node::Const(Value::Text(name)))
                if ["lookup", "query", "q"].contains(&function.as_str()) =>
            {
                Some((PluginKind::Lookup, Arc::clone(name.shared())))
            }
            _ => None,
        },
        _ => None,
    }
}
