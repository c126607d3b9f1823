//! Renders values without side effects, and notices when a vault goes into one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Query;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Context, HostScopes, PluginCall, PluginKind, Plugins, Scope, Site, Templar, Variable};
use crate::value::{Origin, Text, Value};
use crate::vars::Variables;

const HIDDEN: &str = "(vaulted)";

impl Query<'_> {
    /// A scope in which no lookup but `env` runs: `password` writes files, and `pipe` can do anything.
    pub(super) fn context(&self, scope: Arc<dyn Scope>) -> Context {
        let playbooks = &self.project.playbooks;
        let plugins = Arc::new(OnlyEnvironment(Arc::clone(&playbooks.templar)));
        Templar::new(&playbooks.settings, playbooks.scope.clone(), Arc::clone(&playbooks.loader), plugins)
            .context(scope)
    }

    /// The variable's value as text, or why it has none yet.
    pub(super) fn value(&self, variables: &Variables) -> String {
        let saw_vault = Arc::new(AtomicBool::new(false));
        let watched =
            Watched { inner: Arc::new(variables.clone()) as Arc<dyn Scope>, saw_vault: saw_vault.clone() };
        match self.context(Arc::new(watched)).variable(self.name) {
            _ if saw_vault.load(Ordering::Relaxed) && !self.shows_vaulted => {
                format!("= {HIDDEN}; `--show-vaulted` shows it")
            }
            Ok(Some(value)) => format!("= {}", value.repr()),
            Ok(None) => "is undefined".into(),
            Err(error) => format!("has no value before the run: {error}"),
        }
    }

    /// A definition as it is written.
    pub(super) fn written(&self, key: &Value, value: &Value) -> String {
        let is_hidden = !self.shows_vaulted && is_from_a_vault(key.origin());
        if is_hidden || is_encrypted(value) { HIDDEN.into() } else { value.repr() }
    }
}

/// The command line is a secret source too, but whoever typed it knows it.
fn is_from_a_vault(origin: Option<&Origin>) -> bool {
    origin.is_some_and(|origin| origin.source.secret && origin.source.path.exists())
}

fn is_encrypted(value: &Value) -> bool {
    match value {
        Value::Encrypted(_) => true,
        Value::List(items) => items.iter().any(is_encrypted),
        Value::Map(map) => map.values().any(is_encrypted),
        _ => false,
    }
}

/// Whether any part of the value is from a vaulted file. A bare number carries no trace of its file.
fn has_vaulted_part(value: &Value) -> bool {
    is_from_a_vault(value.origin())
        || value.as_list().is_some_and(|items| items.iter().any(has_vaulted_part))
        || value
            .as_map()
            .is_some_and(|map| map.iter().any(|(key, it)| has_vaulted_part(key) || has_vaulted_part(it)))
}

struct Watched<T> {
    inner: T,
    saw_vault: Arc<AtomicBool>,
}

impl<T> Watched<T> {
    fn watch<U>(&self, inner: U) -> Arc<Watched<U>> {
        Arc::new(Watched { inner, saw_vault: Arc::clone(&self.saw_vault) })
    }
}

impl Scope for Watched<Arc<dyn Scope>> {
    fn get(&self, name: &str) -> Option<Variable> {
        Some(match self.inner.get(name)? {
            Variable::Value(value) => {
                if is_encrypted(&value)
                    || has_vaulted_part(&value)
                    || is_from_a_vault(self.inner.origin(name).as_ref())
                {
                    self.saw_vault.store(true, Ordering::Relaxed);
                }
                Variable::Value(value)
            }
            Variable::Hosts(hosts) => Variable::Hosts(self.watch(hosts)),
        })
    }

    fn names(&self) -> Vec<Text> {
        self.inner.names()
    }

    fn site(&self) -> &Site {
        self.inner.site()
    }
}

impl HostScopes for Watched<Arc<dyn HostScopes>> {
    fn names(&self) -> Vec<Text> {
        self.inner.names()
    }

    fn scope(&self, host: &str) -> Option<Arc<dyn Scope>> {
        Some(self.watch(self.inner.scope(host)?))
    }
}

struct OnlyEnvironment(Arc<Templar>);

impl Plugins for OnlyEnvironment {
    fn has(&self, kind: PluginKind, _: &str, _: &Context) -> bool {
        kind == PluginKind::Lookup
    }

    fn call(&self, call: &PluginCall<'_>) -> Option<Result<Value>> {
        (call.kind == PluginKind::Lookup).then(|| {
            if crate::names::PluginName::parse(call.name).in_core() != Some("env") || !call.options.is_empty()
            {
                return Err(Diagnostic::new(format!("it needs the `{}` lookup", call.name)));
            }
            let context = self.0.context(Arc::clone(call.context.scope()));
            context.lookup("env", &Value::list(call.arguments)).map(Value::from)
        })
    }
}
