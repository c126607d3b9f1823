//! A host's variables from the inventory, `group_vars` and `host_vars`, in Ansible's order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{ALL, Entities, Inventory, Name, sources};
use crate::diagnostic::{Diagnostic, Result};
use crate::names::PluginKind;
use crate::value::{Map, PathText, Text, Value};

/// One place that gives a host variables.
#[derive(Clone)]
pub struct Layer {
    /// Such as "inventory group_vars".
    pub kind: &'static str,
    /// The group or host that it is about.
    pub owner: Name,
    pub variables: Arc<Map>,
}

type FilesByName = HashMap<Name, Vec<Arc<Map>>>;

/// What has been found on disk so far.
#[derive(Default)]
pub struct Files {
    inventory_folders: OnceLock<Vec<PathBuf>>,
    /// By `group_vars` or `host_vars` folder and then by name. `None` where there is no such folder.
    found: Mutex<HashMap<PathBuf, Option<FilesByName>>>,
}

/// Whose folders hold the files.
#[derive(Clone, Copy)]
enum Beside<'a> {
    Inventory,
    Playbook(&'a [PathBuf]),
}

pub fn implicit_localhost() -> Map {
    let interpreter = Text::trusted("{{ ansible_playbook_python }}");
    Map::new().with("ansible_python_interpreter", interpreter).with("ansible_connection", "local")
}

impl Inventory {
    pub fn combine(&self, layers: &[Layer]) -> Map {
        let mut combined = Map::new();
        for layer in layers {
            self.shared.settings.hash_behaviour.combine(&mut combined, &layer.variables);
        }
        combined
    }

    /// Every layer that has something for the host, from the lowest precedence to the highest.
    pub fn host_layers(&self, host: &str, playbook_dirs: &[PathBuf]) -> Result<Vec<Layer>> {
        let (all, groups) = ([Name::from(ALL)], self.graph.groups_of(host));
        let (all_entity, groups_entity) = (Entities::Groups(&all), Entities::Groups(&groups));
        let playbook = Beside::Playbook(playbook_dirs);
        let mut layers = Vec::new();
        for step in &self.shared.settings.precedence {
            match step.as_str() {
                "all_inventory" => layers.extend(self.inline_layer(ALL)),
                "groups_inventory" => {
                    layers.extend(groups.iter().filter_map(|group| self.inline_layer(group)))
                }
                "all_plugins_inventory" => self.add_files(all_entity, Beside::Inventory, &mut layers)?,
                "all_plugins_play" => self.add_files(all_entity, playbook, &mut layers)?,
                "groups_plugins_inventory" => {
                    self.add_files(groups_entity, Beside::Inventory, &mut layers)?
                }
                "groups_plugins_play" => self.add_files(groups_entity, playbook, &mut layers)?,
                other => self
                    .shared
                    .events
                    .warn(Diagnostic::new(format!("`{other}` is not a level of `precedence`"))),
            }
        }
        layers.extend(self.own_layers(host, playbook_dirs)?);
        Ok(layers)
    }

    /// The layers that are about the host itself.
    pub fn own_layers(&self, host: &str, playbook_dirs: &[PathBuf]) -> Result<Vec<Layer>> {
        let (name, written) = match self.graph.host(host) {
            Some(known) => (known.name.clone(), Arc::clone(&known.variables)),
            None if self.is_implicit(host) => (host.into(), implicit_localhost().into()),
            None => (host.into(), Arc::default()),
        };
        let layer = |kind, variables| Layer { kind, owner: name.clone(), variables };
        let mut layers =
            vec![layer("inventory host", written), layer("magic variable", self.magic(&name).into())];
        self.add_files(Entities::Host(&name), Beside::Inventory, &mut layers)?;
        self.add_files(Entities::Host(&name), Beside::Playbook(playbook_dirs), &mut layers)?;
        Ok(layers)
    }

    /// The layers that are about one group itself.
    pub fn group_layers(&self, group: &Name, playbook_dirs: &[PathBuf]) -> Result<Vec<Layer>> {
        let mut layers = Vec::from_iter(self.inline_layer(group));
        for beside in [Beside::Inventory, Beside::Playbook(playbook_dirs)] {
            self.add_files(Entities::Groups(std::slice::from_ref(group)), beside, &mut layers)?;
        }
        Ok(layers)
    }

    fn magic(&self, host: &Name) -> Map {
        let is_address = host.parse::<std::net::IpAddr>().is_ok();
        let short = host.split('.').next().filter(|_| !is_address).unwrap_or(host);
        Map::new()
            .with("inventory_hostname", host)
            .with("inventory_hostname_short", short)
            .with("group_names", Value::list(self.group_names(host)))
    }

    fn inline_layer(&self, group: &str) -> Option<Layer> {
        let group = self.graph.group(group).filter(|group| !group.variables.is_empty())?;
        Some(Layer {
            kind: "inventory group",
            owner: group.name.clone(),
            variables: Arc::clone(&group.variables),
        })
    }

    fn add_files(&self, entities: Entities, beside: Beside, layers: &mut Vec<Layer>) -> Result<()> {
        let (subfolder, names, kind) = match (entities, beside) {
            (Entities::Groups(names), Beside::Inventory) => ("group_vars", names, "inventory group_vars"),
            (Entities::Groups(names), _) => ("group_vars", names, "playbook group_vars"),
            (Entities::Host(name), Beside::Inventory) => {
                ("host_vars", std::slice::from_ref(name), "inventory host_vars")
            }
            (Entities::Host(name), _) => ("host_vars", std::slice::from_ref(name), "playbook host_vars"),
        };
        let settings = &self.shared.settings;
        let folders = match beside {
            Beside::Inventory => self.files.inventory_folders.get_or_init(|| sources::folders(settings)),
            Beside::Playbook(folders) => folders,
        };
        let is_builtin = |name: &String| self.shared.plugins.builtin(PluginKind::Vars, name).is_some();
        let enabled = settings.vars_plugins_enabled.iter().any(is_builtin);
        let plugin_layer =
            |variables| Layer { kind: "vars plugin", owner: names.join(", ").into(), variables };
        for folder in folders {
            let given = self.shared.plugins.variables(folder, entities, &self.graph)?;
            layers.extend(given.below_files.map(plugin_layer));
            for name in names.iter().filter(|_| enabled) {
                let files = self.files_of(&folder.join(subfolder), name)?;
                layers.extend(files.into_iter().map(|variables| Layer {
                    kind,
                    owner: name.clone(),
                    variables,
                }));
            }
            layers.extend(given.above_files.map(plugin_layer));
        }
        Ok(())
    }

    fn files_of(&self, folder: &Path, name: &Name) -> Result<Vec<Arc<Map>>> {
        let mut found = self.files.found.lock();
        let known = found.entry(folder.to_owned()).or_insert_with(|| folder.is_dir().then(HashMap::new));
        // The name of a chroot is an absolute path, which would lead out of the folder.
        let Some(known) = known.as_mut().filter(|_| !name.starts_with('/')) else { return Ok(Vec::new()) };
        if let Some(maps) = known.get(name) {
            return Ok(maps.clone());
        }
        let endings = [""].into_iter().chain(self.shared.settings.yaml_extensions.iter().map(String::as_str));
        let mut maps = Vec::new();
        if let Some(path) =
            endings.map(|ending| folder.join(format!("{name}{ending}"))).find(|path| path.exists())
        {
            self.read_variables(&path, &mut maps)?;
        }
        known.insert(name.clone(), maps.clone());
        Ok(maps)
    }

    fn read_variables(&self, path: &Path, maps: &mut Vec<Arc<Map>>) -> Result<()> {
        if path.is_dir() {
            let mut entries =
                sources::visible_entries(path)?.into_iter().filter(|entry| self.holds_variables(entry));
            return entries.try_for_each(|entry| self.read_variables(&entry, maps));
        }
        match self.shared.loader.yaml(path)? {
            Value::Map(map) => maps.push(map),
            empty if !empty.is_truthy() => {}
            other => {
                let message =
                    format!("{} holds a {}, not a map of variables", path.display(), other.type_name());
                return Err(Diagnostic::new(message).at(other.origin()).hint("write each as `name: value`"));
            }
        }
        Ok(())
    }

    fn holds_variables(&self, entry: &Path) -> bool {
        let name = entry.file_name().unwrap_or_default().to_text();
        match entry.extension() {
            None => !name.ends_with('~') && entry.exists(),
            Some(_) => {
                entry.is_file() && self.shared.settings.yaml_extensions.iter().any(|e| name.ends_with(e))
            }
        }
    }
}
