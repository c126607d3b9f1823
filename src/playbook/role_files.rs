//! Finds a role's folder and reads its metadata, variables and dependencies.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entries::{entries_of, mapping_of};
use super::keywords::{Keywords, Place};
use super::legacy::Legacy;
use super::loader::Reader;
use super::{Keyword, Level, Role};
use crate::config::{ControllerPath, Synced};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::PluginName;
use crate::value::{Map, PathText, Text, Value, to_path};
use crate::vars::Precedence;

const EXTENSIONS: [&str; 3] = [".yml", ".yaml", ".json"];

/// One use of a role: an entry under `roles` or `dependencies`, an import or an include.
#[derive(Default)]
pub(super) struct RoleRequest {
    name: Value,
    keywords: Keywords,
    parameters: Map,
    /// `tasks_from` and the other options of a task, if a task asks for the role.
    options: Option<Map>,
    public: bool,
    /// The variables of the loop that includes it.
    item: Arc<Map>,
}

impl RoleRequest {
    pub fn from_task(arguments: &Map, keywords: &Keywords, public_by_default: bool) -> Result<Self> {
        let name = arguments.get("name").or_else(|| arguments.get("role")).cloned().unwrap_or_default();
        check_entry_points(arguments)?;
        Ok(Self {
            name,
            keywords: keywords.only(|keyword| keyword == Keyword::Vars),
            parameters: Map::new(),
            public: arguments.get("public").and_then(Value::to_switch).unwrap_or(public_by_default),
            options: Some(arguments.clone()),
            item: Arc::default(),
        })
    }

    /// Each item of a loop includes a role of its own, which is no duplicate of the others.
    pub fn for_item(self, item: &Arc<Map>) -> Self {
        Self { item: Arc::clone(item), ..self }
    }

    fn option(&self, name: &str) -> Option<&Value> {
        self.options.as_ref()?.get(name)
    }

    fn entry_point(&self, folder: &str) -> Option<&str> {
        self.option(&format!("{folder}_from"))?.as_str()
    }

    fn identity(&self, path: &Path) -> Value {
        let files = self
            .options
            .as_ref()
            .map(|options| options.iter().filter(|(key, _)| is_entry_point(key)).collect::<Map>());
        let keywords = [Keyword::Tags, Keyword::When, Keyword::Vars]
            .map(|keyword| Value::list(self.keywords.values(keyword)));
        Value::list([
            path.into(),
            self.parameters.clone().into(),
            files.into(),
            Value::list(keywords),
            Arc::clone(&self.item).into(),
        ])
    }
}

/// `tasks_from` and its like each name one file.
pub(super) fn check_entry_points(options: &Map) -> Result<()> {
    match options.iter().find(|(key, value)| is_entry_point(key) && value.as_str().is_none()) {
        Some((key, value)) => {
            Err(Diagnostic::syntax(format!("Expected a string for {key} but got a {}", value.type_name()))
                .at(key.origin()))
        }
        None => Ok(()),
    }
}

fn is_entry_point(option: &Value) -> bool {
    option.as_str().is_some_and(|name| name.ends_with("_from"))
}

struct Location {
    name: String,
    collection: Option<String>,
    path: PathBuf,
}

impl Reader<'_> {
    /// Reads `- name` or `- {role: name, ...}`, where any key that is not a keyword is a parameter.
    pub fn role_entry(&mut self, entry: &Value) -> Result<RoleRequest> {
        let public = !self.playbooks.settings.private_role_vars;
        if matches!(entry, Value::Text(_) | Value::Int(_)) {
            return Ok(RoleRequest { name: entry.to_text().into(), public, ..RoleRequest::default() });
        }
        let (keywords, mut parameters) = self.split_keywords(mapping_of(entry, "a role", None)?, Place::Role);
        let name = parameters.take("role").or_else(|| keywords.value(Keyword::Name).cloned());
        let name = name.or_else(|| galaxy_name(&mut parameters));
        let name = name.ok_or_else(|| Diagnostic::syntax("this entry names no role").at(entry.origin()))?;
        Ok(RoleRequest { name, keywords, parameters, public, ..RoleRequest::default() })
    }

    /// `dependents` are the roles that wait for this one.
    pub fn role(
        &mut self,
        request: RoleRequest,
        level: &Arc<Level>,
        dependents: &[&Role],
    ) -> Result<Arc<Role>> {
        let entry_variables = self.variables_of(&request.keywords);
        let mut naming = level.child();
        naming.add_variables(Precedence::RoleVars, Arc::clone(&entry_variables));
        let name = self.render(&request.name, &naming)?.to_string();
        let origin = request.name.origin();
        let location =
            self.locate_role(&name, level, dependents.last().copied()).map_err(|error| error.at(origin))?;
        if dependents.iter().any(|role| role.path == location.path) {
            return Err(Diagnostic::new(format!("the role `{name}` depends on itself")).at(origin));
        }
        (self.playbooks.on_folder)(&location.path);
        let collection =
            location.collection.iter().map(|collection| format!("{collection}.{}", location.name));
        collection.chain([name]).for_each(|name| self.playbooks.overlays.add_role(&name, &location.path));
        let metadata = self.role_mapping(&location.path, "meta", None, level)?;
        let mut role = self.assemble(location, request, &metadata, entry_variables, level)?;
        let listed = metadata.get("dependencies").unwrap_or(&Value::Null);
        let waiting = [dependents, &[&role]].concat();
        let mut dependencies = Vec::new();
        for entry in entries_of(listed, "roles", metadata.origin.as_ref())? {
            dependencies.push(self.within(&role.legacy, |reader| {
                let request = reader.role_entry(entry)?;
                reader.role(request, level, &waiting)
            })?);
        }
        role.dependencies = dependencies;
        Ok(Arc::new(role))
    }

    fn assemble(
        &self,
        location: Location,
        request: RoleRequest,
        metadata: &Map,
        entry_variables: Arc<Map>,
        level: &Level,
    ) -> Result<Role> {
        let Location { name, collection, path } = location;
        let listed = metadata.get("collections").map_or(&[][..], Value::one_or_many);
        let duplicates = match &request.options {
            Some(options) => options.get("allow_duplicates").unwrap_or(&Value::Bool(true)),
            None => metadata.get("allow_duplicates").unwrap_or(&Value::Null),
        };
        let is_file = |path: &Path| path.is_file() || self.playbooks.overlays.adds(path);
        Ok(Role {
            collections: collection
                .iter()
                .map(|name| name.as_str().into())
                .chain(listed.iter().map(Value::to_text))
                .collect(),
            defaults: self.role_mapping(&path, "defaults", request.entry_point("defaults"), level)?,
            variables: self.role_mapping(&path, "vars", request.entry_point("vars"), level)?,
            tasks_file: find_role_file(&path, "tasks", request.entry_point("tasks"), &is_file)?,
            handlers_file: find_role_file(&path, "handlers", request.entry_point("handlers"), &is_file)?,
            specification: self.specification(&path, &request, metadata, level)?,
            allow_duplicates: duplicates.to_switch().unwrap_or_default(),
            identity: request.identity(&path),
            public: request.public,
            legacy: Legacy::default(),
            is_from_task: request.options.is_some(),
            keywords: request.keywords.only(|keyword| keyword != Keyword::Vars),
            parameters: Arc::new(request.parameters),
            dependencies: Vec::new(),
            entry_variables,
            name,
            collection,
            path,
        })
    }

    fn specification(
        &self,
        role: &Path,
        request: &RoleRequest,
        metadata: &Map,
        level: &Level,
    ) -> Result<Option<(String, Value)>> {
        if request.option("rolespec_validate").and_then(Value::to_switch) == Some(false) {
            return Ok(None);
        }
        let own_file = EXTENSIONS
            .iter()
            .map(|extension| role.join(format!("meta/argument_specs{extension}")))
            .find(|path| path.is_file());
        let all = match own_file {
            Some(path) => self.yaml(&path, level)?.get("argument_specs").cloned(),
            None => metadata.get("argument_specs").cloned(),
        };
        let entry_point = request.entry_point("tasks").unwrap_or("main");
        let specification = all.and_then(|all| all.get(entry_point).cloned()).filter(Value::is_truthy);
        Ok(specification.map(|specification| (entry_point.to_owned(), specification)))
    }

    /// The mapping in `folder/main.yml`, or the merged files of `folder/main/`.
    fn role_mapping(
        &self,
        role: &Path,
        folder: &str,
        entry_point: Option<&str>,
        level: &Level,
    ) -> Result<Arc<Map>> {
        let exists = |path: &Path| path.exists() || self.playbooks.overlays.adds(path);
        let Some(path) = find_role_file(role, folder, entry_point, &exists)? else {
            return Ok(Arc::default());
        };
        let mut merged = Arc::new(Map::new());
        for file in files_under(path)? {
            match self.yaml(&file, level)? {
                Value::Map(map) if merged.is_empty() => merged = map,
                Value::Map(map) => self.playbooks.variables.combine(Arc::make_mut(&mut merged), &map),
                empty if !empty.is_truthy() => {}
                other => {
                    let message =
                        format!("{} must hold a mapping, not a {}", file.display(), other.type_name());
                    return Err(Diagnostic::syntax(message).at(other.origin()));
                }
            }
        }
        Ok(merged)
    }

    pub fn role_folder(&self, name: &str, level: &Level) -> Result<PathBuf> {
        self.locate_role(name, level, None).map(|location| location.path)
    }

    fn locate_role(&self, name: &str, level: &Level, dependent: Option<&Role>) -> Result<Location> {
        let collections = dependent.map_or_else(|| level.collections(), |role| role.collections.clone());
        if let Some(location) = self.role_in_collection(name, &collections) {
            location.collection.iter().for_each(|used| self.playbooks.collections.note_collection(used));
            return Ok(location);
        }
        let beside = dependent.or(level.role.as_deref()).and_then(|role| role.path.parent());
        let mut folders = vec![level.playbook_dir.join("roles")];
        folders.extend(self.playbooks.collections.synced().map(Synced::roles));
        folders.extend(self.playbooks.settings.roles_path.iter().cloned());
        folders.extend(beside.into_iter().chain([&*level.playbook_dir]).map(Path::to_path_buf));
        if let Some(path) = folders
            .iter()
            .map(|folder| ControllerPath::new(folder.join(to_path(name))))
            .find(|path| path.is_dir())
        {
            return Ok(Location { name: name.to_owned(), collection: None, path: path.to_path_buf() });
        }
        let path = ControllerPath::new(to_path(name));
        match path.file_name().filter(|_| path.is_dir()) {
            Some(name) => {
                Ok(Location { name: name.to_text().into(), collection: None, path: path.to_path_buf() })
            }
            None => {
                self.note_missing_role(name, &collections);
                Err(missing_role(name, &folders))
            }
        }
    }

    /// Tells `rplay sync` of the role, and of the collections that may have it.
    fn note_missing_role(&self, name: &str, by_keyword: &[Text]) {
        let collections = &self.playbooks.collections;
        match PluginName::parse(name).collection.filter(|_| !name.contains('/')) {
            Some(collection) => collections.note_collection(collection),
            None => by_keyword.iter().for_each(|collection| collections.note_collection(collection)),
        }
        collections.note_missing_role(name);
    }

    fn role_in_collection(&self, name: &str, collections: &[Text]) -> Option<Location> {
        if name.contains('/') {
            return None;
        }
        let written = PluginName::parse(name);
        let by_name = written.collection.map(|collection| (collection, written.name));
        let by_keyword = collections.iter().map(|collection| (collection.as_str(), name));
        by_name.into_iter().chain(by_keyword).find_map(|(collection, name)| {
            let path =
                self.playbooks.collections.root(collection)?.join("roles").join(name.replace('.', "/"));
            path.is_dir().then(|| Location {
                name: name.to_owned(),
                collection: Some(collection.to_owned()),
                path,
            })
        })
    }
}

/// A dependency may be written as Galaxy installs it, with `src`, `version` and `scm`.
fn galaxy_name(parameters: &mut Map) -> Option<Value> {
    let source = parameters.take("src")?.to_text();
    parameters.retain(|key, _| !matches!(key.as_str(), Some("version" | "scm")));
    let last = source.rsplit('/').next()?;
    Some(source.derive(last.trim_end_matches(".git").trim_end_matches(".tar.gz")).into())
}

fn missing_role(name: &str, folders: &[PathBuf]) -> Diagnostic {
    let present: Vec<String> = folders
        .iter()
        .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten())
        .map(|entry| entry.file_name().to_text().into_owned())
        .collect();
    let tried: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
    Diagnostic::of(Kind::FileNotFound, format!("the role '{name}' was not found"))
        .note(format!("looked in {}", tried.join(", ")), None)
        .hint("if a requirements file lists it, run `rplay sync`")
        .suggest(name, present.iter().map(String::as_str))
}

/// `main` is optional and prefers an extension; a named entry point is required and prefers none.
fn find_role_file(
    role: &Path,
    folder: &str,
    entry_point: Option<&str>,
    fits: &dyn Fn(&Path) -> bool,
) -> Result<Option<PathBuf>> {
    let name = entry_point.unwrap_or("main");
    let mut endings = EXTENSIONS.to_vec();
    endings.insert(if entry_point.is_some() { 0 } else { endings.len() }, "");
    let mut paths =
        endings.iter().map(|ending| ControllerPath::new(role.join(folder).join(format!("{name}{ending}"))));
    match paths.find(|path| fits(path)) {
        Some(path) if path.starts_with(role) => Ok(Some(path.to_path_buf())),
        Some(path) => Err(Diagnostic::new(format!(
            "{} cannot be loaded, as it is not inside the expected role path {}",
            path.display(),
            role.display()
        ))),
        None if entry_point.is_none() => Ok(None),
        None => Err(Diagnostic::of(
            Kind::FileNotFound,
            format!("Could not find specified file in role: {folder}/{name}"),
        )),
    }
}

/// The file itself, or the variable files in a folder at any depth, sorted by name.
fn files_under(path: PathBuf) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let entries = path.read_dir().map_err(|error| Diagnostic::io("list", &path, &error))?;
    let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name().to_text().into_owned()).collect();
    names.retain(|name| !name.starts_with('.') && !name.ends_with('~'));
    names.retain(|name| !name.contains('.') || EXTENSIONS.iter().any(|extension| name.ends_with(extension)));
    names.sort();
    let nested: Result<Vec<_>> = names.iter().map(|name| files_under(path.join(to_path(name)))).collect();
    Ok(nested?.concat())
}
