//! `rplay pull`, which stands in for `ansible-pull`.
//!
//! The checkout and the playbook are each a run of rplay, since the second reads the checkout's `ansible.cfg`.

use std::ffi::OsString;
use std::net::ToSocketAddrs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::flags::{ConnectionFlags, InventoryFlags, Verbosity, module_folders};
use super::secrets::VaultFlags;
use super::{absolute, own_binary, usage};
use crate::config::{Settings, resolve};
use crate::diagnostic::{Diagnostic, Result};
use crate::report;
use crate::scratch::Scratch;
use crate::value::{Map, PathText, Value, to_path, to_text};
use crate::yaml::json;

#[derive(Args)]
pub struct Flags {
    /// Playbooks in the repository. Without one: FQDN.yml, HOSTNAME.yml or local.yml
    #[arg(value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,
    #[command(flatten)]
    repository: Repository,
    /// Run the playbook only if the checkout has changed
    #[arg(short, long)]
    only_if_changed: bool,
    /// Run the playbook even if the checkout could not be updated
    #[arg(short, long)]
    force: bool,
    /// Remove the checkout afterwards
    #[arg(long)]
    purge: bool,
    /// First wait a random time of up to this long
    #[arg(short, long, value_name = "SECONDS")]
    sleep: Option<u64>,
    #[command(flatten)]
    play: PlayFlags,
    #[command(flatten)]
    inventory: InventoryFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    vault: VaultFlags,
    #[command(flatten)]
    verbosity: Verbosity,
}

#[derive(Args)]
#[command(next_help_heading = "Repository")]
struct Repository {
    /// The repository's address
    #[arg(short = 'U', long)]
    url: Option<String>,
    /// Where to check it out, if not ~/.ansible/pull/FQDN
    #[arg(short, long, value_name = "FOLDER")]
    directory: Option<PathBuf>,
    /// A branch, tag or commit
    #[arg(short = 'C', long, value_name = "VERSION")]
    checkout: Option<String>,
    /// The module that checks it out. All but git need ansible-core
    #[arg(short, long, value_name = "MODULE", default_value = "git")]
    module_name: System,
    /// Fetch the whole history
    #[arg(long)]
    full: bool,
    /// Discard changes to the checkout's files
    #[arg(long)]
    clean: bool,
    /// Accept the server's host key if it is not known
    #[arg(long)]
    accept_host_key: bool,
    /// Check the commit's GPG signature
    #[arg(long)]
    verify_commit: bool,
    /// Move the submodules to the tips of their branches
    #[arg(long)]
    track_subs: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum System {
    Git,
    Subversion,
    Hg,
    Bzr,
}

/// Flags that are only passed on.
#[derive(Args)]
#[command(next_help_heading = "Running")]
struct PlayFlags {
    /// Run only tasks with these tags, separated by commas. Repeatable
    #[arg(short, long)]
    tags: Vec<String>,
    /// Skip tasks with these tags. Repeatable
    #[arg(long, value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Update the checkout, and only predict the playbook's changes
    #[arg(long)]
    check: bool,
    /// Show how files change
    #[arg(long)]
    diff: bool,
    /// List each play's hosts
    #[arg(long)]
    list_hosts: bool,
    /// Folders of modules, separated by colons, to search first. Repeatable
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,
    /// Ask for the become password
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    /// A file or script that gives the become password; - for standard input
    #[arg(long, alias = "become-pass-file", value_name = "FILE", conflicts_with = "ask_become_pass")]
    become_password_file: Option<PathBuf>,
}

impl Flags {
    pub fn run(self, settings: &Settings) -> Result<ExitCode> {
        let url = self.repository.url.as_deref().ok_or_else(|| usage("name the repository with --url"))?;
        let names = Names::of_this_machine();
        let folder = match &self.repository.directory {
            Some(folder) => resolve(&folder.to_text(), Path::new(".")),
            None => settings.home.join("pull").join(&names.full),
        };
        if folder.exists() && !folder.is_dir() {
            return Err(usage(format!("{} is not a folder", folder.display())));
        }
        report::print(format!("Starting Ansible Pull at {}", jiff::ZonedDateTime::now().strftime("%F %T")))?;
        self.wait()?;
        let (status, changed) = self.check_out(url, &folder)?;
        if !status.success() && !self.force {
            return Ok(exit_code(status));
        }
        if !status.success() {
            report::warning(&Diagnostic::new("the checkout could not be updated, so it runs as it is"));
        } else if self.only_if_changed && !changed {
            return report::print("Repository has not changed, quitting.").map(|()| ExitCode::SUCCESS);
        }
        let mut run = self.playbook_command(&folder, &names)?;
        // After a failed checkout, the folder may be anything that the user named by mistake.
        let is_checkout =
            status.success() || [".git", ".svn", ".hg", ".bzr"].iter().any(|it| folder.join(it).exists());
        if !(self.purge && is_checkout) {
            crate::scratch::finish();
            return Err(not_started(&run.exec()));
        }
        let status = run.status().map_err(|error| not_started(&error))?;
        if let Err(error) = std::fs::remove_dir_all(&folder) {
            report::diagnostic(&Diagnostic::io("remove", &folder, &error));
        }
        Ok(exit_code(status))
    }

    fn wait(&self) -> Result<()> {
        let Some(limit) = self.sleep.filter(|limit| *limit > 0) else { return Ok(()) };
        let lot =
            getrandom::u64().map_err(|error| Diagnostic::new(format!("cannot draw a time: {error}")))?;
        if lot % limit > 0 {
            report::print(format!("Sleeping for {} seconds...", lot % limit))?;
            std::thread::sleep(Duration::from_secs(lot % limit));
        }
        Ok(())
    }

    /// rplay on this machine, with what both runs share.
    fn rplay(&self, subcommand: Option<&str>) -> Result<Command> {
        let mut rplay = Command::new(own_binary()?);
        rplay.arg0("rplay").args(subcommand).arg("--connection=local");
        rplay.args((0..self.verbosity.verbose).map(|_| "-v"));
        for variables in &self.inventory.extra_vars {
            rplay.arg("-e").arg(match variables.strip_prefix('@') {
                Some(file) => flag("@", absolute(to_path(file))),
                None => variables.into(),
            });
        }
        let folders: Vec<_> =
            module_folders(&self.play.module_path).map(|it| it.to_text().into_owned()).collect();
        if !folders.is_empty() {
            rplay.arg(flag("--module-path=", to_path(&folders.join(":"))));
        }
        rplay.args(
            self.vault.vault_password_file.iter().map(|file| flag("--vault-password-file=", absolute(file))),
        );
        Ok(rplay)
    }

    /// Also says whether the checkout changed.
    fn check_out(&self, url: &str, folder: &Path) -> Result<(ExitStatus, bool)> {
        let results = Scratch::new("pull").map_err(|error| not_started(&error))?;
        let (module, arguments) = self.repository.task(url, folder, self.connection.private_key.as_deref());
        let mut rplay = self.rplay(Some("adhoc"))?;
        rplay.args(["all", "-i", "localhost,", "-m", module, "-a"]);
        rplay
            .arg(json::dump(&arguments.into(), &json::JsonOptions::default())?)
            .arg("--tree")
            .arg(results.path());
        let status = rplay.status().map_err(|error| not_started(&error))?;
        // Without a result, it is safer to run the playbook than to skip it.
        let result = std::fs::read(results.path().join("localhost"))
            .ok()
            .and_then(|it| json::parse(&to_text(&it)).ok());
        Ok((status, result.is_none_or(|result| result.get("changed").is_some_and(Value::is_truthy))))
    }

    fn playbook_command(&self, folder: &Path, names: &Names) -> Result<Command> {
        let (play, inventory) = (&self.play, &self.inventory);
        let mut rplay = self.rplay(None)?;
        rplay.current_dir(folder).env("PWD", folder);
        rplay.arg(flag("--limit=", inventory.limit.clone().unwrap_or_else(|| names.pattern())));
        for source in &inventory.inventory {
            if source.contains(',') || folder.join(source).exists() {
                rplay.arg(flag("--inventory=", source));
            } else {
                report::warning(&Diagnostic::new(format!(
                    "the checkout has no inventory `{source}`, so it is left out"
                )));
            }
        }
        for (name, values) in [
            ("--tags=", &play.tags),
            ("--skip-tags=", &play.skip_tags),
            ("--vault-id=", &self.vault.vault_id),
        ] {
            rplay.args(values.iter().map(|value| flag(name, value)));
        }
        for (name, file) in [
            ("--become-password-file=", &play.become_password_file),
            ("--connection-password-file=", &self.connection.connection_password_file),
        ] {
            rplay.args(
                file.iter().map(|file| {
                    flag(name, if file == Path::new("-") { file.clone() } else { absolute(file) })
                }),
            );
        }
        let switches = [
            ("--check", play.check),
            ("--diff", play.diff),
            ("--list-hosts", play.list_hosts),
            ("--ask-become-pass", play.ask_become_pass),
            ("--ask-vault-password", self.vault.ask_vault_password),
            ("--flush-cache", inventory.flush_cache),
        ];
        rplay.args(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name));
        rplay.args(self.playbooks_in(folder, names)?);
        Ok(rplay)
    }

    fn playbooks_in(&self, folder: &Path, names: &Names) -> Result<Vec<PathBuf>> {
        let named: Vec<_> = self.playbooks.iter().map(|name| folder.join(name)).collect();
        if let Some(missing) = named.iter().find(|path| !path.exists()) {
            return Err(usage(format!("could not find the playbook {}", missing.display())));
        }
        if !named.is_empty() {
            return Ok(named);
        }
        let usual = indexmap::IndexSet::from([names.full.as_str(), first_label(&names.full), "local"]);
        let usual: Vec<_> = usual.iter().map(|stem| format!("{stem}.yml")).collect();
        let found = usual.iter().map(|name| folder.join(name)).find(|path| path.exists());
        found.map(|path| vec![path]).ok_or_else(|| {
            usage(format!("could not find a playbook to run in {}", folder.display()))
                .hint(format!("name one, or add {}", usual.join(" or ")))
        })
    }
}

impl Repository {
    /// The module and its arguments.
    fn task(&self, url: &str, folder: &Path, key: Option<&Path>) -> (&'static str, Map) {
        let (module, address, version) = match self.module_name {
            System::Git => ("git", "name", "version"),
            System::Subversion => ("subversion", "repo", "revision"),
            System::Hg => ("hg", "repo", "revision"),
            System::Bzr => ("bzr", "name", "version"),
        };
        let is_git = self.module_name == System::Git;
        let optional: [(&str, bool, Value); 8] = [
            (version, self.checkout.is_some(), self.checkout.as_ref().into()),
            ("force", self.clean, true.into()),
            ("export", self.module_name == System::Subversion && !self.full, true.into()),
            ("depth", is_git && !self.full, 1.into()),
            ("accept_hostkey", is_git && self.accept_host_key, true.into()),
            ("key_file", is_git && key.is_some(), key.map(absolute).as_deref().into()),
            // Another module refuses this, which is better than to skip the check.
            ("verify_commit", self.verify_commit, true.into()),
            ("track_submodules", is_git && self.track_subs, true.into()),
        ];
        let given =
            optional.into_iter().filter(|(_, is_given, _)| *is_given).map(|(name, _, value)| (name, value));
        (module, given.collect::<Map>().with(address, url).with("dest", folder))
    }
}

/// What this machine is called.
struct Names {
    node: String,
    /// As Python's `socket.getfqdn` gives it.
    full: String,
}

impl Names {
    fn of_this_machine() -> Self {
        let node = to_text(rustix::system::uname().nodename().to_bytes()).into_owned();
        Self { full: full_name(&node).unwrap_or_else(|| node.clone()), node }
    }

    fn pattern(&self) -> String {
        let names = [
            "localhost",
            &self.full,
            &self.node,
            first_label(&self.full),
            first_label(&self.node),
            "127.0.0.1",
        ];
        Vec::from_iter(indexmap::IndexSet::from(names)).join(",")
    }
}

/// The first name with a dot that the node's address resolves back to.
fn full_name(node: &str) -> Option<String> {
    let address = (node, 0).to_socket_addrs().ok()?.next()?.ip();
    let entry = Command::new("getent").args(["hosts", &address.to_string()]).output().ok()?.stdout;
    let entry = to_text(&entry);
    let names: Vec<_> = entry.lines().next()?.split_whitespace().skip(1).collect();
    names.iter().find(|name| name.contains('.')).or(names.first()).map(|name| (*name).to_owned())
}

fn first_label(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// One word, so that a value which starts with a dash stays a value.
fn flag(start: &str, value: impl Into<OsString>) -> OsString {
    let mut word = OsString::from(start);
    word.push(value.into());
    word
}

fn not_started(error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot start the run: {error}"))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
