//! Flags and subcommands in, settings and an exit code out.

mod adhoc;
mod config;
mod doc;
mod explain;
mod flags;
mod galaxy;
mod handover;
mod inventory;
mod link;
mod lint;
mod listing;
mod manual;
mod names;
mod overlay;
mod playbook;
mod pull;
#[cfg(test)]
mod reference;
mod request;
mod resume;
mod run;
mod secrets;
mod sync;
mod vault;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::{ControllerPath, Settings};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Event, Events, Sink};
use crate::report;

/// Runs Ansible playbooks fast, with only sh on the target.
#[derive(Parser)]
#[command(name = "rplay", args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    playbook: playbook::Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Run one task on the hosts that match a pattern
    Adhoc(Box<adhoc::Flags>),
    /// Show the settings and where they come from
    #[command(subcommand)]
    Config(config::Action),
    /// Show the documentation of modules and plugins
    Doc(doc::Flags),
    /// Show a variable's value and every definition of it, without connecting
    Explain(explain::Flags),
    /// Install and list roles and collections, as ansible-galaxy does
    Galaxy(galaxy::Flags),
    /// Show the inventory's hosts, groups and variables
    Inventory(inventory::Flags),
    /// Make links named as Ansible's commands, through which rplay stands in for them
    Link(link::Flags),
    /// Find faults without running, above all files that are read on the wrong machine
    Lint(lint::Flags),
    /// See what an overlay changes, make one from edits, or write the patched installer
    #[command(subcommand)]
    Overlay(overlay::Action),
    /// Fetch the roles, collections and Python that a project needs, and lock their versions
    Sync(Box<sync::Flags>),
    /// Check out a repository, and run its playbook on this machine
    Pull(Box<pull::Flags>),
    /// Encrypt, decrypt and edit vault files
    #[command(subcommand)]
    Vault(vault::Action),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page
    Manual(manual::Manual),
}

/// Runs the command line of the current process.
pub fn main() -> ExitCode {
    if let Some(code) = crate::host::answer_ssh_prompt() {
        return code;
    }
    // An empty TMPDIR would otherwise mean the current folder, which is the user's project.
    if std::env::temp_dir().as_os_str().is_empty() {
        _ = tempfile::env::override_temp_dir("/tmp".as_ref());
    }
    let outcome = run_command_line(std::env::args_os().collect());
    let code = outcome.unwrap_or_else(|error| {
        report::diagnostic(&error);
        exit_code(&error)
    });
    crate::scratch::finish();
    code
}

/// Under the name of one of Ansible's commands, the arguments are that command's.
fn run_command_line(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let stand_in = arguments.first().map(|program| names::stand_in(program)).transpose()?.flatten();
    if let Some((_, Some(subcommand))) = stand_in {
        arguments.insert(1, subcommand.into());
    }
    let parsed = command().try_get_matches_from(&arguments).and_then(|it| Cli::from_arg_matches(&it));
    match (parsed, stand_in) {
        (Ok(cli), _) => dispatch(cli, arguments.get(2..).unwrap_or_default()),
        (Err(error), _) if error.use_stderr() => error.exit(),
        (Err(shown), Some((program, _))) if shown.kind() == clap::error::ErrorKind::DisplayVersion => {
            // A fault in the configuration does not change the version.
            let settings = Settings::load().unwrap_or_default();
            report::print(names::version(program, &settings)).map(|()| ExitCode::SUCCESS)
        }
        (Err(help), _) => report::check_printed(help.print()).map(|()| ExitCode::SUCCESS),
    }
}

/// `arguments` are those after the subcommand.
fn dispatch(cli: Cli, arguments: &[OsString]) -> Result<ExitCode> {
    // `config` may be given another file, and then the usual one must not stop it.
    let mut settings = match cli.command {
        Some(Command::Config(_) | Command::Link(_)) => Settings::default(),
        _ => Settings::load()?,
    };
    // The configured overlays are for playbooks, and would miss here.
    settings.overlays.take_if(|_| matches!(cli.command, Some(Command::Adhoc(_) | Command::Inventory(_))));
    match cli.command {
        None => cli.playbook.run(settings),
        Some(Command::Adhoc(flags)) => flags.run(settings),
        Some(Command::Config(action)) => action.run(arguments).map(|()| ExitCode::SUCCESS),
        Some(Command::Doc(flags)) => flags.run(settings, arguments).map(|()| ExitCode::SUCCESS),
        Some(Command::Link(flags)) => flags.run().map(|()| ExitCode::SUCCESS),
        Some(Command::Pull(flags)) => flags.run(&settings),
        Some(Command::Explain(flags)) => flags.run(settings),
        Some(Command::Galaxy(flags)) => flags.run(&settings),
        Some(Command::Completions(flags)) => flags.run().map(|()| ExitCode::SUCCESS),
        Some(Command::Manual(flags)) => flags.run().map(|()| ExitCode::SUCCESS),
        Some(Command::Inventory(flags)) => flags.run(settings).map(|()| ExitCode::SUCCESS),
        Some(Command::Lint(flags)) => flags.run(settings),
        Some(Command::Overlay(action)) => action.run(settings),
        Some(Command::Sync(flags)) => flags.run(settings),
        Some(Command::Vault(action)) => action.run(&settings).map(|()| ExitCode::SUCCESS),
    }
}

/// Ansible's exit code for an error that stops a command.
fn exit_code(error: &Diagnostic) -> ExitCode {
    ExitCode::from(match error.kind {
        Kind::Syntax | Kind::Unreachable => 4,
        Kind::Usage => 5,
        Kind::Interrupted => run::INTERRUPTED,
        _ => 1,
    })
}

/// Every command and flag. As in Ansible, a long flag may be shortened and the last of a repeated one wins.
fn command() -> clap::Command {
    let version =
        clap::Arg::new("version").long("version").action(ArgAction::Version).help("Print the version");
    Cli::command()
        .version(env!("CARGO_PKG_VERSION"))
        .propagate_version(true)
        .disable_version_flag(true)
        .arg(version.global(true))
        .infer_long_args(true)
        .args_override_self(true)
}

/// Shows each warning once, for commands that are not runs.
#[derive(Default)]
struct Warnings(parking_lot::Mutex<Vec<Diagnostic>>);

impl Sink for Warnings {
    fn emit(&self, event: Event) {
        let mut shown = self.0.lock();
        if let Event::Warning(warning) = event
            && !shown.contains(&warning)
        {
            report::warning(&warning);
            shown.push(warning);
        }
    }
}

/// Events for a command that is not a run, starting with the settings' own warnings.
fn plain_events(settings: &Settings) -> Events {
    let events = Events::new(std::sync::Arc::new(Warnings::default()));
    settings.warnings.iter().for_each(|warning| events.warn(warning.clone()));
    events
}

fn usage(message: impl Into<String>) -> Diagnostic {
    Diagnostic::of(Kind::Usage, message)
}

fn absolute(path: impl AsRef<Path>) -> PathBuf {
    ControllerPath::new(path).to_path_buf()
}

fn own_binary() -> Result<PathBuf> {
    std::env::current_exe()
        .map_err(|error| Diagnostic::new(format!("cannot find rplay's own binary: {error}")))
}
