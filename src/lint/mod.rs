//! Presents the faults that `analysis` finds.

mod formats;

use clap::ValueEnum;

use crate::analysis::faults::{Finding, Level, Rule};
use crate::diagnostic::Result;
use crate::report::{self, Severity};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

pub fn print(findings: &[Finding], format: Format) -> Result<()> {
    // Without a current folder, paths are shown in full.
    let here = std::env::current_dir().unwrap_or_default();
    match format {
        Format::Text => print_text(findings),
        Format::Json => report::print(formats::json(findings, &here)),
        Format::Sarif => report::print(formats::sarif(findings, &here)),
    }
}

fn print_text(findings: &[Finding]) -> Result<()> {
    if findings.is_empty() {
        return report::print("No findings");
    }
    for Finding { rule, diagnostic } in findings {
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
