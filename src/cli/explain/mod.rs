//! `rplay explain`: a variable's value, and every definition of it, without connecting.

mod evaluate;
mod survey;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use indexmap::IndexMap;

use self::survey::Survey;
use super::flags::ReadFlags;
use super::{exit_code, plain_events, run};
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::Playbook;
use crate::project::Project;
use crate::report;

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

/// What is asked.
struct Query<'a> {
    project: &'a Project,
    name: &'a str,
    shows_vaulted: bool,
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
            Ok(Query { project: &project, name: &variable, shows_vaulted: show_vaulted }
                .answer(&playbooks)?)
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

impl Query<'_> {
    /// A section for each play, and within it for each set of hosts that fare alike.
    fn answer(&self, playbooks: &[Playbook]) -> Result<String> {
        let (mut sections, mut others, mut has_hosts) = (Vec::new(), Vec::new(), false);
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            let mut alike: IndexMap<String, Vec<Arc<str>>> = IndexMap::new();
            for host in self.project.hosts_of(&self.project.play_pattern(play, &[])?)? {
                has_hosts = true;
                let survey = Survey::of(self, play, &host)?;
                if survey.is_empty() {
                    others.extend(survey.other_names());
                } else {
                    alike.entry(text::describe(&survey, self.name)).or_default().push(host);
                }
            }
            let name = self.project.play_name(play, &[])?;
            let heading = |hosts: &[Arc<str>]| format!("Play \"{name}\" on {}", hosts.join(", "));
            sections.extend(alike.iter().map(|(body, hosts)| format!("{}\n{body}", heading(hosts))));
        }
        if !has_hosts {
            return Err(Diagnostic::new("no play has any hosts").hint("check `-i` and `-l`"));
        }
        if sections.is_empty() {
            return Err(Diagnostic::new(format!("nothing in these plays defines `{}`", self.name))
                .hint("facts are known only during a run")
                .suggest(self.name, others.iter().map(|name| name.as_str())));
        }
        Ok(sections.join("\n"))
    }
}
