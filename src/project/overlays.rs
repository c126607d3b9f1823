//! The modules that open files themselves, out of an overlay's reach.

use crate::overlay::{Bypass, TaskOverlay};
use crate::plugins::Action;
use crate::template::Context;
use crate::value::Map;

/// The patches that a task on the controller would go past.
pub fn bypasses(overlay: &TaskOverlay, action: &Action, arguments: &Map, context: &Context) -> Vec<Bypass> {
    let is_command =
        action.module().is_some_and(|module| matches!(module.name(), "command" | "shell" | "raw"));
    if !is_command && (action.builtin().is_some() || action.is_k8s()) {
        return Vec::new();
    }
    overlay.bypasses_by_module(&action.written, is_command, arguments, context)
}
