//! Ansible's settings that rplay does not act on: which cannot matter here, which warn, and which stop a run.

use super::Settings;
use super::given::{Environment, Given, find_given};
use super::ini::Entry;
use super::settings::DEFINITIONS;
use crate::diagnostic::{Diagnostic, Kind};
use crate::value::Value;

/// Ansible's name, the key in `ansible.cfg`, the environment variable and the default.
pub type Row = (&'static str, &'static str, &'static str, &'static str);

/// Settings that cannot change what a run does here, or that only bridged plugins read.
#[rustfmt::skip]
pub const HARMLESS: &[Row] = &[
    ("ACTION_WARNINGS", "defaults.action_warnings", "ANSIBLE_ACTION_WARNINGS", "true"),
    ("AGNOSTIC_BECOME_PROMPT", "privilege_escalation.agnostic_become_prompt", "ANSIBLE_AGNOSTIC_BECOME_PROMPT", "true"),
    ("ANSIBLE_CONNECTION_PATH", "persistent_connection.ansible_connection_path", "ANSIBLE_CONNECTION_PATH", ""),
    ("ANSIBLE_COW_ACCEPTLIST", "defaults.cowsay_enabled_stencils", "ANSIBLE_COW_ACCEPTLIST", ""),
    ("ANSIBLE_COW_PATH", "defaults.cowpath", "ANSIBLE_COW_PATH", ""),
    ("ANSIBLE_COW_SELECTION", "defaults.cow_selection", "ANSIBLE_COW_SELECTION", "default"),
    ("ANSIBLE_NOCOWS", "defaults.nocows", "ANSIBLE_NOCOWS", "false"),
    ("ANSIBLE_PIPELINING", "defaults.pipelining", "ANSIBLE_PIPELINING", "false"),
    ("DEFAULT_ALLOW_UNSAFE_LOOKUPS", "defaults.allow_unsafe_lookups", "", "false"),
    ("DEFAULT_CLICONF_PLUGIN_PATH", "defaults.cliconf_plugins", "ANSIBLE_CLICONF_PLUGINS", ""),
    ("DEFAULT_HTTPAPI_PLUGIN_PATH", "defaults.httpapi_plugins", "ANSIBLE_HTTPAPI_PLUGINS", ""),
    ("DEFAULT_INTERNAL_POLL_INTERVAL", "defaults.internal_poll_interval", "", ""),
    ("DEFAULT_KEEP_REMOTE_FILES", "defaults.keep_remote_files", "ANSIBLE_KEEP_REMOTE_FILES", "false"),
    ("DEFAULT_LIBVIRT_LXC_NOSECLABEL", "selinux.libvirt_lxc_noseclabel", "ANSIBLE_LIBVIRT_LXC_NOSECLABEL", "false"),
    ("DEFAULT_LOCAL_TMP", "defaults.local_tmp", "ANSIBLE_LOCAL_TEMP", "~/.ansible/tmp"),
    ("DEFAULT_MODULE_COMPRESSION", "defaults.module_compression", "", "ZIP_DEFLATED"),
    ("DEFAULT_NETCONF_PLUGIN_PATH", "defaults.netconf_plugins", "ANSIBLE_NETCONF_PLUGINS", ""),
    ("DEFAULT_NO_TARGET_SYSLOG", "defaults.no_target_syslog", "ANSIBLE_NO_TARGET_SYSLOG", "false"),
    ("DEFAULT_NULL_REPRESENTATION", "defaults.null_representation", "ANSIBLE_NULL_REPRESENTATION", ""),
    ("DEFAULT_SU", "defaults.su", "ANSIBLE_SU", "false"),
    ("DEFAULT_SYSLOG_FACILITY", "defaults.syslog_facility", "ANSIBLE_SYSLOG_FACILITY", "LOG_USER"),
    ("DEFAULT_TERMINAL_PLUGIN_PATH", "defaults.terminal_plugins", "ANSIBLE_TERMINAL_PLUGINS", ""),
    ("DEFAULT_UNDEFINED_VAR_BEHAVIOR", "defaults.error_on_undefined_vars", "ANSIBLE_ERROR_ON_UNDEFINED_VARS", "true"),
    ("DEVEL_WARNING", "defaults.devel_warning", "ANSIBLE_DEVEL_WARNING", "true"),
    ("DISPLAY_TRACEBACK", "defaults.display_traceback", "ANSIBLE_DISPLAY_TRACEBACK", "never"),
    ("DOCSITE_ROOT_URL", "defaults.docsite_root_url", "", ""),
    ("DOC_FRAGMENT_PLUGIN_PATH", "defaults.doc_fragment_plugins", "ANSIBLE_DOC_FRAGMENT_PLUGINS", ""),
    ("NETCONF_SSH_CONFIG", "netconf_connection.ssh_config", "ANSIBLE_NETCONF_SSH_CONFIG", ""),
    ("NETWORK_GROUP_MODULES", "defaults.network_group_modules", "ANSIBLE_NETWORK_GROUP_MODULES", ""),
    ("OLD_PLUGIN_CACHE_CLEARING", "defaults.old_plugin_cache_clear", "ANSIBLE_OLD_PLUGIN_CACHE_CLEAR", "false"),
    ("PAGER", "defaults.pager", "ANSIBLE_PAGER", "less"),
    ("PERSISTENT_COMMAND_TIMEOUT", "persistent_connection.command_timeout", "ANSIBLE_PERSISTENT_COMMAND_TIMEOUT", "30"),
    ("PERSISTENT_CONNECT_RETRY_TIMEOUT", "persistent_connection.connect_retry_timeout", "ANSIBLE_PERSISTENT_CONNECT_RETRY_TIMEOUT", "15"),
    ("PERSISTENT_CONNECT_TIMEOUT", "persistent_connection.connect_timeout", "ANSIBLE_PERSISTENT_CONNECT_TIMEOUT", "30"),
    ("PERSISTENT_CONTROL_PATH_DIR", "persistent_connection.control_path_dir", "ANSIBLE_PERSISTENT_CONTROL_PATH_DIR", "~/.ansible/pc"),
    ("PYTHON_MODULE_RLIMIT_NOFILE", "defaults.python_module_rlimit_nofile", "ANSIBLE_PYTHON_MODULE_RLIMIT_NOFILE", "0"),
    ("SSH_AGENT_EXECUTABLE", "connection.ssh_agent_executable", "ANSIBLE_SSH_AGENT_EXECUTABLE", "ssh-agent"),
    ("SSH_AGENT_KEY_LIFETIME", "connection.ssh_agent_key_lifetime", "ANSIBLE_SSH_AGENT_KEY_LIFETIME", ""),
    ("STRING_TYPE_FILTERS", "jinja2.dont_type_filters", "ANSIBLE_STRING_TYPE_FILTERS", ""),
    ("SYSTEM_WARNINGS", "defaults.system_warnings", "ANSIBLE_SYSTEM_WARNINGS", "true"),
    ("TARGET_LOG_INFO", "defaults.target_log_info", "ANSIBLE_TARGET_LOG_INFO", ""),
    ("USE_PERSISTENT_CONNECTIONS", "defaults.use_persistent_connections", "ANSIBLE_USE_PERSISTENT_CONNECTIONS", "false"),
    ("WIN_ASYNC_STARTUP_TIMEOUT", "defaults.win_async_startup_timeout", "ANSIBLE_WIN_ASYNC_STARTUP_TIMEOUT", "5"),
    ("WORKER_SESSION_ISOLATION", "defaults.worker_session_isolation", "ANSIBLE_WORKER_SESSION_ISOLATION", "true"),
    ("WORKER_SHUTDOWN_POLL_COUNT", "", "ANSIBLE_WORKER_SHUTDOWN_POLL_COUNT", "0"),
    ("WORKER_SHUTDOWN_POLL_DELAY", "", "ANSIBLE_WORKER_SHUTDOWN_POLL_DELAY", "0.1"),
    ("admin_users", "defaults.admin_users", "ANSIBLE_ADMIN_USERS", ""),
    ("common_remote_group", "defaults.common_remote_group", "ANSIBLE_COMMON_REMOTE_GROUP", ""),
    ("password_mechanism", "ssh_connection.password_mechanism", "ANSIBLE_SSH_PASSWORD_MECHANISM", "ssh_askpass"),
    ("pipelining", "connection.pipelining", "", "false"),
    ("pipelining", "ssh_connection.pipelining", "ANSIBLE_SSH_PIPELINING", "false"),
    ("scp_executable", "ssh_connection.scp_executable", "ANSIBLE_SCP_EXECUTABLE", "scp"),
    ("scp_extra_args", "ssh_connection.scp_extra_args", "ANSIBLE_SCP_EXTRA_ARGS", ""),
    ("scp_if_ssh", "ssh_connection.scp_if_ssh", "ANSIBLE_SCP_IF_SSH", ""),
    ("sftp_batch_mode", "ssh_connection.sftp_batch_mode", "ANSIBLE_SFTP_BATCH_MODE", "true"),
    ("sftp_executable", "ssh_connection.sftp_executable", "ANSIBLE_SFTP_EXECUTABLE", "sftp"),
    ("sftp_extra_args", "ssh_connection.sftp_extra_args", "ANSIBLE_SFTP_EXTRA_ARGS", ""),
    ("ssh_transfer_method", "ssh_connection.transfer_method", "ANSIBLE_SSH_TRANSFER_METHOD", "smart"),
    ("system_tmpdirs", "defaults.system_tmpdirs", "ANSIBLE_SYSTEM_TMPDIRS", ""),
    ("use_tty", "ssh_connection.usetty", "ANSIBLE_SSH_USETTY", "true"),
    ("world_readable_temp", "defaults.allow_world_readable_tmpfiles", "ANSIBLE_SHELL_ALLOW_WORLD_READABLE_TEMP", "false"),
];

/// Settings that change only the output, or whose lack shows as a failure. They warn unless they have their default.
#[rustfmt::skip]
pub const UNSUPPORTED: &[Row] = &[
    ("DEFAULT_DEBUG", "defaults.debug", "ANSIBLE_DEBUG", "false"),
    ("DEFAULT_LOG_FILTER", "defaults.log_filter", "ANSIBLE_LOG_FILTER", ""),
    ("DEFAULT_SELINUX_SPECIAL_FS", "selinux.special_context_filesystems", "ANSIBLE_SELINUX_SPECIAL_FS", "fuse, nfs, vboxsf, ramfs, 9p, vfat"),
    ("SSH_AGENT", "connection.ssh_agent", "ANSIBLE_SSH_AGENT", "none"),
    ("pkcs11_provider", "ssh_connection.pkcs11_provider", "ANSIBLE_PKCS11_PROVIDER", ""),
    ("private_key", "", "ANSIBLE_PRIVATE_KEY", ""),
];

/// Settings that would change a result or forbid something. Each comes with the values, besides its default,
/// that make no difference. With any other, no playbook runs.
#[rustfmt::skip]
pub const REFUSED: &[(Row, &[&str])] = &[
    (("COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH", "defaults.collections_on_ansible_version_mismatch", "ANSIBLE_COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH", "warning"), &["ignore"]),
    (("RUN_VARS_PLUGINS", "defaults.run_vars_plugins", "ANSIBLE_RUN_VARS_PLUGINS", "demand"), &[]),
    (("stage", "vars_host_group_vars.stage", "ANSIBLE_VARS_PLUGIN_STAGE", ""), &["all", "task"]),
    (("sudo_chdir", "sudo_become_plugin.chdir", "ANSIBLE_SUDO_CHDIR", ""), &[]),
];

fn rows() -> impl Iterator<Item = &'static Row> {
    HARMLESS.iter().chain(UNSUPPORTED).chain(REFUSED.iter().map(|(row, _)| row))
}

/// The sections that are the runner's own. The others belong to plugins and to other commands.
const OWN_SECTIONS: &[&str] =
    &["defaults", "privilege_escalation", "connection", "ssh_connection", "tags", "diff", "rplay"];

/// Records the unused settings that were given, and warns of those that could matter.
pub(super) fn review(settings: &mut Settings, entries: &[Entry], environment: Environment) {
    for row @ &(name, key, variable, default) in rows() {
        let Some((given, entry)) = find_given(&[key], &[variable], entries, environment) else { continue };
        let (written, origin) = (if entry.is_some() { key } else { variable }, entry.map(|it| &it.origin));
        let is_default = typed(&given.text, default) == typed(default, default);
        if UNSUPPORTED.contains(row) && !is_default {
            let message = format!("the setting `{written}` is not supported");
            settings.warnings.push(Diagnostic::new(message).at(origin));
        }
        if !is_default && REFUSED.iter().any(|(it, harmless)| it == row && !harmless.contains(&&*given.text))
        {
            let message = format!("rplay cannot honour `{written} = {}`", given.text);
            let hint = "without it a run could give another result; remove it, or use Ansible";
            settings.refusals.push(Diagnostic::of(Kind::Usage, message).at(origin).hint(hint));
        }
        settings.given.insert(name, given);
    }
    settings.warnings.extend(entries.iter().filter_map(unknown_key));
}

fn unknown_key(entry: &Entry) -> Option<Diagnostic> {
    let (section, name) = entry.key.split_once('.').filter(|(section, _)| OWN_SECTIONS.contains(section))?;
    let known = || {
        let unused = rows().map(|row| row.1);
        DEFINITIONS.iter().flat_map(|definition| definition.keys.iter().copied()).chain(unused)
    };
    if entry.is_inherited || known().any(|key| key == entry.key) {
        return None;
    }
    let warning =
        Diagnostic::new(format!("the setting `{name}` in [{section}] has no effect")).at(&entry.origin);
    let places = || known().filter_map(|key| key.split_once('.'));
    Some(match places().find(|(_, key)| *key == name) {
        Some((home, _)) => warning.hint(format!("it belongs in [{home}]")),
        None => warning.suggest(name, places().filter(|(home, _)| *home == section).map(|(_, key)| key)),
    })
}

/// The value of an unused setting, for the `config` lookup.
pub(super) fn value(name: &str, given: Option<&Given>) -> Option<Value> {
    let &(.., default) = rows().find(|row| row.0 == name)?;
    Some(typed(given.map_or(default, |given| &given.text), default))
}

/// The text as a value of the default's type.
fn typed(text: &str, default: &str) -> Value {
    match default {
        "true" | "false" => Value::from(text).to_switch().unwrap_or(false).into(),
        _ if default.contains(", ") => Value::list(text.split(',').map(str::trim)),
        _ if let (Ok(_), Ok(number)) = (default.parse::<i64>(), text.trim().parse::<i64>()) => number.into(),
        _ => Some(text).filter(|text| !text.is_empty()).into(),
    }
}
