//! Where a template's variables come from.

use std::sync::Arc;

use super::FileHook;
use crate::config::SearchPath;
use crate::scope::TaskScope;
use crate::value::{Map, Origin, Text, Value};

/// A set of variables. Values come raw: the engine renders them when they are read.
pub trait Scope: Send + Sync {
    fn get(&self, name: &str) -> Option<Variable>;
    fn names(&self) -> Vec<Text>;
    fn site(&self) -> &Site;

    /// As `get`, passing over facts. For what a host must not choose.
    fn get_unless_fact(&self, name: &str) -> Option<Variable> {
        self.get(name)
    }

    /// Where the variable is defined. Its value cannot say that if it is a number or a boolean.
    fn origin(&self, _name: &str) -> Option<Origin> {
        None
    }
}

pub enum Variable {
    Value(Value),
    /// `hostvars`.
    Hosts(Arc<dyn HostScopes>),
}

/// Every host's own variables.
pub trait HostScopes: Send + Sync {
    fn names(&self) -> Vec<Text>;
    fn scope(&self, host: &str) -> Option<Arc<dyn Scope>>;
}

/// The task on whose behalf templates are rendered.
#[derive(Clone, Default)]
pub struct Site {
    pub search: SearchPath,
    /// `None` outside a task, where the run's own scope applies.
    pub scope: Option<TaskScope>,
    /// The task's module, which decides the subfolder that `first_found` searches.
    pub action: Option<Text>,
    /// Applied in order to every controller file that a template or a lookup reads.
    pub hooks: Arc<[Arc<dyn FileHook>]>,
}

/// Variables from one map, for templates that belong to no host.
#[derive(Default)]
pub struct MapScope {
    pub variables: Map,
    pub site: Site,
}

impl Scope for MapScope {
    fn get(&self, name: &str) -> Option<Variable> {
        self.variables.get(name).cloned().map(Variable::Value)
    }

    fn names(&self) -> Vec<Text> {
        self.variables.keys().map(Value::to_text).collect()
    }

    fn site(&self) -> &Site {
        &self.site
    }
}

/// Some variables laid over a scope.
pub(super) struct Layered {
    pub top: Map,
    pub below: Arc<dyn Scope>,
}

impl Scope for Layered {
    fn get(&self, name: &str) -> Option<Variable> {
        self.top.get(name).cloned().map(Variable::Value).or_else(|| self.below.get(name))
    }

    fn names(&self) -> Vec<Text> {
        let mut names = self.below.names();
        names.retain(|name| !self.top.contains_key(name.as_str()));
        names.extend(self.top.keys().map(Value::to_text));
        names
    }

    fn site(&self) -> &Site {
        self.below.site()
    }
}

/// A scope's variables, for another site.
pub(super) struct Rescoped {
    pub site: Site,
    pub below: Arc<dyn Scope>,
}

impl Scope for Rescoped {
    fn get(&self, name: &str) -> Option<Variable> {
        self.below.get(name)
    }

    fn names(&self) -> Vec<Text> {
        self.below.names()
    }

    fn site(&self) -> &Site {
        &self.site
    }
}

/// Variables under another task scope, with those that are reached through `hostvars`.
pub(super) struct Within<T>(pub T, pub TaskScope);

impl Within<Rescoped> {
    pub fn over(below: Arc<dyn Scope>, scope: &TaskScope) -> Arc<dyn Scope> {
        let site = Site { scope: Some(scope.clone()), ..below.site().clone() };
        Arc::new(Self(Rescoped { site, below }, scope.clone()))
    }
}

impl Scope for Within<Rescoped> {
    fn get(&self, name: &str) -> Option<Variable> {
        Some(match self.0.get(name)? {
            Variable::Hosts(hosts) => Variable::Hosts(Arc::new(Within(hosts, self.1.clone()))),
            value => value,
        })
    }

    fn names(&self) -> Vec<Text> {
        self.0.names()
    }

    fn site(&self) -> &Site {
        self.0.site()
    }
}

impl HostScopes for Within<Arc<dyn HostScopes>> {
    fn names(&self) -> Vec<Text> {
        self.0.names()
    }

    fn scope(&self, host: &str) -> Option<Arc<dyn Scope>> {
        Some(Within::over(self.0.scope(host)?, &self.1))
    }
}
