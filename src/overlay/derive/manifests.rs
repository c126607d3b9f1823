//! The `merge` and `append` patches that turn some Kubernetes manifests into others.

use std::collections::HashSet;
use std::sync::Arc;

use super::skeleton::{Expressions, OPAQUE, Skeleton, mark_unquoted};
use crate::event::Events;
use crate::overlay::documents::{self, Document};
use crate::overlay::merge::{DIRECTIVE, merge};
use crate::overlay::patch::{Action, Patch};
use crate::value::{Map, Value};
use crate::yaml::Node;

/// Vendors move between these, and all have their pod under `spec.template`.
const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
/// The order of this list means nothing.
const UNORDERED: &str = "volumes";

/// Makes a real patch of `select` and `merge`.
pub type Read<'a> = &'a dyn Fn(&Map) -> Option<Arc<Patch>>;

/// `None` unless the patches reproduce the edits, both with and without the template's conditional lines.
pub fn differences(old: &str, new: &str, is_template: bool, read: Read<'_>) -> Option<Vec<Map>> {
    let mut expressions = Expressions::default();
    let mut skeleton =
        |text| if is_template { expressions.skeleton(text) } else { Some(Skeleton::of_plain(text)) };
    let (old, new) = (skeleton(old)?, skeleton(new)?);
    if old.frame != new.frame {
        return None;
    }
    let [before, after] =
        [&old, &new].map(|skeleton| skeleton.variants.each_ref().map(|text| filled_documents(text)));
    let reproduce = |patches: &Vec<Map>| {
        before.iter().zip(&after).all(|(old, new)| reproduces(patches, old, new, read).is_some())
    };
    let patches = [true, false]
        .into_iter()
        .filter_map(|is_wide| patches(before.first()?, after.first()?, is_wide))
        .find(reproduce)?;
    patches.into_iter().map(|patch| expressions.restored(&patch.into(), false)?.as_map().cloned()).collect()
}

fn filled_documents(text: &str) -> Vec<Document> {
    documents::split(text).into_iter().filter(|document| !document.body().is_empty()).collect()
}

fn node(document: &Document) -> Option<Node> {
    let mut node = document.node().ok()??;
    mark_unquoted(&mut node);
    Some(node)
}

/// `is_wide` lets a patch of a pod select any kind of workload.
fn patches(old: &[Document], new: &[Document], is_wide: bool) -> Option<Vec<Map>> {
    let object = |document: &Document| {
        node(document)
            .map(|node| node.value())
            .filter(|it| it.get("kind").is_some() && !document.body().contains(OPAQUE))
    };
    // A file without any object is no manifest, and its comments may matter.
    old.iter().find_map(object)?;
    let mut patches = Vec::new();
    for (old, new) in old.iter().zip(new).filter(|(old, new)| old.body().trim_end() != new.body().trim_end())
    {
        let old = object(old)?;
        let Some(changes) = changes(&old, &object(new)?, "") else { continue };
        let has_only = |value: &Value, key| value.as_map().filter(|map| map.len() == 1)?.get(key).cloned();
        let is_in_pod = has_only(&changes, "spec").and_then(|spec| has_only(&spec, "template")).is_some();
        let kind = old.get("kind")?;
        let kinds = match is_wide && is_in_pod && WORKLOADS.contains(&kind.as_str()?) {
            true => Value::list(WORKLOADS),
            false => kind.clone(),
        };
        let name = old.get("metadata").and_then(|metadata| metadata.get("name"));
        let mut select = Map::new().with("kind", kinds);
        select.extend(name.map(|name| ("name".into(), name.clone())));
        patches.push(Map::new().with("select", select).with("merge", changes));
    }
    for added in new.get(old.len()..)? {
        patches.push(Map::new().with("append", object(added)?));
    }
    Some(patches)
}

/// What `merge` needs to make `new` of `old`; `None` if they are the same.
fn changes(old: &Value, new: &Value, key: &str) -> Option<Value> {
    match (old, new) {
        _ if comparable(old, key) == comparable(new, key) => None,
        (Value::Map(old), Value::Map(new)) => {
            let gone = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
            let changed = new.iter().filter_map(|(key, value)| {
                Some((
                    key.clone(),
                    old.get(key).map_or(Some(value.clone()), |old| changes(old, value, &key.to_text()))?,
                ))
            });
            Some(gone.chain(changed).collect::<Map>().into())
        }
        (Value::List(old), Value::List(new)) => Some(list_changes(old, new, key).into()),
        _ => Some(new.clone()),
    }
}

fn list_changes(old: &[Value], new: &[Value], key: &str) -> Vec<Value> {
    let directed = |word: &str, items: &[Value]| [&[Map::new().with(DIRECTIVE, word).into()], items].concat();
    let names = |items: &[Value]| {
        let names =
            items.iter().map(|item| item.get("name").map(Value::to_string)).collect::<Option<Vec<_>>>()?;
        (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
    };
    let (Some(before), Some(after)) = (names(old), names(new)) else {
        return new
            .strip_prefix(old)
            .map_or_else(|| directed("replace", new), |added| directed("append", added));
    };
    let kept: Vec<_> = before.iter().filter(|name| after.contains(name)).cloned().collect();
    if !after.starts_with(&kept) && key != UNORDERED {
        return directed("replace", new);
    }
    let named = |item: &Value| Map::new().with("name", item.get("name"));
    let gone = old.iter().zip(&before).filter(|(_, name)| !after.contains(name));
    let changed =
        new.iter().filter_map(|item| match old.iter().find(|old| old.get("name") == item.get("name")) {
            Some(old) => Some(super::joined(&named(item), changes(old, item, "")?.as_map()?).into()),
            None => Some(item.clone()),
        });
    gone.map(|(item, _)| named(item).with(DIRECTIVE, "delete").into()).chain(changed).collect()
}

/// Equal for values that mean the same to Kubernetes.
fn comparable(value: &Value, key: &str) -> String {
    let (mut parts, brackets, is_ordered): (Vec<_>, _, _) = match value {
        Value::List(items) => {
            (items.iter().map(|item| comparable(item, "")).collect(), "[]", key != UNORDERED)
        }
        Value::Map(map) => (
            map.iter()
                .map(|(key, item)| format!("{}: {}", key.repr(), comparable(item, &key.to_text())))
                .collect(),
            "{}",
            false,
        ),
        scalar => return scalar.repr(),
    };
    if !is_ordered {
        parts.sort();
    }
    format!("{brackets}({})", parts.join(", "))
}

fn reproduces(patches: &[Map], old: &[Document], new: &[Document], read: Read<'_>) -> Option<()> {
    let mut nodes: Vec<_> = old.iter().map(node).collect();
    for written in patches {
        if let Some(document) = written.get("append") {
            nodes.push(Node::of(document).ok());
            continue;
        }
        let patch = read(written)?;
        let Action::Merge(selector, changes) = &patch.action else { return None };
        let mut selected =
            nodes.iter_mut().flatten().filter(|node| selector.selects(documents::identity(node)));
        let (Some(node), None) = (selected.next(), selected.next()) else { return None };
        merge(&patch, node, changes, &Events::default()).ok()?;
    }
    let is_same = |(index, wanted): (usize, &Document)| match (nodes.get(index), node(wanted)) {
        (Some(Some(got)), Some(wanted)) => comparable(&got.value(), "") == comparable(&wanted.value(), ""),
        _ => old.get(index).is_some_and(|old| old.body().trim_end() == wanted.body().trim_end()),
    };
    (nodes.len() == new.len() && new.iter().enumerate().all(is_same)).then_some(())
}
