//! Describes a task and its connection to the helper, in Ansible's terms.

use super::{External, Keywords};
use crate::config::SearchPath;
use crate::diagnostic::Result;
use crate::host::{Engine, Target, Transport};
use crate::modules::ModuleContext;
use crate::names::LEGACY;
use crate::template::Context;
use crate::value::{Map, Value};

/// The variables that decide how a module is run, besides those that name an interpreter.
const MODULE_SETTINGS: [&str; 13] = [
    "ansible_admin_users",
    "ansible_async_dir",
    "ansible_common_remote_group",
    "ansible_interpreter_python_fallback",
    "ansible_module_compression",
    "ansible_no_target_syslog",
    "ansible_python_module_rlimit_nofile",
    "ansible_remote_tmp",
    "ansible_shell_allow_world_readable_temp",
    "ansible_shell_executable",
    "ansible_shell_type",
    "ansible_syslog_facility",
    "ansible_system_tmpdirs",
];

pub fn of_task(module: &External, arguments: Map, task: &ModuleContext, keywords: &Keywords) -> Result<Map> {
    let task_keywords = Map::new()
        .with("action", &module.name)
        .with("args", arguments)
        .with("name", &task.info.title)
        .with("collections", collections_of(module))
        .with("check_mode", task.check_mode)
        .with("diff", task.diff)
        .with("no_log", task.scope.no_log())
        .with("async_val", task.async_limit.unwrap_or(0))
        .with("delegate_to", keywords.delegate_to.as_ref())
        .with("delegate_facts", keywords.delegate_facts);
    let place =
        task.origin.as_ref().map(|origin| format!("{}:{}", origin.source.path.display(), origin.line));
    Ok(of_search(&task.template.site().search)
        .with("keywords", task_keywords)
        .with("host", &task.host_name)
        .with("shows_invocation", task.wants_invocation)
        .with("origin", place.unwrap_or_default())
        .with("role_path", task.template.variable("role_path")?)
        .with("environment", keywords.environment.iter().cloned().collect::<Map>())
        .with("connection", connection(task.host.target()))
        .with("has_connection_plugin", matches!(task.host.target().transport, Transport::Plugin(_)))
        .with("settings", module_settings(&keywords.machine, task)?))
}

/// Ansible's loaders search only the list that they are given.
pub fn collections_of(module: &External) -> Value {
    if module.collections.is_empty() {
        return Value::Null;
    }
    Value::list(module.collections.iter().cloned().chain([LEGACY.into()]))
}

pub fn of_search(search: &SearchPath) -> Map {
    let mut folders: Vec<_> =
        search.folders.iter().chain([&search.playbook_dir]).map(|folder| folder.as_path()).collect();
    folders.dedup();
    Map::new().with("playbook_dir", search.playbook_dir.as_path()).with("search_path", Value::list(folders))
}

fn module_settings(machine: &Context, task: &ModuleContext) -> Result<Map> {
    let mut settings = Map::new();
    for name in machine.scope().names() {
        let is_interpreter = name.starts_with("ansible_") && name.ends_with("_interpreter");
        if is_interpreter || MODULE_SETTINGS.contains(&name.as_str()) {
            let value = machine.variable(&name)?.filter(|value| !matches!(value, Value::Omit));
            settings.extend(value.map(|value| (name.into(), value)));
        }
    }
    let python = settings.get("ansible_python_interpreter").and_then(Value::as_text);
    if let Some(python) = python.filter(|python| python.trim().contains(' ')) {
        let what = "ansible-core 2.21 takes `ansible_python_interpreter` as one word, with no arguments";
        task.scope.old_syntax(
            python.origin(),
            what,
            "give the interpreter's path, or that of a script that starts it",
        )?;
    }
    Ok(settings)
}

fn connection(target: &Target) -> Map {
    let mut options = match &target.transport {
        Transport::Local { .. } => Map::new().with("ansible_connection", "local"),
        Transport::Ssh(ssh) => Map::new()
            .with("ansible_connection", "ssh")
            .with("ansible_host", &ssh.address)
            .with("ansible_port", ssh.port)
            .with("ansible_user", ssh.user.as_ref())
            .with("ansible_password", ssh.password.as_ref().map(|password| &password.0))
            .with("ansible_private_key_file", ssh.private_key_file.as_ref())
            .with("ansible_ssh_executable", &ssh.executable)
            .with("ansible_ssh_args", ssh.arguments.join(" ")),
        Transport::Container(container) => {
            let plugin = match container.engine {
                Engine::Docker => "community.docker.docker",
                Engine::Podman => "containers.podman.podman",
                Engine::Kubectl => "kubernetes.core.kubectl",
            };
            let options = Map::new().with("ansible_connection", plugin).with("ansible_host", &container.name);
            options.with("ansible_user", container.user.as_ref())
        }
        Transport::Plugin(plugin) => Map::new()
            .with("ansible_connection", &plugin.name)
            .with("ansible_host", plugin.keywords.get("remote_addr"))
            .with("ansible_port", plugin.keywords.get("port"))
            .with("ansible_user", plugin.keywords.get("remote_user")),
    };
    options.set("ansible_become", target.become_.is_some());
    if let Some(become_) = &target.become_ {
        options.set("ansible_become_user", &become_.user);
        options.set("ansible_become_method", become_.method.name());
    }
    options.retain(|_, value| !value.is_null());
    options
}
