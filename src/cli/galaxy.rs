//! `rplay galaxy`, which stands in for `ansible-galaxy`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgAction, Args, Subcommand};

use super::{absolute, usage};
use crate::config::{Collections, Settings, Synced};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::list::{self, Format};
use crate::galaxy::{Access, Fetcher, Force, Install, Requirements, collection, role};
use crate::report;

#[derive(Args)]
pub struct Flags {
    #[command(subcommand)]
    action: Action,
    /// Accepted for scripts. Each download is shown anyway
    #[arg(short, long, action = ArgAction::Count, global = true, hide = true)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Action {
    /// Install roles, or the roles and collections of a requirements file
    Install(InstallRoles),
    /// List the installed roles
    List(ListRoles),
    /// Install or list roles
    #[command(subcommand)]
    Role(RoleAction),
    /// Install or list collections
    #[command(subcommand)]
    Collection(CollectionAction),
}

#[derive(Subcommand)]
enum RoleAction {
    /// Install roles
    Install(InstallRoles),
    /// List the installed roles
    List(ListRoles),
}

#[derive(Subcommand)]
enum CollectionAction {
    /// Install collections
    Install(InstallCollections),
    /// List the installed collections
    List(ListCollections),
}

#[derive(Args)]
#[command(next_help_heading = "Galaxy")]
pub struct ServerFlags {
    /// The Galaxy server: a URL, or a name in `server_list`
    #[arg(short, long)]
    server: Option<String>,
    /// The token for a server that is not in `server_list`
    #[arg(long, alias = "api-key")]
    token: Option<String>,
    /// Do not check the servers' certificates
    #[arg(short = 'c', long)]
    ignore_certs: bool,
    /// How long to wait for a server
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

#[derive(Args)]
struct InstallFlags {
    /// Replace what is installed
    #[arg(short, long)]
    force: bool,
    /// Replace its dependencies too
    #[arg(long, conflicts_with = "no_deps")]
    force_with_deps: bool,
    /// Install no dependencies
    #[arg(short, long)]
    no_deps: bool,
    /// Install the rest if something cannot be fetched
    #[arg(short, long)]
    ignore_errors: bool,
    /// Install collections although `gpg_keyring` is set. rplay verifies no signatures
    #[arg(long)]
    disable_gpg_verify: bool,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Args)]
struct InstallRoles {
    /// `SOURCE[,VERSION[,NAME]]`, where the source is `owner.role`, a URL, `git+URL`, an archive or a folder
    #[arg(value_name = "ROLE", required_unless_present = "role_file")]
    roles: Vec<String>,
    /// A requirements file
    #[arg(short, long, value_name = "FILE")]
    role_file: Option<PathBuf>,
    /// The folder to install roles in
    #[arg(short = 'p', long, value_name = "FOLDER", value_delimiter = ':')]
    roles_path: Vec<PathBuf>,
    /// Keep the `.git` folder of a role from Git
    #[arg(short = 'g', long)]
    keep_scm_meta: bool,
    #[command(flatten)]
    common: InstallFlags,
}

#[derive(Args)]
struct InstallCollections {
    /// `namespace.name[:RANGE]`, a URL, `git+URL[#FOLDER][,REVISION]`, an archive or a folder
    #[arg(value_name = "COLLECTION", required_unless_present = "requirements_file")]
    collections: Vec<String>,
    /// A requirements file
    #[arg(short, long, value_name = "FILE", conflicts_with = "collections")]
    requirements_file: Option<PathBuf>,
    /// The folder to install collections in
    #[arg(short = 'p', long, value_name = "FOLDER")]
    collections_path: Option<PathBuf>,
    /// Take the newest versions that fit, even where an older one is installed
    #[arg(short = 'U', long)]
    upgrade: bool,
    /// Take pre-releases too
    #[arg(long)]
    pre: bool,
    /// Ask no Galaxy server
    #[arg(long)]
    offline: bool,
    /// Accepted for scripts. rplay keeps no answers between commands
    #[arg(long, alias = "clear-response-cache", hide = true)]
    no_cache: bool,
    #[command(flatten)]
    common: InstallFlags,
}

#[derive(Args)]
struct ListRoles {
    /// Only this role
    role: Option<String>,
    /// A folder to look in, before those of `roles_path`
    #[arg(short = 'p', long, value_name = "FOLDER", value_delimiter = ':')]
    roles_path: Vec<PathBuf>,
    #[command(flatten)]
    _unused: ServerFlags,
}

#[derive(Args)]
struct ListCollections {
    /// Only this collection
    collection: Option<String>,
    /// A folder to look in, besides those of `collections_path`
    #[arg(short = 'p', long, value_name = "FOLDER", value_delimiter = ':')]
    collections_path: Vec<PathBuf>,
    /// How to print them
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    _unused: ServerFlags,
}

impl Flags {
    pub fn run(self, settings: &Settings) -> Result<ExitCode> {
        match self.action {
            Action::Install(flags) => {
                let requirements = flags.requirements()?;
                flags.run_with_collections(settings, requirements)
            }
            Action::Role(RoleAction::Install(flags)) => {
                let roles = flags.requirements()?.roles;
                flags.run(settings, &Requirements { roles, collections: Vec::new() })
            }
            Action::Collection(CollectionAction::Install(flags)) => flags.run(settings),
            Action::List(flags) | Action::Role(RoleAction::List(flags)) => flags.run(settings),
            Action::Collection(CollectionAction::List(flags)) => flags.run(settings),
        }
    }
}

impl From<ServerFlags> for Access {
    fn from(ServerFlags { server, token, ignore_certs, timeout }: ServerFlags) -> Self {
        Self {
            server,
            token,
            ignore_certs,
            timeout: timeout.map(|seconds| Duration::from_secs(seconds.into())),
        }
    }
}

impl InstallRoles {
    fn requirements(&self) -> Result<Requirements> {
        let here = absolute(".");
        let Some(file) = &self.role_file else {
            let roles = self.roles.iter().map(|role| role::Requirement::read(&role.into(), &here));
            return Ok(Requirements { roles: roles.collect::<Result<_>>()?, collections: Vec::new() });
        };
        let mut requirements = Requirements::read(&absolute(file), &here)?;
        // Names beside a file choose among its roles.
        requirements.roles.retain(|role| self.roles.is_empty() || self.roles.contains(&role.name));
        Ok(requirements)
    }

    fn run_with_collections(self, settings: &Settings, mut requirements: Requirements) -> Result<ExitCode> {
        if !self.roles_path.is_empty() && !std::mem::take(&mut requirements.collections).is_empty() {
            let warning =
                Diagnostic::new("the file's collections are left out, because `-p` names a folder for roles");
            report::warning(&warning.hint("install them with `rplay galaxy collection install -r`"));
        }
        self.run(settings, &requirements)
    }

    fn run(self, settings: &Settings, requirements: &Requirements) -> Result<ExitCode> {
        let given: Vec<_> = self.roles_path.iter().map(absolute).collect();
        let roles_path = if given.is_empty() { settings.roles_path.clone() } else { given };
        let install = Install { roles_path, keep_scm_meta: self.keep_scm_meta, ..Install::default() };
        self.common.run(settings, install, requirements)
    }
}

impl InstallCollections {
    fn run(self, settings: &Settings) -> Result<ExitCode> {
        let here = absolute(".");
        let collections = match &self.requirements_file {
            Some(file) => Requirements::read(&absolute(file), &here)?.collections,
            None => {
                let named =
                    self.collections.iter().map(|it| collection::Requirement::read(&it.into(), &here));
                named.collect::<Result<_>>()?
            }
        };
        let Self { upgrade, pre, offline, .. } = self;
        let collections_path = self.collections_path.iter().map(absolute).collect();
        let install = Install { collections_path, upgrade, pre, offline, ..Install::default() };
        self.common.run(settings, install, &Requirements { roles: Vec::new(), collections })
    }
}

impl InstallFlags {
    fn run(self, settings: &Settings, mut install: Install, requirements: &Requirements) -> Result<ExitCode> {
        let fetcher = Fetcher::new(settings, self.server.into(), absolute("."))?;
        if fetcher.settings.has_keyring && !self.disable_gpg_verify && !requirements.collections.is_empty() {
            return Err(usage("`gpg_keyring` is set, but rplay cannot verify signatures")
                .hint("pass --disable-gpg-verify to go by checksums alone"));
        }
        install.force = match (self.force_with_deps, self.force) {
            (true, _) => Force::Dependencies,
            (false, true) => Force::Listed,
            (false, false) => Force::Nothing,
        };
        (install.no_deps, install.ignore_errors) = (self.no_deps, self.ignore_errors);
        install.collections_path.extend(settings.collections_path.iter().cloned());
        let collections = Collections::new(settings, &[]);
        install.collections_path.extend(python_sites(settings, &collections));
        let core = collections.in_sight().and_then(|core| core.version());
        let minor = core.and_then(|version| version.split('.').nth(1)?.parse().ok());
        install.ansible = minor.or(Some(settings.compat.ansible_version()[1].into()));
        match install.run(&fetcher, requirements) {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(errors) => {
                errors.iter().for_each(report::diagnostic);
                report::remark("Nothing was installed");
                Ok(ExitCode::FAILURE)
            }
        }
    }
}

impl ListRoles {
    fn run(self, settings: &Settings) -> Result<ExitCode> {
        let fetched = Synced::find(&[]).map(|synced| synced.roles());
        let folders =
            self.roles_path.iter().map(absolute).chain(fetched).chain(settings.roles_path.iter().cloned());
        let folders: indexmap::IndexSet<_> = folders.collect();
        let text = list::roles(&Vec::from_iter(folders), self.role.as_deref());
        if let (Some(role), "") = (&self.role, text.as_str()) {
            report::warning(&Diagnostic::new(format!("the role {role} was not found")));
        }
        report::print_bytes(text.as_bytes()).map(|()| ExitCode::SUCCESS)
    }
}

impl ListCollections {
    fn run(self, settings: &Settings) -> Result<ExitCode> {
        let collections = Collections::new(settings, &[]);
        let mut paths: Vec<_> =
            self.collections_path.iter().map(absolute).chain(collections.search_path()).collect();
        paths.extend(python_sites(settings, &collections));
        let text = list::collections(&paths, self.collection.as_deref(), self.format)?;
        report::print_bytes(text.as_bytes()).map(|()| ExitCode::SUCCESS)
    }
}

/// Where the `ansible` package keeps its collections.
fn python_sites(settings: &Settings, collections: &Collections) -> Vec<PathBuf> {
    match collections.in_sight() {
        Some(core) if settings.collections_scan_sys_path => core.sites.clone(),
        _ => Vec::new(),
    }
}
