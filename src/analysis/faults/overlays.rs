//! Says what each patch of an overlay matches.

use super::{Linter, Rule};
use crate::diagnostic::Diagnostic;

impl Linter<'_> {
    /// Also reports `faults`, the errors of loading. A patch with one of them needs no note.
    pub fn list_patches(&self, faults: Vec<Diagnostic>) {
        for patch in self.project.overlays.patches() {
            let matches = patch.matches();
            let verdict = match matches.len() {
                _ if faults.iter().any(|fault| fault.origin.as_ref() == Some(&patch.origin)) => continue,
                0 => "has no match that is known before the run".into(),
                1 => "has 1 match".into(),
                count => format!("has {count} matches"),
            };
            let condition = if patch.is_conditional() { ", and applies if its `when` holds" } else { "" };
            let subject = patch.file_name().map(|name| format!(" for {name}")).unwrap_or_default();
            let mut note = Diagnostic::new(format!("{}{subject} {verdict}{condition}", patch.title()));
            note.notes = matches;
            self.report(Rule::Overlay, note.at(&patch.origin));
        }
        faults.into_iter().for_each(|fault| self.report(Rule::Error, fault));
    }
}
