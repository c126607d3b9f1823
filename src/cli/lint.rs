//! `rplay lint`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;

use super::flags::{ReadFlags, replace};
use super::{exit_code, run};
use crate::analysis::faults::{self, Findings, Level, Rule};
use crate::config::{Reaction, Settings};
use crate::diagnostic::Result;
use crate::event::Events;
use crate::lint::{self, Format};
use crate::project::Project;
use crate::report;

const FOUND_FAULTS: u8 = 2;

#[derive(Args)]
pub struct Flags {
    /// The playbooks, in the order in which they run
    #[arg(value_name = "PLAYBOOK", required = true)]
    playbooks: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Leave out the findings of these rules, separated by commas
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = Rule::ALL.map(Rule::id))]
    skip: Vec<String>,
    /// The connection of hosts that name none
    #[arg(short, long, value_name = "TYPE")]
    connection: Option<String>,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<ExitCode> {
        settings.warnings.iter().for_each(report::warning);
        let vault = self.reading.apply(&mut settings)?;
        replace(&mut settings.connection, self.connection);
        // An inventory is optional here, and a group that it lacks may be made during the run.
        (settings.inventory_unparsed_warning, settings.host_pattern_mismatch) = (false, Reaction::Ignore);
        let collector = Arc::new(Findings::default());
        let (playbooks, extra_vars, sink) =
            (self.playbooks, settings.extra_vars.clone(), Arc::clone(&collector));
        let outcome = run::on_runtime(async move {
            let project =
                Project::open(settings, vault, &Events::new(sink.clone()), &extra_vars, &playbooks)?;
            faults::examine(&project, &playbooks, &sink);
            Ok(())
        });
        let (mut findings, remarks) = collector.take();
        remarks.iter().for_each(report::warning);
        if let Err(errors) = outcome {
            errors.iter().for_each(report::diagnostic);
            return Ok(errors.first().map_or(ExitCode::FAILURE, exit_code));
        }
        findings.retain(|finding| !self.skip.iter().any(|id| id == finding.rule.id()));
        lint::print(&findings, self.format)?;
        let has_faults = findings.iter().any(|finding| finding.rule.level() != Level::Note);
        Ok(ExitCode::from(if has_faults { FOUND_FAULTS } else { 0 }))
    }
}
