//! Flags and subcommands in, settings and an exit code out.

mod adhoc;
mod explain;
mod flags;
mod galaxy;
mod inventory;
mod lint;
mod listing;
mod manual;
mod overlay;
mod playbook;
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
    /// Show a variable's value and every definition of it, without connecting
    Explain(explain::Flags),
    /// Install and list roles and collections, as ansible-galaxy does
    Galaxy(galaxy::Flags),
    /// Show the inventory's hosts, groups and variables
    Inventory(inventory::Flags),
    /// Find faults without running, above all files that are read on the wrong machine
    Lint(lint::Flags),
    /// See what an overlay changes, make one from edits, or write the patched installer
    #[command(subcommand)]
    Overlay(overlay::Action),
    /// Fetch the roles, collections and Python that a project needs, and lock their versions
    Sync(Box<sync::Flags>),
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
    let outcome = match parse(std::env::args_os().collect()) {
        Ok(cli) => dispatch(cli),
        Err(error) if error.use_stderr() => error.exit(),
        Err(help) => report::check_printed(help.print()).map(|()| ExitCode::SUCCESS),
    };
    let code = outcome.unwrap_or_else(|error| {
        report::diagnostic(&error);
        exit_code(&error)
    });
    crate::scratch::finish();
    code
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    let mut settings = Settings::load()?;
    // The configured overlays are for playbooks, and would miss here.
    settings.overlays.take_if(|_| matches!(cli.command, Some(Command::Adhoc(_) | Command::Inventory(_))));
    match cli.command {
        None => cli.playbook.run(settings),
        Some(Command::Adhoc(flags)) => flags.run(settings),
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

/// Under the name of one of Ansible's commands, the arguments are that command's.
fn parse(mut arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    let program =
        arguments.first().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or_default();
    let subcommand = match program {
        "ansible" => Some("adhoc"),
        "ansible-galaxy" => Some("galaxy"),
        "ansible-inventory" => Some("inventory"),
        "ansible-vault" => Some("vault"),
        "ansible-playbook" => None,
        _ => return Cli::from_arg_matches(&command().try_get_matches_from(arguments)?),
    };
    let program = program.to_owned();
    if let Some(subcommand) = subcommand {
        arguments.insert(1, subcommand.into());
    }
    match command().try_get_matches_from(arguments) {
        Err(error) if error.kind() == clap::error::ErrorKind::DisplayVersion => {
            let settings = Settings::load().ok();
            let compat = settings.as_ref().map(|settings| settings.compat).unwrap_or_default();
            // Wrapper scripts check the release on the first line.
            let core = compat.ansible_version().map(|part| part.to_string()).join(".");
            let version = format!("{program} [core {core}]\n  rplay {}", env!("CARGO_PKG_VERSION"));
            let file = settings.and_then(|settings| settings.config_file);
            let file = crate::value::Value::from(file.as_deref());
            if let Err(error) = report::print(format!("{version}\n  config file = {file}")) {
                report::diagnostic(&error);
                std::process::exit(1)
            }
            std::process::exit(0)
        }
        matches => Cli::from_arg_matches(&matches?),
    }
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
