//! What all templates of a run share.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::memory::{Annotation, Memory};
use super::runtime::Machine;
use super::syntax::{Dialect, Extensions, Form, Template, Unit};
use super::{Context, Plugins, Scope};
use crate::config::{Loader, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::scope::TaskScope;
use crate::value::{Map, Text, Value};

const EXTENSIONS: [&str; 2] = ["jinja2.ext.do", "jinja2.ext.loopcontrols"];

pub struct Templar {
    pub(super) scope: TaskScope,
    pub(super) loader: Arc<Loader>,
    pub(super) plugins: Arc<dyn Plugins>,
    /// The text of `ansible_managed`.
    pub(super) managed: Text,
    /// `allow_broken_conditionals`: ansible-core 2.21 itself takes any condition by its truth.
    pub(super) allows_any_condition: bool,
    pub(super) allows_embedded_templates: bool,
    /// How the playbook's own strings are read.
    pub(super) dialect: Dialect,
    /// By their text. The same text may be read in several ways.
    templates: RwLock<HashMap<Arc<str>, Vec<Compiled>>>,
    machine: Machine,
    memory: Memory,
}

struct Compiled {
    /// The dialect that was asked for, before any header.
    dialect: Dialect,
    template: Arc<Template>,
}

impl Templar {
    pub fn new(
        settings: &Settings,
        scope: TaskScope,
        loader: Arc<Loader>,
        plugins: Arc<dyn Plugins>,
    ) -> Arc<Self> {
        for unknown in settings.jinja2_extensions.iter().filter(|name| !EXTENSIONS.contains(&name.trim())) {
            let warning = Diagnostic::new(format!("the Jinja extension `{unknown}` is not supported"));
            scope.warn(warning.hint(format!("the supported ones are {}", EXTENSIONS.join(" and "))));
        }
        let has = |name| settings.jinja2_extensions.iter().any(|extension| extension.trim() == name);
        let [do_statement, loop_controls] = EXTENSIONS.map(has);
        let extensions = Extensions { do_statement, loop_controls };
        Arc::new(Self {
            scope,
            loader,
            plugins,
            managed: settings.ansible_managed.as_str().into(),
            allows_any_condition: settings.allow_broken_conditionals,
            allows_embedded_templates: settings.allow_embedded_templates,
            dialect: Dialect { extensions, ..Dialect::default() },
            templates: RwLock::default(),
            machine: Machine::default(),
            memory: Memory::default(),
        })
    }

    pub fn context(self: &Arc<Self>, scope: Arc<dyn Scope>) -> Context {
        Context::new(Arc::clone(self), scope)
    }

    /// Parses a playbook's string, or finds it already parsed.
    pub fn parse(&self, text: &Text, form: Form) -> Result<Unit> {
        self.parse_in(text, form, &self.dialect)
    }

    pub(super) fn parse_in(&self, text: &Text, form: Form, dialect: &Dialect) -> Result<Unit> {
        let find = |all: &Vec<Compiled>| {
            let found =
                all.iter().find(|compiled| compiled.template.form == form && compiled.dialect == *dialect)?;
            Some(Arc::clone(&found.template))
        };
        let known = self.templates.read().get(text.as_str()).and_then(find);
        let template = match known {
            Some(template) => template,
            None => {
                let template = Arc::new(Template::parse(text, text.origin(), form, dialect)?);
                let compiled = Compiled { dialect: dialect.clone(), template: Arc::clone(&template) };
                self.templates.write().entry(Arc::clone(text.shared())).or_default().push(compiled);
                template
            }
        };
        Ok(Unit { template, origin: text.origin().cloned() })
    }

    /// Older releases had `invocation` in each result of a loop. It is not in `result`, but a template
    /// that would fail for want of it gets it, with a warning.
    pub fn withhold_invocation(&self, result: &Arc<Map>, invocation: Value) {
        self.memory.note_invocation(result, invocation);
    }

    /// A template that reads the value under this very key gets `entry` as a deprecation.
    pub fn deprecate(&self, key: &Text, entry: Value) {
        self.memory.note_deprecation(key, entry);
    }

    /// Each comes with its detail. They concern the value itself, and not what lies inside it.
    pub fn annotations(&self, value: &Value) -> Vec<(Annotation, Value)> {
        self.memory.annotations(value)
    }

    /// Gives a copy what `annotations` said of the original.
    pub fn annotate(&self, copy: &Value, annotations: impl IntoIterator<Item = (Annotation, Value)>) {
        annotations.into_iter().for_each(|(kind, detail)| self.memory.annotate(copy, kind, detail));
    }

    pub(super) fn machine(&self) -> &Machine {
        &self.machine
    }

    pub(super) fn memory(&self) -> &Memory {
        &self.memory
    }
}
