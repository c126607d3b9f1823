//! What a patch changes, for `overlay show`, where that needs no task to run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::slice;
use std::sync::Arc;

use super::patch::{Action, Content, MatchedTask, Patch, Splice};
use super::showing::{Change, Showing};
use super::{Decide, Overlays, TaskOverlay, TaskPlace};
use crate::diagnostic::Result;
use crate::event::{Event, Events, Sink};
use crate::pycompat::is_word;
use crate::value::{Map, Value};
use crate::yaml::Node;

const MASK: &str = "***";

struct OwnWarnings(Arc<Overlays>);

impl Sink for OwnWarnings {
    fn emit(&self, event: Event) {
        if matches!(&event, Event::Warning(warning) if self.0.is_at_fault(warning)) {
            self.0.events.emit(event);
        }
    }
}

impl Overlays {
    /// The changes to text, tasks and variables. Those to documents show only when a task uses them.
    pub fn changes_by(&self, patch: &Arc<Patch>, decide: Decide) -> Result<Vec<Change>> {
        let change = |subject, path, texts| Change { patches: vec![Arc::clone(patch)], subject, path, texts };
        match &patch.action {
            Action::Vars(variables) => Ok(vec![change(
                "the variables".into(),
                None,
                Some([String::new(), written(&Value::Map(Arc::clone(variables)))?]),
            )]),
            Action::Splice { splice, .. } => {
                let matched = patch.progress.lock().tasks.clone();
                let each = |task: &MatchedTask| {
                    let origin = task.entry.origin.as_ref();
                    let place =
                        origin.map(|origin| format!(" at {}:{}", origin.source.path.display(), origin.line));
                    let texts = self.spliced_texts(patch, splice, task)?;
                    let subject =
                        format!("the task {}{}", self.describe_task(&task.entry), place.unwrap_or_default());
                    Ok(change(
                        subject,
                        None,
                        (!origin.is_some_and(|origin| origin.source.secret)).then_some(texts),
                    ))
                };
                matched.iter().map(each).collect()
            }
            _ if patch.patches_text() => {
                let mut changes = Vec::new();
                for path in self.targets(patch) {
                    let earlier: Vec<_> =
                        self.patches.iter().take_while(|other| !Arc::ptr_eq(other, patch)).collect();
                    let applies = |other: &Patch| {
                        earlier.iter().any(|it| std::ptr::eq(&***it, other))
                            && decide(other).unwrap_or_default()
                    };
                    let before = self.current(&path, &|other| Ok(applies(other)))?;
                    let revision =
                        self.revise(&path, &|other| Ok(applies(other) || std::ptr::eq(&**patch, other)))?;
                    if let Some(mut revision) =
                        revision.filter(|revision| before.as_ref() != Some(&revision.after))
                    {
                        revision.before = before;
                        let texts = revision.texts().map(|texts| texts.map(Into::into));
                        changes.push(change(path.display().to_string(), Some(path), texts));
                    }
                }
                Ok(changes)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn spliced_texts(&self, patch: &Arc<Patch>, splice: &Splice, task: &MatchedTask) -> Result<[String; 2]> {
        let place = TaskPlace { role: task.role.as_deref(), is_handler: task.is_handler };
        let pieces = self.pieces(patch, splice, &task.entry, place, 0)?;
        let applied = pieces.iter().filter(|piece| piece.guard.as_ref().is_none_or(|guard| guard.outcome));
        let after: Vec<_> = applied.flat_map(|piece| piece.entries.clone()).collect();
        // Beside new tasks, the old one's first line is enough to say where they go.
        let is_anchor = |entry: &Value| {
            matches!(splice, Splice::Before(_) | Splice::After(_)) && entry.as_map() == Some(&task.entry)
        };
        let shown = |entries: &[Value]| {
            let name = || task.entry.get("name").map(|name| Map::new().with("name", name).into());
            written(&Value::list(
                entries
                    .iter()
                    .map(|entry| name().filter(|_| is_anchor(entry)).unwrap_or_else(|| entry.clone())),
            ))
        };
        Ok([shown(slice::from_ref(&task.entry.clone().into()))?, shown(&after)?])
    }

    /// The overlays for a task that is only looked at. `assumed` applies whatever its `when` says.
    pub fn for_preview(
        self: &Arc<Self>,
        roles: Vec<PathBuf>,
        assumed: Option<&Arc<Patch>>,
    ) -> Arc<TaskOverlay> {
        Arc::new(TaskOverlay {
            overlays: Arc::clone(self),
            roles,
            showing: Showing::keeping(),
            assumed: assumed.cloned(),
        })
    }

    /// Passes on only the warnings that are about a patch.
    pub fn own_warnings(self: &Arc<Self>) -> Events {
        Events::new(Arc::new(OwnWarnings(Arc::clone(self))))
    }

    /// Hides every word that is in neither the file nor the overlay, and so came from a variable.
    pub fn mask(&self, change: &mut Change) {
        let source = change.path.as_ref().and_then(|path| self.likely_source(path).ok());
        let sources = source.iter().chain(change.patches.iter().map(|patch| &patch.origin.source));
        let public: HashSet<_> =
            sources.flat_map(|source| source.text.split(|letter| !is_word(letter))).collect();
        for text in change.texts.iter_mut().flatten() {
            let pieces = text.split_inclusive(|letter| !is_word(letter)).flat_map(|piece| {
                let (word, rest) = piece.split_at(piece.trim_end_matches(|letter| !is_word(letter)).len());
                [if word.is_empty() || public.contains(word) { word } else { MASK }, rest]
            });
            *text = pieces.collect();
        }
    }
}

impl Patch {
    /// All that decides what it does to a file or an object, as it is written.
    pub fn definition(&self) -> Value {
        let action = match &self.action {
            Action::Merge(selector, changes) => {
                vec![selector.kinds.clone(), selector.names.clone(), changes.clone()]
            }
            Action::Append(document) => vec![document.clone()],
            Action::Replace { old, new } => vec![old.into(), new.into()],
            Action::Supply { content: Content::Inline(text), .. } => vec![text.into()],
            Action::Supply { content: Content::File(path), .. } => {
                vec![Value::Bytes(std::fs::read(path).unwrap_or_default().into())]
            }
            Action::Splice { .. } | Action::Vars(_) => Vec::new(),
        };
        Value::list([action, self.conditions.clone()])
    }

    /// Whether what it names is not there, which is no fault while its `when` is false.
    pub fn has_missed(&self) -> bool {
        self.progress.lock().miss.is_some()
    }
}

fn written(value: &Value) -> Result<String> {
    Node::for_ansible(value)?.write()
}
