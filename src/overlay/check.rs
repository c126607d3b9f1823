//! Finds, before the run, the patches that match nothing or too much.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::files_under;
use super::patch::{Action, Patch, Selector, with_nearest};
use super::pattern::{TaskPattern, describe_action};
use super::tasks::{NARROW, SECTIONS};
use super::{Decide, Overlays, TaskPlace};
use crate::diagnostic::{Diagnostic, Note, Result};
use crate::event::Events;
use crate::value::{Map, Origin, Source, Trust, Value};
use crate::yaml;

/// What is known before the run of the tasks outside roles.
#[derive(Default)]
pub struct LooseTasks {
    /// The names of those that are loaded.
    pub names: Vec<Note>,
    /// The files that `include_tasks` is known to name, each with whether it stands among handlers.
    pub included: Vec<(PathBuf, bool)>,
    pub has_includes: bool,
}

impl Overlays {
    /// `decide` fails where only the run can tell.
    pub fn check(&self, decide: Decide, loose_tasks: &LooseTasks) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (index, patch) in self.patches.iter().enumerate() {
            let earlier = self.patches.split_at(index).0;
            // Each patch is tried as if it applied, after the earlier ones that do.
            let so_far = |other: &Patch| match earlier.iter().any(|earlier| std::ptr::eq(&**earlier, other)) {
                true => decide(other),
                false => Ok(std::ptr::eq(&**patch, other)),
            };
            let verdict = match &patch.action {
                Action::Vars(variables) => {
                    patch.record(format!("sets {}", names(variables)), None);
                    Ok(())
                }
                Action::Splice { task, .. } => self.check_tasks(patch, task, decide, loose_tasks),
                _ if patch.patches_objects() => Ok(()),
                _ => self
                    .targets(patch)
                    .iter()
                    .try_for_each(|target| self.check_file(patch, earlier, target, &so_far)),
            };
            let fault = verdict.err().filter(|error| patch.is_at_fault(error));
            errors.extend(
                fault.and_then(|error| patch.miss(error, decide)).filter(|error| !errors.contains(error)),
            );
        }
        errors
    }

    /// A file's bytes, with the patches to its text.
    pub(super) fn current(&self, path: &Path, decide: Decide) -> Result<Option<Vec<u8>>> {
        Ok(self.revise(path, decide)?.map(|revision| revision.after).or_else(|| std::fs::read(path).ok()))
    }

    fn check_file(&self, patch: &Patch, earlier: &[Arc<Patch>], path: &Path, decide: Decide) -> Result<()> {
        let Some(bytes) = self.current(path, decide)? else {
            return if patch.is_optional() { Ok(()) } else { Err(self.missing_file(patch)) };
        };
        match &patch.action {
            Action::Append(_) => _ = patch.record(format!("appends to {}", path.display()), None),
            Action::Merge(selector, _) => {
                let may_add_kind = |other: &Arc<Patch>| {
                    let adds = match &other.action {
                        Action::Merge(_, changes) => {
                            changes.as_map().is_none_or(|changes| changes.contains_key("kind"))
                        }
                        action => matches!(action, Action::Append(_)),
                    };
                    adds && self.is_target(other, path)
                };
                let may_differ = patch.is_optional() || earlier.iter().any(may_add_kind);
                check_kinds(patch, selector, &self.source(path, bytes)?, may_differ)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_tasks(
        &self,
        patch: &Patch,
        task: &TaskPattern,
        decide: Decide,
        loose: &LooseTasks,
    ) -> Result<()> {
        let targets = self.targets(patch);
        if targets.iter().any(|target| !target.exists() && !self.adds(target)) {
            return if patch.is_optional() { Ok(()) } else { Err(self.missing_file(patch)) };
        }
        let mut others = self.scan_role(patch, decide);
        if patch.role.is_none() {
            for (path, is_handler) in &loose.included {
                self.scan_file(path, TaskPlace { role: None, is_handler: *is_handler }, decide, &mut others);
            }
        }
        let may_match_more = patch.role.is_none() && loose.has_includes;
        match patch.matches() {
            matches if matches.is_empty() && !patch.is_optional() => {}
            _ if may_match_more => return patch.check_excess(NARROW),
            matches => return patch.check_count(matches, NARROW),
        }
        if may_match_more && self.is_beside_playbook(patch, task, decide) {
            return Ok(());
        }
        let candidate = |entry: &Map| {
            let text = match (self.syntax.action)(entry) {
                // The arguments of a task under `no_log` may be secret.
                Some(action) if !task.is_by_name() && !entry.contains_key("no_log") => {
                    describe_action(&action.module, &action.arguments)
                }
                _ => format!("\"{}\"", entry.get("name")?),
            };
            let is_secret = entry.origin.as_ref().is_some_and(|origin| origin.source.secret);
            (!is_secret).then(|| Note { text, origin: entry.origin.clone() })
        };
        let loaded = loose.names.iter().filter(|_| patch.role.is_none()).cloned();
        let (in_file, elsewhere) = others.iter().filter_map(candidate).chain(loaded).partition(|note| {
            note.origin.as_ref().is_some_and(|origin| targets.contains(&origin.source.path))
        });
        let place = match (&patch.file, &patch.role) {
            (Some(file), _) => format!("in {}", file.name),
            (None, Some(role)) => format!("in the role `{role}`"),
            (None, None) => "outside roles".into(),
        };
        let wanted = task.describe();
        let error = patch.matches_nothing(&format!("task {wanted} {place}"), &wanted, in_file);
        let error = with_nearest(error, &wanted, elsewhere);
        Err(match patch.role {
            Some(_) => error,
            None => error.hint("a task of a role needs `role`, and one outside the playbook's folder `file`"),
        })
    }

    /// Whether a file that the run might include has the task. That does not count as a match yet.
    fn is_beside_playbook(&self, patch: &Patch, task: &TaskPattern, decide: Decide) -> bool {
        let has_task = |path: PathBuf| {
            let mut pending = vec![self.entries_of(&path, decide)];
            while let Some(entries) = pending.pop() {
                for entry in entries.one_or_many().iter().filter_map(Value::as_map) {
                    if task.matches(entry, self.syntax) {
                        return true;
                    }
                    pending.extend(SECTIONS.iter().filter_map(|section| entry.get(*section)).cloned());
                }
            }
            false
        };
        if patch.file.is_some() {
            return self.targets(patch).into_iter().any(has_task);
        }
        self.folders_of(patch).iter().any(|folder| {
            let is_loose = |path: &PathBuf| !path.starts_with(folder.join("roles")) && is_task_file(path);
            self.task_files(folder).filter(is_loose).any(has_task)
        })
    }

    /// Reads every task file of the patch's role, since the run may include any, and gives the other tasks.
    fn scan_role(&self, patch: &Patch, decide: Decide) -> Vec<Map> {
        let mut tasks = Vec::new();
        for role in self.folders_of(patch).iter().filter(|_| patch.role.is_some()) {
            for (subfolder, is_handler) in [("tasks", false), ("handlers", true)] {
                for path in self.task_files(&role.join(subfolder)) {
                    self.scan_file(&path, TaskPlace { role: Some(role), is_handler }, decide, &mut tasks);
                }
            }
        }
        tasks
    }

    /// Those in a folder, and those that patches add to it.
    fn task_files(&self, folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let targets = self.patches.iter().flat_map(|patch| self.targets(patch));
        let added: Vec<_> = targets.filter(|path| path.starts_with(folder) && !path.exists()).collect();
        files_under(folder).chain(added).filter(|path| is_task_file(path))
    }

    fn scan_file(&self, path: &Path, place: TaskPlace, decide: Decide, left: &mut Vec<Map>) {
        self.scan(self.entries_of(path, decide).one_or_many(), place, 0, left);
    }

    /// A file that does not load is reported if the run needs it.
    fn entries_of(&self, path: &Path, decide: Decide) -> Value {
        let bytes = self.current(path, &|patch| Ok(decide(patch).unwrap_or(false))).ok().flatten();
        let source = bytes.and_then(|bytes| self.source(path, bytes).ok());
        source
            .and_then(|source| yaml::load(&source, Trust::Trusted, &Events::default()).ok())
            .unwrap_or_default()
    }
}

impl Patch {
    /// Gives the error back if the patch applies. Otherwise it is kept for when its `when` holds: until then,
    /// what a patch names need not exist, as in another release.
    pub fn miss(&self, error: Diagnostic, decide: Decide) -> Option<Diagnostic> {
        if decide(self).unwrap_or(false) {
            return Some(error);
        }
        self.progress.lock().miss.get_or_insert(error);
        None
    }
}

fn is_task_file(path: &Path) -> bool {
    path.extension().is_none_or(|extension| ["yml", "yaml", "json"].iter().any(|known| extension == *known))
}

fn names(variables: &Map) -> String {
    variables.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// Most templates spell out each `kind`, so a wrong one shows without rendering.
fn check_kinds(patch: &Patch, selector: &Selector, source: &Arc<Source>, may_differ: bool) -> Result<()> {
    let written = (1..).zip(source.text.lines()).filter_map(|(line, text)| {
        let kind = text.strip_prefix("kind:")?.split('#').next()?.trim().trim_matches(['"', '\'']);
        Some(Note { text: kind.into(), origin: Some(Origin::new(source, line, 1)) })
    });
    let written: Vec<_> = written.collect();
    let wanted: Vec<_> = selector.kinds.one_or_many().iter().map(Value::to_text).collect();
    let found: Vec<_> =
        written.iter().filter(|kind| wanted.iter().any(|wanted| wanted.as_str() == kind.text)).collect();
    let action = format!("merges into the {}", selector.describe());
    found.iter().for_each(|kind| _ = patch.record(action.clone(), kind.origin.as_ref()));
    if !found.is_empty() {
        return Ok(());
    }
    let may_print_documents = |line: &str| {
        (line.starts_with("{{") && !line.contains("indent("))
            || (line.contains("{%") && (line.contains("include") || line.contains("extends")))
    };
    let is_plain = |kind: &str| kind.chars().all(char::is_alphanumeric);
    let is_certain = !(may_differ || source.secret || written.is_empty() || wanted.is_empty())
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
    patch.record(format!("{action}, to be found when {} is used", source.path.display()), None);
    Ok(())
}
