//! The one pipeline that applies task keywords: loop, condition, delegation, module, retries, verdict.

mod arguments;
mod attempts;
mod independence;
mod invoke;
mod item;
mod looping;
mod outlook;
mod prepared;
mod reporting;
mod result;
mod target;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use prepared::PreparedTask;

use self::item::ItemOutcome;
use super::HostName;
use super::batch::SerialBatch;
use super::includes::IncludeRequest;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Status, TaskReport, under_no_log};
use crate::host::Outlook;
use crate::modules::Effect;
use crate::playbook::{Keyword, Task};
use crate::project::Keywords;
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, Variables};

/// One task on one host. Lookups and file hooks find it in their `Site`.
#[derive(Clone)]
pub struct TaskExecutor {
    pub prepared: Arc<PreparedTask>,
    pub host: HostName,
    outlook: Arc<OnceLock<Option<Arc<Outlook>>>>,
}

/// What became of an executor.
pub struct Completion {
    pub host: HostName,
    pub status: Status,
    pub is_forgiven: bool,
    pub values: Map,
    /// The variables that `register` sets.
    pub registered: Map,
    /// Each with the delegate that it belongs to, under `delegate_facts`.
    pub effects: Vec<(Option<HostName>, Effect)>,
    pub notify: Vec<Text>,
    pub includes: Vec<IncludeRequest>,
    /// Emitted once the notifications are known to be sound.
    pub report: Option<Box<TaskReport>>,
}

impl Completion {
    pub fn is_lost(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Unreachable) && !self.is_forgiven
    }
}

impl TaskExecutor {
    pub fn new(prepared: &Arc<PreparedTask>, host: &HostName) -> Self {
        Self { prepared: Arc::clone(prepared), host: Arc::clone(host), outlook: Arc::default() }
    }

    pub async fn run(self) -> Completion {
        let batch = self.batch();
        let _fork = batch.forks.acquire().await;
        let (started, trips) = (Instant::now(), batch.run.connections.round_trips(&self.host));
        self.emit(Event::HostStarted { task: Arc::clone(&self.prepared.info), host: Arc::clone(&self.host) });
        let mut outcome = match self.variables(&self.host) {
            Ok(variables) => under_no_log(self.prepared.may_hide, self.run_with(variables)).await,
            Err(error) => ItemOutcome { no_log: self.prepared.may_hide, ..ItemOutcome::failure(error) },
        };
        let mut report = self.report(&outcome);
        report.elapsed = started.elapsed();
        report.round_trips = batch.run.connections.round_trips(&self.host).saturating_sub(trips);
        Completion {
            host: Arc::clone(&self.host),
            status: report.status,
            is_forgiven: outcome.is_forgiven,
            registered: std::mem::take(&mut outcome.registered),
            values: outcome.values,
            effects: outcome.effects,
            notify: outcome.notify,
            includes: outcome.includes,
            report: Some(report),
        }
    }

    async fn run_with(&self, variables: Variables) -> ItemOutcome {
        match &self.task().loop_ {
            Some(loop_) => self.run_loop(loop_, variables).await,
            None => {
                let mut outcome = self.run_item(variables.clone(), Arc::default()).await;
                result::sort_fields(&mut outcome.values, &[]);
                self.register(&mut outcome, &variables, None);
                outcome
            }
        }
    }

    /// Whether a `meta` task's conditions hold. If not, reports it as skipped.
    pub fn admits_meta(&self, otherwise: &str) -> Result<bool> {
        let context = self.context(self.with_connection_defaults(self.variables(&self.host)?, None));
        if self.false_condition(&context)?.is_none() {
            return Ok(true);
        }
        let values = result::skipped(otherwise);
        self.batch().run.project.events.say(2, format!("META: {otherwise}"));
        self.emit(Event::Finished(self.report(&ItemOutcome { values, ..ItemOutcome::default() })));
        Ok(false)
    }

    /// Reports a failure that came after the task had run, such as that of the file it includes.
    pub fn report_failure(
        batch: &Arc<SerialBatch>,
        task: &Arc<Task>,
        host: &HostName,
        error: Diagnostic,
    ) -> Result<()> {
        let (prepared, _) = PreparedTask::new(batch, task, host)?;
        let executor = Self::new(&prepared, host);
        executor.emit(Event::Finished(executor.report(&ItemOutcome::failure(error))));
        Ok(())
    }

    pub fn task(&self) -> &Task {
        &self.prepared.task
    }

    pub fn batch(&self) -> &Arc<SerialBatch> {
        &self.prepared.batch
    }

    fn emit(&self, event: Event) {
        self.batch().run.project.events.emit(event);
    }

    /// The task's variables as `host` has them, which is this host or its delegate.
    pub fn variables(&self, host: &HostName) -> Result<Variables> {
        let mut site = self.prepared.site.clone();
        site.task = Some(Arc::new(self.clone()));
        let project = &self.batch().run.project;
        let variables = project.variables.for_host(host, self.prepared.layers.clone(), site)?;
        project.playbooks.with_variable_files(&self.task().level, variables)
    }

    pub fn context(&self, variables: Variables) -> Context {
        self.batch().run.project.templar.context(Arc::new(variables))
    }

    fn keywords<'a>(&'a self, context: &'a Context) -> Keywords<'a> {
        Keywords { level: &self.task().level, context }
    }

    /// The first `when` that does not hold.
    fn false_condition(&self, context: &Context) -> Result<Option<Value>> {
        for condition in self.task().conditions() {
            let unmet = context.unmet(condition).map_err(|error| error.at(self.task().origin.as_ref()))?;
            if unmet.is_some() {
                return Ok(unmet);
            }
        }
        Ok(None)
    }

    /// Whether every condition of `until`, `failed_when` or the like holds.
    fn all_hold(&self, conditions: &Value, context: &Context) -> Result<bool> {
        for condition in conditions.one_or_many() {
            if !context.condition(condition).map_err(|error| error.at(self.task().origin.as_ref()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The variables with a result in them, under its registered name and as `_task`.
    fn with_result(&self, variables: &Variables, result: &Map, loop_result: Option<&Map>) -> Variables {
        let mut layer = Map::new();
        let whole = || Value::from(loop_result.unwrap_or(result).clone());
        match self.task().own(Keyword::Register).map(|register| &register.value) {
            Some(Value::Map(projections)) => layer.extend(projections.iter().map(|(name, expression)| {
                (name.clone(), expression.to_text().derive(format!("{{{{ {expression} }}}}")).into())
            })),
            Some(name) => layer.set(name, result.clone()),
            None => {}
        }
        if self.prepared.reads_task {
            let mut task = Map::new().with("result", result.clone()).with("polymorphic_result", whole());
            task.extend(loop_result.map(|_| ("loop_result".into(), whole())));
            layer.set("_task", task);
        }
        variables.clone().with(Layer::new(Precedence::Item, layer))
    }

    /// Fills in what `register` sets. `last_item` is given when the outcome sums up a loop.
    fn register(&self, outcome: &mut ItemOutcome, variables: &Variables, last_item: Option<&Map>) {
        let Some(register) = self.task().own(Keyword::Register) else { return };
        let Value::Map(projections) = &register.value else {
            outcome.registered.set(&register.value, outcome.values.clone());
            return;
        };
        let whole = outcome.values.clone();
        let context =
            self.context(self.with_result(variables, last_item.unwrap_or(&whole), last_item.map(|_| &whole)));
        let had_failed = outcome.values.flag("failed");
        for (name, expression) in projections.iter() {
            match expression.as_text().map_or_else(|| Ok(expression.clone()), |text| context.expression(text))
            {
                Ok(value) => outcome.registered.set(name, value),
                Err(error) => {
                    outcome.fail(error.note(format!("in the registered variable `{name}`"), name.origin()))
                }
            }
        }
        if !had_failed {
            self.forgive(outcome, &context);
        }
    }
}
