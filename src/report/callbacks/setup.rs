//! What a Python callback is told before it is loaded.

use std::path::PathBuf;

use crate::config::{ControllerPath, Settings};
use crate::plugins::PythonCallback;
use crate::report::console::Console;
use crate::value::{Map, Value, to_path};

/// The plugin's process has no terminal, so it has to be told of the user's.
#[derive(Clone, Copy)]
pub struct Terminal {
    is_coloured: bool,
    columns: usize,
}

impl Terminal {
    pub fn of(console: &Console) -> Self {
        Self { is_coloured: console.is_coloured(), columns: console.columns() }
    }
}

pub fn request(
    callback: &PythonCallback,
    is_stdout: bool,
    settings: &Settings,
    playbooks: &[PathBuf],
    terminal: Terminal,
) -> Map {
    Map::new()
        .with("name", &callback.name)
        .with("is_stdout", is_stdout)
        .with("is_enabled", callback.is_enabled)
        .with("is_coloured", terminal.is_coloured)
        .with("columns", terminal.columns)
        .with("flags", flags(settings, playbooks))
}

/// Ansible's `context.CLIARGS`.
fn flags(settings: &Settings, playbooks: &[PathBuf]) -> Map {
    let tags = if settings.tags.is_empty() { Value::list(["all"]) } else { Value::list(&settings.tags) };
    // As in Ansible, a source with a comma is a list of hosts.
    let source = |text: &String| match text.contains(',') {
        true => Value::from(text),
        false => ControllerPath::new(to_path(text)).to_path_buf().as_path().into(),
    };
    let flags = Map::new()
        .with("args", Value::list(playbooks.iter().map(PathBuf::as_path)))
        .with("verbosity", u32::from(settings.verbosity))
        .with("inventory", Value::list(settings.inventory.iter().map(source)))
        .with("subset", settings.limit.as_ref())
        .with("extra_vars", Value::list(&settings.extra_vars))
        .with("tags", tags)
        .with("skip_tags", Value::list(&settings.skip_tags))
        .with("check", settings.check)
        .with("diff", settings.diff)
        .with("forks", settings.forks)
        .with("step", settings.step)
        .with("start_at_task", settings.start_at_task.as_ref())
        .with("force_handlers", settings.force_handlers)
        .with("flush_cache", settings.flush_cache)
        .with("connection", &settings.connection)
        .with("timeout", settings.timeout)
        .with("remote_user", settings.remote_user.as_ref())
        .with("private_key_file", settings.private_key_file.as_deref())
        .with("ssh_common_args", settings.ssh_common_args.as_ref())
        .with("ssh_extra_args", settings.ssh_extra_args.as_ref())
        .with("ask_pass", settings.ask_pass)
        .with("become", settings.become_enabled)
        .with("become_method", &settings.become_method)
        .with("become_user", &settings.become_user)
        .with("become_ask_pass", settings.become_ask_pass)
        .with("ask_vault_pass", settings.ask_vault_pass);
    if !playbooks.is_empty() {
        return flags;
    }
    flags
        .with("module_name", &settings.module_name)
        .with("module_args", settings.module_args.clone().unwrap_or_default())
}
