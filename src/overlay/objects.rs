//! Patches that name no file, and find their objects as they pass `k8s` or a lookup.

use std::sync::Arc;

use super::TaskOverlay;
use super::documents::{self, Identity};
use super::patch::{Action, Patch, Selector};
use super::pattern::names_plugin;
use super::showing::Change;
use crate::diagnostic::Result;
use crate::template::{Context, PluginCall};
use crate::value::Value;
use crate::yaml::{Node, Shape};

impl TaskOverlay {
    /// Those that concern this task, for a lookup or else for `k8s`.
    pub(super) fn object_patches(&self, lookup: Option<&str>) -> Vec<&Arc<Patch>> {
        let is_for = |patch: &Patch| match (&patch.lookup, lookup) {
            (Some(wanted), Some(written)) => names_plugin(wanted, written),
            (wanted, written) => wanted.is_none() && written.is_none(),
        };
        let patches = self.overlays.patches.iter().filter(|patch| patch.patches_objects() && is_for(patch));
        patches.filter(|patch| self.overlays.concerns(patch, &self.roles)).collect()
    }

    pub(super) fn patched_lookup(&self, call: &PluginCall<'_>, found: Value) -> Result<Value> {
        self.patched_objects(&self.object_patches(Some(call.name)), found, [None; 2], call.context)
    }

    /// `objects` is a mapping, YAML text or a list of those. `defaults` serves for an object that has no kind or name.
    pub(super) fn patched_objects(
        &self,
        patches: &[&Arc<Patch>],
        mut objects: Value,
        defaults: Identity<'_>,
        context: &Context,
    ) -> Result<Value> {
        for patch in patches {
            let Action::Merge(selector, changes) = &patch.action else { continue };
            context.task_scope().permit()?;
            let mut pass = Pass { patch, selector, changes, context, touched: Default::default() };
            objects = pass.value(&objects, defaults).map_err(|error| patch.fail(error))?;
            if pass.touched.iter().any(|side| !side.is_empty()) {
                let (patches, texts) = (vec![Arc::clone(patch)], Some(pass.touched));
                let change = Change { patches, subject: patch.passage(), path: None, texts };
                self.showing.documents(&self.overlays.events, change);
            }
        }
        Ok(objects)
    }
}

/// One patch going over some objects.
struct Pass<'a> {
    patch: &'a Patch,
    selector: &'a Selector,
    changes: &'a Value,
    context: &'a Context,
    touched: [String; 2],
}

impl Pass<'_> {
    fn value(&mut self, value: &Value, defaults: Identity<'_>) -> Result<Value> {
        match value {
            Value::List(items) => items
                .iter()
                .map(|item| self.value(item, defaults))
                .collect::<Result<Vec<_>>>()
                .map(Into::into),
            Value::Map(_) => {
                let mut node = Node::of(value)?;
                Ok(if self.object(&mut node, defaults)? { node.value() } else { value.clone() })
            }
            Value::Text(text) => {
                let (mut documents, mut is_changed) = (documents::split(text), false);
                for document in &mut documents {
                    // A lookup such as `pipe` also gives text that is no manifest.
                    let Ok(Some(mut node)) = document.node() else { continue };
                    if self.object(&mut node, defaults)? {
                        document.rewrite(&node)?;
                        is_changed = true;
                    }
                }
                Ok(if is_changed { documents::join(documents).into() } else { value.clone() })
            }
            _ => Ok(value.clone()),
        }
    }

    /// Says whether the object changed.
    fn object(&mut self, node: &mut Node, [default_kind, default_name]: Identity<'_>) -> Result<bool> {
        let [kind, name] = documents::identity(node);
        let (Some(kind), Shape::Map(_)) = (kind.or(default_kind), &node.shape) else { return Ok(false) };
        let (kind, name) = (kind.to_owned(), name.or(default_name).map(str::to_owned));
        // `k8s` takes a list apart.
        if let Some(of_items) = kind.strip_suffix("List")
            && let Some(Shape::List(items)) = node.get_mut("items").map(|items| &mut items.shape)
        {
            let mut changed = items.iter_mut().map(|item| self.object(item, [Some(of_items), default_name]));
            return changed.try_fold(false, |any, is_changed| Ok(is_changed? || any));
        }
        let (patch, identity) = (self.patch, [Some(kind.as_str()), name.as_deref()]);
        // Neither the name nor the `when` need be defined for an object of another kind.
        let of_kind = Selector { names: Value::Null, ..self.selector.clone() };
        let selects = |selector: &Selector| {
            selector.render(self.context).map(|it| it.selects(identity)).map_err(|error| patch.blame(error))
        };
        if !(selects(&of_kind)? && selects(self.selector)?) {
            if patch.holds_yet(self.context)? {
                let is_hidden = self.context.task_scope().no_log();
                let shown = if is_hidden { format!("a {kind}") } else { documents::describe(identity) };
                patch.progress.lock().passed_over.insert(shown);
            }
            return Ok(false);
        }
        patch.reach();
        if !patch.holds(self.context)? {
            return Ok(false);
        }
        patch.record(format!("matches {}", documents::describe(identity)), None);
        patch.check_excess("narrow `select`")?;
        documents::merge_into(patch, self.changes, node, self.context, &mut self.touched)
    }
}
