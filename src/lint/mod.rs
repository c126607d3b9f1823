//! Presents the faults that `analysis` finds.

pub mod fix;
mod formats;

use clap::ValueEnum;
use indexmap::IndexMap;

use crate::analysis::faults::{Finding, Level, Rule};
use crate::diagnostic::{Diagnostic, Result};
use crate::report::{self, Severity};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

/// How many more places of a repeated finding are named, unless all are asked for.
const PLACES_SHOWN: usize = 3;

pub fn print(findings: &[Finding], format: Format, lists_every_place: bool) -> Result<()> {
    // Without a current folder, paths are shown in full.
    let here = std::env::current_dir().unwrap_or_default();
    match format {
        Format::Text => print_text(findings, if lists_every_place { usize::MAX } else { PLACES_SHOWN }),
        Format::Json => report::print(formats::json(findings, &here)),
        Format::Sarif => report::print(formats::sarif(findings, &here)),
    }
}

/// The findings that say the same, each as the first one with the places of the others.
fn grouped(findings: &[Finding], places_shown: usize) -> Vec<(Rule, Diagnostic)> {
    let mut groups: IndexMap<_, Vec<&Diagnostic>> = IndexMap::new();
    for Finding { rule, diagnostic } in findings {
        let notes: Vec<_> = diagnostic.notes.iter().map(|note| &note.text).collect();
        groups
            .entry((*rule, &diagnostic.message, diagnostic.hint.text(), notes))
            .or_default()
            .push(diagnostic);
    }
    let join = |((rule, ..), group): ((Rule, _, _, _), Vec<&Diagnostic>)| {
        let (first, others) = group.split_first()?;
        let shown = if rule == Rule::WrongMachine { others.len() } else { places_shown.min(others.len()) };
        let named = others.iter().take(shown);
        let joined = named.fold((*first).clone(), |joined, other| joined.note("also", other.origin.as_ref()));
        Some(match others.len() - shown {
            0 => (rule, joined),
            rest => (rule, joined.note(format!("and {rest} more, which `--only {}` lists", rule.id()), None)),
        })
    };
    groups.into_iter().filter_map(join).collect()
}

fn print_text(findings: &[Finding], places_shown: usize) -> Result<()> {
    if findings.is_empty() {
        return report::print("No findings");
    }
    for (rule, diagnostic) in &grouped(findings, places_shown) {
        let severity = match rule.level() {
            Level::Error => Severity::Error,
            Level::Warning => Severity::Warning,
            Level::Note => Severity::Note,
        };
        report::finding(severity, rule.id(), diagnostic)?;
    }
    let mut counts = Vec::new();
    for rule in Rule::ALL {
        match findings.iter().filter(|finding| finding.rule == rule).count() {
            0 => {}
            count => counts.push(format!("{count} {}", rule.id())),
        }
    }
    report::print(format!("Findings: {}", counts.join(", ")))
}
