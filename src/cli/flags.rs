//! The groups of flags that commands share, and how each changes the settings.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::{ArgAction, Args};

use super::absolute;
use super::secrets::{self, VaultFlags};
use crate::config::{Compat, Settings};
use crate::diagnostic::Result;
use crate::vault::Vault;

#[derive(Args)]
#[command(next_help_heading = "Inventory")]
pub struct InventoryFlags {
    /// An inventory file, folder or script, or hosts separated by commas. Repeatable
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    pub inventory: Vec<String>,
    /// Keep only the hosts that match this pattern, or those listed in @FILE
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
    /// Forget the cached facts of every host
    #[arg(long)]
    pub flush_cache: bool,
    /// Variables as name=value, as YAML or JSON, or from @FILE. Repeatable
    #[arg(short, long, value_name = "VARIABLES", allow_hyphen_values = true)]
    pub extra_vars: Vec<String>,
}

impl InventoryFlags {
    pub fn apply(&self, settings: &mut Settings) {
        if !self.inventory.is_empty() {
            settings.inventory.clone_from(&self.inventory);
            settings.inventory_given = true;
        }
        settings.limit = self.limit.clone().filter(|limit| !limit.is_empty());
        settings.flush_cache = self.flush_cache;
        settings.extra_vars.clone_from(&self.extra_vars);
    }
}

#[derive(Args)]
pub struct Verbosity {
    /// Show more. Repeatable
    #[arg(short, long, action = ArgAction::Count, help_heading = "Output")]
    pub verbose: u8,
}

impl Verbosity {
    pub fn apply(&self, settings: &mut Settings) {
        settings.verbosity = settings.verbosity.saturating_add(self.verbose);
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionFlags {
    /// Log in as this user
    #[arg(short, long)]
    user: Option<String>,
    /// The connection of hosts that name none
    #[arg(short, long, value_name = "TYPE")]
    connection: Option<String>,
    /// How long to wait for a connection
    #[arg(short = 'T', long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Log in with this key
    #[arg(long, alias = "key-file", value_name = "FILE")]
    pub private_key: Option<PathBuf>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    /// A file or script that gives the login password; - for standard input
    #[arg(long, alias = "conn-pass-file", value_name = "FILE", conflicts_with = "ask_pass")]
    pub connection_password_file: Option<PathBuf>,
    /// Arguments for ssh, such as a ProxyCommand
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_common_args: Option<String>,
    /// More arguments for ssh
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_extra_args: Option<String>,
    /// Accepted; rplay does not run scp
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    scp_extra_args: Option<String>,
    /// Accepted; rplay does not run sftp
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    sftp_extra_args: Option<String>,
}

impl ConnectionFlags {
    fn apply(self, settings: &mut Settings) {
        replace(&mut settings.remote_user, self.user.map(Some));
        replace(&mut settings.connection, self.connection);
        replace(&mut settings.timeout, self.timeout);
        replace(&mut settings.private_key_file, self.private_key.map(|key| Some(absolute(key))));
        settings.ask_pass = self.ask_pass || (settings.ask_pass && self.connection_password_file.is_none());
        replace(&mut settings.connection_password_file, self.connection_password_file.map(Some));
        replace(&mut settings.ssh_common_args, self.ssh_common_args.map(Some));
        replace(&mut settings.ssh_extra_args, self.ssh_extra_args.map(Some));
    }
}

#[derive(Args)]
#[command(next_help_heading = "Privilege escalation")]
struct BecomeFlags {
    /// Become another user for every task
    #[arg(short = 'b', long = "become")]
    become_enabled: bool,
    /// sudo or su
    #[arg(long, value_name = "METHOD")]
    become_method: Option<String>,
    /// The user to become, if not root
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    /// Ask for the become password
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    /// A file or script that gives the become password; - for standard input
    #[arg(long, alias = "become-pass-file", value_name = "FILE", conflicts_with = "ask_become_pass")]
    become_password_file: Option<PathBuf>,
}

impl BecomeFlags {
    fn apply(self, settings: &mut Settings) {
        settings.become_enabled |= self.become_enabled;
        replace(&mut settings.become_method, self.become_method);
        if self.become_user.is_some() {
            (settings.sudo_user, settings.su_user) = (None, None);
        }
        replace(&mut settings.become_user, self.become_user);
        settings.become_ask_pass =
            self.ask_become_pass || (settings.become_ask_pass && self.become_password_file.is_none());
        replace(&mut settings.become_password_file, self.become_password_file.map(Some));
    }
}

/// How playbooks are read, for a run and for the commands that only look at them.
#[derive(Args)]
#[command(next_help_heading = "Loading")]
pub struct LoadFlags {
    /// Folders of modules, separated by colons, to search first. Repeatable
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,
    /// Refuse what today's Ansible refuses, and make stale controller files errors
    #[arg(long)]
    strict: bool,
    /// Convert values as that release of ansible-core did
    #[arg(long, value_name = "VERSION", value_parser = PossibleValuesParser::new(["2.18", "current"]))]
    compat: Option<String>,
    /// A file of patches to the playbook's tasks and templates. Repeatable
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,
}

impl LoadFlags {
    pub fn apply(self, settings: &mut Settings) {
        add_module_path(settings, &self.module_path);
        settings.strict = self.strict;
        let compat =
            self.compat.map(|version| if version == "2.18" { Compat::V2_18 } else { Compat::Current });
        replace(&mut settings.compat, compat);
        // One that the configuration names too would otherwise be applied twice.
        let flagged: Vec<_> = self.overlay.iter().map(absolute).collect();
        let overlays = settings.overlays.get_or_insert_default();
        overlays.retain(|path| !flagged.contains(path));
        overlays.extend(flagged);
    }
}

/// What the commands that look at playbooks without running them share.
#[derive(Args)]
pub struct ReadFlags {
    #[command(flatten)]
    inventory: InventoryFlags,
    #[command(flatten)]
    load: LoadFlags,
    #[command(flatten)]
    vault: VaultFlags,
}

impl ReadFlags {
    pub fn names_inventory(&self) -> bool {
        !self.inventory.inventory.is_empty()
    }

    /// Gives the vault that the flags unlock.
    pub fn apply(self, settings: &mut Settings) -> Result<Vault> {
        self.inventory.apply(settings);
        self.load.apply(settings);
        secrets::vault(settings, &self.vault)
    }
}

/// What a playbook's run and an ad-hoc one share.
#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// Change nothing; predict the changes
    #[arg(short = 'C', long)]
    check: bool,
    /// How many hosts run a task at once
    #[arg(short, long, value_name = "COUNT", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    forks: Option<usize>,
    /// Serve a controller read of a file that this run made on a host from that host
    #[arg(long)]
    read_from_target: bool,
    /// Do nothing ahead of its turn: no batching of loops, no prefetching, no guessed edits
    #[arg(long, env = "RPLAY_NO_OPTIMIZE", value_parser = clap::builder::BoolishValueParser::new())]
    no_optimize: bool,
    /// Show how files change
    #[arg(short = 'D', long, help_heading = "Output")]
    diff: bool,
    /// Show the output of commands while they run
    #[arg(long, help_heading = "Output")]
    live: bool,
    /// List the slowest tasks, with their round trips
    #[arg(long, help_heading = "Output")]
    profile: bool,
    /// Write every event to this file as a line of JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    events: Option<PathBuf>,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    load: LoadFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    become_: BecomeFlags,
}

impl RunFlags {
    pub fn apply(self, settings: &mut Settings) {
        settings.check = self.check;
        settings.forks_chosen = self.forks.is_some() || settings.given.contains_key("DEFAULT_FORKS");
        replace(&mut settings.forks, self.forks);
        settings.read_from_target = self.read_from_target;
        settings.no_optimize = self.no_optimize;
        settings.diff |= self.diff;
        settings.display.live = self.live;
        settings.display.profile = self.profile;
        settings.display.events_file = self.events;
        self.verbosity.apply(settings);
        self.load.apply(settings);
        self.connection.apply(settings);
        self.become_.apply(settings);
    }
}

/// The arguments of `-M`, of which the last is searched first.
pub fn add_module_path(settings: &mut Settings, arguments: &[String]) {
    settings.library.splice(..0, module_folders(arguments));
}

pub fn module_folders(arguments: &[String]) -> impl Iterator<Item = PathBuf> {
    arguments.iter().rev().flat_map(|paths| paths.split(':')).filter(|path| !path.is_empty()).map(absolute)
}

/// A flag that was given beats the setting.
pub fn replace<T>(setting: &mut T, flag: Option<T>) {
    if let Some(value) = flag {
        *setting = value;
    }
}
