//! One task on one host: its variables, its conditions, and the hosts that it can reach.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use super::loop_summary::SharedSummary;
use super::prepared::PreparedTask;
use super::target;
use crate::diagnostic::{Diagnostic, Result};
use crate::executor::HostName;
use crate::executor::run::Run;
use crate::executor::state::InventoryChange;
use crate::executor::wrong_machine::{Hook, PathLog, Reader};
use crate::host::{Host, Target};
use crate::modules::Effect;
use crate::playbook::{Keyword, Task};
use crate::project::{Keywords, Project};
use crate::scope::{TaskScope, Waiter};
use crate::template::{Context, Site};
use crate::value::Value;
use crate::vars::Variables;

#[derive(Clone)]
pub struct TaskExecutor {
    pub prepared: Arc<PreparedTask>,
    pub host: HostName,
    pub scope: TaskScope,
    pub is_repeating: bool,
    /// `None` outside a loop.
    pub finished_items: Option<SharedSummary>,
    /// Reaching a host renders its connection's variables, which may themselves read files.
    is_reaching: Arc<AtomicBool>,
}

impl TaskExecutor {
    pub fn new(prepared: &Arc<PreparedTask>, host: &HostName) -> Self {
        let scope = prepared.scope.clone();
        Self {
            prepared: Arc::clone(prepared),
            host: Arc::clone(host),
            scope,
            is_repeating: false,
            finished_items: None,
            is_reaching: Arc::default(),
        }
    }

    /// For the host's turn at the task, as opposed to a look at its variables.
    pub fn in_turn(self, waiter: Option<Weak<dyn Waiter>>) -> Self {
        let reads = self.run().journal.reads(&self.host, self.task());
        Self { scope: self.scope.for_host(waiter, reads), ..self }
    }

    /// For a task that an earlier run has reported already.
    pub fn repeating(&self) -> Self {
        Self { is_repeating: true, ..self.clone() }
    }

    pub fn in_loop(&self, finished_items: &SharedSummary) -> Self {
        Self { finished_items: Some(Arc::clone(finished_items)), ..self.clone() }
    }

    pub fn task(&self) -> &Task {
        &self.prepared.task
    }

    pub fn run(&self) -> &Run {
        &self.prepared.batch.run
    }

    pub fn project(&self) -> &Project {
        &self.run().project
    }

    /// The task's variables as `host` has them, which is this host or its delegate.
    pub fn variables(&self, host: &HostName) -> Result<Variables> {
        let shared = &self.prepared.site;
        let hooks = shared.hooks.iter().cloned().chain([Arc::new(Hook(self.clone())) as _]).collect();
        let site = Site { scope: Some(self.scope.clone()), hooks, ..shared.clone() };
        let variables = self.project().variables.for_host(host, self.prepared.layers.clone(), site)?;
        self.scope.unwatched(|| self.project().playbooks.with_variable_files(&self.task().level, variables))
    }

    pub fn context(&self, variables: Variables) -> Context {
        self.project().templar.context(Arc::new(variables))
    }

    pub fn keywords<'a>(&'a self, context: &'a Context) -> Keywords<'a> {
        Keywords { level: &self.task().level, context }
    }

    pub fn no_log(&self, context: &Context) -> Result<bool> {
        Ok(self.keywords(context).flag(Keyword::NoLog)?.unwrap_or(self.project().settings.no_log))
    }

    /// The first `when` that does not hold.
    pub fn false_condition(&self, context: &Context) -> Result<Option<Value>> {
        for condition in self.task().conditions() {
            let unmet = context.unmet(condition).map_err(|error| error.at(self.task().origin.as_ref()))?;
            if unmet.is_some() {
                return Ok(unmet);
            }
        }
        Ok(None)
    }

    /// The task's own `until`, `failed_when` or the like, unless it is empty.
    pub fn conditions(&self, keyword: Keyword) -> Option<&Value> {
        let conditions = self.task().own(keyword).map(|setting| &setting.value);
        conditions.filter(|conditions| !conditions.one_or_many().is_empty())
    }

    pub fn all_hold(&self, conditions: &Value, context: &Context) -> Result<bool> {
        for condition in conditions.one_or_many() {
            if !context.condition(condition).map_err(|error| error.at(self.task().origin.as_ref()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds hosts and groups at once. Says whether the inventory changed, if the effects concern it.
    pub fn change_inventory(&self, effects: &[Effect], scope: &TaskScope) -> Result<Option<bool>> {
        let mut changed = None;
        for effect in effects {
            let change = match effect {
                Effect::AddHost { name, groups, variables } => {
                    InventoryChange::HostAdded { name, groups, variables }
                }
                Effect::GroupBy { group, parents } => {
                    InventoryChange::HostGrouped { host: &self.host, group, parents }
                }
                _ => continue,
            };
            changed = Some(self.run().state.change_inventory(change, scope.events())?);
        }
        Ok(changed)
    }

    fn connect(&self, name: Option<&str>, context: &Context) -> Result<Host> {
        let manager = &self.project().variables;
        let name = match name {
            Some(name) => manager.known_name(name).ok_or_else(|| {
                let error = Diagnostic::new(format!("the inventory has no host `{name}`"));
                error.suggest(name, manager.host_names().iter().map(|name| &**name))
            })?,
            None => match self.keywords(context).text(Keyword::DelegateTo)? {
                Some(delegate) => manager.known_name(&delegate).unwrap_or_else(|| delegate.into()),
                None => Arc::clone(&self.host),
            },
        };
        let theirs = if name == self.host { context.clone() } else { self.context(self.variables(&name)?) };
        let target = target::of(&name, &theirs, self.keywords(context), self.project())?;
        Ok(self.run().host(&target))
    }
}

impl Reader for TaskExecutor {
    fn project(&self) -> &Project {
        Self::project(self)
    }

    fn path_log(&self) -> &PathLog {
        &self.run().path_log
    }

    fn task(&self) -> &Task {
        Self::task(self)
    }

    fn host(&self) -> &str {
        &self.host
    }

    fn host_at(&self, target: &Target) -> Host {
        self.run().host(target)
    }

    fn reach(&self, name: Option<&str>, context: &Context) -> Result<Host> {
        context.task_scope().permit()?;
        if self.is_reaching.swap(true, Ordering::Relaxed) {
            return Err(Diagnostic::new(
                "how a host is reached cannot depend on a file that is read from a host",
            ));
        }
        let host = self.connect(name, context);
        self.is_reaching.store(false, Ordering::Relaxed);
        host
    }
}
