//! Findings as JSON and as SARIF.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::analysis::faults::{Finding, Level, Rule};
use crate::value::Origin;

const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Paths are relative to `base` where they are inside it.
pub fn json(findings: &[Finding], base: &Path) -> String {
    let place =
        |origin: &Origin| json!({"file": file(origin, base), "line": origin.line, "column": origin.column});
    let entry = |Finding { rule, diagnostic }: &Finding| {
        let notes = diagnostic
            .notes
            .iter()
            .map(|note| json!({"message": note.text, "location": note.origin.as_ref().map(place)}));
        json!({
            "rule": rule.id(),
            "level": rule.level().name(),
            "message": diagnostic.message,
            "location": diagnostic.origin.as_ref().map(place),
            "related": notes.collect::<Value>(),
            "hint": diagnostic.hint.text(),
        })
    };
    format!("{:#}", json!({"version": 1, "findings": findings.iter().map(entry).collect::<Value>()}))
}

pub fn sarif(findings: &[Finding], base: &Path) -> String {
    let rule = |rule: Rule| {
        let (id, level, summary) = rule.describe();
        json!({"id": id, "shortDescription": {"text": summary}, "defaultConfiguration": {"level": level.name()}})
    };
    let driver = json!({"name": "rplay", "version": env!("CARGO_PKG_VERSION"), "rules": Rule::ALL.map(rule)});
    let results: Value = findings.iter().map(|finding| sarif_result(finding, base)).collect();
    let run = json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results});
    format!("{:#}", json!({"version": "2.1.0", "runs": [run]}))
}

fn sarif_result(Finding { rule, diagnostic }: &Finding, base: &Path) -> Value {
    let physical = |origin: &Origin| {
        let path = utf8_percent_encode(&file(origin, base), IN_URI).to_string();
        let uri = if path.starts_with('/') { format!("file://{path}") } else { path };
        json!({"artifactLocation": {"uri": uri}, "region": {"startLine": origin.line, "startColumn": origin.column}})
    };
    let related = diagnostic.notes.iter().enumerate().filter_map(|(id, note)| {
        Some(json!({"id": id, "message": {"text": note.text}, "physicalLocation": physical(note.origin.as_ref()?)}))
    });
    let text = diagnostic
        .hint
        .text()
        .iter()
        .fold(diagnostic.message.clone(), |text, hint| format!("{text}\nHint: {hint}"));
    json!({
        "ruleId": rule.id(),
        "level": rule.level().name(),
        "message": {"text": text},
        "locations": diagnostic.origin.iter().map(|origin| json!({"physicalLocation": physical(origin)})).collect::<Value>(),
        "relatedLocations": related.collect::<Value>(),
    })
}

fn file(origin: &Origin, base: &Path) -> String {
    let path = &origin.source.path;
    path.strip_prefix(base).unwrap_or(path).display().to_string()
}
