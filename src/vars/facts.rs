//! How facts become variables.

use crate::diagnostic::Diagnostic;
use crate::event::Events;
use crate::value::{Map, Value};

/// After `ansible_`, the names that steer a connection. A host must not choose them.
const CONNECTION_NAMES: [&str; 18] = [
    "async_dir",
    "become",
    "connection",
    "connection_user",
    "facts",
    "host",
    "module_compression",
    "network_os",
    "password",
    "pipelining",
    "playbook_python",
    "port",
    "private_key_file",
    "remote_tmp",
    "rsync_path",
    "sudo",
    "timeout",
    "user",
];
const CONNECTION_PREFIXES: [&str; 14] = [
    "become_",
    "doas_",
    "docker_",
    "host_key_",
    "kubectl_",
    "local_",
    "paramiko_",
    "podman_",
    "scp_",
    "sftp_",
    "shell_",
    "ssh_",
    "su_",
    "sudo_",
];

fn steers_connection(name: &str) -> bool {
    let Some(name) = name.strip_prefix("ansible_") else { return false };
    // The facts about host keys, and about network interfaces such as `docker_gwbridge`, look alike.
    let is_lookalike =
        name.starts_with("ssh_host_key_") && name.contains("_public") || name.ends_with("bridge");
    CONNECTION_NAMES.contains(&name)
        || name.ends_with("_interpreter")
        || (!is_lookalike && CONNECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

pub(super) fn without_connection_settings(facts: &Map, events: &Events) -> Map {
    let (refused, kept): (Vec<_>, Vec<_>) =
        facts.iter().partition(|(name, _)| name.as_str().is_some_and(steers_connection));
    for (name, _) in refused {
        events.warn(Diagnostic::new(format!(
            "the fact `{name}` was dropped: facts cannot set connection variables"
        )));
    }
    kept.into_iter().collect()
}

/// `ansible_facts`, whose keys lose their prefix, and with `inject` each fact under its own name.
pub fn facts_layer(facts: &Map, inject: bool) -> Map {
    let is_local = |name: &Value| name.as_str() == Some("ansible_local");
    let short = facts.iter().map(|(name, value)| {
        match name.as_str().and_then(|name| name.strip_prefix("ansible_")) {
            Some(short) if !is_local(name) => (Value::from(short), value),
            _ => (name.clone(), value),
        }
    });
    let is_injected =
        |name: &Value| (inject || is_local(name)) && !name.as_str().is_some_and(steers_connection);
    let injected = facts.iter().filter(|(name, _)| is_injected(name));
    injected.collect::<Map>().with("ansible_facts", short.collect::<Map>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_cannot_redirect_its_connection() {
        let names = [
            "ansible_host",
            "ansible_ssh_common_args",
            "ansible_python_interpreter",
            "ansible_user_id",
            "ansible_ssh_host_key_rsa_public",
        ];
        let kept = without_connection_settings(
            &names.into_iter().map(|name| (name, 1)).collect(),
            &Events::default(),
        );
        assert_eq!(
            Value::list(kept.keys()).to_string(),
            "['ansible_user_id', 'ansible_ssh_host_key_rsa_public']"
        );
    }
}
