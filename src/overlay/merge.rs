//! Merges changes into a document: maps by key, lists of named items by name.

use super::patch::{Patch, unplaced};
use crate::diagnostic::{Diagnostic, Result, closest};
use crate::event::Events;
use crate::value::{Map, Value};
use crate::yaml::{Node, Shape};

/// Spelled as in Kubernetes's strategic merge.
pub const DIRECTIVE: &str = "$patch";
/// In these lists, a new item with nearly an old one's name was probably meant to be that one.
const WATCHED_LISTS: [&str; 3] = ["containers", "initContainers", "volumes"];

pub fn merge(patch: &Patch, document: &mut Node, changes: &Value, events: &Events) -> Result<()> {
    *document = Merger { patch, events }.merged(Some(document.clone()), changes, "")?;
    Ok(())
}

struct Merger<'a> {
    patch: &'a Patch,
    events: &'a Events,
}

fn directive(changes: &Value) -> Option<&str> {
    changes.get(DIRECTIVE).map(|word| word.as_str().unwrap_or_default())
}

fn name_of(item: &Node) -> Option<&str> {
    item.get("name")?.text()
}

/// Whether the changes take something away, which shows that they expect it to be there.
fn removes(changes: &Value) -> bool {
    directive(changes) == Some("delete")
        || changes.as_map().is_some_and(|map| map.values().any(|value| value.is_null() || removes(value)))
        || changes.as_list().is_some_and(|items| items.iter().any(removes))
}

impl Merger<'_> {
    /// `path` says where in the document this is, for messages.
    fn merged(&self, old: Option<Node>, changes: &Value, path: &str) -> Result<Node> {
        let mut node = match directive(changes) {
            None => old,
            Some("replace") => None,
            Some(_) => {
                let problem = format!(
                    "has a `{DIRECTIVE}` at `{path}` that is not `replace`, `append` as an item of a list, or `delete` on a named item"
                );
                return Err(self.patch.error(problem));
            }
        };
        match (node.as_mut().map(|node| &mut node.shape), changes) {
            (Some(Shape::Map(entries)), Value::Map(changes)) => self.merge_map(entries, changes, path)?,
            (Some(Shape::List(items)), Value::List(changes))
                if changes.iter().any(|it| list_directive(it) == Some("append")) =>
            {
                for change in changes.iter().filter(|item| list_directive(item).is_none()) {
                    items.push(self.new_item(&[], change, path)?);
                }
            }
            (Some(Shape::List(items)), Value::List(changes)) if merges_by_name(items, changes) => {
                changes.iter().try_for_each(|change| self.merge_item(items, change, path))?;
            }
            (_, Value::Map(changes)) => {
                let mut entries = Vec::new();
                self.merge_map(&mut entries, changes, path)?;
                node = Some(Shape::Map(entries).into());
            }
            (_, Value::List(changes)) => {
                let items = changes
                    .iter()
                    .filter(|item| list_directive(item).is_none())
                    .map(|item| self.new_item(&[], item, path));
                node = Some(Shape::List(items.collect::<Result<_>>()?).into());
            }
            _ => node = None,
        }
        node.map_or_else(|| Node::of(changes), Ok)
    }

    fn merge_map(&self, entries: &mut Vec<(Node, Node)>, changes: &Map, path: &str) -> Result<()> {
        for (key, change) in changes.iter().filter(|(key, _)| key.as_str() != Some(DIRECTIVE)) {
            let (key, path) =
                (Node::of(key)?, if path.is_empty() { key.to_string() } else { format!("{path}.{key}") });
            let is_key = |own: &Node| own.text() == key.text();
            match entries.iter_mut().rfind(|(own, _)| is_key(own)) {
                Some(_) if change.is_null() => entries.retain(|(own, _)| !is_key(own)),
                Some((_, value)) => *value = self.merged(Some(value.clone()), change, &path)?,
                None if change.is_null() => self.warn_of_absence(&path, &key, entries),
                None => entries.push((key.clone(), self.merged(None, change, &path)?)),
            }
        }
        Ok(())
    }

    fn warn_of_absence(&self, path: &str, key: &Node, entries: &[(Node, Node)]) {
        let warning = Diagnostic::new(format!("{} removes `{path}`, which is not there", self.patch.title()));
        let keys = entries.iter().filter_map(|(key, _)| key.text());
        self.events.warn(warning.at(&self.patch.origin).suggest(key.text().unwrap_or_default(), keys));
    }

    fn merge_item(&self, items: &mut Vec<Node>, change: &Value, list: &str) -> Result<()> {
        let name = change.get("name").map(Value::to_string).unwrap_or_default();
        let is_named = |item: &Node| name_of(item) == Some(&name);
        let count = items.iter().filter(|item| is_named(item)).count();
        match items.iter_mut().find(|item| is_named(item)) {
            None => {
                let item = self.new_item(items, change, list)?;
                self.warn_of_likeness(items, &name, list);
                items.push(item);
            }
            Some(_) if count > 1 => {
                let error = self.patch.error(format!("matches {count} items named `{name}` in `{list}`"));
                return Err(error
                    .hint(format!("give the whole list, with `- {DIRECTIVE}: replace` as its first item")));
            }
            Some(_) if directive(change) == Some("delete") => items.retain(|item| !is_named(item)),
            Some(item) => *item = self.merged(Some(item.clone()), change, &format!("{list}[{name}]"))?,
        }
        Ok(())
    }

    fn warn_of_likeness(&self, others: &[Node], name: &str, list: &str) {
        let names = || others.iter().filter_map(name_of);
        // Vendors tend to add or drop a prefix, as in `awx-web` for `web`.
        let ends_in =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('-'));
        let like = closest(name, names())
            .or_else(|| names().find(|other| ends_in(other, name) || ends_in(name, other)));
        if let Some(like) = like.filter(|_| WATCHED_LISTS.iter().any(|watched| list.ends_with(watched))) {
            let message = format!("{} adds `{name}` to `{list}`, which has `{like}`", self.patch.title());
            self.events.warn(
                Diagnostic::new(message).at(&self.patch.origin).hint("to change that item, give its name"),
            );
        }
    }

    fn new_item(&self, others: &[Node], change: &Value, list: &str) -> Result<Node> {
        match change.get("name").filter(|_| removes(change)) {
            Some(name) => {
                let names =
                    others.iter().filter_map(name_of).map(|name| unplaced(format!("`{name}`"))).collect();
                Err(self.patch.matches_nothing(
                    &format!("item named `{name}` in `{list}`"),
                    &name.to_text(),
                    names,
                ))
            }
            None => self.merged(None, change, list),
        }
    }
}

/// The item `{$patch: replace}` or `{$patch: append}`, which says what to do with the list's other items.
fn list_directive(item: &Value) -> Option<&str> {
    directive(item).filter(|word| {
        matches!(*word, "replace" | "append") && item.as_map().is_some_and(|map| map.len() == 1)
    })
}

/// Items of the document that have no name stay where they are.
fn merges_by_name(items: &[Node], changes: &[Value]) -> bool {
    !changes.is_empty()
        && changes.iter().all(|change| change.get("name").is_some())
        && items.iter().all(|item| matches!(item.shape, Shape::Map(_)))
}
