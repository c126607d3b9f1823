//! `loop`, `with_*` and `loop_control`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::item::{ItemContext, ItemOutcome};
use super::reporting::CENSORED_LABEL;
use super::{TaskExecutor, result};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Event, Item};
use crate::executor::HostName;
use crate::host;
use crate::playbook::Loop;
use crate::project::{LoopVariables, loop_option, to_number};
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, Variables};
use crate::yaml;

struct Control {
    items: Value,
    variables: LoopVariables,
    label: Option<Value>,
    pause: Duration,
    break_when: Option<Value>,
}

/// What the items so far have come to.
#[derive(Default)]
struct Tally {
    results: Vec<Value>,
    whole: ItemOutcome,
    has_unforgiven: bool,
    first_machine: Option<HostName>,
}

impl TaskExecutor {
    pub(super) async fn run_loop(&self, loop_: &Loop, mut variables: Variables) -> ItemOutcome {
        let context = self.context(self.with_connection_defaults(variables.clone(), None));
        let control = match self.control(loop_, &context) {
            Ok(control) => control,
            Err(error) => return self.without_items(error.at(loop_.origin.as_ref()), &variables, context),
        };
        let no_log = self.prepared.may_hide && self.no_log(&context).unwrap_or(control.items.is_truthy());
        drop(context);
        let mut tally = Tally::default();
        if control.pause.is_zero() && control.break_when.is_none() && self.items_are_independent(&variables) {
            let items = (0..control.items.one_or_many().len())
                .map(|index| self.pass(index, &control, &variables).boxed());
            host::in_order(items, |(outcome, label)| self.tally(&mut tally, outcome, label, &control)).await;
        } else {
            variables = self.one_by_one(&control, variables, &mut tally).await;
        }
        let mut whole = tally.whole;
        whole.values = result::of_loop(&tally.results);
        if whole.values.flag("failed") {
            whole.effects.clear();
        }
        whole.is_forgiven = !tally.has_unforgiven;
        whole.no_log |= no_log;
        whole.sums_up_loop = true;
        self.register(
            &mut whole,
            &variables,
            Some(tally.results.last().and_then(Value::as_map).unwrap_or(&Map::new())),
        );
        whole
    }

    /// An undefined list is forgiven when the conditions do not hold.
    fn without_items(&self, error: Diagnostic, variables: &Variables, context: Context) -> ItemOutcome {
        let skipped = self.skipped(&context).ok().flatten().filter(|_| error.kind == Kind::Undefined);
        let pass =
            ItemContext { variables, no_log: self.no_log(&context).unwrap_or(true), context, delegate: None };
        let mut outcome = self.conclude(skipped.unwrap_or_else(|| ItemOutcome::failure(error)), pass);
        self.register(&mut outcome, variables, None);
        outcome
    }

    /// Each item sees what the earlier ones set and registered.
    async fn one_by_one(&self, control: &Control, mut variables: Variables, tally: &mut Tally) -> Variables {
        let mut previous: Option<Map> = None;
        for index in 0..control.items.one_or_many().len() {
            if index > 0 && !control.pause.is_zero() {
                tokio::time::sleep(control.pause).await;
            }
            let (mut outcome, label) = match &previous {
                Some(result) => self.pass(index, control, &self.after(&variables, result, tally)).await,
                None => self.pass(index, control, &variables).await,
            };
            variables = self.with_effects(variables, &outcome.effects);
            let breaks = self.breaks(index, control, &variables, &mut outcome, tally);
            previous = Some(outcome.values.clone());
            self.tally(tally, outcome, label, control);
            if breaks {
                break;
            }
        }
        variables
    }

    fn after(&self, variables: &Variables, result: &Map, tally: &Tally) -> Variables {
        let so_far = self.prepared.reads_task.then(|| result::of_loop(&tally.results));
        self.with_result(variables, result, so_far.as_ref())
    }

    fn breaks(
        &self,
        index: usize,
        control: &Control,
        variables: &Variables,
        outcome: &mut ItemOutcome,
        tally: &Tally,
    ) -> bool {
        let Some(conditions) = &control.break_when else { return false };
        let variables = self
            .after(variables, &outcome.values, tally)
            .with(Layer::new(Precedence::Item, control.variables_of(index)));
        match self.all_hold(conditions, &self.context(variables)) {
            Ok(holds) => {
                outcome.values.set("break_when_result", holds);
                holds
            }
            Err(error) => {
                outcome.fail(error);
                true
            }
        }
    }

    /// Runs one item, and gives its label too.
    async fn pass(&self, index: usize, control: &Control, variables: &Variables) -> (ItemOutcome, Value) {
        let item = Arc::new(control.variables_of(index));
        let variables = variables.clone().with(Layer::new(Precedence::Item, Arc::clone(&item)));
        let mut outcome = self.run_item(variables.clone(), Arc::clone(&item)).await;
        outcome.values.update(&item);
        let label = match &control.label {
            _ if outcome.no_log => Some(CENSORED_LABEL.into()),
            Some(label) => self.context(variables).render(label).ok(),
            None => None,
        };
        (outcome, label.or_else(|| item.get(control.variables.item.as_str()).cloned()).unwrap_or_default())
    }

    fn tally(&self, tally: &mut Tally, mut outcome: ItemOutcome, label: Value, control: &Control) {
        let index = control.variables.index.as_deref().unwrap_or_default();
        result::sort_fields(&mut outcome.values, &[&control.variables.item, index, "ansible_loop"]);
        let mut report = self.report(&outcome);
        // Ansible knows the address of the first item's delegate only.
        let name = outcome.delegate.as_ref().map_or(&self.host, |delegate| &delegate.name);
        if tally.first_machine.get_or_insert_with(|| Arc::clone(name)) != name {
            report.delegate = outcome.delegate.as_ref().map(|delegate| delegate.label(false));
        }
        outcome.includes.iter_mut().for_each(|request| request.label = Some(label.clone()));
        report.item = Some(Item { label, variable: Arc::clone(control.variables.item.shared()) });
        self.emit(Event::Finished(report));

        tally.has_unforgiven |=
            (outcome.values.flag("failed") || outcome.values.flag("unreachable")) && !outcome.is_forgiven;
        tally.results.push(outcome.values.into());
        let whole = &mut tally.whole;
        whole.no_log |= outcome.no_log;
        whole.delegate = outcome.delegate;
        whole.effects.append(&mut outcome.effects);
        whole.includes.append(&mut outcome.includes);
        outcome.notify.retain(|name| !whole.notify.contains(name));
        whole.notify.append(&mut outcome.notify);
    }

    fn control(&self, loop_: &Loop, context: &Context) -> Result<Control> {
        let written = |option| loop_option(self.task(), option);
        let pause = written("pause").map(|value| context.render(value)).transpose()?;
        let pause = pause.as_ref().and_then(to_number).unwrap_or_default();
        Ok(Control {
            items: items(loop_, context)?,
            variables: LoopVariables::of(self.task(), context)?,
            label: written("label").cloned(),
            pause: Duration::try_from_secs_f64(pause).unwrap_or_default(),
            break_when: written("break_when")
                .filter(|conditions| !conditions.one_or_many().is_empty())
                .cloned(),
        })
    }
}

impl Control {
    fn variables_of(&self, index: usize) -> Map {
        self.variables.for_item(&self.items, index)
    }
}

/// Always a list.
fn items(loop_: &Loop, context: &Context) -> Result<Value> {
    if let Some(lookup) = &loop_.lookup {
        return context.lookup(lookup, &loop_.source).map(Value::from);
    }
    let items = context.render(&loop_.source)?;
    if items.as_list().is_some() {
        return Ok(items);
    }
    let was_templated = loop_.source.as_text().is_some_and(Text::is_template);
    if let Some(list @ Value::List(_)) =
        items.as_str().filter(|text| was_templated && text.starts_with('[')).and_then(yaml::literal::parse)
    {
        let what = "this loop is text that is shaped like a list";
        let (origin, modern) = (loop_.origin.as_ref(), "build a list, or add `| from_yaml`");
        context.policy().old_syntax_in(context.site().forgiven, origin, what, modern)?;
        return Ok(list);
    }
    Err(Diagnostic::new(format!("The `loop` value must resolve to a 'list', not '{}'.", items.type_name()))
        .hint("for a mapping, add `| dict2items`; for a lookup, use `query`"))
}
