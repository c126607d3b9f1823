//! Whether the modules, parameters, filters, tests and lookups that a playbook names exist.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Linter, Modern, Rule};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::lookups;
use crate::modules::Builtin;
use crate::names::{FREE_FORM, PluginName, Resolver};
use crate::playbook::{Keyword, Task, TaskKind};
use crate::plugins::Plugin;
use crate::template::{self, MapScope, PluginKind, Plugins};
use crate::value::{Map, Origin, Value};

/// Where each filter, test and lookup that is not built in is used.
pub type Uses = IndexMap<(PluginKind, String), Vec<Option<Origin>>>;

/// Values of `state` that only an older Ansible took, with today's.
const OLD_STATES: [(&str, &str); 3] =
    [("installed", "present"), ("removed", "absent"), ("running", "started")];

impl Linter<'_> {
    /// The value, with an error set down as a finding.
    pub fn keep<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(Rule::Error, error)).ok()
    }

    pub fn check_module(&self, task: &Task) {
        if task.kind != TaskKind::Module || task.action.is_template() {
            return;
        }
        let report = |rule, problem: Diagnostic| {
            self.findings.add(
                rule,
                problem.at(task.action.origin()).at(task.origin.as_ref()),
                task.origin.as_ref(),
            );
        };
        let action = match self.project.plugins.action(&task.action, &task.level.collections()) {
            Ok(action) => action,
            Err(error) => return report(Rule::UnknownName, error),
        };
        match &action.plugin {
            Plugin::External(module) if module.program.is_some() => {}
            Plugin::External(_) => report(Rule::NeedsPython, needs_python("module", &task.action)),
            Plugin::Builtin(builtin) => {
                let limit =
                    task.level.settings(Keyword::Async).next().map(|setting| setting.value.to_string());
                if limit.is_some_and(|limit| limit != "0")
                    && !builtin.spec().starts_jobs
                    && !builtin.spec().controller
                {
                    let what = format!("`async` on `{}` needs Python and ansible-core", builtin.name());
                    report(Rule::NeedsPython, Diagnostic::new(what));
                }
                for error in self.parameter_problems(builtin, task) {
                    if error.kind == Kind::Unsupported {
                        self.note_fallback(builtin);
                        report(Rule::NeedsPython, error);
                    } else {
                        report(Rule::Error, error);
                    }
                }
            }
        }
    }

    /// `arguments` are evaluated as far as they can be.
    pub fn check_values(&self, builtin: &Builtin, task: &Task, arguments: &Map) {
        for (name, value) in arguments.iter() {
            let name = name.to_text();
            let origin = task.arguments.key_origin(&name).or(task.origin.as_ref());
            if let Err(problem) = builtin.spec().check_value(builtin.name(), &name, value, origin) {
                self.note_fallback(builtin);
                self.findings.add(Rule::NeedsPython, problem, task.origin.as_ref());
            }
        }
    }

    fn parameter_problems(&self, builtin: &Builtin, task: &Task) -> Vec<Diagnostic> {
        let (module, scope) = (builtin.name(), &self.project.scope);
        // Templates may yet turn these into other arguments.
        let is_fixed = |name: &&Value| {
            name.as_text().is_some_and(|name| !name.is_template() && name.as_str() != FREE_FORM)
        };
        let names = task.arguments.keys().filter(is_fixed);
        let checks =
            names.map(|name| builtin.spec().check_name(module, &name.to_text(), name.origin(), scope));
        let mut problems: Vec<_> = checks.filter_map(Result::err).collect();
        let state = task.arguments.get("state").and_then(Value::as_str);
        if ["apt", "service"].contains(&module)
            && let Some((old, modern)) = OLD_STATES.iter().find(|(old, _)| state == Some(old))
        {
            let what = format!("`{module}` no longer takes `state: {old}`");
            let accepted =
                scope.old_syntax(task.arguments.key_origin("state"), what, format!("write `{modern}`"));
            problems.extend(accepted.err());
        }
        problems
    }

    /// The built-in filter, test or lookup that the name refers to. The use of any other is noted.
    pub fn resolve(
        &self,
        kind: PluginKind,
        name: &str,
        origin: impl FnOnce() -> Option<Origin>,
    ) -> Option<&'static str> {
        let builtin = self.project.plugins.builtin(kind, name);
        if builtin.is_none() {
            let (mut uses, origin) = (self.outside_plugins.borrow_mut(), origin());
            let places = uses.entry((kind, name.into())).or_default();
            if !places.contains(&origin) {
                places.push(origin);
            }
        }
        builtin
    }

    /// Without Ansible, nothing can say which names the project's files of filters and tests define.
    fn may_be_in_project(&self, kind: PluginKind, name: &str) -> bool {
        let plugins = &self.project.plugins;
        if kind == PluginKind::Lookup || plugins.collections().installation().is_some() {
            return plugins.is_in_project(kind, name);
        }
        PluginName::parse(name).searches_project()
            && plugins.has_project_plugins(kind)
            && !template::is_old_test_filter(name)
    }

    /// Judged last, since any role may bring a plugin.
    pub fn check_plugins(&self) {
        let context = self.project.templar.context(Arc::new(MapScope::default()));
        let has_ansible = || self.project.plugins.collections().installation().is_some();
        for ((kind, name), places) in self.outside_plugins.take() {
            let (rule, problem) = if self.may_be_in_project(kind, &name) {
                (Rule::NeedsPython, needs_python(kind, &name))
            } else if kind == PluginKind::Filter && template::is_old_test_filter(&name) {
                for origin in places.iter().flatten() {
                    self.findings.add_respelling(origin.clone(), Modern::Test(name.clone()));
                }
                let hint = format!("write `is {name}` in place of `| {name}`");
                (
                    Rule::OldSyntax,
                    Diagnostic::new(format!("the test `{name}` is used as a filter")).hint(hint),
                )
            } else if has_ansible() && self.project.bridge.has(kind, &name, &context) {
                (Rule::NeedsPython, needs_python(kind, &name))
            } else {
                let failure = self.project.bridge.load_failure(kind, &name);
                (Rule::UnknownName, failure.unwrap_or_else(|| unknown(kind, &name)))
            };
            if rule != Rule::OldSyntax {
                self.note_outside(kind, &name);
            }
            places.iter().for_each(|place| self.report(rule, problem.clone().at(place.as_ref())));
        }
    }
}

fn unknown(kind: PluginKind, name: &str) -> Diagnostic {
    let names = match kind {
        PluginKind::Lookup => lookups::ALL.iter().map(|lookup| lookup.name).collect(),
        _ => template::built_in_names(kind),
    };
    let problem = Diagnostic::new(format!("no {kind} named '{name}'"));
    let name = PluginName::parse(name);
    match name.required_collection() {
        Some(collection) => problem.hint(format!(
            "it needs ansible-core and the collection {collection}, which `rplay sync` fetches"
        )),
        None => problem.suggest(name.name, names),
    }
}

fn needs_python(kind: impl std::fmt::Display, name: &str) -> Diagnostic {
    Diagnostic::new(format!("the {kind} `{name}` needs Python and ansible-core"))
}
