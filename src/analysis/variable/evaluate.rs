//! Renders values without side effects, and notices when a vault goes into one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Query;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;
use crate::scope::TaskScope;
use crate::template::{Context, HostScopes, Scope, Site, Variable};
use crate::value::{Origin, Text, Value};
use crate::vars::Variables;

const HIDDEN: &str = "(vaulted)";

/// Renders a task's templates ahead of the run. Whatever would have an effect stops before it does.
pub(super) struct Early<'a> {
    project: &'a Project,
    variables: &'a Variables,
    saw_vault: Arc<AtomicBool>,
}

impl<'a> Early<'a> {
    pub fn new(project: &'a Project, variables: &'a Variables) -> Self {
        Self { project, variables, saw_vault: Arc::default() }
    }

    /// Fails if the result depends on the run, even where the template has hidden that with a default.
    pub fn run<T>(&self, work: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        let scope = self.project.scope.early();
        let watcher = Watcher { scope: scope.clone(), saw_vault: Arc::clone(&self.saw_vault) };
        let result = work(&self.project.templar.context(watcher.watch(Arc::new(self.variables.clone()))))?;
        if scope.is_deferred() {
            return Err(Diagnostic::new("it needs a file, a program or the clock"));
        }
        Ok(result)
    }

    pub fn render(&self, value: &Value) -> Result<Value> {
        self.run(|context| context.render(value))
    }
}

impl Query<'_> {
    /// The variable's value as text, or why it has none yet.
    pub(super) fn value(&self, variables: &Variables) -> String {
        let early = Early::new(self.project, variables);
        match early.run(|context| context.variable(self.name)) {
            _ if early.saw_vault.load(Ordering::Relaxed) && !self.shows_vaulted => {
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

/// Whether a variable, defined at `origin`, has anything from a vault.
pub fn is_vaulted(value: &Value, origin: Option<&Origin>) -> bool {
    is_encrypted(value) || has_vaulted_part(value) || is_from_a_vault(origin)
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

/// Gives every scope that a template reaches the early mode, and notices what comes from a vault.
#[derive(Clone)]
struct Watcher {
    scope: TaskScope,
    saw_vault: Arc<AtomicBool>,
}

struct WatchedVariables {
    inner: Arc<dyn Scope>,
    site: Site,
    watcher: Watcher,
}

struct WatchedHosts {
    inner: Arc<dyn HostScopes>,
    watcher: Watcher,
}

impl Watcher {
    fn watch(&self, inner: Arc<dyn Scope>) -> Arc<dyn Scope> {
        let site = Site { scope: Some(self.scope.clone()), ..inner.site().clone() };
        Arc::new(WatchedVariables { inner, site, watcher: self.clone() })
    }
}

impl Scope for WatchedVariables {
    fn get(&self, name: &str) -> Option<Variable> {
        Some(match self.inner.get(name)? {
            Variable::Value(value) => {
                if is_vaulted(&value, self.inner.origin(name).as_ref()) {
                    self.watcher.saw_vault.store(true, Ordering::Relaxed);
                }
                Variable::Value(value)
            }
            Variable::Hosts(inner) => {
                Variable::Hosts(Arc::new(WatchedHosts { inner, watcher: self.watcher.clone() }))
            }
        })
    }

    fn names(&self) -> Vec<Text> {
        self.inner.names()
    }

    fn site(&self) -> &Site {
        &self.site
    }
}

impl HostScopes for WatchedHosts {
    fn names(&self) -> Vec<Text> {
        self.inner.names()
    }

    fn scope(&self, host: &str) -> Option<Arc<dyn Scope>> {
        Some(self.watcher.watch(self.inner.scope(host)?))
    }
}
