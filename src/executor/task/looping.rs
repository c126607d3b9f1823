//! `loop`, `with_*` and `loop_control`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::executor::TaskExecutor;
use super::loop_summary::{LoopSummary, SharedSummary};
use super::register::Progress;
use super::reporting::CENSORED_LABEL;
use super::{delegation, fields, item, journaling, register, reporting, retrace};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Event, Item, Status};
use crate::executor::HostName;
use crate::executor::optimizer::{EarlyItem, LoopItems, Route};
use crate::journal::{self, EarlierItems};
use crate::modules::{Effect, TaskResult};
use crate::playbook::{Keyword, Loop};
use crate::project::{LoopVariables, loop_option, loop_value, to_number};
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, Variables};
use crate::yaml;

/// With one of these, more happens for an item than one call of its module on the task's host.
const NEEDS_ITS_TURN: [Keyword; 5] =
    [Keyword::Until, Keyword::Retries, Keyword::Async, Keyword::Timeout, Keyword::DelegateTo];

struct LoopControl {
    items: Value,
    variables: LoopVariables,
    label: Option<Value>,
    pause: Duration,
    break_when: Option<Value>,
}

struct RunningLoop<'a> {
    executor: &'a TaskExecutor,
    control: LoopControl,
    /// With what the finished items have set.
    variables: Variables,
    summary: SharedSummary,
    /// The effects and the delegate of the finished items.
    whole: TaskResult,
    last_result: Option<Value>,
    finished: usize,
    has_broken: bool,
    /// Those of `ignore_errors` and `ignore_unreachable` that have held for an item.
    ignoring: Vec<Keyword>,
    first_machine: Option<HostName>,
    /// The results that an earlier run has, by the item's index.
    earlier: HashMap<usize, TaskResult>,
    changes_before: u64,
}

/// Also says whether the result sums up items, which it does unless there is no list.
pub async fn run(executor: &TaskExecutor, loop_: &Loop, variables: Variables) -> (TaskResult, bool) {
    let context = executor.context(delegation::with_connection_defaults(executor, variables.clone(), None));
    let (control, is_repeatable) =
        executor.scope.is_repeatable(|| LoopControl::of(executor, loop_, &context));
    let mut control = match control {
        Ok(control) => control,
        Err(error) => {
            return (without_items(executor, error.at(loop_.origin.as_ref()), &variables, &context), false);
        }
    };
    let mut earlier = HashMap::new();
    if let Some(EarlierItems { list, results, .. }) = journaling::earlier_items(executor, &control.items) {
        (control.items, earlier) = (list, results);
    }
    if !is_repeatable && !executor.is_repeating {
        executor.run().journal.listed(
            &executor.host,
            &executor.prepared.task,
            &control.items,
            executor.scope.reads(),
        );
    }
    // `no_log` may depend on the item, and then it cannot be rendered here.
    let no_log = executor.scope.no_log() && executor.no_log(&context).unwrap_or(control.items.is_truthy());
    drop(context);
    let summary = SharedSummary::new(LoopSummary::new(is_read(executor)).into());
    let executor = &executor.in_loop(&summary);
    let mut running = RunningLoop {
        executor,
        control,
        variables,
        summary,
        whole: TaskResult { no_log, ..TaskResult::default() },
        last_result: None,
        finished: 0,
        has_broken: false,
        ignoring: Vec::new(),
        first_machine: None,
        earlier,
        changes_before: executor.scope.changes(),
    };
    executor.run().optimizer.run_loop(&mut running).await;
    (running.into_result(), true)
}

/// Whether anything will see the items' results after a loop that succeeds.
fn is_read(executor: &TaskExecutor) -> bool {
    let has = |keyword| executor.task().level.settings(keyword).next().is_some();
    has(Keyword::Register) || has(Keyword::Debugger) || executor.project().events.wants_whole_results()
}

fn without_items(
    executor: &TaskExecutor,
    error: Diagnostic,
    variables: &Variables,
    context: &Context,
) -> TaskResult {
    // An undefined list is no error in a task that would be skipped.
    let mut result = if error.kind == Kind::Undefined
        && let Ok(Some(skipped)) = item::skipped(executor, context)
    {
        skipped
    } else {
        fields::failure(error)
    };
    result.no_log = executor.no_log(context).unwrap_or(true);
    // The list's own error is the one to report.
    result.delegate =
        delegation::delegate(executor, variables, &Arc::default()).ok().flatten().map(|it| it.shown);
    register::apply_ignore_errors(&mut result, executor, context);
    register::require_plain_switch(&mut result, executor);
    register::add_to(&mut result, executor, variables, None);
    result
}

impl LoopItems for RunningLoop<'_> {
    fn remaining(&self) -> usize {
        if self.has_broken { 0 } else { self.control.items.one_or_many().len() - self.finished }
    }

    fn run_next(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(result) = self.earlier.get(&self.finished).cloned() {
                let repeated = retrace::repeat_effects(self.executor, &result.effects);
                return self.finish_next(repeated.map_or_else(fields::failure, |()| result));
            }
            if self.finished > 0 && !self.control.pause.is_zero() {
                tokio::time::sleep(self.control.pause).await;
            }
            let item = self.loop_variables(0);
            let result = item::run(self.executor, self.variables_of(&item), item, self.finished).await;
            self.finish_next(result);
        })
    }

    fn start_early(&self, ahead: usize, route: Route) -> Option<EarlyItem> {
        if !self.may_start_early() || self.earlier.contains_key(&(self.finished + ahead)) {
            return None;
        }
        let (executor, scope, item) =
            (self.executor.clone(), self.executor.scope.early(), self.loop_variables(ahead));
        let known = self.variables_of(&item).in_scope(scope.clone());
        let pending = known.clone().with_pending(register::names(executor.task()));
        self.try_verdicts(&executor.context(pending.clone()));
        let variables = if ahead == 0 { known } else { pending };
        let index = self.finished + ahead;
        let work =
            Box::pin(async move { item::run_by(Some(route), &executor, variables, item, index).await });
        Some(EarlyItem { scope, work })
    }

    fn finish_next(&mut self, mut result: TaskResult) {
        let item = self.loop_variables(0);
        result.fields.update(&item);
        let label = self.label(&mut result, &item);
        self.variables = register::with_effects(self.variables.clone(), &result.effects);
        self.apply_break_when(&mut result, &item);
        let names = &self.control.variables;
        fields::sort(
            &mut result.fields,
            &[&names.item, names.index.as_deref().unwrap_or_default(), "ansible_loop"],
        );
        let values = Arc::new(result.to_values());
        if let Some(invocation) = result.invocation.take() {
            self.executor.project().templar.withhold_invocation(&values, invocation);
        }
        if self.earlier.remove(&self.finished).is_none() && !self.executor.is_repeating {
            let (executor, value) =
                (self.executor, item.get(self.control.variables.item.as_str()).unwrap_or(&Value::Null));
            // What an interrupted item gives is no result.
            if self.has_left_a_trace() && executor.scope.cancellation().check().is_ok() {
                executor.run().journal.item_finished(
                    &executor.host,
                    &executor.prepared.task,
                    &journal::Item { value: value.clone(), index: self.finished },
                    &result,
                    &values,
                );
            }
            self.report(&result, &label);
        }
        self.note_ignoring(&result, &item);
        self.summary.lock().add(result.status, result.changed, Arc::clone(&values).into());
        self.last_result = Some(values.into());
        self.finished += 1;
        self.whole.no_log |= result.no_log;
        self.whole.delegate = result.delegate;
        for mut effect in result.effects {
            match (self.whole.effects.last_mut(), &mut effect) {
                // A loop that builds a fact would otherwise keep each stage of it.
                (
                    Some(Effect::SetFacts { variables: earlier, cacheable: false }),
                    Effect::SetFacts { variables, cacheable: false },
                ) => {
                    earlier.update(variables);
                    continue;
                }
                (_, Effect::Include(request)) => request.label = Some(label.clone()),
                _ => {}
            }
            self.whole.effects.push(effect);
        }
    }
}

impl RunningLoop<'_> {
    fn loop_variables(&self, ahead: usize) -> Arc<Map> {
        Arc::new(self.control.variables.for_item(&self.control.items, self.finished + ahead))
    }

    /// An item sees the result of the one before it, under the registered name.
    fn variables_of(&self, item: &Arc<Map>) -> Variables {
        let (task, variables) = (self.executor.task(), self.variables.clone());
        let variables = match self.last_result.clone() {
            Some(last) => {
                register::with_result(task, variables, last, Progress::Between(Arc::clone(&self.summary)))
            }
            None => register::before_any_result(variables),
        };
        variables.with(Layer::new(Precedence::Item, Arc::clone(item)))
    }

    /// The item's variables once it has a result of its own.
    fn variables_after(&self, result: &TaskResult, item: &Arc<Map>) -> Variables {
        let (values, progress) = (result.to_values().into(), Progress::of_unfinished(result, self.executor));
        register::with_result(self.executor.task(), self.variables.clone(), values, progress)
            .with(Layer::new(Precedence::Item, Arc::clone(item)))
    }

    /// The items of a `set_fact` set nothing unless all succeed, so they can run again unless one ran a program.
    fn has_left_a_trace(&self) -> bool {
        self.executor.prepared.info.builtin != Some("set_fact")
            || self.executor.scope.changes() != self.changes_before
    }

    fn may_start_early(&self) -> bool {
        let (task, action) = (self.executor.task(), self.executor.prepared.action.as_ref());
        !task.action.is_template()
            && action.is_some_and(|action| action.spec.sets_no_variables)
            && NEEDS_ITS_TURN.iter().all(|keyword| task.level.settings(*keyword).next().is_none())
            && self.executor.project().settings.task_timeout == 0
            && self.control.pause.is_zero()
            && self.control.break_when.is_none()
    }

    /// Evaluates all that is evaluated after an item's module, by when later items may have acted too.
    /// Only whether this defers the item is of interest.
    fn try_verdicts(&self, context: &Context) {
        let executor = self.executor;
        for conditions in [Keyword::ChangedWhen, Keyword::FailedWhen]
            .map(|it| executor.conditions(it))
            .into_iter()
            .flatten()
        {
            _ = executor.all_hold(conditions, context);
        }
        for keyword in [Keyword::IgnoreErrors, Keyword::IgnoreUnreachable] {
            _ = executor.keywords(context).value(keyword);
        }
        if let Some(label) = &self.control.label {
            _ = context.render(label);
        }
    }

    /// It sees the item's own result under the registered name.
    fn label(&self, result: &mut TaskResult, item: &Arc<Map>) -> Value {
        if result.no_log {
            return CENSORED_LABEL.into();
        }
        if let Some(label) = self.control.label.as_ref().filter(|label| label.is_truthy()) {
            let variables = self.variables_after(result, item);
            match self.executor.context(variables).render(label) {
                Ok(label) => return label,
                Err(error) => {
                    let warning = error.note("so the item itself is its label", None);
                    let earlier = result.fields.get("warnings").map_or(&[][..], Value::one_or_many);
                    let all = Value::list(earlier.iter().cloned().chain([(&warning.message).into()]));
                    result.fields.set("warnings", all);
                    self.executor.scope.warn(warning);
                }
            }
        }
        item.get(self.control.variables.item.as_str()).cloned().unwrap_or_default()
    }

    fn apply_break_when(&mut self, result: &mut TaskResult, item: &Arc<Map>) {
        let Some(conditions) = &self.control.break_when else { return };
        let context = self.executor.context(self.variables_after(result, item));
        let verdict = self.executor.all_hold(conditions, &context);
        self.has_broken = verdict != Ok(false);
        match verdict {
            Ok(holds) => result.fields.set("break_when_result", holds),
            Err(error) => {
                // Ansible has finished the item's result by now, and adds no message to it.
                let has_message = result.fields.contains_key("msg");
                fields::fail_condition(result, "break_when", error);
                if !has_message {
                    result.fields.take("msg");
                }
                register::apply_ignore_errors(result, self.executor, &context);
            }
        }
    }

    /// One item for which `ignore_errors` holds excuses the whole loop, even if that item did not fail.
    fn note_ignoring(&mut self, result: &TaskResult, item: &Arc<Map>) {
        for keyword in [Keyword::IgnoreErrors, Keyword::IgnoreUnreachable] {
            if self.ignoring.contains(&keyword)
                || self.executor.task().level.settings(keyword).next().is_none()
            {
                continue;
            }
            let holds = if register::excusing(result.status) == Some(keyword) {
                result.is_ignored
            } else {
                // An item that has nothing to excuse does not fail over the keyword.
                let context = self.executor.context(self.variables_of(item));
                result.status != Status::Skipped
                    && self.executor.keywords(&context).flag(keyword) == Ok(Some(true))
            };
            self.ignoring.extend(holds.then_some(keyword));
        }
    }

    fn report(&mut self, result: &TaskResult, label: &Value) {
        let mut report = reporting::report(self.executor, result);
        // Ansible knows the address of the first item's delegate only.
        let machine = result.delegate.as_ref().map_or(&self.executor.host, |delegate| &delegate.name);
        if self.first_machine.get_or_insert_with(|| Arc::clone(machine)) != machine
            && let Some(delegate) = &mut report.delegate
        {
            delegate.address = None;
        }
        report.item =
            Some(Item { label: label.clone(), variable: Arc::clone(self.control.variables.item.shared()) });
        self.executor.run().emit(Event::Finished(report));
    }

    fn into_result(self) -> TaskResult {
        let summary = self.summary.lock();
        let TaskResult { status, changed, fields, .. } = summary.final_result();
        let is_ignored = register::excusing(status).is_some_and(|keyword| self.ignoring.contains(&keyword));
        let mut whole = TaskResult { status, changed, fields, is_ignored, ..self.whole };
        drop(summary);
        // The expressions of `register` still see the last item.
        let mut variables = self.variables;
        if let Some(last) = self.finished.checked_sub(1) {
            variables.push(Layer::new(
                Precedence::Item,
                self.control.variables.for_item(&self.control.items, last),
            ));
        }
        let last_item = self.last_result.unwrap_or_else(|| Map::new().into());
        register::add_to(&mut whole, self.executor, &variables, Some(last_item));
        whole
    }
}

impl LoopControl {
    fn of(executor: &TaskExecutor, loop_: &Loop, context: &Context) -> Result<Self> {
        let written = |option| loop_option(executor.task(), option);
        let pause = written("pause").map(|value| context.render(value)).transpose()?;
        let pause = match pause {
            None | Some(Value::Null | Value::Omit) => 0.0,
            Some(pause) => to_number(&pause).ok_or_else(|| {
                Diagnostic::new(format!("`pause` must be a number of seconds, not {pause:?}"))
                    .at(written("pause").and_then(Value::origin))
            })?,
        };
        Ok(Self {
            items: items(loop_, context)?,
            variables: LoopVariables::of(executor.task(), context)?,
            label: written("label").cloned(),
            pause: Duration::try_from_secs_f64(pause).unwrap_or(Duration::ZERO),
            break_when: written("break_when")
                .filter(|conditions| !conditions.one_or_many().is_empty())
                .cloned(),
        })
    }
}

/// Always a list.
fn items(loop_: &Loop, context: &Context) -> Result<Value> {
    let items = loop_value(loop_, context)?;
    if items.as_list().is_some() {
        return Ok(items);
    }
    if loop_.source.as_text().is_some_and(Text::is_template)
        && let Some(text) = items.as_str().filter(|text| text.starts_with('['))
        && let Some(list @ Value::List(_)) = yaml::literal::parse(text)
    {
        let what = "this loop is text that is shaped like a list";
        context.task_scope().old_usage(loop_.origin.as_ref(), what, "build a list, or add `| from_yaml`")?;
        return Ok(list);
    }
    Err(Diagnostic::new(format!("The `loop` value must resolve to a 'list', not '{}'.", items.type_name()))
        .hint("for a mapping, add `| dict2items`; for a lookup, use `query`"))
}
