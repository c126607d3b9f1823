//! Every setting, defined once: its field, default, names and summary.

use std::collections::HashMap;
use std::path::PathBuf;

use super::table::{Definition, choices, settings};
use super::{Compat, Display};
use crate::diagnostic::Diagnostic;
use crate::value::Map;

choices! {
    /// What happens to a map when a variable of higher precedence has the same name.
    HashBehaviour { Replace = "replace", Merge = "merge" }
    Gathering { Implicit = "implicit", Explicit = "explicit", Smart = "smart" }
    /// How to treat something that is suspect but not wrong.
    Reaction { Warning = "warning", Error = "error", Ignore = "ignore" }
    DuplicateKeys { Warn = "warn", Error = "error", Ignore = "ignore" }
    /// What to do with a group name that is not a valid variable name.
    GroupNames { Never = "never", Always = "always", Ignore = "ignore", Silently = "silently" }
    /// Which of the importing and imported playbooks' folders supply `group_vars` and `host_vars`.
    VarsRoot { Top = "top", Bottom = "bottom", All = "all" }
}

impl HashBehaviour {
    /// Lays `higher` over `lower`.
    pub fn combine(self, lower: &mut Map, higher: &Map) {
        match self {
            Self::Replace => lower.update(higher),
            Self::Merge => lower.merge(higher),
        }
    }
}

settings! {
    /// Set by flags alone, or found while loading.
    flags {
        pub limit: Option<String>,
        pub check: bool,
        /// Whether a flag, the environment or the file sets `forks`.
        pub forks_chosen: bool,
        pub step: bool,
        pub start_at_task: Option<String>,
        pub flush_cache: bool,
        /// The arguments of `-e` as given, which inventory plugins read for themselves.
        pub extra_vars: Vec<String>,
        pub strict: bool,
        pub display: Display,
        pub resume: super::Resume,
        pub read_from_target: bool,
        pub no_optimize: bool,
        pub connection_password: Option<String>,
        /// The names that `plugin_filters_cfg` forbids.
        pub rejected_modules: Vec<String>,
        /// Whether the inventory was named by the user, rather than being the default one.
        pub inventory_given: bool,
        pub config_file: Option<PathBuf>,
        /// Where `rplay sync` has put things, if that is not to be looked for.
        pub synced: Option<super::Synced>,
        /// Found before there was anywhere to report them. Whoever starts the report emits them.
        pub warnings: Vec<Diagnostic>,
        /// Why no playbook may run with these settings. Other commands are not held up.
        pub refusals: Vec<Diagnostic>,
        /// By Ansible's name, the text of each setting that was given and where it came from.
        pub given: HashMap<&'static str, super::Given>,
    }

    "Running" {
        /// The folder that the other defaults under `~/.ansible` start from.
        home: PathBuf = "~/.ansible", ANSIBLE_HOME, ["defaults.home"], [ANSIBLE_HOME];
        /// How many hosts run a task at once. Unless it is set, rplay runs up to 50.
        forks: usize = "5", DEFAULT_FORKS, ["defaults.forks"], [ANSIBLE_FORKS];
        /// The strategy of plays that name none.
        strategy: String = "linear", DEFAULT_STRATEGY, ["defaults.strategy"], [ANSIBLE_STRATEGY];
        /// Start the debugger when a task fails or a host is unreachable.
        enable_task_debugger: bool = "false", ENABLE_TASK_DEBUGGER, ["defaults.enable_task_debugger"], [ANSIBLE_ENABLE_TASK_DEBUGGER];
        /// A failure that `ignore_errors` covers does not start the debugger.
        task_debugger_ignore_errors: bool = "true", TASK_DEBUGGER_IGNORE_ERRORS, ["defaults.task_debugger_ignore_errors"], [ANSIBLE_TASK_DEBUGGER_IGNORE_ERRORS];
        /// Run only these tags.
        tags: Vec<String> = "", TAGS_RUN, ["tags.run"], [ANSIBLE_RUN_TAGS];
        /// Skip these tags.
        skip_tags: Vec<String> = "", TAGS_SKIP, ["tags.skip"], [ANSIBLE_SKIP_TAGS];
        /// One host's failure ends the play for all.
        any_errors_fatal: bool = "false", ANY_ERRORS_FATAL, ["defaults.any_errors_fatal"], [ANSIBLE_ANY_ERRORS_FATAL];
        /// Run notified handlers on failed hosts too.
        force_handlers: bool = "false", DEFAULT_FORCE_HANDLERS, ["defaults.force_handlers"], [ANSIBLE_FORCE_HANDLERS];
        /// Notifying an unknown handler is an error, not a warning.
        error_on_missing_handler: bool = "true", ERROR_ON_MISSING_HANDLER, ["defaults.error_on_missing_handler"], [ANSIBLE_ERROR_ON_MISSING_HANDLER];
        /// A keyword that an include does not take is an error, not a warning.
        invalid_task_attribute_failed: bool = "true", INVALID_TASK_ATTRIBUTE_FAILED, ["defaults.invalid_task_attribute_failed"], [ANSIBLE_INVALID_TASK_ATTRIBUTE_FAILED];
        /// Warn of an action group whose `metadata` is malformed.
        validate_action_group_metadata: bool = "true", VALIDATE_ACTION_GROUP_METADATA, ["defaults.validate_action_group_metadata"], [ANSIBLE_VALIDATE_ACTION_GROUP_METADATA];
        /// A file whose `module_rejectlist` names modules that no task may use. Unless it is set, `/etc/ansible/plugin_filters.yml`.
        plugin_filters_cfg: Option<PathBuf> = "", PLUGIN_FILTERS_CFG, ["defaults.plugin_filters_cfg"], [];
        /// A key that a YAML map has twice: `warn`, `error` or `ignore`.
        duplicate_dict_key: DuplicateKeys = "warn", DUPLICATE_YAML_DICT_KEY, ["defaults.duplicate_dict_key"], [ANSIBLE_DUPLICATE_YAML_DICT_KEY];
        /// Seconds after which a task fails; 0 for no limit.
        task_timeout: u64 = "0", TASK_TIMEOUT, ["defaults.task_timeout"], [ANSIBLE_TASK_TIMEOUT];
        /// Seconds between checks on an `async` task.
        poll_interval: u64 = "15", DEFAULT_POLL_INTERVAL, ["defaults.poll_interval"], [ANSIBLE_POLL_INTERVAL];
        /// Write the failed hosts to a `.retry` file, for `--limit @file`.
        retry_files_enabled: bool = "false", RETRY_FILES_ENABLED, ["defaults.retry_files_enabled"], [ANSIBLE_RETRY_FILES_ENABLED];
        /// Where `.retry` files go, if not beside the playbook.
        retry_files_save_path: Option<PathBuf> = "", RETRY_FILES_SAVE_PATH, ["defaults.retry_files_save_path"], [ANSIBLE_RETRY_FILES_SAVE_PATH];
        /// The module of `rplay adhoc`.
        module_name: String = "command", DEFAULT_MODULE_NAME, ["defaults.module_name"], [];
        /// The arguments of `rplay adhoc`.
        module_args: Option<String> = "", DEFAULT_MODULE_ARGS, ["defaults.module_args"], [ANSIBLE_MODULE_ARGS];
        /// Stands for the playbook's folder in `rplay adhoc` and `rplay inventory`.
        playbook_dir: Option<PathBuf> = "", PLAYBOOK_DIR, ["defaults.playbook_dir"], [ANSIBLE_PLAYBOOK_DIR];
        /// `2.18` selects that release's value conversions.
        compat: Compat = "current", RPLAY_COMPAT, ["rplay.compat"], [RPLAY_COMPAT];
        /// Keep a journal, so that a run which ends badly can be resumed.
        journal: bool = "true", RPLAY_JOURNAL, ["rplay.journal"], [RPLAY_JOURNAL];
        /// Overlays, which apply before those of `--overlay`.
        overlays: Option<Vec<PathBuf>> = "", RPLAY_OVERLAYS, ["rplay.overlays"], [RPLAY_OVERLAYS];
    }

    "Variables and facts" {
        /// Whether maps of the same name `replace` or `merge` with each other.
        hash_behaviour: HashBehaviour = "replace", DEFAULT_HASH_BEHAVIOUR, ["defaults.hash_behaviour"], [ANSIBLE_HASH_BEHAVIOUR];
        /// Keep a role's variables from the rest of the play.
        private_role_vars: bool = "false", DEFAULT_PRIVATE_ROLE_VARS, ["defaults.private_role_vars"], [ANSIBLE_PRIVATE_ROLE_VARS];
        /// Which playbook folders supply `group_vars` and `host_vars`: `top`, `bottom` or `all`.
        playbook_vars_root: VarsRoot = "top", PLAYBOOK_VARS_ROOT, ["defaults.playbook_vars_root"], [ANSIBLE_PLAYBOOK_VARS_ROOT];
        /// The order of the layers of group variables, lowest first.
        precedence: Vec<String> = "all_inventory, groups_inventory, all_plugins_inventory, all_plugins_play, groups_plugins_inventory, groups_plugins_play", VARIABLE_PRECEDENCE, ["defaults.precedence"], [ANSIBLE_PRECEDENCE];
        /// The vars plugins that run.
        vars_plugins_enabled: Vec<String> = "host_group_vars", VARIABLE_PLUGINS_ENABLED, ["defaults.vars_plugins_enabled"], [ANSIBLE_VARS_ENABLED];
        /// The extensions of variable files.
        yaml_extensions: Vec<String> = ".yml, .yaml, .json", YAML_FILENAME_EXTENSIONS, ["defaults.yaml_valid_extensions"], [ANSIBLE_YAML_FILENAME_EXT];
        /// Matters only under `--compat 2.18`, where it is off unless it is given.
        jinja2_native: bool = "true", DEFAULT_JINJA2_NATIVE, ["defaults.jinja2_native"], [ANSIBLE_JINJA2_NATIVE];
        /// Only if you set it: refuse text that is not UTF-8 in a module's result and in `from_json`.
        module_strict_utf8_response: bool = "true", MODULE_STRICT_UTF8_RESPONSE, ["defaults.module_strict_utf8_response"], [ANSIBLE_MODULE_STRICT_UTF8_RESPONSE];
        /// `jinja2.ext.do` and `jinja2.ext.loopcontrols` turn on their statements.
        jinja2_extensions: Vec<String> = "", DEFAULT_JINJA2_EXTENSIONS, ["defaults.jinja2_extensions"], [ANSIBLE_JINJA2_EXTENSIONS];
        /// The text of `ansible_managed`.
        ansible_managed: String = "Ansible managed", DEFAULT_MANAGED_STR, ["defaults.ansible_managed"], [];
        /// Let a condition's value be other than a boolean, even under `--strict`.
        allow_broken_conditionals: bool = "false", ALLOW_BROKEN_CONDITIONALS, ["defaults.allow_broken_conditionals"], [ANSIBLE_ALLOW_BROKEN_CONDITIONALS];
        /// Render braces inside the quoted text of a condition or of a lookup's terms.
        allow_embedded_templates: bool = "true", ALLOW_EMBEDDED_TEMPLATES, ["defaults.allow_embedded_templates"], [ANSIBLE_ALLOW_EMBEDDED_TEMPLATES];
        /// When plays gather facts: `implicit`, `explicit` or `smart`.
        gathering: Gathering = "implicit", DEFAULT_GATHERING, ["defaults.gathering"], [ANSIBLE_GATHERING];
        /// The modules that gather facts. Any but `smart` and `setup` runs through Ansible.
        facts_modules: Vec<String> = "smart", FACTS_MODULES, ["defaults.facts_modules"], [ANSIBLE_FACTS_MODULES];
        /// List a module's arguments in its result, under `invocation`.
        inject_invocation: bool = "false", INJECT_INVOCATION, ["defaults.inject_invocation"], [ANSIBLE_INJECT_INVOCATION];
        /// Offer `ansible_facts.x` as `ansible_x` too.
        inject_facts_as_vars: bool = "true", INJECT_FACTS_AS_VARS, ["defaults.inject_facts_as_vars"], [ANSIBLE_INJECT_FACT_VARS];
        /// The fact cache: `memory`, `jsonfile` or a cache plugin.
        fact_caching: String = "memory", CACHE_PLUGIN, ["defaults.fact_caching"], [ANSIBLE_CACHE_PLUGIN];
        /// The folder of the `jsonfile` cache.
        fact_caching_connection: Option<PathBuf> = "", CACHE_PLUGIN_CONNECTION, ["defaults.fact_caching_connection"], [ANSIBLE_CACHE_PLUGIN_CONNECTION];
        /// What the names of its files start with.
        fact_caching_prefix: String = "", CACHE_PLUGIN_PREFIX, ["defaults.fact_caching_prefix"], [ANSIBLE_CACHE_PLUGIN_PREFIX];
        /// Seconds for which cached facts hold; 0 for ever.
        fact_caching_timeout: u64 = "86400", CACHE_PLUGIN_TIMEOUT, ["defaults.fact_caching_timeout"], [ANSIBLE_CACHE_PLUGIN_TIMEOUT];
    }

    "Inventory" {
        /// Inventory sources, separated by commas.
        inventory: Vec<String> as sources = "/etc/ansible/hosts", DEFAULT_HOST_LIST, ["defaults.inventory"], [ANSIBLE_INVENTORY];
        /// The formats and plugins that are tried on a source, in order.
        inventory_enabled: Vec<String> = "host_list, script, auto, yaml, ini, toml", INVENTORY_ENABLED, ["inventory.enable_plugins"], [ANSIBLE_INVENTORY_ENABLED];
        /// The extensions of YAML inventories.
        inventory_yaml_extensions: Vec<String> = ".yml, .yaml, .json", yaml_extensions, ["defaults.yaml_valid_extensions", "inventory_plugin_yaml.yaml_valid_extensions"], [ANSIBLE_YAML_FILENAME_EXT, ANSIBLE_INVENTORY_PLUGIN_EXTS];
        /// Files of an inventory folder to skip, by their ending.
        inventory_ignore_extensions: Vec<String> = ".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .orig, .cfg, .retry", INVENTORY_IGNORE_EXTS, ["defaults.inventory_ignore_extensions", "inventory.ignore_extensions"], [ANSIBLE_INVENTORY_IGNORE];
        /// Files of an inventory folder to skip, by regular expression.
        inventory_ignore_patterns: Vec<String> = "", INVENTORY_IGNORE_PATTERNS, ["defaults.inventory_ignore_patterns", "inventory.ignore_patterns"], [ANSIBLE_INVENTORY_IGNORE_REGEX];
        /// Stop if any source cannot be read.
        any_unparsed_is_failed: bool = "false", INVENTORY_ANY_UNPARSED_IS_FAILED, ["inventory.any_unparsed_is_failed"], [ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED];
        /// Stop if no source can be read.
        unparsed_is_failed: bool = "false", INVENTORY_UNPARSED_IS_FAILED, ["inventory.unparsed_is_failed"], [ANSIBLE_INVENTORY_UNPARSED_FAILED];
        /// Warn if no source can be read.
        inventory_unparsed_warning: bool = "true", INVENTORY_UNPARSED_WARNING, ["inventory.inventory_unparsed_warning"], [ANSIBLE_INVENTORY_UNPARSED_WARNING];
        /// Warn if there are no hosts but the implicit `localhost`.
        localhost_warning: bool = "true", LOCALHOST_WARNING, ["defaults.localhost_warning"], [ANSIBLE_LOCALHOST_WARNING];
        /// A pattern that matches nothing gives a `warning` or an `error`, or `ignore` it.
        host_pattern_mismatch: Reaction = "warning", HOST_PATTERN_MISMATCH, ["inventory.host_pattern_mismatch"], [ANSIBLE_HOST_PATTERN_MISMATCH];
        /// Replace odd characters in group names with `_`: `never`, `always`, `ignore` or `silently`.
        force_valid_group_names: GroupNames = "never", TRANSFORM_INVALID_GROUP_CHARS, ["defaults.force_valid_group_names"], [ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS];
        /// Show what an inventory script writes to standard error.
        inventory_script_stderr: bool = "true", always_show_stderr, ["inventory_plugin_script.always_show_stderr"], [ANSIBLE_INVENTORY_PLUGIN_SCRIPT_STDERR];
        /// The default of `rplay inventory --export`.
        inventory_export: bool = "false", INVENTORY_EXPORT, ["inventory.export"], [ANSIBLE_INVENTORY_EXPORT];
    }

    "Connections" {
        /// The connection of hosts that name none.
        connection: String = "ssh", DEFAULT_TRANSPORT, ["defaults.transport"], [ANSIBLE_TRANSPORT];
        /// The user to log in as.
        remote_user: Option<String> = "", DEFAULT_REMOTE_USER, ["defaults.remote_user"], [ANSIBLE_REMOTE_USER];
        /// The SSH port.
        remote_port: Option<u16> = "", DEFAULT_REMOTE_PORT, ["defaults.remote_port"], [ANSIBLE_REMOTE_PORT];
        /// The key to log in with.
        private_key_file: Option<PathBuf> = "", DEFAULT_PRIVATE_KEY_FILE, ["defaults.private_key_file"], [ANSIBLE_PRIVATE_KEY_FILE];
        /// Ask for the login password.
        ask_pass: bool = "false", DEFAULT_ASK_PASS, ["defaults.ask_pass"], [ANSIBLE_ASK_PASS];
        /// A file or script that gives the login password.
        connection_password_file: Option<PathBuf> = "", CONNECTION_PASSWORD_FILE, ["defaults.connection_password_file"], [ANSIBLE_CONNECTION_PASSWORD_FILE];
        /// Refuse unknown and changed host keys.
        host_key_checking: bool = "true", HOST_KEY_CHECKING, ["defaults.host_key_checking", "ssh_connection.host_key_checking"], [ANSIBLE_HOST_KEY_CHECKING, ANSIBLE_SSH_HOST_KEY_CHECKING];
        /// Seconds to wait for a connection.
        timeout: u64 = "10", DEFAULT_TIMEOUT, ["defaults.timeout", "ssh_connection.timeout"], [ANSIBLE_TIMEOUT, ANSIBLE_SSH_TIMEOUT];
        /// How often to retry a login that fails.
        ssh_retries: u64 = "0", reconnection_retries, ["connection.retries", "ssh_connection.retries"], [ANSIBLE_SSH_RETRIES];
        /// The `ssh` program.
        ssh_executable: String = "ssh", ssh_executable, ["ssh_connection.ssh_executable"], [ANSIBLE_SSH_EXECUTABLE];
        /// Arguments for `ssh`.
        ssh_args: Option<String> = "", ssh_args, ["ssh_connection.ssh_args"], [ANSIBLE_SSH_ARGS];
        /// More arguments for `ssh`.
        ssh_common_args: Option<String> = "", ssh_common_args, ["ssh_connection.ssh_common_args"], [ANSIBLE_SSH_COMMON_ARGS];
        /// Yet more arguments for `ssh`.
        ssh_extra_args: Option<String> = "", ssh_extra_args, ["ssh_connection.ssh_extra_args"], [ANSIBLE_SSH_EXTRA_ARGS];
        /// The socket of an ssh master, if ssh has no `ControlPath`.
        control_path: Option<String> = "", control_path, ["ssh_connection.control_path"], [ANSIBLE_SSH_CONTROL_PATH];
        /// The folder of the masters that `ControlPersist` keeps open.
        control_path_dir: PathBuf = "~/.ansible/cp", control_path_dir, ["ssh_connection.control_path_dir"], [ANSIBLE_SSH_CONTROL_PATH_DIR];
        /// The shell of the `shell` module.
        executable: String = "/bin/sh", DEFAULT_EXECUTABLE, ["defaults.executable"], [ANSIBLE_EXECUTABLE];
        /// A host's folder for temporary files.
        remote_tmp: Option<String> = "", remote_tmp, ["defaults.remote_tmp"], [ANSIBLE_REMOTE_TEMP, ANSIBLE_REMOTE_TMP];
        /// A host's folder for the files of `async` jobs.
        async_dir: String = "~/.ansible_async", async_dir, ["defaults.async_dir"], [ANSIBLE_ASYNC_DIR];
        /// The hosts' Python, for modules that are not built in.
        interpreter_python: String = "auto", INTERPRETER_PYTHON, ["defaults.interpreter_python"], [ANSIBLE_PYTHON_INTERPRETER];
        /// Keep Ansible's library loaded on a host between Python modules.
        resident_python: bool = "true", RPLAY_RESIDENT_PYTHON, ["rplay.resident_python"], [RPLAY_RESIDENT_PYTHON];
    }

    "Privilege escalation" {
        /// Become another user for every task.
        become_enabled: bool = "false", DEFAULT_BECOME, ["privilege_escalation.become"], [ANSIBLE_BECOME];
        /// `sudo` or `su`.
        become_method: String = "sudo", DEFAULT_BECOME_METHOD, ["privilege_escalation.become_method"], [ANSIBLE_BECOME_METHOD];
        /// The user to become.
        become_user: String = "root", DEFAULT_BECOME_USER, ["privilege_escalation.become_user"], [ANSIBLE_BECOME_USER];
        /// The program to use in place of `sudo` or `su`.
        become_exe: Option<String> = "", DEFAULT_BECOME_EXE, ["privilege_escalation.become_exe"], [ANSIBLE_BECOME_EXE];
        /// Its flags.
        become_flags: String = "", DEFAULT_BECOME_FLAGS, ["privilege_escalation.become_flags"], [ANSIBLE_BECOME_FLAGS];
        /// The user to become, when the method is `sudo`.
        sudo_user: Option<String> = "", sudo_user, ["privilege_escalation.become_user", "sudo_become_plugin.user"], [ANSIBLE_BECOME_USER, ANSIBLE_SUDO_USER];
        /// The program, when the method is `sudo`.
        sudo_exe: Option<String> = "", sudo_exe, ["privilege_escalation.become_exe", "sudo_become_plugin.executable"], [ANSIBLE_BECOME_EXE, ANSIBLE_SUDO_EXE];
        /// The flags, when the method is `sudo`.
        sudo_flags: Option<String> = "", sudo_flags, ["privilege_escalation.become_flags", "sudo_become_plugin.flags"], [ANSIBLE_BECOME_FLAGS, ANSIBLE_SUDO_FLAGS];
        /// The user to become, when the method is `su`.
        su_user: Option<String> = "", su_user, ["privilege_escalation.become_user", "su_become_plugin.user"], [ANSIBLE_BECOME_USER, ANSIBLE_SU_USER];
        /// The program, when the method is `su`.
        su_exe: Option<String> = "", su_exe, ["privilege_escalation.become_exe", "su_become_plugin.executable"], [ANSIBLE_BECOME_EXE, ANSIBLE_SU_EXE];
        /// The flags, when the method is `su`.
        su_flags: Option<String> = "", su_flags, ["privilege_escalation.become_flags", "su_become_plugin.flags"], [ANSIBLE_BECOME_FLAGS, ANSIBLE_SU_FLAGS];
        /// Use it even to become the login user.
        become_allow_same_user: bool = "false", BECOME_ALLOW_SAME_USER, ["privilege_escalation.become_allow_same_user"], [ANSIBLE_BECOME_ALLOW_SAME_USER];
        /// Ask for the password.
        become_ask_pass: bool = "false", DEFAULT_BECOME_ASK_PASS, ["privilege_escalation.become_ask_pass"], [ANSIBLE_BECOME_ASK_PASS];
        /// A file or script that gives the password.
        become_password_file: Option<PathBuf> = "", BECOME_PASSWORD_FILE, ["defaults.become_password_file"], [ANSIBLE_BECOME_PASSWORD_FILE];
        /// The password itself.
        become_password: Option<String> = "", become_pass, ["sudo_become_plugin.password", "su_become_plugin.password"], [ANSIBLE_BECOME_PASS, ANSIBLE_SUDO_PASS, ANSIBLE_SU_PASS];
    }

    "The `url` lookup" {
        /// The default of `ca_path`.
        url_ca_path: Option<String> = "", url_ca_path, ["url_lookup.ca_path"], [ANSIBLE_LOOKUP_URL_CA_PATH];
        /// The default of `ciphers`.
        url_ciphers: Option<String> = "", url_ciphers, ["url_lookup.ciphers"], [ANSIBLE_LOOKUP_URL_CIPHERS];
        /// The default of `follow_redirects`.
        url_follow_redirects: Option<String> = "", url_follow_redirects, ["url_lookup.follow_redirects"], [ANSIBLE_LOOKUP_URL_FOLLOW_REDIRECTS];
        /// The default of `force`.
        url_force: Option<String> = "", url_force, ["url_lookup.force"], [ANSIBLE_LOOKUP_URL_FORCE];
        /// The default of `force_basic_auth`.
        url_force_basic_auth: Option<String> = "", url_force_basic_auth, ["url_lookup.force_basic_auth"], [ANSIBLE_LOOKUP_URL_FORCE_BASIC_AUTH];
        /// The default of `http_agent`.
        url_http_agent: Option<String> = "", url_http_agent, ["url_lookup.agent"], [ANSIBLE_LOOKUP_URL_AGENT];
        /// The default of `timeout`.
        url_timeout: Option<String> = "", url_timeout, ["url_lookup.timeout"], [ANSIBLE_LOOKUP_URL_TIMEOUT];
        /// The default of `unix_socket`.
        url_unix_socket: Option<String> = "", url_unix_socket, ["url_lookup.unix_socket"], [ANSIBLE_LOOKUP_URL_UNIX_SOCKET];
        /// The default of `unredirected_headers`.
        url_unredirected_headers: Option<String> = "", url_unredirected_headers, ["url_lookup.unredirected_headers"], [ANSIBLE_LOOKUP_URL_UNREDIR_HEADERS];
        /// The default of `use_gssapi`.
        url_use_gssapi: Option<String> = "", url_use_gssapi, ["url_lookup.use_gssapi"], [ANSIBLE_LOOKUP_URL_USE_GSSAPI];
        /// The default of `use_netrc`.
        url_use_netrc: Option<String> = "", url_use_netrc, ["url_lookup.use_netrc"], [ANSIBLE_LOOKUP_URL_USE_NETRC];
    }

    "Vault" {
        /// A file or script that gives a vault password.
        vault_password_file: Option<PathBuf> = "", DEFAULT_VAULT_PASSWORD_FILE, ["defaults.vault_password_file"], [ANSIBLE_VAULT_PASSWORD_FILE];
        /// Vault ids, as for `--vault-id`.
        vault_identity_list: Vec<String> = "", DEFAULT_VAULT_IDENTITY_LIST, ["defaults.vault_identity_list"], [ANSIBLE_VAULT_IDENTITY_LIST];
        /// Ask for a vault password.
        ask_vault_pass: bool = "false", DEFAULT_ASK_VAULT_PASS, ["defaults.ask_vault_pass"], [ANSIBLE_ASK_VAULT_PASS];
        /// The label of a password that has none.
        vault_identity: String = "default", DEFAULT_VAULT_IDENTITY, ["defaults.vault_identity"], [ANSIBLE_VAULT_IDENTITY];
        /// Try only the password whose label matches.
        vault_id_match: bool = "false", DEFAULT_VAULT_ID_MATCH, ["defaults.vault_id_match"], [ANSIBLE_VAULT_ID_MATCH];
        /// The label of the password to encrypt with.
        vault_encrypt_identity: Option<String> = "", DEFAULT_VAULT_ENCRYPT_IDENTITY, ["defaults.vault_encrypt_identity"], [ANSIBLE_VAULT_ENCRYPT_IDENTITY];
        /// A fixed salt to encrypt with, in place of a random one.
        vault_encrypt_salt: Option<String> = "", VAULT_ENCRYPT_SALT, ["defaults.vault_encrypt_salt"], [ANSIBLE_VAULT_ENCRYPT_SALT];
        /// The editor of `rplay vault edit` and `create`.
        editor: String = "vi", EDITOR, ["defaults.editor"], [ANSIBLE_EDITOR, EDITOR];
    }

    "Output" {
        /// The number of `-v` flags.
        verbosity: u8 = "0", DEFAULT_VERBOSITY, ["defaults.verbosity"], [ANSIBLE_VERBOSITY];
        /// The layout: `default`, `debug`, `json`, `jsonl`, `minimal`, `oneline` or a callback plugin.
        stdout_callback: String = "default", DEFAULT_STDOUT_CALLBACK, ["defaults.stdout_callback"], [ANSIBLE_STDOUT_CALLBACK];
        /// Further callbacks, built in or written in Python.
        callbacks_enabled: Vec<String> = "", CALLBACKS_ENABLED, ["defaults.callbacks_enabled"], [ANSIBLE_CALLBACKS_ENABLED];
        /// Let `stdout_callback` and the other callbacks apply to `rplay adhoc` too.
        bin_ansible_callbacks: bool = "false", DEFAULT_LOAD_CALLBACK_PLUGINS, ["defaults.bin_ansible_callbacks"], [ANSIBLE_LOAD_CALLBACK_PLUGINS];
        /// Always show differences, as `--diff` does.
        diff: bool = "false", DIFF_ALWAYS, ["diff.always"], [ANSIBLE_DIFF_ALWAYS];
        /// The largest file, in bytes, whose differences are shown.
        max_diff_size: u64 = "104448", MAX_FILE_SIZE_FOR_DIFF, ["defaults.max_diff_size"], [ANSIBLE_MAX_DIFF_SIZE];
        /// Show the deprecations of Python modules and plugins. Results have them either way.
        deprecation_warnings: bool = "true", DEPRECATION_WARNINGS, ["defaults.deprecation_warnings"], [ANSIBLE_DEPRECATION_WARNINGS];
        /// Hide the results of every task.
        no_log: bool = "false", DEFAULT_NO_LOG, ["defaults.no_log"], [ANSIBLE_NO_LOG];
    }

    "Callbacks" {
        /// Seconds that a Python callback may spend on one event before it is ended. 0 is no limit.
        callback_timeout: u64 = "60", RPLAY_CALLBACK_TIMEOUT, ["rplay.callback_timeout"], [RPLAY_CALLBACK_TIMEOUT];
        /// How many tasks `profile_tasks` lists: a number, or `all`.
        profile_tasks_limit: String = "20", profile_tasks_output_limit, ["callback_profile_tasks.task_output_limit"], [PROFILE_TASKS_TASK_OUTPUT_LIMIT];
        /// Their order: `descending`, `ascending` or `none`.
        profile_tasks_order: String = "descending", profile_tasks_sort_order, ["callback_profile_tasks.sort_order"], [PROFILE_TASKS_SORT_ORDER];
        /// `profile_tasks` prints no time under each banner.
        profile_tasks_summary_only: bool = "false", profile_tasks_summary_only, ["callback_profile_tasks.summary_only"], [PROFILE_TASKS_SUMMARY_ONLY];
        /// How it writes that time: a format of `strftime`, or `iso8601`.
        profile_tasks_format: String = "%A %d %B %Y  %H:%M:%S %z", profile_tasks_datetime_format, ["callback_profile_tasks.datetime_format"], [PROFILE_TASKS_DATETIME_FORMAT];
        /// `profile_roles` prints no time under each banner.
        profile_roles_summary_only: bool = "false", profile_roles_summary_only, ["callback_profile_roles.summary_only"], [PROFILE_ROLES_SUMMARY_ONLY];
        /// The folder that `junit` writes to.
        junit_output_dir: PathBuf = "~/.ansible.log", junit_output_dir, [], [JUNIT_OUTPUT_DIR];
        /// A test's class is the task's file, without `.yml` and the line.
        junit_task_class: bool as only_true = "false", junit_task_class, [], [JUNIT_TASK_CLASS];
        /// The folder that the paths in classes start from.
        junit_relative_path: Option<PathBuf> = "", junit_task_relative_path, [], [JUNIT_TASK_RELATIVE_PATH];
        /// What replaces the folder of a file that is outside that one.
        junit_out_of_tree: Option<String> = "", junit_replace_out_of_tree_path, [], [JUNIT_REPLACE_OUT_OF_TREE_PATH];
        /// A change is a failed test.
        junit_fail_on_change: bool as only_true = "false", junit_fail_on_change, [], [JUNIT_FAIL_ON_CHANGE];
        /// A failure under `ignore_errors` is a failed test.
        junit_fail_on_ignore: bool as only_true = "false", junit_fail_on_ignore, [], [JUNIT_FAIL_ON_IGNORE];
        /// Gathering facts is a test.
        junit_setup_tasks: bool as unless_false = "true", junit_include_setup_tasks_in_report, [], [JUNIT_INCLUDE_SETUP_TASKS_IN_REPORT];
        /// Leave a task's arguments out of its test's name.
        junit_hide_arguments: bool as unless_false = "false", junit_hide_task_arguments, [], [JUNIT_HIDE_TASK_ARGUMENTS];
        /// Only the tasks whose names start with this are tests, and those that fail.
        junit_prefix: String = "", junit_test_case_prefix, [], [JUNIT_TEST_CASE_PREFIX];
    }

    "Search paths" {
        /// Roles, after the playbook's own `roles` folder.
        roles_path: Vec<PathBuf> = "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles", DEFAULT_ROLES_PATH, ["defaults.roles_path"], [ANSIBLE_ROLES_PATH];
        /// Collections.
        collections_path: Vec<PathBuf> = "~/.ansible/collections:/usr/share/ansible/collections", COLLECTIONS_PATHS, ["defaults.collections_path"], [ANSIBLE_COLLECTIONS_PATH];
        /// Look for collections among Python's packages too.
        collections_scan_sys_path: bool = "true", COLLECTIONS_SCAN_SYS_PATH, ["defaults.collections_scan_sys_path"], [ANSIBLE_COLLECTIONS_SCAN_SYS_PATH];
        /// Modules.
        library: Vec<PathBuf> = "~/.ansible/plugins/modules:/usr/share/ansible/plugins/modules", DEFAULT_MODULE_PATH, ["defaults.library"], [ANSIBLE_LIBRARY];
        /// The endings of files that lie among modules without being one.
        module_ignore_exts: Vec<String> = ".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .yaml, .yml, .ini", MODULE_IGNORE_EXTS, ["defaults.module_ignore_exts"], [ANSIBLE_MODULE_IGNORE_EXTS];
        /// Code that modules share.
        module_utils: Vec<PathBuf> = "~/.ansible/plugins/module_utils:/usr/share/ansible/plugins/module_utils", DEFAULT_MODULE_UTILS_PATH, ["defaults.module_utils"], [ANSIBLE_MODULE_UTILS];
        /// Action plugins.
        action_plugins: Vec<PathBuf> = "~/.ansible/plugins/action:/usr/share/ansible/plugins/action", DEFAULT_ACTION_PLUGIN_PATH, ["defaults.action_plugins"], [ANSIBLE_ACTION_PLUGINS];
        /// Filter plugins.
        filter_plugins: Vec<PathBuf> = "~/.ansible/plugins/filter:/usr/share/ansible/plugins/filter", DEFAULT_FILTER_PLUGIN_PATH, ["defaults.filter_plugins"], [ANSIBLE_FILTER_PLUGINS];
        /// Test plugins.
        test_plugins: Vec<PathBuf> = "~/.ansible/plugins/test:/usr/share/ansible/plugins/test", DEFAULT_TEST_PLUGIN_PATH, ["defaults.test_plugins"], [ANSIBLE_TEST_PLUGINS];
        /// Lookup plugins.
        lookup_plugins: Vec<PathBuf> = "~/.ansible/plugins/lookup:/usr/share/ansible/plugins/lookup", DEFAULT_LOOKUP_PLUGIN_PATH, ["defaults.lookup_plugins"], [ANSIBLE_LOOKUP_PLUGINS];
        /// Vars plugins.
        vars_plugins: Vec<PathBuf> = "~/.ansible/plugins/vars:/usr/share/ansible/plugins/vars", DEFAULT_VARS_PLUGIN_PATH, ["defaults.vars_plugins"], [ANSIBLE_VARS_PLUGINS];
        /// Inventory plugins.
        inventory_plugins: Vec<PathBuf> = "~/.ansible/plugins/inventory:/usr/share/ansible/plugins/inventory", DEFAULT_INVENTORY_PLUGIN_PATH, ["defaults.inventory_plugins"], [ANSIBLE_INVENTORY_PLUGINS];
        /// Connection plugins.
        connection_plugins: Vec<PathBuf> = "~/.ansible/plugins/connection:/usr/share/ansible/plugins/connection", DEFAULT_CONNECTION_PLUGIN_PATH, ["defaults.connection_plugins"], [ANSIBLE_CONNECTION_PLUGINS];
        /// Become plugins.
        become_plugins: Vec<PathBuf> = "~/.ansible/plugins/become:/usr/share/ansible/plugins/become", BECOME_PLUGIN_PATH, ["defaults.become_plugins"], [ANSIBLE_BECOME_PLUGINS];
        /// Strategy plugins. rplay runs none, so the use of one is refused.
        strategy_plugins: Vec<PathBuf> = "~/.ansible/plugins/strategy:/usr/share/ansible/plugins/strategy", DEFAULT_STRATEGY_PLUGIN_PATH, ["defaults.strategy_plugins"], [ANSIBLE_STRATEGY_PLUGINS];
        /// Callback plugins.
        callback_plugins: Vec<PathBuf> = "~/.ansible/plugins/callback:/usr/share/ansible/plugins/callback", DEFAULT_CALLBACK_PLUGIN_PATH, ["defaults.callback_plugins"], [ANSIBLE_CALLBACK_PLUGINS];
        /// Cache plugins.
        cache_plugins: Vec<PathBuf> = "~/.ansible/plugins/cache:/usr/share/ansible/plugins/cache", DEFAULT_CACHE_PLUGIN_PATH, ["defaults.cache_plugins"], [ANSIBLE_CACHE_PLUGINS];
    }

    display "Output" {
        /// Print results as `json` or `yaml`.
        result_format = "json", result_format, ["defaults.callback_result_format"], [ANSIBLE_CALLBACK_RESULT_FORMAT];
        /// Indent results; by default only YAML and verbose ones.
        pretty_results = "", pretty_results, ["defaults.callback_format_pretty"], [ANSIBLE_CALLBACK_FORMAT_PRETTY];
        /// Spaces for each level of a result.
        result_indentation = "4", result_indentation, ["defaults.callback_result_indentation"], [ANSIBLE_CALLBACK_RESULT_INDENTATION];
        /// Spaces for each level in the `json` layout (4 by default) and in `jsonl`. 0 gives one line.
        json_indent = "", json_indent, ["defaults.json_indent"], [ANSIBLE_JSON_INDENT];
        /// Show skipped tasks.
        skipped_hosts = "true", DISPLAY_SKIPPED_HOSTS, ["defaults.display_skipped_hosts"], [ANSIBLE_DISPLAY_SKIPPED_HOSTS];
        /// Show tasks that changed nothing.
        ok_hosts = "true", display_ok_hosts, ["defaults.display_ok_hosts"], [ANSIBLE_DISPLAY_OK_HOSTS];
        /// Show the `included:` lines.
        included_hosts = "true", display_included_hosts, ["defaults.display_included_hosts"], [ANSIBLE_DISPLAY_INCLUDED_HOSTS];
        /// Print failures on standard error.
        failed_stderr = "false", display_failed_stderr, ["defaults.display_failed_stderr"], [ANSIBLE_DISPLAY_FAILED_STDERR];
        /// Print the messages of `-v` on standard error.
        verbose_to_stderr = "false", VERBOSE_TO_STDERR, ["defaults.verbose_to_stderr"], [ANSIBLE_VERBOSE_TO_STDERR];
        /// Show a task's arguments in its banner.
        args_to_stdout = "false", DISPLAY_ARGS_TO_STDOUT, ["defaults.display_args_to_stdout"], [ANSIBLE_DISPLAY_ARGS_TO_STDOUT];
        /// Mark banners in check mode.
        check_mode_markers = "false", check_mode_markers, ["defaults.check_mode_markers"], [ANSIBLE_CHECK_MODE_MARKERS];
        /// Show the data of `set_stats` after the recap.
        custom_stats = "false", SHOW_CUSTOM_STATS, ["defaults.show_custom_stats"], [ANSIBLE_SHOW_CUSTOM_STATS];
        /// Show when a task starts on each host.
        per_host_start = "false", show_per_host_start, ["defaults.show_per_host_start"], [ANSIBLE_SHOW_PER_HOST_START];
        /// Show a failed task's file and line.
        task_path_on_failure = "false", show_task_path_on_failure, ["defaults.show_task_path_on_failure"], [ANSIBLE_SHOW_TASK_PATH_ON_FAILURE];
        /// Lines of context in a diff.
        diff_context = "3", DIFF_CONTEXT, ["diff.context"], [ANSIBLE_DIFF_CONTEXT];
        /// A file that the output is appended to.
        log_path = "", DEFAULT_LOG_PATH, ["defaults.log_path"], [ANSIBLE_LOG_PATH];
        /// The log also gets the messages that this many `-v` flags would add. Results stay as on the screen.
        log_verbosity = "", LOG_VERBOSITY, ["defaults.log_verbosity"], [ANSIBLE_LOG_VERBOSITY];
        /// Use colour even in a pipe.
        force_color = "false", ANSIBLE_FORCE_COLOR, ["defaults.force_color"], [ANSIBLE_FORCE_COLOR];
        /// Never use colour. `NO_COLOR` does the same.
        no_color = "false", ANSIBLE_NOCOLOR, ["defaults.nocolor"], [ANSIBLE_NOCOLOR];
        /// On a terminal, show the running task below the output.
        progress = "true", RPLAY_PROGRESS, ["rplay.progress"], [RPLAY_PROGRESS];
    }
}
