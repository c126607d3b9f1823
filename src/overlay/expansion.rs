//! Writes what the patches make of a list of tasks as plain tasks, which need no overlay.

use std::slice;

use super::tasks::{Guard, SECTIONS};
use super::{Overlays, TaskPlace};
use crate::diagnostic::Result;
use crate::value::{Map, Text, Value};

const PLAY_SECTIONS: [&str; 4] = ["pre_tasks", "tasks", "post_tasks", "handlers"];

/// What stands for a task that a patch skips.
#[derive(Clone, Copy, PartialEq)]
pub enum Skipped {
    Stays,
    Goes,
}

pub fn is_play(entry: &Map) -> bool {
    entry.contains_key("hosts")
}

/// The keys under which a play or a block has tasks.
pub fn sections(entry: &Map) -> impl Iterator<Item = (&'static str, &[Value])> {
    let names = if is_play(entry) { &PLAY_SECTIONS[..] } else { &SECTIONS[..] };
    names.iter().filter_map(|name| Some((*name, entry.get(*name)?.as_list()?)))
}

impl TaskPlace<'_> {
    pub(super) fn in_section(self, section: &str) -> Self {
        Self { is_handler: self.is_handler || section == "handlers", ..self }
    }
}

impl Overlays {
    /// `entries` are tasks or plays. `first` is the first patch that may apply to them.
    pub(super) fn expanded(
        &self,
        entries: &[Value],
        place: TaskPlace,
        first: usize,
        skipped: Skipped,
    ) -> Result<Vec<Value>> {
        let mut tasks = Vec::new();
        for value in entries {
            let Some(entry) = value.as_map() else {
                tasks.push(value.clone());
                continue;
            };
            let Some(pieces) =
                (!is_play(entry)).then(|| self.splice(entry, place, first)).transpose()?.flatten()
            else {
                let mut whole = entry.clone();
                for (section, inner) in sections(entry) {
                    whole.set(section, self.expanded(inner, place.in_section(section), 0, skipped)?);
                }
                tasks.push(whole.into());
                continue;
            };
            for piece in pieces {
                // Under a condition, the original with the opposite `when` is all that a skip needs.
                let is_gone = |guard: &Guard| {
                    guard.skips() && (skipped == Skipped::Goes || guard.patch.is_conditional())
                };
                if piece.guard.as_ref().is_some_and(is_gone) {
                    continue;
                }
                for task in self.expanded(&piece.entries, place, piece.next_patch, skipped)? {
                    let mut task = task.as_map().cloned().unwrap_or_default();
                    if piece.is_inserted {
                        add_tags(&mut task, entry);
                    }
                    piece.guard.iter().try_for_each(|guard| add_condition(&mut task, guard))?;
                    tasks.push(task.into());
                }
            }
        }
        Ok(tasks)
    }
}

pub fn tags_of(entry: &Map) -> Vec<Value> {
    let tags = entry.get("tags").map_or(&[][..], Value::one_or_many);
    let each = |tag: &Value| match tag.as_text().filter(|tags| !tags.is_template()) {
        Some(tags) => tags.split(',').map(|tag| tag.trim().into()).collect(),
        None => vec![tag.clone()],
    };
    tags.iter().flat_map(each).collect()
}

fn add_tags(task: &mut Map, matched: &Map) {
    let (own, mut inherited) = (tags_of(task), tags_of(matched));
    inherited.retain(|tag| !own.contains(tag));
    if !inherited.is_empty() {
        task.set("tags", [own, inherited].concat());
    }
}

fn add_condition(task: &mut Map, Guard { patch, outcome }: &Guard) -> Result<()> {
    if !patch.is_conditional() {
        return Ok(());
    }
    if registers(task) && !patch.skips() {
        return Err(patch
            .error("cannot be written out: a task that its `when` leaves out would still overwrite what it registers")
            .hint("export it without `when`"));
    }
    if patch.conditions.iter().any(|condition| condition.as_text().is_some_and(Text::is_template)) {
        return Err(patch
            .error("cannot be written out: its `when` has braces")
            .hint("write it as a bare expression"));
    }
    let each: Vec<_> = patch.conditions.iter().map(|condition| format!("({condition})")).collect();
    let opposite = match &each[..] {
        [only] => format!("not {only}"),
        _ => format!("not ({})", each.join(" and ")),
    };
    let opposite = Value::from(Text::trusted(opposite));
    let conditions = if *outcome { &patch.conditions[..] } else { slice::from_ref(&opposite) };
    task.set("when", [conditions, task.get("when").map_or(&[][..], Value::one_or_many)].concat());
    Ok(())
}

pub fn registers(entry: &Map) -> bool {
    entry.contains_key("register")
        || sections(entry).flat_map(|(_, inner)| inner).filter_map(Value::as_map).any(registers)
}
