//! `rplay explain`: a variable's value, and every definition of it, without connecting.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::flags::ReadFlags;
use super::{exit_code, plain_events, run};
use crate::analysis::variable::Query;
use crate::config::Settings;
use crate::diagnostic::Result;
use crate::project::Project;
use crate::{explain, report};

#[derive(Args)]
pub struct Flags {
    /// The variable's name
    variable: String,
    /// The playbooks that use it
    #[arg(value_name = "PLAYBOOK", required = true)]
    playbooks: Vec<PathBuf>,
    /// Show values that come from a vault
    #[arg(long)]
    show_vaulted: bool,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<ExitCode> {
        let Self { variable, playbooks, show_vaulted, reading } = self;
        crate::vars::check_variable_name(&variable.as_str().into()).map_err(|error| {
            super::usage(&error.message).hint("name a whole variable, such as `etcd_port`")
        })?;
        let vault = reading.apply(&mut settings)?;
        let outcome = run::on_runtime(async move {
            let (events, extra_vars) = (plain_events(&settings), settings.extra_vars.clone());
            let project = Project::open(settings, vault, &events, &extra_vars, &playbooks)?;
            let loaded = playbooks.iter().map(|path| project.playbooks.playbook(path).into_result());
            let playbooks: Vec<_> = loaded.collect::<Result<_, _>>()?;
            let query = Query { project: &project, name: &variable, shows_vaulted: show_vaulted };
            Ok(explain::answer(&query, &playbooks)?)
        });
        Ok(match outcome {
            Ok(answer) => {
                report::print(answer)?;
                ExitCode::SUCCESS
            }
            Err(errors) => {
                errors.iter().for_each(report::diagnostic);
                errors.first().map_or(ExitCode::FAILURE, exit_code)
            }
        })
    }
}
