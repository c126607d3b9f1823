//! Writes patched tasks into the text of their files, and leaves the other lines as they are.

use std::ops::Range;
use std::path::Path;
use std::slice;

use indexmap::IndexMap;

use super::Files;
use crate::config::SearchPath;
use crate::diagnostic::Result;
use crate::event::Events;
use crate::overlay::documents::with_line_ends_of;
use crate::overlay::expansion::{Skipped, is_play, sections};
use crate::overlay::patch::{Action, Patch, Splice};
use crate::overlay::{Overlays, TaskPlace, files};
use crate::value::{Map, Source, Trust, Value};
use crate::yaml::{self, Node};

/// Some lines, and the text to put in their place.
type Edit = (Range<usize>, String);

impl Overlays {
    pub(super) fn write_out_tasks(&self, files: &mut Files) -> Result<()> {
        let matched: Vec<_> =
            self.patches.iter().flat_map(|patch| patch.progress.lock().tasks.clone()).collect();
        let mut places = IndexMap::new();
        for task in &matched {
            let place = TaskPlace { role: task.role.as_deref(), is_handler: task.is_handler };
            places.extend(task.entry.origin.as_ref().map(|origin| (&origin.source.path, place)));
        }
        // A task that one patch inserts and another changes is written where it is inserted.
        places.retain(|path, _| self.patches.iter().all(|patch| patch.origin.source.path != **path));
        for (path, place) in places {
            let bytes = files.get(path).cloned().map_or_else(|| files::read(path), Ok)?;
            let written = self.rewritten(&bytes, |text, _| self.with_tasks(path, text, place))?;
            files.extend(written.map(|bytes| (path.clone(), bytes)));
        }
        Ok(())
    }

    fn with_tasks(&self, path: &Path, text: &str, place: TaskPlace) -> Result<String> {
        let load = |text: &str| yaml::load(&Source::new(path, text), Trust::Trusted, &Events::default());
        let loaded = load(text)?;
        let entries = loaded.one_or_many();
        // In a playbook, the section says which tasks are handlers.
        let has_plays = entries.iter().filter_map(Value::as_map).any(is_play);
        let place = TaskPlace { is_handler: place.is_handler && !has_plays, ..place };
        let wanted = Value::from(self.expanded(entries, place, 0, Skipped::Stays)?);
        let (mut lines, mut edits) = (text.split_inclusive('\n').collect::<Vec<_>>(), Vec::new());
        self.find_edits(entries, place, &lines, &mut edits)?;
        edits.sort_by_key(|(range, _)| range.start);
        edits.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end);
        for (range, new) in edits.iter().rev() {
            lines.splice(range.clone(), [new.as_str()]);
        }
        let edited = lines.concat();
        // Anchors, or tasks written in brackets, defeat an edit by lines.
        if load(&edited).is_ok_and(|value| value == wanted) {
            return Ok(edited);
        }
        Ok(with_line_ends_of(text, &Node::for_ansible(&wanted)?.write()?))
    }

    fn find_edits(
        &self,
        entries: &[Value],
        place: TaskPlace,
        lines: &[&str],
        edits: &mut Vec<Edit>,
    ) -> Result<()> {
        for (value, entry) in entries.iter().filter_map(|value| Some((value, value.as_map()?))) {
            if is_play(entry) || self.splice(entry, place, 0)?.is_none() {
                sections(entry).try_for_each(|(name, inner)| {
                    self.find_edits(inner, place.in_section(name), lines, edits)
                })?;
                continue;
            }
            let Some((range, indent)) = lines_of(entry, lines) else { continue };
            let old = lines.get(range.clone()).unwrap_or_default().concat();
            let mut tasks = Vec::new();
            for task in self.expanded(slice::from_ref(value), place, 0, Skipped::Stays)? {
                let written = Node::for_ansible(&Value::list([&task]))?.write()?;
                let indented = written
                    .lines()
                    .map(|line| if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") });
                tasks.push(match task == *value {
                    true if old.ends_with('\n') => old.clone(),
                    _ => with_line_ends_of(&old, &indented.collect::<String>()),
                });
            }
            edits.push((range, tasks.join(&with_line_ends_of(&old, "\n"))));
        }
        Ok(())
    }

    /// A task that a patch inserts also finds files beside the overlay, which the export does not have.
    pub(super) fn check_inserted_files(&self, patch: &Patch) -> Result<()> {
        let Action::Splice {
            splice: Splice::Before(tasks) | Splice::After(tasks) | Splice::Replace(tasks),
            ..
        } = &patch.action
        else {
            return Ok(());
        };
        let search = |folder: &Path| SearchPath {
            folders: [folder.to_owned()].into(),
            playbook_dir: folder.to_owned(),
        };
        let has = |folder: &Path, name: &str| {
            let places =
                ["files", "templates", "tasks", "vars"].map(|kind| search(folder).candidates(kind, name));
            places.iter().flatten().any(|path| path.exists() || self.adds(path))
        };
        let beside = patch.origin.source.path.with_file_name("");
        let theirs = [self.folders_of(patch), self.folders_named(None)].concat();
        let mut pending: Vec<_> = tasks.iter().collect();
        while let Some(task) = pending.pop().and_then(Value::as_map) {
            pending.extend(sections(task).flat_map(|(_, inner)| inner));
            let arguments = (self.syntax.action)(task).map(|action| action.arguments).unwrap_or_default();
            let looped = task
                .iter()
                .filter(|(key, _)| key.to_text().starts_with("with_") || key.as_str() == Some("loop"));
            let given = arguments.values().chain(looped.flat_map(|(_, items)| items.one_or_many()));
            // The words cover a script with arguments, and a name inside a lookup.
            let words =
                given.filter_map(Value::as_str).flat_map(|text| text.split([' ', '\'', '"']).chain([text]));
            for name in words.filter(|name| !name.is_empty() && !name.starts_with(['/', '~'])) {
                if has(&beside, name) && !theirs.iter().any(|folder| has(folder, name)) {
                    return Err(patch
                        .error(format!(
                            "cannot be written out: its tasks use {name}, which is beside the overlay"
                        ))
                        .hint(
                            "add that to the installer with a patch that has `file`, `src` and `new: true`",
                        ));
                }
            }
        }
        Ok(())
    }
}

/// The lines of an item of a block list, and the space before its dash.
fn lines_of<'a>(entry: &Map, lines: &[&'a str]) -> Option<(Range<usize>, &'a str)> {
    let start = usize::try_from(entry.origin.as_ref()?.line).ok()?.checked_sub(1)?;
    let indent = lines.get(start)?.split_once("- ")?.0;
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_blank = |line: &str| {
        line.trim().is_empty() || (depth(line) <= indent.len() && line.trim_start().starts_with('#'))
    };
    let rest = lines.iter().enumerate().skip(start + 1).filter(|(_, line)| !is_blank(line));
    let last =
        rest.take_while(|(_, line)| depth(line) > indent.len()).last().map_or(start, |(index, _)| index);
    indent.trim().is_empty().then_some((start..last + 1, indent))
}
