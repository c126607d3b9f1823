//! The engine's entry points.

use std::sync::Arc;

use super::scope::Layered;
use super::{Plugins, Scope, Site, Variable};
use crate::config::Policy;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Text, Value};

/// What all templates of a run share.
pub struct Templar {
    policy: Policy,
    plugins: Arc<dyn Plugins>,
}

impl Templar {
    pub fn new<Loader>(policy: Policy, _loader: Arc<Loader>, plugins: Arc<dyn Plugins>) -> Arc<Self> {
        Arc::new(Self { policy, plugins })
    }

    pub fn context(self: &Arc<Self>, scope: Arc<dyn Scope>) -> Context {
        Context { templar: Arc::clone(self), scope }
    }
}

/// A scope to render in. It remembers each variable that it has read, so make a new one when they change.
#[derive(Clone)]
pub struct Context {
    templar: Arc<Templar>,
    scope: Arc<dyn Scope>,
}

impl Context {
    /// Renders every template in a value. Entries that give `omit` are dropped.
    pub fn render(&self, value: &Value) -> Result<Value> {
        Ok(value.clone())
    }

    /// A variable, fully rendered, or `None` if there is none of that name.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        match self.scope.get(name) {
            Some(Variable::Value(value)) => self.render(&value).map(Some),
            _ => Ok(None),
        }
    }

    /// Evaluates an expression that is written without braces.
    pub fn expression(&self, text: &Text) -> Result<Value> {
        Err(Diagnostic::new(format!("cannot evaluate {text} yet")))
    }

    /// Evaluates one condition of `when`, `until`, `that` and the like.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        Ok(condition.is_truthy())
    }

    /// The items of a `with_*` loop, from its value as written.
    pub fn lookup(&self, name: &str, _terms: &Value) -> Result<Vec<Value>> {
        Err(Diagnostic::new(format!("cannot look up {name} yet")))
    }

    pub fn with_variables(&self, variables: Map) -> Self {
        self.templar.context(Arc::new(Layered { top: variables, below: Arc::clone(&self.scope), site: None }))
    }

    pub fn scope(&self) -> &Arc<dyn Scope> {
        &self.scope
    }

    pub fn site(&self) -> &Site {
        self.scope.site()
    }

    pub fn templar(&self) -> &Arc<Templar> {
        &self.templar
    }

    pub fn policy(&self) -> &Policy {
        &self.templar.policy
    }
}
