//! One pass through a task: the whole of it, or one item of its loop.

use std::sync::Arc;

use super::reporting::CENSORED_LABEL;
use super::target::Delegate;
use super::{TaskExecutor, result};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Diff, notices};
use crate::executor::HostName;
use crate::executor::includes::IncludeRequest;
use crate::modules::Effect;
use crate::playbook::Keyword;
use crate::template::Context;
use crate::value::{Map, Text};
use crate::vars::{Precedence, Variables};

#[derive(Default)]
pub struct ItemOutcome {
    pub values: Map,
    pub error: Option<Diagnostic>,
    pub diff: Vec<Diff>,
    pub always_show: bool,
    /// `failed_when` and `until` do not see it.
    pub is_final: bool,
    pub effects: Vec<(Option<HostName>, Effect)>,
    pub registered: Map,
    pub notify: Vec<Text>,
    pub includes: Vec<IncludeRequest>,
    pub delegate: Option<Delegate>,
    pub no_log: bool,
    pub is_forgiven: bool,
    pub sums_up_loop: bool,
}

impl ItemOutcome {
    pub fn failure(error: Diagnostic) -> Self {
        Self { values: result::of_error(&error), error: Some(error), ..Self::default() }
    }

    pub fn timed_out(seconds: u64) -> Self {
        let mut outcome =
            Self::failure(Diagnostic::new(format!("Task failed: Timed out after {seconds} second(s).")));
        outcome.values.set("timedout", Map::new().with("period", seconds));
        Self { is_final: true, ..outcome }
    }

    /// Fails a result that the module has already filled in.
    pub fn fail(&mut self, error: Diagnostic) {
        result::set_failed(&mut self.values);
        self.values.entry("msg".into()).or_insert_with(|| (&error.message).into());
        self.error = Some(error);
    }
}

/// One item's variables, and where it runs.
pub struct ItemContext<'a> {
    pub variables: &'a Variables,
    pub context: Context,
    pub delegate: Option<Delegate>,
    pub no_log: bool,
}

impl TaskExecutor {
    pub(super) async fn run_item(&self, variables: Variables, item: Arc<Map>) -> ItemOutcome {
        notices::gathering(self.run_pass(variables, item)).await
    }

    async fn run_pass(&self, variables: Variables, item: Arc<Map>) -> ItemOutcome {
        let (delegate, undelegated) = match self.delegate(&variables, &item) {
            Ok(delegate) => (delegate, None),
            Err(error) => (None, Some(error)),
        };
        let variables = self.with_connection_defaults(variables, delegate.as_ref());
        let mut pass = ItemContext {
            context: self.context(variables.clone()),
            variables: &variables,
            delegate,
            no_log: true,
        };
        let outcome = self.run_if_wanted(&mut pass, item, undelegated).await;
        let mut outcome = self.conclude(outcome.unwrap_or_else(ItemOutcome::failure), pass);
        notices::add_to(&mut outcome.values);
        outcome
    }

    pub(super) fn no_log(&self, context: &Context) -> Result<bool> {
        Ok(self.keywords(context).flag(Keyword::NoLog)?.unwrap_or(self.batch().run.project.settings.no_log))
    }

    /// `undelegated` is why `delegate_to` could not be templated.
    async fn run_if_wanted(
        &self,
        pass: &mut ItemContext<'_>,
        item: Arc<Map>,
        undelegated: Option<Diagnostic>,
    ) -> Result<ItemOutcome> {
        let no_log = self.no_log(&pass.context);
        pass.no_log = no_log.as_ref().map_or(true, |no_log| *no_log);
        let skipped = self.skipped(&pass.context)?;
        match (undelegated, &skipped) {
            (Some(error), None) => return Err(error),
            (Some(error), Some(_)) => pass.context.policy().old_syntax_in(
                pass.context.site().forgiven,
                error.origin.as_ref(),
                "`delegate_to` cannot be templated, which now fails even a task that is skipped",
                "add `| default(omit)`",
            )?,
            (None, _) => {}
        }
        if let Some(skipped) = skipped {
            return Ok(skipped);
        }
        no_log?;
        if self.task().is_include() {
            return self.request_include(pass, item);
        }
        let notify = self.keywords(&pass.context).value(Keyword::Notify)?.unwrap_or_default();
        let mut outcome = self.run_attempts(pass).await?;
        let written =
            self.task().level.settings(Keyword::Notify).next().and_then(|setting| setting.origin.clone());
        outcome.notify = notify
            .one_or_many()
            .iter()
            .map(|name| name.to_text().at(name.origin().cloned().or(written.clone())))
            .collect();
        Ok(outcome)
    }

    pub(super) fn skipped(&self, context: &Context) -> Result<Option<ItemOutcome>> {
        Ok(self.false_condition(context)?.map(|condition| ItemOutcome {
            values: result::skipped("Conditional result was False").with("false_condition", condition),
            ..ItemOutcome::default()
        }))
    }

    fn request_include(&self, pass: &ItemContext<'_>, item_variables: Arc<Map>) -> Result<ItemOutcome> {
        // What is applied is templated later, by each task that it reaches.
        let arguments =
            self.render_arguments(Map::clone(&self.task().arguments), &pass.context, |name| name == "apply")?;
        let request =
            IncludeRequest { arguments, item_variables, label: pass.no_log.then(|| CENSORED_LABEL.into()) };
        Ok(ItemOutcome { values: result::plain(), includes: vec![request], ..ItemOutcome::default() })
    }

    pub(super) fn conclude(&self, mut outcome: ItemOutcome, pass: ItemContext<'_>) -> ItemOutcome {
        self.forgive(&mut outcome, &pass.context);
        ItemOutcome { delegate: pass.delegate, no_log: pass.no_log, ..outcome }
    }

    /// Applies `ignore_errors` and `ignore_unreachable`. A failure has no effects, forgiven or not.
    pub(super) fn forgive(&self, outcome: &mut ItemOutcome, context: &Context) {
        let forgiving = match outcome.values.flag("unreachable") {
            true => Some(Keyword::IgnoreUnreachable),
            false => outcome.values.flag("failed").then_some(Keyword::IgnoreErrors),
        };
        if let Some(keyword) = forgiving {
            match self.keywords(context).flag(keyword) {
                Ok(forgiven) => outcome.is_forgiven = forgiven.unwrap_or_default(),
                Err(error) => outcome.fail(error),
            }
            outcome.effects.clear();
        }
    }

    /// The variables once these effects are applied, for the task's own conditions and later items.
    pub(super) fn with_effects(
        &self,
        mut variables: Variables,
        effects: &[(Option<HostName>, Effect)],
    ) -> Variables {
        for (_, effect) in effects.iter().filter(|(delegate, _)| delegate.is_none()) {
            match effect {
                Effect::Facts(facts) => variables.add_facts(facts),
                Effect::SetFacts { variables: set, .. } => variables.update(Precedence::SetFact, set),
                Effect::IncludeVars(included) => variables.update(Precedence::IncludeVars, included),
                _ => {}
            }
        }
        variables
    }
}
