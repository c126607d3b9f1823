use std::path::{Path, PathBuf};

use crate::config::{ControllerPath, HashBehaviour};
use crate::diagnostic::Kind;
use crate::modules::Effect;
use crate::modules::prelude::*;
use crate::pycompat::PythonRegex;
use crate::template::Variable;
use crate::value::{PathText, Text, to_path};

choices! {
    pub enum Combining { Replace = "replace", Merge = "merge" }
}

parameters! {
    /// Loads variables from a file, or from every file in a folder.
    #[controller]
    #[files(ReadsController("file", "vars"), ReadsController("_raw_params", "vars"))]
    #[files(ReadsController("dir", "vars"))]
    #[sets(FileContents)]
    pub struct IncludeVars {
        /// The file, as for `file`.
        #[free_form]
        free_form: Option<String>,
        /// The file. A relative name is also looked for in `vars/`.
        file: Option<String>,
        /// The folder. A relative name starts from the role's `vars/`, or else from the task's file.
        dir: Option<String>,
        /// Put the variables into a map of this name.
        name: Option<String>,
        /// `merge` maps with those that the host already has, or `replace` them.
        hash_behaviour: Option<Combining>,
        /// How many levels of `dir` to read; 0 for all.
        depth: Option<usize>,
        /// Read only files whose names contain a match of this regular expression.
        files_matching: Option<String>,
        /// Skip files whose names end with a match of one of these regular expressions.
        ignore_files: Option<Value>,
        /// The extensions that files may have; by default `yaml`, `yml` and `json`.
        extensions: Option<Value>,
        /// Skip files with other extensions, not fail.
        ignore_unknown_extensions: Option<bool>,
    }
}

/// What has been read so far.
#[derive(Default)]
struct Loaded {
    variables: Map,
    files: Vec<Value>,
    /// One of the files was a vault, so the result is hidden as under `no_log`.
    has_secrets: bool,
}

impl Loaded {
    fn read(&mut self, path: &Path, task: &ModuleContext) -> Result<()> {
        self.has_secrets |= task.loader.source(path)?.secret;
        match task.loader.yaml_warning_to(path, &task.scope.events())? {
            Value::Null => {}
            Value::Map(map) if task.settings.hash_behaviour == HashBehaviour::Merge => {
                self.variables.merge(&map)
            }
            Value::Map(map) => self.variables.update(&map),
            _ => {
                return Err(Diagnostic::new(format!(
                    "'{}' must be stored as a dictionary/hash",
                    path.display()
                )));
            }
        }
        self.files.push(path.into());
        Ok(())
    }
}

impl Module for IncludeVars {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let selection = self.selection()?;
        let mut loaded = Loaded::default();
        let files = match &self.dir {
            Some(dir) => selection.files_in(dir, task),
            None => self.single_file(task).map(|file| vec![file]),
        };
        let read = files.and_then(|files| files.iter().try_for_each(|file| loaded.read(file, task)));
        let no_log = loaded.has_secrets;
        let result = match read {
            Ok(()) => self.outcome(loaded, task),
            Err(error) if error.kind == Kind::Syntax => return Err(error.into()),
            // Playbooks read the reason from `message`.
            Err(error) => TaskResult::failed(&error.message)
                .with("message", &error.message)
                .with("ansible_included_var_files", loaded.files)
                .with("ansible_facts", Map::new()),
        };
        Ok(TaskResult { no_log, ..result })
    }
}

impl IncludeVars {
    fn single_file(&self, task: &ModuleContext) -> Result<PathBuf> {
        let name = self.file.as_deref().or(self.free_form.as_deref().map(|text| text.trim_end_matches('\n')));
        let name = name.ok_or_else(|| Diagnostic::new("Could not find file: none is named"))?;
        Ok(task.find_file("vars", name)?.to_path_buf())
    }

    fn selection(&self) -> Result<Selection> {
        let for_a_folder = self.dir.is_some()
            || self.depth.is_some()
            || self.files_matching.is_some()
            || self.ignore_files.is_some()
            || self.extensions.is_some()
            || self.ignore_unknown_extensions.is_some();
        if for_a_folder && (self.file.is_some() || self.free_form.is_some()) {
            return Err(Diagnostic::new(
                "You are mixing file only and dir only arguments, these are incompatible",
            ));
        }
        let ignored = words("ignore_files", self.ignore_files.as_ref())?.unwrap_or_default();
        let usual_extensions = || ["yaml", "yml", "json"].map(String::from).to_vec();
        Ok(Selection {
            depth: self.depth.filter(|depth| *depth > 0).unwrap_or(usize::MAX),
            wanted: self.files_matching.as_deref().map(PythonRegex::new).transpose()?,
            ignored: ignored.iter().map(|it| PythonRegex::new(&format!("{it}$"))).collect::<Result<_>>()?,
            extensions: words("extensions", self.extensions.as_ref())?.unwrap_or_else(usual_extensions),
            skips_unknown: self.ignore_unknown_extensions == Some(true),
        })
    }

    fn outcome(&self, Loaded { mut variables, files, .. }: Loaded, task: &ModuleContext) -> TaskResult {
        if let Some(name) = self.name.as_ref().filter(|name| !name.is_empty()) {
            variables = Map::new().with(Text::from(name.as_str()).at(task.origin.clone()), variables);
        }
        if self.hash_behaviour == Some(Combining::Merge) {
            variables = merged_with_existing(&variables, task);
        }
        TaskResult::ok()
            .with("ansible_included_var_files", files)
            .with("ansible_facts", variables.clone())
            .with_effect(Effect::IncludeVars(variables))
    }
}

fn merged_with_existing(variables: &Map, task: &ModuleContext) -> Map {
    let existing = |name: &Value| match task.template.scope().get(name.as_str()?)? {
        Variable::Value(value) => Some((name.clone(), value)),
        _ => None,
    };
    let mut merged: Map = variables.keys().filter_map(existing).collect();
    merged.merge(variables);
    merged
}

fn words(option: &str, given: Option<&Value>) -> Result<Option<Vec<String>>> {
    match given {
        None => Ok(None),
        Some(Value::Text(text)) => Ok(Some(text.split_whitespace().map(String::from).collect())),
        Some(Value::List(items)) => Ok(Some(items.iter().map(Value::to_string).collect())),
        Some(other) => {
            Err(Diagnostic::new(format!("The '{option}' option must be a list.")).at(other.origin()))
        }
    }
}

/// Which files of a folder are read.
struct Selection {
    depth: usize,
    wanted: Option<PythonRegex>,
    ignored: Vec<PythonRegex>,
    extensions: Vec<String>,
    skips_unknown: bool,
}

impl Selection {
    fn files_in(&self, dir: &str, task: &ModuleContext) -> Result<Vec<PathBuf>> {
        let role = task.template.variable("role_path")?.filter(|_| task.info.role.is_some());
        let role = role.map(|path| to_path(&path.to_string()));
        let root = locate(dir, role.as_deref(), task);
        if !root.is_dir() {
            let problem = if root.exists() { "is not a directory" } else { "directory does not exist" };
            return Err(Diagnostic::new(format!("{} {problem}", root.display())));
        }
        let mut files = Vec::new();
        collect_files(&root, self.depth, &mut Vec::new(), &mut files)?;
        files.sort_by_cached_key(|file| (file.parent().map(|it| it.as_os_str().to_owned()), file.clone()));
        files
            .into_iter()
            .filter_map(|file| self.admits(&file).map(|yes| yes.then_some(file)).transpose())
            .collect()
    }

    fn admits(&self, file: &Path) -> Result<bool> {
        let name = file.file_name().unwrap_or_default().to_text();
        if !self.wanted.as_ref().map_or(Ok(true), |wanted| wanted.is_found(&name))? {
            return Ok(false);
        }
        for ignored in &self.ignored {
            if ignored.is_found(&name)? {
                return Ok(false);
            }
        }
        let known = self.extensions.iter().any(|it| file.extension().unwrap_or_default() == it.as_str());
        if known || self.skips_unknown {
            return Ok(known);
        }
        let (file, allowed) = (file.display(), self.extensions.join(", "));
        Err(Diagnostic::new(format!("'{file}' does not have a valid extension: {allowed}")))
    }
}

fn locate(dir: &str, role: Option<&Path>, task: &ModuleContext) -> ControllerPath {
    let task_folder = task.origin.as_ref().and_then(|origin| origin.source.path.parent());
    ControllerPath::new(match role {
        _ if dir.starts_with(['/', '~']) => dir.into(),
        Some(role) if dir.split('/').next() == Some("vars") => role.join(dir),
        Some(role) => role.join("vars").join(dir),
        None => task_folder.unwrap_or(&task.template.site().search.playbook_dir).join(dir),
    })
}

/// Follows links to folders, except one that leads back to a folder `above`.
fn collect_files(
    folder: &Path,
    depth: usize,
    above: &mut Vec<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<()> {
    let unreadable = |error| Diagnostic::io("read", folder, &error);
    let real = folder.canonicalize().map_err(unreadable)?;
    if depth == 0 || above.contains(&real) {
        return Ok(());
    }
    above.push(real);
    for entry in folder.read_dir().map_err(unreadable)? {
        match entry.map_err(unreadable)?.path() {
            path if path.is_dir() => collect_files(&path, depth - 1, above, files)?,
            path => files.push(path),
        }
    }
    above.pop();
    Ok(())
}
