//! Sends the `kustomize` lookup to a patched copy of the folders that it builds from.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::TaskOverlay;
use crate::config::ControllerPath;
use crate::diagnostic::Result;
use crate::names::PluginName;
use crate::template::{PluginCall, Reading};
use crate::value::{Map, Value, to_path, to_text};
use crate::yaml;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The fields that may name the folder of another kustomization. Any file lies inside one of those folders.
const FOLDER_FIELDS: [&str; 6] =
    ["resources", "bases", "components", "generators", "transformers", "validators"];

impl TaskOverlay {
    /// The lookup's options with another `dir`, if it builds from a patched file.
    pub(super) fn kustomize_options(&self, call: &PluginCall<'_>) -> Result<Option<Map>> {
        let name = PluginName::parse(call.name);
        if (name.collection, name.name) != (Some("kubernetes.core"), "kustomize") {
            return Ok(None);
        }
        call.context.task_scope().permit()?;
        let folder =
            ControllerPath::new(to_path(call.options.get("dir").and_then(Value::as_str).unwrap_or(".")));
        let folders = self.kustomization_folders(&folder);
        let changed = self.patched_files(&folders, Reading::Verbatim, call.context)?;
        if changed.is_empty() {
            return Ok(None);
        }
        Ok(Some(
            call.options.clone().with("dir", self.overlays.copy_of(&folder, &folders, changed)?.as_path()),
        ))
    }

    /// `folder` and those that its kustomization builds on, with or without the patches. Empty if it has none.
    pub(super) fn kustomization_folders(&self, folder: &Path) -> Vec<PathBuf> {
        let (mut found, mut pending) = (IndexSet::new(), vec![folder.to_owned()]);
        while let Some(folder) = pending.pop() {
            let mut files = FILE_NAMES.iter().map(|name| folder.join(name));
            let Some(file) = files.find(|file| file.is_file() || self.overlays.adds(file)) else { continue };
            if !found.insert(folder.clone()) {
                continue;
            }
            let versions =
                [false, true].map(|applies| self.overlays.current(&file, &|_| Ok(applies)).ok().flatten());
            let documents = versions.iter().flatten().filter_map(|bytes| yaml::parse(&to_text(bytes)).ok());
            let merges =
                self.overlays.document_patches_of(&file).into_iter().filter_map(|it| it.merged_value());
            for document in documents.chain(merges.cloned()) {
                let names =
                    FOLDER_FIELDS.iter().filter_map(|field| document.get(field)).flat_map(Value::one_or_many);
                let paths = names.filter_map(Value::as_str).map(|name| folder.join(to_path(name)));
                pending.extend(paths.map(|path| ControllerPath::new(path).to_path_buf()));
            }
        }
        found.into_iter().collect()
    }
}
