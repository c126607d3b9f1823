//! Finds, before the run, the patches that match nothing or too much.

use std::path::Path;
use std::sync::Arc;

use super::files::files_under;
use super::patch::{Action, Patch, Selector};
use super::tasks::NARROW;
use super::{Decide, Overlays, TaskPlace};
use crate::diagnostic::{Diagnostic, Note, Result};
use crate::value::{Map, Origin, Source, Value};

impl Overlays {
    /// `decide` fails where only the run can tell. `loose_tasks` are the names of the tasks outside
    /// roles, unless the run may include more.
    pub fn check(&self, decide: Decide, loose_tasks: Option<&[Note]>) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (index, patch) in self.patches.iter().enumerate() {
            let earlier = self.patches.split_at(index).0;
            // Each patch is tried as if it applied, after the earlier ones that do.
            let so_far = |other: &Patch| match earlier.iter().any(|earlier| std::ptr::eq(&**earlier, other)) {
                true => decide(other),
                false => Ok(std::ptr::eq(&**patch, other)),
            };
            let verdict = match &patch.action {
                Action::Set(variables) => {
                    patch.record(format!("sets {}", names(variables)), None);
                    Ok(())
                }
                Action::Splice { task, .. } => self.check_tasks(patch, task, decide, loose_tasks),
                _ => self
                    .targets(patch)
                    .iter()
                    .try_for_each(|target| self.check_file(patch, earlier, target, &so_far)),
            };
            // What a patch names need not exist where its `when` is false, as in another release.
            let is_own = |error: &Diagnostic| error.origin.as_ref() == Some(&patch.origin);
            errors.extend(
                verdict.err().filter(|error| {
                    is_own(error) && decide(patch).unwrap_or(false) && !errors.contains(error)
                }),
            );
        }
        errors
    }

    fn current(&self, path: &Path, decide: Decide) -> Result<Option<Vec<u8>>> {
        Ok(self.revise(path, decide)?.map(|revision| revision.after).or_else(|| std::fs::read(path).ok()))
    }

    fn check_file(&self, patch: &Patch, earlier: &[Arc<Patch>], path: &Path, decide: Decide) -> Result<()> {
        let bytes = self.current(path, decide)?.ok_or_else(|| self.missing_file(patch))?;
        match &patch.action {
            Action::Append(_) => patch.record(format!("appends to what {} renders", path.display()), None),
            Action::Merge(selector, _) => {
                let may_add_kind = |other: &Arc<Patch>| {
                    let adds = match &other.action {
                        Action::Merge(_, changes) => {
                            changes.as_map().is_none_or(|changes| changes.contains_key("kind"))
                        }
                        action => matches!(action, Action::Append(_)),
                    };
                    adds && self.targets(other).iter().any(|target| target == path)
                };
                check_kinds(patch, selector, &self.source(path, bytes)?, earlier.iter().any(may_add_kind))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_tasks(
        &self,
        patch: &Patch,
        task: &str,
        decide: Decide,
        loose_tasks: Option<&[Note]>,
    ) -> Result<()> {
        let targets = self.targets(patch);
        if targets.iter().any(|target| !target.exists() && !self.adds(target)) {
            return Err(self.missing_file(patch));
        }
        let (candidates, place) = match (&patch.role, loose_tasks) {
            (Some(role), _) => (self.scan_role(patch, decide), format!("in the role `{role}`")),
            (None, Some(tasks)) => (tasks.to_vec(), "outside roles".into()),
            (None, None) => return Ok(()),
        };
        if !patch.matches().is_empty() {
            return patch.check_count(patch.matches(), NARROW);
        }
        let place = patch.file.as_ref().map_or(place, |file| format!("in {}", file.name));
        let error = patch.matches_nothing(&format!("task \"{task}\" {place}"), task, candidates);
        Err(if patch.role.is_none() { error.hint("a task of a role needs `role`") } else { error })
    }

    /// Reads every task file of the role, since the run may include any, and gives the tasks' names.
    fn scan_role(&self, patch: &Patch, decide: Decide) -> Vec<Note> {
        let mut tasks = Vec::new();
        for role in self.folders_of(patch) {
            for (subfolder, is_handler) in [("tasks", false), ("handlers", true)] {
                let folder = role.join(subfolder);
                let added = self
                    .patches
                    .iter()
                    .flat_map(|patch| self.targets(patch))
                    .filter(|path| path.starts_with(&folder) && !path.exists());
                for path in files_under(&folder).into_iter().chain(added).filter(|path| is_task_file(path)) {
                    let bytes =
                        self.current(&path, &|patch| Ok(decide(patch).unwrap_or(false))).ok().flatten();
                    // A file that does not load is reported if the run needs it.
                    let entries = bytes.and_then(|bytes| self.parse(&path, bytes).ok()).unwrap_or_default();
                    self.scan(
                        entries.one_or_many(),
                        TaskPlace { role: Some(&role), is_handler },
                        0,
                        &mut tasks,
                    );
                }
            }
        }
        tasks
            .iter()
            .filter_map(|task| {
                Some(Note { text: format!("\"{}\"", task.get("name")?), origin: task.origin.clone() })
            })
            .collect()
    }
}

fn is_task_file(path: &Path) -> bool {
    path.extension().is_none_or(|extension| ["yml", "yaml", "json"].iter().any(|known| extension == *known))
}

fn names(variables: &Map) -> String {
    variables.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// Most templates spell out each `kind`, so a wrong one shows without rendering.
fn check_kinds(patch: &Patch, selector: &Selector, source: &Arc<Source>, may_gain_kinds: bool) -> Result<()> {
    let written = (1..).zip(source.text.lines()).filter_map(|(line, text)| {
        let kind = text.strip_prefix("kind:")?.split('#').next()?.trim().trim_matches(['"', '\'']);
        Some(Note { text: kind.into(), origin: Some(Origin::new(source, line, 1)) })
    });
    let written: Vec<_> = written.collect();
    let wanted: Vec<_> = selector.kinds.one_or_many().iter().map(Value::to_text).collect();
    let found: Vec<_> =
        written.iter().filter(|kind| wanted.iter().any(|wanted| wanted.as_str() == kind.text)).collect();
    let action = format!("merges into the {}", selector.describe());
    found.iter().for_each(|kind| patch.record(action.clone(), kind.origin.as_ref()));
    if !found.is_empty() {
        return Ok(());
    }
    let may_print_documents = |line: &str| {
        (line.starts_with("{{") && !line.contains("indent("))
            || (line.contains("{%") && (line.contains("include") || line.contains("extends")))
    };
    let is_plain = |kind: &str| kind.chars().all(char::is_alphanumeric);
    let is_certain = !(may_gain_kinds || source.secret || written.is_empty() || wanted.is_empty())
        && written.iter().all(|kind| is_plain(&kind.text))
        && wanted.iter().all(|kind| is_plain(kind) && !source.text.contains(&format!("kind: {kind}")))
        && !source.text.lines().any(may_print_documents);
    if is_certain {
        return Err(patch.matches_nothing(
            &format!("{} in {}", selector.describe(), source.path.display()),
            &selector.describe(),
            written,
        ));
    }
    patch.record(format!("{action}, to be found when {} is rendered", source.path.display()), None);
    Ok(())
}
