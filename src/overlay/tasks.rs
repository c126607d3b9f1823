//! Patches to lists of tasks.

use std::path::Path;
use std::sync::Arc;

use super::amend::amended;
use super::patch::{Action, MatchedTask, Patch, Splice};
use super::pattern::describe_action;
use super::{Overlays, Showing};
use crate::diagnostic::Result;
use crate::template::Context;
use crate::value::{Map, Origin, Text, Value};

pub const SECTIONS: [&str; 3] = ["block", "rescue", "always"];
pub const NARROW: &str = "name the task's `file`";

/// Where a task is being read.
#[derive(Clone, Copy)]
pub struct TaskPlace<'a> {
    /// The folder of the innermost role.
    pub role: Option<&'a Path>,
    pub is_handler: bool,
}

/// Tasks that stand in the place of one that a patch matched.
pub struct Piece {
    pub entries: Vec<Value>,
    pub guard: Option<Guard>,
    /// Whether they are written in the overlay.
    pub is_inserted: bool,
    /// The first patch that may still apply to them.
    pub next_patch: usize,
}

/// Tasks under a guard do not exist for a host unless the patch's `when` has this outcome.
/// A plain condition would not do: a skipped task still overwrites what it registers.
#[derive(Clone)]
pub struct Guard {
    pub patch: Arc<Patch>,
    pub(super) outcome: bool,
}

impl Guard {
    /// Whether the task under it is one that its patch skips.
    pub fn skips(&self) -> bool {
        self.outcome && self.patch.skips()
    }

    pub fn admits(&self, context: &Context) -> Result<bool> {
        Ok(self.patch.holds(context)? == self.outcome)
    }
}

impl Overlays {
    /// What the first matching patch, from the index `first` on, makes of a task or a block.
    pub fn splice(&self, entry: &Map, place: TaskPlace, first: usize) -> Result<Option<Vec<Piece>>> {
        for (index, patch) in self.patches.iter().enumerate().skip(first) {
            if let Action::Splice { task, splice } = &patch.action
                && task.matches(entry, self.syntax)
                && self.covers(index, patch, entry, place)
            {
                if patch.record(splice.describe(&self.describe_task(entry)), entry.origin.as_ref()) {
                    let TaskPlace { role, is_handler } = place;
                    let matched =
                        MatchedTask { entry: entry.clone(), role: role.map(Into::into), is_handler };
                    patch.progress.lock().tasks.push(matched);
                }
                patch.check_excess(NARROW)?;
                return self.pieces(patch, splice, entry, place, index + 1).map(Some);
            }
        }
        Ok(None)
    }

    /// Its name in quotes, or else its module.
    pub(super) fn describe_task(&self, entry: &Map) -> String {
        match (entry.get("name"), (self.syntax.action)(entry)) {
            (Some(name), _) => format!("\"{name}\""),
            (None, action) => describe_action(action.as_ref().map_or("block", |it| &it.module), &Map::new()),
        }
    }

    /// For `--diff`: says which tasks the patches have matched in the files read so far.
    pub fn show_splices(&self) {
        let showing = Showing::new(true, false);
        for patch in self.patches.iter().filter(|patch| matches!(patch.action, Action::Splice { .. })) {
            let condition = if patch.is_conditional() { ", if its `when` holds" } else { "" };
            for found in patch.matches() {
                showing.remark(&self.events, format!("{} {}{condition}", patch.title(), found.text));
            }
        }
    }

    fn covers(&self, index: usize, patch: &Patch, entry: &Map, place: TaskPlace) -> bool {
        let Some(origin) = &entry.origin else { return false };
        let is_in_role = match place.role {
            Some(role) => patch.role.is_some() && self.folders_of(patch).iter().any(|folder| folder == role),
            None => patch.role.is_none(),
        };
        // A patch sees the tasks that earlier patches insert, but not its own or later ones.
        let author = self.patches.iter().rfind(|other| {
            other.origin.source.path == origin.source.path && place_of(&other.origin) <= place_of(origin)
        });
        let is_earlier = author.is_none_or(|author| {
            self.patches.iter().take(index).any(|earlier| earlier.origin == author.origin)
                && author.origin != patch.origin
        });
        is_in_role
            && is_earlier
            && (patch.file.is_none() || self.targets(patch).contains(&origin.source.path))
    }

    /// Matches the patches against a list of tasks, and collects every task that is left.
    pub(super) fn scan(&self, entries: &[Value], place: TaskPlace, first: usize, left: &mut Vec<Map>) {
        for entry in entries.iter().filter_map(Value::as_map) {
            // Too many matches are reported once all of them are known.
            match self.splice(entry, place, first).unwrap_or_default() {
                Some(pieces) => {
                    pieces.iter().for_each(|piece| self.scan(&piece.entries, place, piece.next_patch, left))
                }
                None => {
                    left.push(entry.clone());
                    SECTIONS
                        .iter()
                        .filter_map(|section| entry.get(*section))
                        .for_each(|inner| self.scan(inner.one_or_many(), place, 0, left));
                }
            }
        }
    }
}

fn place_of(origin: &Origin) -> (u32, u32) {
    (origin.line, origin.column)
}

/// Which patches see an inserted task depends on its origin, so one that is an alias of an
/// earlier patch's task moves to the patch that inserts it.
pub fn claim(task: &Value, patch: &Origin) -> Value {
    let Some(mut task) = task.as_map().cloned() else { return task.clone() };
    if task.origin.as_ref().is_none_or(|origin| place_of(origin) < place_of(patch)) {
        task.origin = Some(patch.clone());
    }
    for section in SECTIONS {
        if let Some(Value::List(inner)) = task.get(section).cloned() {
            task.set(section, Value::list(inner.iter().map(|task| claim(task, patch))));
        }
    }
    task.into()
}

impl Splice {
    fn describe(&self, task: &str) -> String {
        let verb = match self {
            Self::Before(_) => "inserts before",
            Self::After(_) => "inserts after",
            Self::Replace(_) => "replaces",
            Self::Set(_) => "changes",
            Self::Skip => "skips",
        };
        format!("{verb} the task {task}")
    }
}

impl Overlays {
    pub(super) fn pieces(
        &self,
        patch: &Arc<Patch>,
        splice: &Splice,
        entry: &Map,
        place: TaskPlace,
        next_patch: usize,
    ) -> Result<Vec<Piece>> {
        let guard = |outcome| Some(Guard { patch: Arc::clone(patch), outcome });
        let original =
            |entry: Map, guard| Piece { entries: vec![entry.into()], guard, is_inserted: false, next_patch };
        let inserted = |tasks: &[Value]| {
            let entries = tasks.iter().map(|task| {
                if place.is_handler { listening(task, &topics(entry, place)) } else { task.clone() }
            });
            Piece { entries: entries.collect(), guard: guard(true), is_inserted: true, next_patch }
        };
        let otherwise = patch.is_conditional().then(|| original(entry.clone(), guard(false)));
        Ok(match splice {
            Splice::Before(tasks) => vec![inserted(tasks), original(entry.clone(), None)],
            Splice::After(tasks) => vec![original(entry.clone(), None), inserted(tasks)],
            Splice::Replace(tasks) => otherwise.into_iter().chain([inserted(tasks)]).collect(),
            Splice::Set(changes) => {
                let mut changed = amended(entry, changes, self.syntax).ok_or_else(|| {
                    patch
                        .error("sets arguments, but matches no module's task")
                        .note("it matches this", entry.origin.as_ref())
                })?;
                // A notification goes to the first handler of its name, which would be the unchanged one.
                if place.is_handler && patch.is_conditional() {
                    changed.set("listen", topics(entry, place));
                }
                otherwise.into_iter().chain([original(changed, guard(true))]).collect()
            }
            // As text, the condition also guards a module that is not installed.
            Splice::Skip => {
                let never = Text::trusted("false").at(patch.origin.clone());
                otherwise
                    .into_iter()
                    .chain([original(entry.clone().with("when", never), guard(true))])
                    .collect()
            }
        })
    }
}

/// Everything that notifies a handler.
fn topics(handler: &Map, place: TaskPlace) -> Vec<Value> {
    let name = handler.get("name").cloned().unwrap_or_default();
    let qualified =
        place.role.and_then(Path::file_name).map(|role| format!("{} : {name}", role.display()).into());
    let listened = handler.get("listen").map_or(&[][..], Value::one_or_many);
    listened.iter().cloned().chain([name]).chain(qualified).collect()
}

/// An inserted handler runs whenever the one that it was put beside is notified.
fn listening(entry: &Value, topics: &[Value]) -> Value {
    let Some(mut entry) = entry.as_map().cloned() else { return entry.clone() };
    match entry.get("block").cloned() {
        Some(tasks) => {
            entry.set("block", Value::list(tasks.one_or_many().iter().map(|task| listening(task, topics))))
        }
        None => {
            entry.set("listen", [entry.get("listen").map_or(&[][..], Value::one_or_many), topics].concat())
        }
    }
    entry.into()
}
