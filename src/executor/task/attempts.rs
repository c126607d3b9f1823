//! Judges a module's result with `changed_when` and `failed_when`, and repeats it with `until`.

use std::time::Duration;

use super::item::{ItemContext, ItemOutcome};
use super::{TaskExecutor, result};
use crate::diagnostic::Result;
use crate::event::{Event, notices};
use crate::playbook::Keyword;
use crate::template::Context;

const DEFAULT_RETRIES: u64 = 3;
const DEFAULT_DELAY_SECONDS: f64 = 5.0;

impl TaskExecutor {
    pub(super) async fn run_attempts(&self, pass: &ItemContext<'_>) -> Result<ItemOutcome> {
        let keywords = self.keywords(&pass.context);
        let until = self
            .task()
            .own(Keyword::Until)
            .map(|until| &until.value)
            .filter(|until| !until.one_or_many().is_empty());
        let retries =
            keywords.count(Keyword::Retries)?.or(until.map(|_| DEFAULT_RETRIES)).unwrap_or_default();
        let call = self.call(pass)?;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut outcome = self.invoke(&call, pass).await?;
            if outcome.is_final {
                return Ok(outcome);
            }
            call.add_invocation(&mut outcome.values);
            notices::add_to(&mut outcome.values);
            if retries > 0 {
                outcome.values.set("attempts", attempt);
            }
            self.judge(&mut outcome, pass);
            let is_done = match until {
                _ if retries == 0 => true,
                Some(until) => self.all_hold(until, &self.context_after(&outcome, pass))?,
                None => !outcome.values.flag("failed"),
            };
            if is_done {
                return Ok(outcome);
            }
            if attempt > retries {
                outcome.values.set("attempts", retries);
                // `failed_when` has the last word, even when the retries run out.
                if !outcome.values.contains_key("failed_when_result") {
                    result::set_failed(&mut outcome.values);
                }
                return Ok(outcome);
            }
            self.report_retry(outcome, pass, retries, attempt);
            let delay = keywords.number(Keyword::Delay)?.unwrap_or(DEFAULT_DELAY_SECONDS);
            tokio::time::sleep(Duration::try_from_secs_f64(delay).unwrap_or(Duration::from_secs(1))).await;
        }
    }

    fn report_retry(&self, mut outcome: ItemOutcome, pass: &ItemContext<'_>, retries: u64, attempt: u64) {
        outcome.values.set("retries", retries + 1);
        let result =
            self.report(&ItemOutcome { no_log: pass.no_log, delegate: pass.delegate.clone(), ..outcome });
        // Older releases counted the retry that is about to start as still left.
        let upcoming = u64::from(pass.context.policy().runs_as_older());
        self.emit(Event::Retrying { result, retries_left: retries - attempt + upcoming });
    }

    fn judge(&self, outcome: &mut ItemOutcome, pass: &ItemContext<'_>) {
        if outcome.values.flag("skipped") {
            return;
        }
        for keyword in [Keyword::ChangedWhen, Keyword::FailedWhen] {
            let Some(conditions) =
                self.task().own(keyword).filter(|setting| !setting.value.one_or_many().is_empty())
            else {
                continue;
            };
            let field = format!("{}_result", keyword.name());
            match self.all_hold(&conditions.value, &self.context_after(outcome, pass)) {
                Ok(holds) => {
                    if keyword == Keyword::ChangedWhen {
                        outcome.values.set("changed", holds);
                    } else {
                        result::suppress_failure(&mut outcome.values);
                        if holds {
                            result::set_failed(&mut outcome.values);
                        }
                        outcome.error.take_if(|_| !holds);
                    }
                    outcome.values.set(field, holds);
                }
                Err(error) => {
                    outcome.values.set(field, &error.message);
                    return outcome.fail(error);
                }
            }
        }
    }

    fn context_after(&self, outcome: &ItemOutcome, pass: &ItemContext<'_>) -> Context {
        self.context(
            self.with_effects(self.with_result(pass.variables, &outcome.values, None), &outcome.effects),
        )
    }
}
