//! One item's variables, and where it runs. A task without a loop is one item.

use std::sync::Arc;

use super::delegation::{self, Delegate};
use super::executor::TaskExecutor;
use crate::executor::optimizer::Route;
use crate::scope::TaskScope;
use crate::template::Context;
use crate::value::Map;
use crate::vars::Variables;

pub struct ItemContext<'a> {
    pub executor: &'a TaskExecutor,
    pub variables: Variables,
    pub context: Context,
    pub delegate: Option<Delegate>,
    /// Empty outside a loop.
    pub loop_variables: Arc<Map>,
    /// Set for an item that runs early.
    pub route: Option<Route>,
}

impl<'a> ItemContext<'a> {
    pub fn new(
        executor: &'a TaskExecutor,
        variables: Variables,
        loop_variables: Arc<Map>,
        delegate: Option<Delegate>,
    ) -> Self {
        let variables = delegation::with_connection_defaults(executor, variables, delegate.as_ref());
        Self {
            executor,
            context: executor.context(variables.clone()),
            variables,
            delegate,
            loop_variables,
            route: None,
        }
    }

    pub fn scope(&self) -> &TaskScope {
        self.context.task_scope()
    }

    pub fn set_scope(&mut self, scope: TaskScope) {
        self.variables = self.variables.clone().in_scope(scope);
        self.context = self.executor.context(self.variables.clone());
    }
}
