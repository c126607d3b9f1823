//! `rplay sync`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::flags::ReadFlags;
use super::galaxy::ServerFlags;
use super::{absolute, exit_code, run};
use crate::config::Settings;
use crate::diagnostic::Result;
use crate::report;
use crate::sync::{self, Choices, Request};
use crate::vault::Vault;

#[derive(Args)]
pub struct Flags {
    /// The playbooks to look through. By default, those in the project's folder and under `playbooks`
    #[arg(value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,
    /// One more requirements file. Repeatable
    #[arg(short, long, value_name = "FILE")]
    requirements_file: Vec<PathBuf>,
    /// Take the newest versions that fit, in place of the locked ones
    #[arg(short = 'U', long)]
    upgrade: bool,
    /// Fail if the lock file would change
    #[arg(long, conflicts_with = "upgrade")]
    locked: bool,
    /// Only say what would be fetched
    #[arg(long, conflicts_with = "locked")]
    dry_run: bool,
    /// The release of ansible-core, such as 2.16, which is the last that drives RHEL 7 and 8
    #[arg(long = "ansible-core", value_name = "RELEASE")]
    ansible: Option<String>,
    /// The Python to run it: a release such as 3.12, or a program
    #[arg(long)]
    python: Option<String>,
    /// Add a Python library. `ansible-core` adds that even if nothing seems to need it. Repeatable
    #[arg(long, value_name = "LIBRARY")]
    with: Vec<String>,
    /// Leave out a Python library that a collection names. Repeatable
    #[arg(long, value_name = "LIBRARY")]
    without: Vec<String>,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<ExitCode> {
        let Self { upgrade, locked, dry_run, ansible, python, with, without, server, .. } = self;
        // A fresh clone has no vault password yet, and its playbooks show their needs without one.
        settings.ask_vault_pass = false;
        let vault = self.reading.apply(&mut settings).unwrap_or_else(|error| {
            report::warning(&error);
            Vault::default()
        });
        let request = Request {
            here: absolute("."),
            playbooks: self.playbooks.iter().map(absolute).collect(),
            requirements: self.requirements_file.iter().map(absolute).collect(),
            choices: Choices { ansible, python, with, without },
            upgrade,
            locked,
            dry_run,
        };
        let Err(errors) =
            run::on_runtime(async move { sync::run(&settings, &vault, server.into(), &request) })
        else {
            return Ok(ExitCode::SUCCESS);
        };
        errors.iter().for_each(report::diagnostic);
        Ok(errors.first().map_or(ExitCode::FAILURE, exit_code))
    }
}
