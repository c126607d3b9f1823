//! Everything about a module's call that stays the same from one attempt to the next.

use std::sync::Arc;

use super::arguments::{self, Defaults};
use super::item_context::ItemContext;
use super::target;
use crate::bridge;
use crate::diagnostic::{Diagnostic, Result};
use crate::executor::optimizer::TaskView;
use crate::host::Host;
use crate::modules::{Ends, ModuleContext, TaskResult};
use crate::names::FREE_FORM;
use crate::playbook::Keyword;
use crate::plugins::Action;
use crate::project::{Keywords, bypasses, to_number};
use crate::value::Map;

#[derive(Clone)]
pub struct Call {
    pub action: Arc<Action>,
    pub arguments: Map,
    /// The same, if a callback may read them.
    pub shown_arguments: Option<Arc<Map>>,
    pub keywords: bridge::Keywords,
    pub task: ModuleContext,
    /// In seconds; 0 for no limit.
    pub timeout: u64,
    pub poll: u64,
    pub delegate_facts: bool,
    pub shows_invocation: bool,
}

impl Call {
    pub fn new(item: &ItemContext<'_>) -> Result<Self> {
        let (executor, context) = (item.executor, &item.context);
        let (project, keywords) = (executor.project(), executor.keywords(context));
        let action = action(item)?;
        let raw = project.gather_arguments(executor.task(), &action, context)?;
        if raw.contains_key(FREE_FORM)
            && action.builtin().is_some_and(|builtin| !builtin.takes_free_form())
            && !action.takes_text()
        {
            let message = format!("`{}` does not support raw params, only `key=value` words", action.written);
            return Err(Diagnostic::new(message).hint("put a value that has spaces in quotes"));
        }
        let timeout = timeout(keywords)?.unwrap_or(project.settings.task_timeout);
        let mut arguments = arguments::render(raw.clone(), context, |name| action.spec.is_expression(name))?;
        let environment = arguments::environment(&executor.prepared, context)?;
        let shows_invocation = !action.spec.controller && shows_invocation(item)?;
        let is_registered_loop =
            executor.task().loop_.is_some() && executor.task().own(Keyword::Register).is_some();
        let host = host(item, &action, environment.clone())?;
        if let Some(overlay) = &executor.prepared.overlay {
            if action.is_k8s() {
                overlay.patch_k8s_arguments(&mut arguments, host.is_local(), context)?;
            } else if host.is_local() {
                bypasses(overlay, &action, &arguments, context)
                    .into_iter()
                    .try_for_each(|it| it.refuse(context))?;
            }
        }
        let task = ModuleContext {
            host,
            ends: action.spec.starts_on_controller.then(|| ends(item, &environment)).transpose()?,
            host_name: Arc::clone(&executor.host),
            template: context.clone(),
            loader: Arc::clone(&project.loader),
            settings: Arc::clone(&project.settings),
            scope: item.scope().clone(),
            check_mode: keywords.flag(Keyword::CheckMode)?.unwrap_or(project.settings.check),
            diff: keywords.flag(Keyword::Diff)?.unwrap_or(project.settings.diff),
            verbosity: project.settings.verbosity,
            wants_invocation: shows_invocation || is_registered_loop,
            result_is_used: result_is_used(item),
            async_limit: keywords.count(Keyword::Async)?.filter(|seconds| *seconds > 0),
            origin: executor.task().origin.clone(),
            raw_args: raw.into(),
            info: Arc::clone(&executor.prepared.info),
            edit_locks: Arc::clone(&executor.run().edit_locks),
            module_defaults: Arc::new(Defaults(Arc::clone(&executor.prepared))),
            resolver: Arc::clone(&project.plugins) as _,
        };
        let delegate = item.delegate.as_ref();
        let delegate_facts = keywords.flag(Keyword::DelegateFacts)?.unwrap_or(false);
        // A task that is delegated to its own host has no delegate, but an action plugin can tell.
        let delegate_to = match delegate {
            Some(delegate) => Some(delegate.shown.written.clone()),
            None => keywords.text(Keyword::DelegateTo)?,
        };
        Ok(Self {
            timeout,
            poll: keywords.count(Keyword::Poll)?.unwrap_or(project.settings.poll_interval),
            delegate_facts,
            shows_invocation,
            action,
            shown_arguments: project.events.wants_detail().then(|| Arc::new(arguments.clone())),
            arguments,
            keywords: bridge::Keywords {
                delegate_to: delegate_to.map(|name| name.as_str().into()),
                delegate_facts,
                machine: delegate.map_or(context, |delegate| &delegate.context).clone(),
                environment,
            },
            task,
        })
    }

    /// Lists the arguments in the result if they are asked for. Otherwise they are kept aside only for
    /// an item of a registered loop, where an old playbook may read them.
    pub fn add_invocation(&self, result: &mut TaskResult) {
        if self.action.spec.controller || !self.task.wants_invocation {
            result.invocation = None;
            return;
        }
        // One of Ansible's modules has listed its arguments itself.
        if let (None, Some(builtin)) = (&result.invocation, self.action.builtin()) {
            result.invocation = Some(builtin.spec().invocation(&self.arguments).into());
        }
        if self.shows_invocation
            && let Some(invocation) = result.invocation.take()
        {
            result.fields.set("invocation", invocation);
        }
    }
}

fn timeout(keywords: Keywords<'_>) -> Result<Option<u64>> {
    let is_valid = |seconds: &f64| (0.0..=100_000_000.0).contains(seconds) && seconds.fract() == 0.0;
    keywords.typed(Keyword::Timeout, "int from 0 to 100000000", |value| {
        to_number(value).filter(is_valid).map(|seconds| seconds as u64)
    })
}

/// A templated action may differ from host to host and from item to item.
fn action(item: &ItemContext<'_>) -> Result<Arc<Action>> {
    let (prepared, written) = (&item.executor.prepared, &item.executor.task().action);
    if let Some(action) = &prepared.action
        && !written.is_template()
    {
        return Ok(Arc::clone(action));
    }
    let name = item.context.render(&written.into())?.to_text();
    let action = item.executor.project().plugins.action(&name, &prepared.collections);
    action.map_err(|error| error.at(written.origin()))
}

fn host(item: &ItemContext<'_>, action: &Action, environment: Vec<(String, String)>) -> Result<Host> {
    let (executor, run) = (item.executor, item.executor.run());
    let keywords = executor.keywords(&item.context);
    let (target, view) = match &item.delegate {
        _ if action.spec.controller => (target::controller(&executor.host, keywords), None),
        Some(delegate) => {
            (target::of(&delegate.shown.name, &delegate.context, keywords, &run.project)?, None)
        }
        None => (target::of(&executor.host, &item.context, keywords, &run.project)?, view(item)),
    };
    let host = run.optimizer.host(run.connections.host(&target).with_environment(environment), view);
    Ok(match &item.route {
        Some(route) => route(host, item.scope()),
        None => host,
    })
}

fn ends(item: &ItemContext<'_>, environment: &[(String, String)]) -> Result<Arc<Ends>> {
    let (executor, run) = (item.executor, item.executor.run());
    let keywords = executor.keywords(&item.context);
    let controller = run.connections.host(&target::controller(&executor.host, keywords));
    let controller = run.optimizer.host(controller.with_environment(environment.to_vec()), None);
    let variables = item.delegate.as_ref().map_or(&item.context, |delegate| &delegate.context);
    Ok(Arc::new(Ends {
        controller: controller.in_scope(item.scope()),
        delegate_to: keywords.text(Keyword::DelegateTo)?.filter(|name| !name.is_empty()),
        become_: target::wanted_become(variables, keywords, &run.project)?,
    }))
}

fn view(item: &ItemContext<'_>) -> Option<Arc<TaskView>> {
    let (prepared, run) = (&item.executor.prepared, item.executor.run());
    if prepared.upcoming.is_empty() {
        return None;
    }
    let is_alone = run.state.read().batch.hosts.len() == 1;
    Some(Arc::new(TaskView {
        project: Arc::clone(&run.project),
        host: Arc::clone(&item.executor.host),
        task: Arc::clone(&prepared.task),
        variables: item.variables.clone(),
        play_layers: prepared.batch.play_layers(),
        upcoming: Arc::clone(&prepared.upcoming),
        is_alone,
    }))
}

/// Older releases had `invocation` in each result of a loop.
fn shows_invocation(item: &ItemContext<'_>) -> Result<bool> {
    let asked = item.context.variable("ansible_inject_invocation")?.and_then(|value| value.to_switch());
    let is_old_loop = item.scope().is_legacy() && item.executor.task().loop_.is_some();
    Ok(asked.unwrap_or(item.executor.project().settings.inject_invocation || is_old_loop))
}

/// Whether any template can get at the result, or `-v` or a callback shows it.
fn result_is_used(item: &ItemContext<'_>) -> bool {
    let task = item.executor.task();
    let readers = [Keyword::Register, Keyword::ChangedWhen, Keyword::FailedWhen, Keyword::Until];
    task.loop_.is_some()
        || readers.into_iter().any(|keyword| task.own(keyword).is_some())
        || item.executor.project().settings.verbosity > 0
        || item.executor.project().events.wants_detail()
}
