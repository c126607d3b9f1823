//! Task files and roles that are imported at load time or included during the run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entries::mapping_of;
use super::keywords::{Keywords, Place};
use super::loader::{Reader, check_depth};
use super::role_files::{RoleRequest, check_entry_points};
use super::tasks::Entry;
use super::{Contents, Keyword, Level, Loaded, PlaybookLoader, Role, Step, Task, TaskKind};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::FREE_FORM;
use crate::overlay::Overlays;
use crate::value::{Map, Origin, Value, to_path};
use crate::vars::Precedence;

const ROLE_OPTIONS: [&str; 11] = [
    "allow_duplicates",
    "apply",
    "defaults_from",
    "handlers_from",
    "name",
    "public",
    "rescuable",
    "role",
    "rolespec_validate",
    "tasks_from",
    "vars_from",
];

/// What old installers write on `include_role`, for the role's tasks to inherit.
const HANDED_TO_ROLE: [Keyword; 7] = [
    Keyword::Become,
    Keyword::BecomeExe,
    Keyword::BecomeFlags,
    Keyword::BecomeMethod,
    Keyword::BecomeUser,
    Keyword::DelegateFacts,
    Keyword::DelegateTo,
];

impl PlaybookLoader {
    /// Where `include_tasks` finds a file. In a role, `tasks/` comes before the including file's folder.
    pub fn find_included(&self, task: &Task, name: &str) -> Result<PathBuf> {
        let in_role = task.level.role.as_ref().map(|role| role.path.join(subfolder(task.is_handler)));
        find_task_file(&self.overlays, name, in_role, &task.level, task.origin.as_ref())
    }

    /// Loads a file for `include_tasks`. `roles` are the play's; `item` has the loop's variables.
    pub fn include_tasks(
        &self,
        task: &Task,
        path: &Path,
        item: &Arc<Map>,
        roles: &[Arc<Role>],
    ) -> Loaded<Contents> {
        self.include(task, item, roles, |reader, level| reader.task_file(path, level, task.origin.as_ref()))
    }

    /// Loads a role for `include_role`, given the task's templated arguments.
    pub fn include_role(
        &self,
        task: &Task,
        arguments: &Map,
        item: &Arc<Map>,
        roles: &[Arc<Role>],
    ) -> Loaded<Contents> {
        self.include(task, item, roles, |reader, level| {
            // An included role is private unless the setting is given and says otherwise.
            let public = self.settings.given.contains_key("DEFAULT_PRIVATE_ROLE_VARS")
                && !self.settings.private_role_vars;
            let request = RoleRequest::from_task(arguments, &task.level.keywords, public)?;
            reader.role_in_tasks(request.for_item(item), level)
        })
    }

    fn include(
        &self,
        task: &Task,
        item: &Arc<Map>,
        roles: &[Arc<Role>],
        read: impl FnOnce(&mut Reader<'_>, &Arc<Level>) -> Result<Vec<Step>>,
    ) -> Loaded<Contents> {
        let mut reader =
            Reader { roles: roles.to_vec(), reading_handlers: task.is_handler, ..Reader::new(self) };
        let steps = reader.level_inside(task, item).and_then(|level| read(&mut reader, &level));
        let steps = reader.keep(steps.map_err(|error| error.at(task.origin.as_ref()))).unwrap_or_default();
        let roles = reader.roles.split_off(roles.len());
        let handlers = reader.take_handlers();
        reader.finish(Contents { steps, handlers, roles })
    }
}

impl Reader<'_> {
    /// An include hands down its variables and what it `apply`s, but not its own keywords.
    fn level_inside(&mut self, task: &Task, item: &Arc<Map>) -> Result<Arc<Level>> {
        let outside = task.level.parent.as_ref().unwrap_or(&task.level);
        let mut level = Level {
            variables: task.level.variables.clone(),
            within_include: true,
            legacy: self.legacy.clone(),
            ..outside.child()
        };
        // The parameters of a role outrank the `vars` of its `include_role`, but not of its `include_tasks`.
        if let (TaskKind::IncludeRole, Some(role)) = (task.kind, &task.level.role) {
            level.add_variables(Precedence::IncludeParameters, Arc::clone(&role.parameters));
        }
        level.add_variables(Precedence::IncludeParameters, Arc::clone(item));
        // Only old syntax carries these, and it handed them down.
        level.keywords = task.level.keywords.only(|keyword| !keyword.fits(Place::Include));
        let level = Arc::new(level);
        let Some(applied) = task.arguments.get("apply") else { return Ok(level) };
        let (keywords, others) = self.split_keywords(mapping_of(applied, "`apply`", None)?, Place::Block);
        self.refuse_unknown_keys(&others, Place::Block);
        Ok(Arc::new(self.level(level.child(), keywords, Precedence::BlockVars)))
    }

    pub fn task_file(
        &mut self,
        path: &Path,
        level: &Arc<Level>,
        origin: Option<&Origin>,
    ) -> Result<Vec<Step>> {
        check_depth(level, origin)?;
        let tasks = self.yaml(path, level).map_err(|error| error.at(origin))?;
        Ok(self.steps(&tasks, &Arc::new(level.in_file(path)), origin))
    }

    pub fn check_include(&mut self, mut entry: Entry, kind: TaskKind) -> Result<Entry> {
        for setting in entry.keywords.iter().filter(|setting| !setting.keyword.fits(Place::Include)) {
            let what = format!("`{}` is not a keyword of `{}`", setting.keyword.name(), entry.action.name);
            let modern = "put it under `apply`, or on a block around the include";
            let error = Diagnostic::syntax(&what).at(setting.origin.as_ref()).hint(modern);
            if !self.playbooks.settings.invalid_task_attribute_failed {
                self.playbooks.scope.warn(error);
            } else if kind == TaskKind::IncludeRole && HANDED_TO_ROLE.contains(&setting.keyword) {
                self.old_syntax(
                    setting.origin.as_ref(),
                    &format!("{what}, and goes to the role's tasks"),
                    modern,
                );
            } else {
                self.errors.push(error);
            }
        }
        if !self.playbooks.settings.invalid_task_attribute_failed {
            entry.keywords = entry.keywords.only(|keyword| keyword.fits(Place::Include));
        }
        if kind == TaskKind::IncludeRole {
            self.check_role_options(&mut entry, &[])?;
        } else {
            self.move_inline_variables(&mut entry, &["apply"]);
            file_argument(&entry)?;
        }
        Ok(entry)
    }

    pub fn import_tasks(&mut self, mut entry: Entry, parent: &Arc<Level>) -> Result<Vec<Step>> {
        refuse_loop(&entry, "include_tasks")?;
        refuse_options(&entry, &["apply"])?;
        self.move_inline_variables(&mut entry, &[]);
        let (path, level) = self.find_imported(&entry, parent, Precedence::BlockVars)?;
        self.task_file(&path, &level, entry.origin.as_ref())
    }

    /// The old `include`, which imports when it can and includes when it must.
    pub fn bare_include(&mut self, mut entry: Entry, parent: &Arc<Level>) -> Result<Vec<Step>> {
        inline_variables(&mut entry, &[]);
        let name_is_known = !file_argument(&entry)?.to_text().is_template();
        let mut imported = None;
        if entry.is_static.unwrap_or(name_is_known && entry.loop_.is_none() && !parent.within_include) {
            refuse_loop(&entry, "static: no")?;
            match self.find_imported(&entry, parent, Precedence::IncludeParameters) {
                Ok(found) => imported = Some(found),
                // A condition may keep the run from ever needing the file.
                Err(error) if error.kind == Kind::FileNotFound && entry.is_static.is_none() => {}
                Err(error) => return Err(error),
            }
        }
        let hint =
            "write `import_tasks`, or `include_tasks` for a loop or a name that is known only during the run";
        let modern = if imported.is_some() { "import_tasks" } else { "include_tasks" };
        self.old_key(entry.action.name.origin(), "`include` was removed from Ansible", hint, modern);
        match imported {
            Some((path, level)) => self.task_file(&path, &level, entry.origin.as_ref()),
            None => Ok(vec![Step::Task(self.task(entry, TaskKind::IncludeTasks, parent))]),
        }
    }

    fn find_imported(
        &mut self,
        entry: &Entry,
        parent: &Arc<Level>,
        precedence: Precedence,
    ) -> Result<(PathBuf, Arc<Level>)> {
        let level = Arc::new(self.level(parent.child(), entry.keywords.clone(), precedence));
        let name = self.render(file_argument(entry)?, &level)?;
        Ok((
            find_task_file(&self.playbooks.overlays, &name.to_string(), None, parent, entry.origin.as_ref())?,
            level,
        ))
    }

    pub fn import_role(&mut self, mut entry: Entry, parent: &Arc<Level>) -> Result<Vec<Step>> {
        refuse_loop(&entry, "include_role")?;
        self.check_role_options(&mut entry, &["apply", "rescuable"])?;
        let level = Arc::new(self.level(parent.child(), entry.keywords, Precedence::BlockVars));
        let arguments =
            entry.action.arguments.iter().map(|(key, value)| Ok((key, self.render(value, &level)?)));
        let arguments = arguments.collect::<Result<Map>>()?;
        let public = !self.playbooks.settings.private_role_vars;
        let request = RoleRequest::from_task(&arguments, &level.keywords, public)?;
        self.role_in_tasks(request, &level).map_err(|error| error.at(entry.origin.as_ref()))
    }

    fn check_role_options(&mut self, entry: &mut Entry, refused: &[&str]) -> Result<()> {
        let origin = entry.origin.clone();
        if self.reading_handlers {
            let message = format!("`{}` cannot be a handler", entry.action.name);
            return Err(Diagnostic::syntax(message).at(origin.as_ref()).hint("use `include_tasks`"));
        }
        let arguments = &mut entry.action.arguments;
        if arguments.take("private").is_some() {
            self.old_syntax(origin.as_ref(), "the option `private` was removed from Ansible", "remove it");
        }
        if let Some(key) =
            arguments.keys().find(|key| !ROLE_OPTIONS.contains(&key.as_str().unwrap_or_default()))
        {
            return Err(Diagnostic::syntax(format!("`{key}` is not an option of `{}`", entry.action.name))
                .at(key.origin().or(origin.as_ref()))
                .suggest(&key.to_string(), ROLE_OPTIONS));
        }
        if !arguments.contains_key("name") && !arguments.contains_key("role") {
            return Err(
                Diagnostic::syntax(format!("`{}` needs a `name`", entry.action.name)).at(origin.as_ref())
            );
        }
        check_entry_points(arguments)?;
        refuse_options(entry, refused)
    }

    /// `include_tasks: file.yml a=1` set variables until Ansible 2.7. In a mapping, such a key was never valid.
    fn move_inline_variables(&mut self, entry: &mut Entry, options: &[&str]) {
        let is_line = entry.action.arguments.contains_key(FREE_FORM);
        let Some(first) = inline_variables(entry, options) else { return };
        if is_line {
            self.old_syntax(
                entry.origin.as_ref(),
                "variables are set on the line of an include",
                "move them under `vars`",
            );
        } else {
            let message = format!("`{first}` is not an option of `{}`", entry.action.name);
            self.errors.push(Diagnostic::syntax(message).at(first.origin().or(entry.origin.as_ref())));
        }
    }
}

/// Moves every argument but the file's name and `options` to `vars`, and gives the first one's name.
fn inline_variables(entry: &mut Entry, options: &[&str]) -> Option<Value> {
    let is_option = |key: &Value| {
        key.as_str().is_some_and(|key| key == FREE_FORM || key == "file" || options.contains(&key))
    };
    let (kept, moved): (Vec<_>, Vec<_>) =
        std::mem::take(&mut entry.action.arguments).into_iter().partition(|(key, _)| is_option(key));
    entry.action.arguments = kept.into_iter().collect();
    let first = moved.first().map(|(key, _)| key.clone())?;
    add_inline_variables(&mut entry.keywords, moved.into_iter().collect(), entry.origin.as_ref());
    Some(first)
}

/// Adds the `key=value` words after an included file's name. `tags=` was a keyword there.
pub(super) fn add_inline_variables(keywords: &mut Keywords, mut inline: Map, origin: Option<&Origin>) {
    if let Some(tags) = inline.take("tags") {
        keywords.set(Keyword::Tags, tags, origin);
    }
    let mut variables = Map::new();
    keywords.values(Keyword::Vars).iter().filter_map(Value::as_map).for_each(|map| variables.update(map));
    variables.update(&inline);
    keywords.set(Keyword::Vars, variables, origin);
}

/// The file that an include or an import of tasks names, from its arguments.
pub fn included_file(arguments: &Map) -> Option<&Value> {
    arguments.get(FREE_FORM).or_else(|| arguments.get("file"))
}

fn file_argument(entry: &Entry) -> Result<&Value> {
    included_file(&entry.action.arguments).filter(|name| !name.is_null()).ok_or_else(|| {
        Diagnostic::syntax(format!("No file specified for {}", entry.action.name)).at(entry.origin.as_ref())
    })
}

fn refuse_loop(entry: &Entry, instead: &str) -> Result<()> {
    let Some(loop_) = &entry.loop_ else { return Ok(()) };
    Err(Diagnostic::syntax("an import is read before the run, so it cannot loop")
        .at(loop_.origin.as_ref())
        .hint(format!("use `{instead}`")))
}

fn refuse_options(entry: &Entry, refused: &[&str]) -> Result<()> {
    let Some(option) = refused.iter().find(|option| entry.action.arguments.contains_key(**option)) else {
        return Ok(());
    };
    Err(Diagnostic::syntax(format!("Invalid options for {}: {option}", entry.action.name))
        .at(entry.origin.as_ref()))
}

fn subfolder(is_handler: bool) -> &'static str {
    if is_handler { "handlers" } else { "tasks" }
}

fn find_task_file(
    overlays: &Overlays,
    name: &str,
    first: Option<PathBuf>,
    level: &Level,
    origin: Option<&Origin>,
) -> Result<PathBuf> {
    let of_including_files = level.innermost_first().map(|level| level.folder.to_path_buf());
    let of_role = level.role.iter().flat_map(|role| [role.path.join("tasks"), role.path.clone()]);
    let of_playbook = [level.playbook_dir.to_path_buf(), level.playbook_dir.join("tasks")];
    let is_outer = |folder: &PathBuf| level.role.as_ref().is_some_and(|role| !folder.starts_with(&role.path));
    let (outer, inner): (Vec<_>, Vec<_>) = of_including_files.partition(is_outer);
    let name_in =
        |folder: PathBuf| if name.starts_with('~') { to_path(name) } else { folder.join(to_path(name)) };
    let places = first.into_iter().chain(inner).chain(of_role).chain(outer).chain(of_playbook);
    match places.map(name_in).map(ControllerPath::new).find(|path| path.is_file() || overlays.adds(path)) {
        Some(path) => Ok(path.to_path_buf()),
        None => {
            let path = ControllerPath::new(name_in(level.folder.to_path_buf()));
            let message = format!("Could not find or access '{}' on the controller", path.display());
            Err(Diagnostic::of(Kind::FileNotFound, message).at(origin))
        }
    }
}
