//! The plugins that a project keeps outside collections.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::config::Settings;
use crate::names::PluginKind;
use crate::value::PathText;

type Plugins = HashMap<PluginKind, Vec<(String, PathBuf)>>;

/// Folders of playbooks and roles come first, in the order of loading, then the configured ones.
#[derive(Default)]
pub struct ProjectPlugins {
    seen: HashSet<PathBuf>,
    /// Those that have plugins.
    folders: IndexMap<PathBuf, Plugins>,
    configured: Plugins,
    /// Endings of files that may lie among modules without being one.
    not_modules: Vec<String>,
}

impl ProjectPlugins {
    pub fn new(settings: &Settings) -> Self {
        let empty = Self { not_modules: settings.module_ignore_exts.clone(), ..Self::default() };
        let listed = |kind: PluginKind| {
            let folders =
                configured_folders(kind, settings).iter().flat_map(|folder| with_subfolders(folder));
            (kind, folders.flat_map(|folder| empty.plugins_in(&folder, kind)).collect())
        };
        let configured = PluginKind::ALL.map(listed).into();
        Self { configured, ..empty }
    }

    /// Whether the folder is new and has plugins.
    pub fn add(&mut self, folder: &Path) -> bool {
        if !self.seen.insert(folder.to_owned()) {
            return false;
        }
        let plugins: Plugins = PluginKind::ALL
            .into_iter()
            .map(|kind| (kind, folder.join(kind.project_folder())))
            .filter(|(_, subfolder)| subfolder.is_dir())
            .map(|(kind, subfolder)| (kind, self.plugins_in(&subfolder, kind)))
            .collect();
        !plugins.is_empty() && self.folders.insert(folder.to_owned(), plugins).is_none()
    }

    /// The playbook and role folders that have plugins.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.keys().map(PathBuf::as_path)
    }

    /// Each plugin's name and file, in the order of the search.
    pub fn plugins(&self, kind: PluginKind) -> impl Iterator<Item = (&str, &Path)> {
        let all = self.folders.values().chain([&self.configured]);
        all.filter_map(move |plugins| plugins.get(&kind))
            .flatten()
            .map(|(name, path)| (name.as_str(), path.as_path()))
    }

    pub fn find(&self, kind: PluginKind, name: &str) -> Option<&Path> {
        self.plugins(kind).find(|(found, _)| *found == name).map(|(_, path)| path)
    }

    /// The plugins in one folder. Of files with the same name, Python comes first and PowerShell last.
    pub fn plugins_in(&self, folder: &Path, kind: PluginKind) -> Vec<(String, PathBuf)> {
        self.plugins_among(entries(folder), kind)
    }

    /// The file that `plugins_in` would give for one name, without a look at the others.
    pub fn plugin_in(&self, folder: &Path, kind: PluginKind, name: &str) -> Option<PathBuf> {
        let files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
        let named = files.filter(|file| {
            !name.starts_with('.') && Path::new(file).file_stem().is_some_and(|stem| stem == name)
        });
        self.plugins_among(named.map(|file| folder.join(file)), kind).into_iter().next().map(|(_, path)| path)
    }

    fn plugins_among(
        &self,
        paths: impl Iterator<Item = PathBuf>,
        kind: PluginKind,
    ) -> Vec<(String, PathBuf)> {
        let mut files: Vec<_> = paths.filter(|path| self.is_plugin(path, kind)).collect();
        files.sort_by_cached_key(|path| {
            let ends_in = |extension| path.extension().is_some_and(|found| found == extension);
            (!ends_in("py"), ends_in("ps1"), path.clone())
        });
        files.into_iter().filter_map(|path| Some((path.file_stem()?.to_str()?.to_owned(), path))).collect()
    }

    fn is_plugin(&self, path: &Path, kind: PluginKind) -> bool {
        let name = path.file_name().unwrap_or_default().to_text();
        let fits = match kind {
            PluginKind::Module => !self.not_modules.iter().any(|ending| name.ends_with(ending)),
            _ => name.ends_with(".py"),
        };
        fits && name != "__init__.py" && path.is_file()
    }
}

fn configured_folders(kind: PluginKind, settings: &Settings) -> &[PathBuf] {
    match kind {
        PluginKind::Module => &settings.library,
        PluginKind::ModuleUtils => &settings.module_utils,
        PluginKind::Action => &settings.action_plugins,
        PluginKind::Filter => &settings.filter_plugins,
        PluginKind::Test => &settings.test_plugins,
        PluginKind::Lookup => &settings.lookup_plugins,
        PluginKind::Connection => &settings.connection_plugins,
        PluginKind::Become => &settings.become_plugins,
        PluginKind::Strategy => &settings.strategy_plugins,
        PluginKind::Callback => &settings.callback_plugins,
        PluginKind::Vars => &settings.vars_plugins,
        PluginKind::Inventory => &settings.inventory_plugins,
        PluginKind::Cache => &settings.cache_plugins,
    }
}

/// Ansible searches two levels below a configured folder, and those before the folder itself.
fn with_subfolders(folder: &Path) -> Vec<PathBuf> {
    let subfolders = |folder: &Path| entries(folder).filter(|path| path.is_dir()).collect::<Vec<_>>();
    let children = subfolders(folder);
    let grandchildren: Vec<_> = children.iter().flat_map(|child| subfolders(child)).collect();
    [children, grandchildren, vec![folder.to_owned()]].concat()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    paths.into_iter()
}
