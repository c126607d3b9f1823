//! `delegate_to`, and the connection variables that templates see with it and without.

use std::sync::Arc;

use super::executor::TaskExecutor;
use super::target::{ADDRESS, KEY, PORT, USER};
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::DelegatedTo;
use crate::names::PluginName;
use crate::playbook::{Keyword, Task};
use crate::plugins::Provided;
use crate::project::Keywords;
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, Variables};

pub struct Delegate {
    pub shown: DelegatedTo,
    /// The task's variables as the delegate has them.
    pub context: Context,
}

/// `None` if the task runs on its own host.
pub fn delegate(executor: &TaskExecutor, own: &Variables, item: &Arc<Map>) -> Result<Option<Delegate>> {
    let task = executor.task();
    if task.is_include() || task.level.settings(Keyword::DelegateTo).next().is_none() {
        return Ok(None);
    }
    let context = executor.context(with_connection_defaults(executor, own.clone(), None));
    let Some(written) = delegate_name(task, &context)? else { return Ok(None) };
    let name = executor.project().variables.known_name(&written).unwrap_or_else(|| written.as_str().into());
    if name == executor.host {
        return Ok(None);
    }
    // As in Ansible, the delegate's own variables still see the task's host under this name.
    let item = Map::clone(item).with("inventory_hostname", &executor.host);
    let variables = executor.variables(&name)?.with(Layer::new(Precedence::Item, item));
    let context = executor.context(variables.in_scope(context.task_scope().clone()));
    // An address that cannot be rendered fails the task when it connects.
    let address = context.variable("ansible_host").ok().flatten().map(|address| address.to_string());
    let address = address.filter(|address| **address != *name && shows_address(executor, &context));
    Ok(Some(Delegate { shown: DelegatedTo { name, written, address }, context }))
}

/// A template that names no host must not quietly leave the task on its own.
fn delegate_name(task: &Task, context: &Context) -> Result<Option<String>> {
    let keywords = Keywords { level: &task.level, context };
    for setting in task.level.settings(Keyword::DelegateTo) {
        let origin = setting.origin.as_ref();
        match keywords.render(setting)? {
            Value::Omit => {}
            name @ (Value::List(_) | Value::Map(_)) if name.is_truthy() => {
                let message = format!("`delegate_to` must name one host, but is a {}", name.type_name());
                return Err(Diagnostic::new(message).at(origin).hint("for several hosts, loop over them"));
            }
            name if name.is_truthy() => return Ok(Some(name.to_string())),
            _ if setting.value.is_truthy() => {
                let what = "`delegate_to` gives an empty name, which leaves the task on its own host";
                context.task_scope().old_usage(origin, what, "give `omit` instead")?;
                break;
            }
            _ => break,
        }
    }
    Ok(None)
}

/// What a failure's line shows in place of a delegate that could not be worked out.
pub fn as_written(executor: &TaskExecutor) -> Option<DelegatedTo> {
    let written = executor.task().level.settings(Keyword::DelegateTo).next()?.value.to_string();
    Some(DelegatedTo { name: Arc::clone(&executor.host), written, address: None })
}

/// Ansible's label has no address if the connection is a collection's plugin.
fn shows_address(executor: &TaskExecutor, delegate: &Context) -> bool {
    let Ok(Some(connection)) = delegate.variable("ansible_connection") else { return true };
    match executor.project().plugins.connection(&connection.to_string()) {
        Ok(Provided::Python(name)) => PluginName::parse(&name).searches_project(),
        _ => true,
    }
}

/// Templates may read `ansible_user` and the like even where only a keyword or a flag sets them.
pub fn with_connection_defaults(
    executor: &TaskExecutor,
    variables: Variables,
    delegate: Option<&Delegate>,
) -> Variables {
    let settings = &executor.project().settings;
    // What cannot be rendered stays undefined here, and fails the task when it connects.
    let keyword = |keyword| {
        executor.task().level.settings(keyword).next()?;
        executor.keywords(&executor.context(variables.clone())).value(keyword).ok().flatten()
    };
    let defined = |name: &&str| match delegate {
        Some(delegate) => delegate.context.variable(name).ok().flatten(),
        None => variables.raw(name),
    };
    let mut defaults = Map::with_capacity(7)
        .with("ansible_timeout", settings.timeout)
        .with("ansible_shell_executable", &settings.executable);
    if let Some(Delegate { shown, .. }) = delegate {
        // The name may be data, so it must not become part of the template's source.
        let lazily = Text::trusted("{{ hostvars[_delegate] | default({}) }}");
        defaults.set("ansible_delegated_vars", Map::new().with(&shown.written, lazily));
        defaults.set("_delegate", &shown.name);
    }
    let mut offer = |names: &[&str], otherwise: Option<Value>| {
        if let Some(value) = names.iter().find_map(defined).or(otherwise) {
            names.iter().for_each(|name| defaults.set(*name, &value));
        }
    };
    offer(
        &["ansible_connection"],
        keyword(Keyword::Connection).or_else(|| Some((&settings.connection).into())),
    );
    offer(ADDRESS, Some(delegate.map_or(&*executor.host, |delegate| &delegate.shown.written).into()));
    offer(USER, keyword(Keyword::RemoteUser).or_else(|| settings.remote_user.as_ref().map(Value::from)));
    offer(PORT, keyword(Keyword::Port).or_else(|| settings.remote_port.map(Value::from)));
    offer(KEY, settings.private_key_file.as_deref().map(Value::from));
    variables.with(Layer::new(Precedence::ConnectionDefaults, defaults))
}
