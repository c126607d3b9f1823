//! What each patch changes, for `overlay show`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::hosts_of;
use super::rehearsal::{Findings, Rehearsal};
use super::unknown::Doubts;
use crate::analysis::walk::Walk;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Diff;
use crate::overlay::{Change, Patch};
use crate::playbook::Playbook;
use crate::project::Project;
use crate::template::{FileOptions, Reading};

/// The diffs and remarks in the order of the patches, and the patches that are sure not to fit.
pub fn preview(project: &Project, playbooks: &[Playbook]) -> (Vec<Diff>, Vec<Diagnostic>) {
    let patches = project.overlays.patches();
    // Asked first, because the rehearsal sets variables.
    let verdicts: Vec<_> =
        patches.iter().map(|patch| project.playbooks.holds_before_the_run(patch, playbooks)).collect();
    let decide = |patch: &Patch| {
        let found = patches.iter().zip(&verdicts).find(|(other, _)| std::ptr::eq(&***other, patch));
        found.map_or(Ok(false), |(_, verdict)| verdict.clone())
    };
    let mut preview =
        Preview { project, findings: rehearse(project, playbooks), shown: Vec::new(), errors: Vec::new() };
    for (patch, verdict) in patches.iter().zip(&verdicts) {
        let subject = patch.file_name().map(|name| format!(", for {name}")).unwrap_or_default();
        preview.say(format!("overlay: {}{subject}", patch.title()));
        let outcome = preview.add(patch, verdict, || project.overlays.changes_by(patch, &decide));
        preview.errors.extend(outcome.err());
    }
    (preview.shown, preview.errors)
}

fn rehearse(project: &Project, playbooks: &[Playbook]) -> Findings {
    let (mut findings, mut learnt) = (Findings::default(), HashMap::new());
    for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
        let hosts = hosts_of(project, play);
        // Without an inventory, the templates can still be shown.
        for host in if hosts.is_empty() { vec!["localhost".into()] } else { hosts } {
            let known = learnt.remove(&host).unwrap_or_default();
            let mut rehearsal = Rehearsal {
                project,
                host,
                learnt: known,
                findings: &mut findings,
                enclosing: Doubts::default(),
            };
            Walk::play(project, play, &mut rehearsal);
            learnt.insert(rehearsal.host, rehearsal.learnt);
        }
    }
    findings
}

struct Preview<'a> {
    project: &'a Project,
    findings: Findings,
    shown: Vec<Diff>,
    errors: Vec<Diagnostic>,
}

fn listed(doubts: &Doubts) -> String {
    doubts.names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

impl Preview<'_> {
    fn say(&mut self, text: impl Into<String>) {
        self.shown.push(Diff::Prepared(text.into()));
    }

    fn add(
        &mut self,
        patch: &Arc<Patch>,
        verdict: &Result<bool>,
        direct: impl Fn() -> Result<Vec<Change>>,
    ) -> Result<()> {
        let is_seen = |findings: &Findings| {
            findings.changes.iter().any(|(change, _)| change.is_by(patch))
                || findings.faults.iter().any(|(fault, _)| patch.is_at_fault(fault))
        };
        match verdict {
            Ok(false) if !is_seen(&self.findings) => {
                self.say("Its `when` is false before the run.\n\n");
                return Ok(());
            }
            Err(error) => self.say(format!(
                "It applies if its `when` holds, which only the run can tell: {}",
                error.message
            )),
            Ok(_) => {}
        }
        if patch.has_missed() {
            self.say("What it names is not there, so the run fails if its `when` holds.\n\n");
            return Ok(());
        }
        if patch.patches_documents() && !is_seen(&self.findings) {
            self.use_unasked(patch);
        }
        let (own, others) = std::mem::take(&mut self.findings.changes)
            .into_iter()
            .partition(|(change, _)| change.is_by(patch));
        self.findings.changes = others;
        let mut changes: Vec<(Change, Doubts)> = own;
        changes.extend(direct()?.into_iter().map(|change| (change, Doubts::default())));
        let is_empty = changes.is_empty();
        self.show(changes);
        let faults: Vec<_> =
            self.findings.faults.extract_if(.., |(fault, _)| patch.is_at_fault(fault)).collect();
        if let Some((fault, doubts)) = faults.into_iter().min_by_key(|(_, doubts)| doubts.names.len()) {
            return self.judge(fault, &doubts);
        }
        match patch.too_few_objects() {
            Some(fault) => self.judge(fault, &self.findings.doubts.clone())?,
            None if is_empty => self.say("It changes nothing.\n\n"),
            None => {}
        }
        Ok(())
    }

    /// A fault that rests on a placeholder may not be one.
    fn judge(&mut self, fault: Diagnostic, doubts: &Doubts) -> Result<()> {
        let fault = if doubts.is_secret { without_notes(fault) } else { fault };
        if doubts.names.is_empty() {
            return Err(fault);
        }
        self.say(format!(
            "Only the run can tell whether it fits. Not known before then: {}\n\n",
            listed(doubts)
        ));
        self.project.events.warn(fault);
        Ok(())
    }

    /// Applies a patch whose file no task was seen to use, with the variables of the last task that it concerns.
    fn use_unasked(&mut self, patch: &Arc<Patch>) {
        let (project, mut scenes) = (self.project, self.findings.scenes.iter());
        let scene =
            scenes.clone().rfind(|scene| project.overlays.concerns(patch, &scene.task.level.role_folders()));
        let Some(scene) = scene.or(scenes.next_back()).cloned() else { return };
        self.say("No task is known to use the file with these variables. If one does:");
        for path in
            project.overlays.targets(patch).iter().filter(|path| path.exists() || project.overlays.adds(path))
        {
            let mut found = Findings::default();
            let (result, mut doubts) =
                scene.attempt(project, Some(patch), &mut found, |context, _| match patch.names_template() {
                    true => context.render_file(path, &FileOptions::default()).map(drop),
                    false => context.stand_in(&ControllerPath::new(path), Reading::Verbatim).map(drop),
                });
            // The task that uses a template may have `no_log`.
            doubts.is_secret |= patch.names_template();
            let changes = found.changes.into_iter().filter(|(change, _)| change.is_by(patch));
            self.findings.changes.extend(changes.map(|(change, _)| (change, doubts.clone())));
            if let Some(error) =
                result.err().filter(|error| patch.is_at_fault(error) || found.faults.is_empty())
            {
                let unshown = || patch.error("cannot be shown").note(&error.message, error.origin.as_ref());
                self.findings
                    .faults
                    .push((if patch.is_at_fault(&error) { error.clone() } else { unshown() }, doubts));
            }
        }
    }

    fn show(&mut self, changes: Vec<(Change, Doubts)>) {
        let mut shown = HashSet::new();
        for (mut change, doubts) in changes {
            if doubts.is_secret {
                self.project.overlays.mask(&mut change);
            }
            if !shown.insert((change.subject.clone(), change.texts.clone())) {
                continue;
            }
            if !doubts.names.is_empty() {
                self.say(format!("Not known before the run: {}", listed(&doubts)));
            }
            if doubts.is_secret {
                self.say("Words that come from variables may be secret, and are masked.");
            }
            self.shown.push(change.to_diff());
        }
    }
}

/// The candidates that an error lists come from rendered text.
fn without_notes(mut fault: Diagnostic) -> Diagnostic {
    fault.notes.retain(|note| note.origin.is_some());
    fault
}
