//! Calls a module, built in or bridged, within `timeout` and `async`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::item::{ItemContext, ItemOutcome};
use super::{TaskExecutor, result};
use crate::bridge::{self, Deadline};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Event;
use crate::executor::wrong_machine::Watch;
use crate::host::note_disturbance;
use crate::modules::{self, ModuleContext, TaskResult};
use crate::playbook::{FREE_FORM, Keyword};
use crate::plugins::{Action, External, Plugin};
use crate::template::Context;
use crate::value::{Map, Value};

/// A job is first asked sooner than `poll` says, since asking costs little.
const FIRST_POLL: Duration = Duration::from_millis(50);

/// Everything that stays the same from one attempt to the next.
#[derive(Clone)]
pub struct Call {
    action: Arc<Action>,
    arguments: Map,
    keywords: bridge::Keywords,
    task: ModuleContext,
    timeout: u64,
    poll: u64,
    delegate_facts: bool,
}

impl Call {
    /// One of Ansible's modules has listed its arguments itself.
    pub(super) fn add_invocation(&self, result: &mut Map) {
        if let (true, Some(builtin)) = (self.task.shows_invocation, self.action.builtin()) {
            result
                .entry("invocation".into())
                .or_insert_with(|| builtin.spec().invocation(&self.arguments).into());
        }
    }
}

impl TaskExecutor {
    /// A templated action may differ from host to host and from item to item.
    fn action(&self, context: &Context) -> Result<Arc<Action>> {
        let written = &self.task().action;
        if let Some(action) = &self.prepared.action
            && !written.is_template()
        {
            return Ok(Arc::clone(action));
        }
        let name = context.render(&written.into())?.to_text();
        let action = self.batch().run.project.plugins.action(&name, &self.prepared.collections);
        action.map_err(|error| error.at(written.origin()))
    }

    pub(super) fn call(&self, pass: &ItemContext<'_>) -> Result<Call> {
        let (run, context) = (&self.batch().run, &pass.context);
        let (project, keywords) = (&run.project, self.keywords(context));
        let action = self.action(context)?;
        let (name, builtin, takes_text) = (&action.written, action.builtin(), action.takes_text());
        let raw = self.gather_arguments(name, takes_text, context)?;
        if raw.contains_key(FREE_FORM)
            && builtin.is_some_and(|builtin| !builtin.takes_free_form())
            && !takes_text
        {
            return Err(Diagnostic::new(format!(
                "`{name}` does not support raw params, only `key=value` words"
            ))
            .hint("put a value that has spaces in quotes"));
        }
        let timeout = keywords.count(Keyword::Timeout)?.unwrap_or(project.settings.task_timeout);
        let is_raw = |name: &str| action.spec.is_expression(name);
        let arguments =
            Deadline::after(timeout).limits(|| self.render_arguments(raw.clone(), context, is_raw))?;
        let environment: Vec<_> = self
            .environment(context)?
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let needs_host = !action.spec.controller;
        let target = if needs_host { self.target(pass)? } else { self.controller() };
        let outlook = (needs_host && pass.delegate.is_none())
            .then(|| self.outlook.get_or_init(|| self.outlook(pass.variables)).clone());
        let task = ModuleContext {
            host: run
                .connections
                .host(&target)
                .with_environment(environment.clone())
                .with_outlook(outlook.flatten()),
            host_name: Arc::clone(&self.host),
            template: context.clone(),
            loader: Arc::clone(&project.loader),
            settings: Arc::clone(&project.settings),
            policy: project.policy.clone(),
            events: project.events.clone(),
            check_mode: keywords.flag(Keyword::CheckMode)?.unwrap_or(project.settings.check),
            diff: keywords.flag(Keyword::Diff)?.unwrap_or(project.settings.diff),
            no_log: pass.no_log,
            verbosity: project.settings.verbosity,
            shows_invocation: needs_host && project.shows_invocation(self.task(), context)?,
            result_is_used: self.prepared.reads_task
                || self.task().own(Keyword::Register).is_some()
                || project.settings.verbosity > 0,
            async_limit: keywords.count(Keyword::Async)?.filter(|seconds| *seconds > 0),
            origin: self.task().origin.clone(),
            raw_args: raw.into(),
            info: Arc::clone(&self.prepared.info),
            connections: run.connections.clone(),
            module_defaults: Arc::new(Self::new(&self.prepared, &self.host)),
            resolver: Arc::clone(&project.plugins) as _,
        };
        Ok(Call {
            timeout,
            poll: keywords.count(Keyword::Poll)?.unwrap_or(project.settings.poll_interval),
            delegate_facts: keywords.flag(Keyword::DelegateFacts)?.unwrap_or_default(),
            action,
            arguments,
            keywords: bridge::Keywords {
                delegate_to: pass.delegate.as_ref().map(|delegate| Arc::clone(&delegate.name).into()),
                machine: pass.delegate.as_ref().map_or(context, |delegate| &delegate.context).clone(),
                environment,
            },
            task,
        })
    }

    /// An error here is final: `failed_when` and `until` do not see it.
    pub(super) async fn invoke(&self, call: &Call, pass: &ItemContext<'_>) -> Result<ItemOutcome> {
        let deadline = Deadline::after(call.timeout);
        let running = deadline.limits_future(self.run_watched(call));
        let returned = match call.timeout {
            0 => running.await,
            seconds => match tokio::time::timeout(Duration::from_secs(seconds), running).await {
                Ok(returned) if returned.is_ok() || !deadline.has_passed() => returned,
                _ => return Ok(ItemOutcome::timed_out(seconds)),
            },
        };
        let mut returned = match returned {
            Ok(returned) => returned,
            Err(error) if matches!(error.kind, Kind::Unreachable | Kind::Undefined | Kind::FileNotFound) => {
                return Err(error);
            }
            Err(error) if call.action.builtin().is_none() => return Err(error),
            Err(error) => return Ok(ItemOutcome::failure(error)),
        };
        for effect in &returned.effects {
            if let Some(changed) = self.batch().change_inventory(effect, &self.host)? {
                returned.changed = changed;
            }
        }
        let owner = pass.delegate.as_ref().filter(|_| call.delegate_facts).map(|delegate| &delegate.name);
        Ok(ItemOutcome {
            values: result::of_module(returned.to_values()),
            diff: if call.task.diff { returned.diff } else { Vec::new() },
            always_show: returned.always_show,
            is_final: returned.is_final,
            effects: returned.effects.into_iter().map(|effect| (owner.cloned(), effect)).collect(),
            ..ItemOutcome::default()
        })
    }

    /// Runs the module, keeping track of which machine has which file.
    async fn run_watched(&self, call: &Call) -> Result<TaskResult> {
        let watch = Watch::start(self, &call.action, &call.arguments, &call.task).await?;
        let arguments = watch.borrowed_source().map(|source| call.arguments.clone().with("src", source));
        let redirected = arguments.map(|arguments| Box::new(Call { arguments, ..call.clone() }));
        let outcome = self.run_module(redirected.as_deref().unwrap_or(call)).await;
        watch.finish(outcome).await
    }

    async fn run_module(&self, call: &Call) -> Result<TaskResult> {
        let Some(limit) = call.task.async_limit else {
            return self.run_once(call, &call.action.plugin).await;
        };
        if call.task.check_mode {
            return Err(Diagnostic::new("check mode and async cannot be used on same task."));
        }
        let starter = match &call.action.plugin {
            Plugin::Builtin(builtin) if builtin.spec().controller => {
                return Err(Diagnostic::new(format!(
                    "`{}` runs on the controller, so it cannot be `async`",
                    call.action.written
                )));
            }
            Plugin::Builtin(builtin) if !builtin.spec().starts_jobs => match self.python_fallback(call) {
                Ok(twin) => Plugin::External(twin),
                Err(missing) => {
                    return Err(
                        missing.note(format!("`async` on `{}` needs Python", call.action.written), None)
                    );
                }
            },
            module => module.clone(),
        };
        let started = self.run_once(call, &starter).await?;
        match started.fields.get("ansible_job_id") {
            Some(job) if call.poll > 0 && !started.is_failed() => self.await_job(job, limit, call).await,
            _ => Ok(started),
        }
    }

    async fn await_job(&self, job: &Value, limit: u64, call: &Call) -> Result<TaskResult> {
        let task = ModuleContext { async_limit: None, ..call.task.clone() };
        let status =
            modules::find("async_status").ok_or_else(|| Diagnostic::new("`async_status` is missing"))?;
        let ask = |mode: &str| status.run(Map::new().with("jid", job).with("mode", mode), &task);
        let (started, interval) = (Instant::now(), Duration::from_secs(call.poll));
        let mut pause = FIRST_POLL;
        let outcome = loop {
            tokio::time::sleep(pause).await;
            let outcome = ask("status").await?;
            if outcome.fields.flag("finished") || outcome.is_failed() {
                ask("cleanup").await?;
                break outcome;
            }
            if started.elapsed().as_secs() > limit {
                break TaskResult::failed(format!(
                    "async task did not complete within the requested time - {limit}s"
                ));
            }
            if pause == interval && !task.no_log {
                self.emit(Event::AsyncPolled {
                    host: Arc::clone(&self.host),
                    job: job.to_string(),
                    result: outcome.to_values(),
                });
            }
            pause = interval.min(pause * 2);
        };
        self.emit(Event::AsyncEnded {
            host: Arc::clone(&self.host),
            job: job.to_string(),
            failed: outcome.is_failed(),
        });
        Ok(outcome)
    }

    /// A built-in that lacks a parameter hands the task to the real module.
    async fn run_once(&self, call: &Call, module: &Plugin) -> Result<TaskResult> {
        let external = match module {
            Plugin::External(external) => Arc::clone(external),
            Plugin::Builtin(builtin) => match builtin.run(call.arguments.clone(), &call.task).await {
                Err(error) if error.kind == Kind::Unsupported => {
                    self.python_fallback(call).map_err(|missing| error.note(&missing.message, None))?
                }
                outcome => return outcome,
            },
        };
        let bridge = &self.batch().run.project.bridge;
        let outcome = bridge.run_module(&external, call.arguments.clone(), &call.task, &call.keywords).await;
        // An action plugin may have done anything on the controller.
        note_disturbance();
        outcome
    }

    fn python_fallback(&self, call: &Call) -> Result<Arc<External>> {
        let project = &self.batch().run.project;
        let twin = call.action.python_fallback(&self.prepared.collections);
        project.bridge.missing(&twin).map_or(Ok(twin), Err)
    }
}
