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
/// The other fields that may name a URL.
const FILE_FIELDS: [&str; 7] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "configurations",
    "crds",
    "openapi",
    "replacements",
];
/// The fields that may name the folder of another kustomization. Any file lies inside one of those folders.
const FOLDER_FIELDS: [&str; 6] =
    ["resources", "bases", "components", "generators", "transformers", "validators"];

/// The folder that a lookup builds, if it is the `kustomize` lookup.
fn folder_of(call: &PluginCall<'_>) -> Option<ControllerPath> {
    let name = PluginName::parse(call.name);
    let folder = call.options.get("dir").and_then(Value::as_str).unwrap_or(".");
    ((name.collection, name.name) == (Some("kubernetes.core"), "kustomize"))
        .then(|| ControllerPath::new(to_path(folder)))
}

impl TaskOverlay {
    /// Whether it is a `kustomize` lookup that has nothing to fetch, and runs no other program.
    pub fn builds_offline(&self, call: &PluginCall<'_>) -> bool {
        let is_offline = |folder: &PathBuf| {
            self.kustomizations(folder).iter().all(|document| {
                let mut named = FILE_FIELDS
                    .iter()
                    .chain(&FOLDER_FIELDS)
                    .filter_map(|field| document.get(field))
                    .flat_map(Value::one_or_many);
                named.all(|entry| {
                    entry
                        .get("path")
                        .unwrap_or(entry)
                        .as_str()
                        .is_none_or(|name| folder.join(to_path(name)).exists())
                }) && !document
                    .get("configMapGenerator")
                    .into_iter()
                    .chain(document.get("secretGenerator"))
                    .any(|it| it.repr().contains("://"))
            })
        };
        let folders = folder_of(call).map(|folder| self.kustomization_folders(&folder)).unwrap_or_default();
        call.options.keys().all(|option| option.as_str() == Some("dir"))
            && !folders.is_empty()
            && folders.iter().all(is_offline)
    }

    /// The lookup's options with another `dir`, if it builds from a patched file.
    pub(super) fn kustomize_options(&self, call: &PluginCall<'_>) -> Result<Option<Map>> {
        let Some(folder) = folder_of(call) else { return Ok(None) };
        call.context.task_scope().permit()?;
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
            let documents = self.kustomizations(&folder);
            if documents.is_empty() || !found.insert(folder.clone()) {
                continue;
            }
            let fields = documents
                .iter()
                .flat_map(|document| FOLDER_FIELDS.iter().filter_map(|field| document.get(field)));
            let names = fields.flat_map(Value::one_or_many).filter_map(Value::as_str);
            pending.extend(names.map(|name| ControllerPath::new(folder.join(to_path(name))).to_path_buf()));
        }
        found.into_iter().collect()
    }

    /// The folder's kustomization without and with the patches to its text, and what patches merge into it.
    fn kustomizations(&self, folder: &Path) -> Vec<Value> {
        let mut files = FILE_NAMES.iter().map(|name| folder.join(name));
        let Some(file) = files.find(|file| file.is_file() || self.overlays.adds(file)) else {
            return Vec::new();
        };
        let versions =
            [false, true].map(|applies| self.overlays.current(&file, &|_| Ok(applies)).ok().flatten());
        let documents = versions.iter().flatten().filter_map(|bytes| yaml::parse(&to_text(bytes)).ok());
        let merges =
            self.overlays.document_patches_of(&file).into_iter().filter_map(|patch| patch.merged_value());
        documents.chain(merges.cloned()).collect()
    }
}
