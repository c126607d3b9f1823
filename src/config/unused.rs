//! Ansible's settings that rplay does not act on: which cannot matter here, and which get a warning.

use super::Settings;
use super::given::{Environment, Given, find_given};
use super::ini::Entry;
use super::settings::DEFINITIONS;
use crate::diagnostic::Diagnostic;
use crate::value::Value;

/// Ansible's name, the key in `ansible.cfg`, the environment variable and the default.
pub type Row = (&'static str, &'static str, &'static str, &'static str);

/// Settings that cannot change what a run does here, or that only bridged plugins read.
#[rustfmt::skip]
pub const HARMLESS: &[Row] = &[
    ("ACTION_WARNINGS", "defaults.action_warnings", "ANSIBLE_ACTION_WARNINGS", "true"),
    ("AGNOSTIC_BECOME_PROMPT", "privilege_escalation.agnostic_become_prompt", "ANSIBLE_AGNOSTIC_BECOME_PROMPT", "true"),
    ("ANSIBLE_COW_PATH", "defaults.cowpath", "ANSIBLE_COW_PATH", ""),
    ("ANSIBLE_COW_SELECTION", "defaults.cow_selection", "ANSIBLE_COW_SELECTION", "default"),
    ("ANSIBLE_NOCOWS", "defaults.nocows", "ANSIBLE_NOCOWS", "false"),
    ("ANSIBLE_PIPELINING", "defaults.pipelining", "ANSIBLE_PIPELINING", "false"),
    ("COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH", "defaults.collections_on_ansible_version_mismatch", "ANSIBLE_COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH", "warning"),
    ("DEFAULT_INTERNAL_POLL_INTERVAL", "defaults.internal_poll_interval", "", ""),
    ("DEFAULT_KEEP_REMOTE_FILES", "defaults.keep_remote_files", "ANSIBLE_KEEP_REMOTE_FILES", "false"),
    ("DEFAULT_LOCAL_TMP", "defaults.local_tmp", "ANSIBLE_LOCAL_TEMP", "~/.ansible/tmp"),
    ("DEFAULT_MODULE_COMPRESSION", "defaults.module_compression", "", "ZIP_DEFLATED"),
    ("DEFAULT_NO_TARGET_SYSLOG", "defaults.no_target_syslog", "ANSIBLE_NO_TARGET_SYSLOG", "false"),
    ("DEFAULT_SYSLOG_FACILITY", "defaults.syslog_facility", "ANSIBLE_SYSLOG_FACILITY", "LOG_USER"),
    ("DEFAULT_UNDEFINED_VAR_BEHAVIOR", "defaults.error_on_undefined_vars", "ANSIBLE_ERROR_ON_UNDEFINED_VARS", "true"),
    ("DEVEL_WARNING", "defaults.devel_warning", "ANSIBLE_DEVEL_WARNING", "true"),
    ("DISPLAY_TRACEBACK", "defaults.display_traceback", "ANSIBLE_DISPLAY_TRACEBACK", "never"),
    ("PAGER", "defaults.pager", "ANSIBLE_PAGER", "less"),
    ("RUN_VARS_PLUGINS", "defaults.run_vars_plugins", "ANSIBLE_RUN_VARS_PLUGINS", "demand"),
    ("SYSTEM_WARNINGS", "defaults.system_warnings", "ANSIBLE_SYSTEM_WARNINGS", "true"),
    ("USE_PERSISTENT_CONNECTIONS", "defaults.use_persistent_connections", "ANSIBLE_USE_PERSISTENT_CONNECTIONS", "false"),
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

/// Settings that would change a run. They warn unless they have their default.
#[rustfmt::skip]
pub const UNSUPPORTED: &[Row] = &[
    ("ALLOW_EMBEDDED_TEMPLATES", "defaults.allow_embedded_templates", "ANSIBLE_ALLOW_EMBEDDED_TEMPLATES", "true"),
    ("DEFAULT_ALLOW_UNSAFE_LOOKUPS", "defaults.allow_unsafe_lookups", "", "false"),
    ("DEFAULT_DEBUG", "defaults.debug", "ANSIBLE_DEBUG", "false"),
    ("DEFAULT_LOG_FILTER", "defaults.log_filter", "ANSIBLE_LOG_FILTER", ""),
    ("DEFAULT_NULL_REPRESENTATION", "defaults.null_representation", "ANSIBLE_NULL_REPRESENTATION", ""),
    ("DUPLICATE_YAML_DICT_KEY", "defaults.duplicate_dict_key", "ANSIBLE_DUPLICATE_YAML_DICT_KEY", "warn"),
    ("LOG_VERBOSITY", "defaults.log_verbosity", "ANSIBLE_LOG_VERBOSITY", ""),
    ("PLUGIN_FILTERS_CFG", "defaults.plugin_filters_cfg", "", ""),
    ("SSH_AGENT", "connection.ssh_agent", "ANSIBLE_SSH_AGENT", "none"),
    ("pkcs11_provider", "ssh_connection.pkcs11_provider", "ANSIBLE_PKCS11_PROVIDER", ""),
    ("private_key", "", "ANSIBLE_PRIVATE_KEY", ""),
    ("su_exe", "su_become_plugin.executable", "ANSIBLE_SU_EXE", "su"),
    ("su_flags", "su_become_plugin.flags", "ANSIBLE_SU_FLAGS", ""),
    ("su_user", "su_become_plugin.user", "ANSIBLE_SU_USER", "root"),
    ("sudo_chdir", "sudo_become_plugin.chdir", "ANSIBLE_SUDO_CHDIR", ""),
    ("sudo_exe", "sudo_become_plugin.executable", "ANSIBLE_SUDO_EXE", "sudo"),
    ("sudo_flags", "sudo_become_plugin.flags", "ANSIBLE_SUDO_FLAGS", "-H -S -n"),
    ("sudo_user", "sudo_become_plugin.user", "ANSIBLE_SUDO_USER", "root"),
];

/// The sections that are the runner's own. The others belong to plugins and to other commands.
const OWN_SECTIONS: &[&str] =
    &["defaults", "privilege_escalation", "connection", "ssh_connection", "tags", "diff", "rplay"];

/// Records the unused settings that were given, and warns of those that could matter.
pub(super) fn review(settings: &mut Settings, entries: &[Entry], environment: Environment) {
    for row @ &(name, key, variable, default) in HARMLESS.iter().chain(UNSUPPORTED) {
        let Some((given, entry)) = find_given(&[key], &[variable], entries, environment) else { continue };
        if UNSUPPORTED.contains(row) && typed(&given.text, default) != typed(default, default) {
            let message =
                format!("the setting `{}` is not supported", if entry.is_some() { key } else { variable });
            settings.warnings.push(Diagnostic::new(message).at(entry.map(|entry| &entry.origin)));
        }
        settings.given.insert(name, given);
    }
    settings.warnings.extend(entries.iter().filter_map(unknown_key));
}

fn unknown_key(entry: &Entry) -> Option<Diagnostic> {
    let (section, name) = entry.key.split_once('.').filter(|(section, _)| OWN_SECTIONS.contains(section))?;
    let known = || {
        let unused = HARMLESS.iter().chain(UNSUPPORTED).map(|row| row.1);
        DEFINITIONS.iter().flat_map(|definition| definition.keys.iter().copied()).chain(unused)
    };
    if known().any(|key| key == entry.key) {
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
    let &(.., default) = HARMLESS.iter().chain(UNSUPPORTED).find(|row| row.0 == name)?;
    Some(typed(given.map_or(default, |given| &given.text), default))
}

/// The text as a value of the default's type.
fn typed(text: &str, default: &str) -> Value {
    match default {
        "true" | "false" => Value::from(text).to_switch().unwrap_or(false).into(),
        _ => Some(text).filter(|text| !text.is_empty()).into(),
    }
}
