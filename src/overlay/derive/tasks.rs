//! The patches that turn one list of tasks into another.

use similar::{Algorithm, DiffOp, capture_diff, capture_diff_slices};

use crate::names::FREE_FORM;
use crate::overlay::amend::amended;
use crate::overlay::expansion::{is_play, registers, sections, tags_of};
use crate::overlay::pattern::{Alternative, TaskPattern, TaskSyntax};
use crate::value::{Map, Value};

struct Comparison<'a> {
    /// Every task and block of the original file.
    all: Vec<&'a Map>,
    may_set: bool,
    syntax: TaskSyntax,
    insertions: Vec<Map>,
    changes: Vec<Map>,
}

pub fn are_plays(entries: &[Value]) -> bool {
    entries.iter().filter_map(Value::as_map).any(is_play)
}

/// `None` if an edit has no task to hold on to.
pub fn differences(old: &[Value], new: &[Value], may_set: bool, syntax: TaskSyntax) -> Option<Vec<Map>> {
    let (mut all, mut pending) = (Vec::new(), old.iter().collect::<Vec<_>>());
    while let Some(entry) = pending.pop() {
        all.push(entry.as_map()?);
        pending.extend(sections(entry.as_map()?).flat_map(|(_, inner)| inner));
    }
    let mut comparison = Comparison { all, may_set, syntax, insertions: Vec::new(), changes: Vec::new() };
    comparison.lists(old, new)?;
    // Insertions come first, while the tasks that they name are all still there.
    Some([comparison.insertions, comparison.changes].concat())
}

/// The tasks with their arguments all spelled in one way.
pub fn normal(entries: &[Value], syntax: TaskSyntax) -> Vec<Value> {
    let each = |entry: &Map| {
        let mut task =
            amended(entry, &Map::new().with("args", Map::new()), syntax).filter(|_| !is_play(entry));
        let task = task.get_or_insert_with(|| entry.clone());
        sections(entry).for_each(|(name, inner)| task.set(name, normal(inner, syntax)));
        Value::from(task.clone())
    };
    entries.iter().map(|entry| entry.as_map().map_or_else(|| entry.clone(), each)).collect()
}

impl Comparison<'_> {
    fn lists(&mut self, old: &[Value], new: &[Value]) -> Option<()> {
        for step in self.steps(old, new) {
            let (gone, added) = (old.get(step.old_range())?, new.get(step.new_range())?);
            match (step, gone) {
                _ if gone.len() == added.len() => {
                    gone.iter()
                        .zip(added)
                        .try_for_each(|(old, new)| self.entries(old.as_map()?, new.as_map()?))?;
                }
                (DiffOp::Insert { old_index, .. }, _) => {
                    self.insert(added, old.get(..old_index)?.last(), old.get(old_index))?
                }
                (DiffOp::Replace { .. }, [first, rest @ ..]) => {
                    self.changes.push(self.patch(first.as_map()?)?.with("replace", Value::list(added)));
                    rest.iter().try_for_each(|entry| self.remove(entry.as_map()?))?;
                }
                _ => gone.iter().try_for_each(|entry| self.remove(entry.as_map()?))?,
            }
        }
        Some(())
    }

    /// Pairs tasks by name, and those that are left by module.
    fn steps(&self, old: &[Value], new: &[Value]) -> Vec<DiffOp> {
        let name = |entry: &Value| entry.get("name").unwrap_or(entry).repr();
        let module = |entry: &Value| {
            entry.as_map().and_then(self.syntax.action).map(|action| action.module.to_string())
        };
        let [old_names, new_names] = [old, new].map(|entries| entries.iter().map(name).collect::<Vec<_>>());
        let [old_modules, new_modules] =
            [old, new].map(|entries| entries.iter().map(module).collect::<Vec<_>>());
        let closer = |step: DiffOp| match step {
            DiffOp::Replace { .. } => {
                capture_diff(Algorithm::Myers, &old_modules, step.old_range(), &new_modules, step.new_range())
            }
            _ => vec![step],
        };
        capture_diff_slices(Algorithm::Myers, &old_names, &new_names).into_iter().flat_map(closer).collect()
    }

    fn entries(&mut self, old: &Map, new: &Map) -> Option<()> {
        let shell = |entry: &Map| {
            sections(entry).fold(entry.clone(), |shell, (name, _)| shell.with(name, Value::Null))
        };
        if shell(old) == shell(new) {
            return sections(old).try_for_each(|(name, inner)| self.lists(inner, new.get(name)?.as_list()?));
        }
        let patch = match self.amendments(old, new).filter(|_| self.may_set) {
            Some(changes) if changes.is_empty() => return Some(()),
            Some(changes) => self.patch(old)?.with("set", changes),
            None => self.patch(old)?.with("replace", Value::list([new.clone()])),
        };
        self.changes.push(patch);
        Some(())
    }

    /// What `set` would need; `None` if they are different tasks.
    fn amendments(&self, old: &Map, new: &Map) -> Option<Map> {
        let [before, after] = [old, new].map(self.syntax.action);
        let is_same_block = sections(old).next().is_some() && sections(old).eq(sections(new));
        let mut changes = changed_keys(old, new);
        changes.retain(|key, _| (self.syntax.is_keyword)(&key.to_text()) && key.as_str() != Some("args"));
        for (key, change) in changes.iter_mut() {
            if let (Some(Value::Map(old)), Value::Map(new)) = (old.get(key), &*change) {
                *change = changed_keys(old, new).into();
            }
        }
        if !is_same_block {
            let (before, after) =
                before.zip(after).filter(|(before, after)| before.module == after.module)?;
            let mut arguments = changed_keys(&before.arguments, &after.arguments);
            if let Some(line) = arguments.take(FREE_FORM) {
                arguments.set("cmd", line);
            }
            changes.extend((!arguments.is_empty()).then(|| ("args".into(), arguments.into())));
        }
        (!changes.contains_key("name")).then_some(changes)
    }

    /// A skipped task still registers, which one that is gone does not.
    fn remove(&mut self, entry: &Map) -> Option<()> {
        self.changes.push(self.patch(entry).filter(|_| !registers(entry))?.with("skip", true));
        Some(())
    }

    fn insert(&mut self, tasks: &[Value], previous: Option<&Value>, next: Option<&Value>) -> Option<()> {
        // Inserted tasks get the tags of their anchor.
        let adds_no_tag = |anchor: &Map| {
            tasks
                .iter()
                .filter_map(Value::as_map)
                .all(|task| tags_of(anchor).iter().all(|tag| tags_of(task).contains(tag)))
        };
        let anchors = [("before", next), ("after", previous)].into_iter().filter_map(|(side, anchor)| {
            Some((side, self.patch(anchor?.as_map().filter(|anchor| adds_no_tag(anchor))?)?))
        });
        let (side, patch) =
            anchors.min_by_key(|(_, patch)| patch.get("task").and_then(Value::as_text).is_none())?;
        self.insertions.push(patch.with(side, Value::list(tasks)));
        Some(())
    }

    /// The start of a patch of this task: by its name if that is enough, else by its module and one argument.
    fn patch(&self, entry: &Map) -> Option<Map> {
        let is_unique = |alternative: &Alternative| {
            let pattern = TaskPattern(vec![alternative.clone()]);
            !is_play(entry)
                && self
                    .all
                    .iter()
                    .filter(|other| !is_play(other) && pattern.matches(other, self.syntax))
                    .count()
                    == 1
        };
        let name = entry.get("name").map(Value::to_text);
        if name.is_some() && is_unique(&Alternative { name: name.clone(), ..Alternative::default() }) {
            return Some(Map::new().with("task", name));
        }
        let action = (self.syntax.action)(entry)?;
        let spelled = |(key, value): (&Value, &Value)| {
            (if key.as_str() == Some(FREE_FORM) { "cmd".into() } else { key.clone() }, value.clone())
        };
        let all: Map = action.arguments.iter().map(spelled).collect();
        let singles = all.iter().map(|(key, value)| Map::new().with(key, value));
        let alternative =
            |arguments| Alternative { name: name.clone(), module: Some(action.module.clone()), arguments };
        let found = singles.chain([all.clone()]).map(alternative).find(is_unique)?;
        let task: Map = name.iter().map(|name| ("name", name)).collect();
        Some(Map::new().with("task", task.with("module", &action.module).with("args", found.arguments)))
    }
}

/// The entries of `new` that `old` lacks, and `null` for each key that is gone.
fn changed_keys(old: &Map, new: &Map) -> Map {
    let gone = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    gone.chain(changed.map(|(key, value)| (key.clone(), value.clone()))).collect()
}
