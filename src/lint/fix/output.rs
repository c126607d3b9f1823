//! A plan as changed files, as a diff or as an overlay.

use std::fs::OpenOptions;
use std::path::Path;

use similar::TextDiff;

use super::{Change, Plan};
use crate::diagnostic::{Diagnostic, Result};
use crate::overlay;
use crate::replace::{Permissions, replace};
use crate::value::{Map, Value};
use crate::yaml::Node;

impl Plan {
    pub fn write(&self) -> Result<()> {
        self.changes.iter().try_for_each(|Change { path, after, .. }| {
            // Renaming would replace a read-only file too.
            let writable = OpenOptions::new().write(true).open(path);
            let written = writable.and_then(|_| replace(path, after.as_bytes(), Permissions::Kept));
            written.map_err(|error| Diagnostic::io("write", path, &error))
        })
    }

    /// For `patch -p0` in `base`.
    pub fn diff(&self, base: &Path) -> String {
        let diff = |Change { path, before, after }: &Change| {
            let name = path.strip_prefix(base).unwrap_or(path).display().to_string();
            TextDiff::from_lines(before.as_str(), after).unified_diff().header(&name, &name).to_string()
        };
        self.changes.iter().map(diff).collect()
    }

    /// `playbook_folder` is a real path.
    pub fn overlay(&self, playbook_folder: &Path) -> Result<String> {
        let mut patches = Vec::new();
        for change in &self.changes {
            let mut roles = self.roles.iter().rev();
            let role = roles.find_map(|(folder, name)| Some((name, change.path.strip_prefix(folder).ok()?)));
            let file = role
                .map_or_else(|| overlay::relative(&change.path, playbook_folder), |(_, file)| file.into());
            let no_anchor =
                || Diagnostic::new(format!("no patch can express the fix to {}", change.path.display()));
            for replacement in overlay::replacements(&change.before, &change.after).ok_or_else(no_anchor)? {
                let mut patch = Map::new().with("name", format!("Fix {} by lint", patches.len() + 1));
                patch.extend(role.map(|(name, _)| ("role".into(), name.into())));
                patch.set("file", file.as_path());
                patch.update(&replacement);
                patches.push(patch);
            }
        }
        Node::of(&Map::new().with("overlay", 1).with("patches", Value::list(patches)).into())?.write()
    }
}
