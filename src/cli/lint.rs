//! `rplay lint`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;

use super::flags::{ReadFlags, replace};
use super::{exit_code, run};
use crate::analysis::faults::{self, Finding, Findings, Level, Rule};
use crate::config::{Reaction, Settings};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::lint::fix::{Plan, Request};
use crate::lint::{self, Format};
use crate::project::Project;
use crate::report;
use crate::vault::Vault;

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
    /// Report and fix only the findings of these rules, and list every place of each
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = Rule::ALL.map(Rule::id))]
    only: Vec<String>,
    /// Rewrite reads on the wrong machine, and old syntax, where that is sure
    #[arg(long)]
    fix: bool,
    /// Show what `--fix` would change, and change nothing
    #[arg(short = 'D', long, conflicts_with_all = ["format", "to_overlay"])]
    diff: bool,
    /// Write the fixes to this new overlay, and leave the playbooks as they are
    #[arg(long, value_name = "FILE", requires = "fix")]
    to_overlay: Option<PathBuf>,
    /// Take every host to have the facts in this file, and pass over the tasks that they rule out. Repeat it for
    /// each kind of host
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "diff"])]
    facts: Vec<PathBuf>,
    /// The connection of hosts that name none
    #[arg(short, long, value_name = "TYPE")]
    connection: Option<String>,
    #[command(flatten)]
    reading: ReadFlags,
}

/// All that one look through the playbooks needs.
#[derive(Clone)]
struct Lint {
    playbooks: Vec<PathBuf>,
    facts: Vec<PathBuf>,
    settings: Settings,
    vault: Vault,
    rules: Vec<Rule>,
    /// Where `--fix` may change files. `None` for an overlay.
    folders: Option<Vec<PathBuf>>,
    plans_fixes: bool,
}

struct Outcome {
    findings: Vec<Finding>,
    plan: Plan,
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<ExitCode> {
        settings.warnings.iter().for_each(report::warning);
        let names_inventory = self.reading.names_inventory();
        let vault = self.reading.apply(&mut settings)?;
        replace(&mut settings.connection, self.connection);
        // An inventory is optional here, and a group that it lacks may be made during the run.
        (settings.inventory_unparsed_warning, settings.host_pattern_mismatch) = (false, Reaction::Ignore);
        if !names_inventory {
            (settings.unparsed_is_failed, settings.any_unparsed_is_failed) = (false, false);
        }
        if (self.fix || self.diff) && settings.overlays.iter().flatten().next().is_some() {
            let error = Diagnostic::of(Kind::Usage, "`--fix` works on the files as they are on disk");
            return Err(error.hint("leave out the overlays; `--to-overlay` writes one more to go with them"));
        }
        let is_among = |ids: &[String], rule: &Rule| ids.iter().any(|id| id == rule.id());
        let is_wanted =
            |rule: &Rule| (self.only.is_empty() || is_among(&self.only, rule)) && !is_among(&self.skip, rule);
        let folders: Vec<_> = self.playbooks.iter().filter_map(|playbook| real_folder(playbook)).collect();
        let here = std::env::current_dir().unwrap_or_default();
        let mut lint = Lint {
            playbooks: self.playbooks,
            facts: self.facts,
            settings,
            vault,
            rules: Rule::ALL.into_iter().filter(is_wanted).collect(),
            folders: self
                .to_overlay
                .is_none()
                .then(|| [folders.as_slice(), std::slice::from_ref(&here)].concat()),
            plans_fixes: self.fix || self.diff,
        };
        let mut outcome = match lint.clone().look(report::warning) {
            Ok(outcome) => outcome,
            Err(errors) => return Ok(fail(&errors)),
        };
        let files = counted(outcome.plan.changes.len(), "file");
        if self.diff {
            report::print_bytes(outcome.plan.diff(&here).as_bytes())?;
            let left =
                outcome.findings.iter().filter(|it| it.rule == Rule::WrongMachine && !outcome.plan.fixes(it));
            left.for_each(|finding| report::diagnostic(&finding.diagnostic));
            report::remark(format!("Would change {files}"));
            return Ok(verdict(&outcome.findings));
        }
        if !outcome.plan.changes.is_empty() {
            let (before, mut advice) = (outcome.findings.len(), String::new());
            if let Some(path) = &self.to_overlay {
                write_new(path, &outcome.plan.overlay(folders.first().unwrap_or(&here))?)?;
                advice = format!("; run with `--overlay {}`", path.display());
                lint.settings.overlays.get_or_insert_default().push(path.clone());
                (lint.rules, lint.plans_fixes) = (vec![Rule::Error], false);
            } else {
                outcome.plan.write()?;
            }
            // What is left is found afresh, at its new lines. The warnings have been shown.
            let mut findings = match lint.look(|_| {}) {
                Ok(again) => again.findings,
                Err(errors) => return Ok(fail(&errors)),
            };
            if self.to_overlay.is_some() {
                // The files are as they were, so the second look was only to see that the overlay applies.
                outcome.findings.retain(|it| it.rule != Rule::Error && !outcome.plan.fixes(it));
                findings.append(&mut outcome.findings);
                findings.sort_by_key(|finding| finding.rule);
            }
            outcome.findings = findings;
            let fixed = counted(before.saturating_sub(outcome.findings.len()), "finding");
            report::remark(format!("Fixed {fixed} in {files}{advice}"));
        }
        lint::print(&outcome.findings, self.format, !self.only.is_empty())?;
        Ok(verdict(&outcome.findings))
    }
}

impl Lint {
    fn look(self, warn: fn(&Diagnostic)) -> Result<Outcome, Vec<Diagnostic>> {
        run::on_runtime(async move {
            let Self { playbooks, facts, settings, vault, rules, folders, plans_fixes } = self;
            let (sink, extra_vars) = (Arc::new(Findings::default()), settings.extra_vars.clone());
            let project = Project::open(settings, vault, &Events::new(sink.clone()), &extra_vars, &playbooks);
            let examined = project.and_then(|project| {
                let has_plays = examine(&project, &playbooks, &facts, &sink).map_err(|error| vec![error])?;
                Ok((project, has_plays))
            });
            let (mut findings, remarks, repairs) = sink.take();
            remarks.iter().for_each(warn);
            let (project, has_plays) = examined?;
            // Whatever is asked for, silence must not pass for a clean result when no play was looked at.
            let is_wanted = |rule| rules.contains(&rule) || (rule == Rule::Error && !has_plays);
            findings.retain(|finding| is_wanted(finding.rule));
            if !plans_fixes {
                return Ok(Outcome { findings, plan: Plan::default() });
            }
            let plan = Plan::new(&project, &repairs, &Request { rules, folders });
            findings.iter_mut().for_each(|finding| plan.explain(finding));
            Ok(Outcome { findings, plan })
        })
    }
}

/// Looks through the playbooks once for each kind of host. Says whether any play loaded.
fn examine(project: &Project, playbooks: &[PathBuf], facts: &[PathBuf], sink: &Findings) -> Result<bool> {
    let mut has_plays = facts.is_empty() && faults::examine(project, playbooks, None, sink);
    for path in facts {
        has_plays |= faults::examine(project, playbooks, Some(&faults::read_facts(project, path)?), sink);
    }
    Ok(has_plays)
}

fn real_folder(playbook: &Path) -> Option<PathBuf> {
    std::path::absolute(playbook).ok()?.parent()?.canonicalize().ok()
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Diagnostic::io("create", path, &error))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn fail(errors: &[Diagnostic]) -> ExitCode {
    errors.iter().for_each(report::diagnostic);
    errors.first().map_or(ExitCode::FAILURE, exit_code)
}

fn verdict(findings: &[Finding]) -> ExitCode {
    let has_faults = findings.iter().any(|finding| finding.rule.level() != Level::Note);
    ExitCode::from(if has_faults { FOUND_FAULTS } else { 0 })
}
