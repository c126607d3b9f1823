//! Describes plays and tasks for the events.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::event::{CENSORED, Detail, RoleInfo, TaskInfo, VariableSource};
use crate::modules::Builtin;
use crate::names::{CORE, LEGACY, PluginName};
use crate::playbook::{Keyword, Level, Place, Play, Step, Task, TaskKind};
use crate::plugins::Action;
use crate::project::Project;
use crate::template::{Scope, Site, Variable};
use crate::value::{Map, Value};
use crate::vars::Layer;

/// The keywords that `no_log` hides.
const HOLD_DATA: [Keyword; 5] =
    [Keyword::Args, Keyword::Environment, Keyword::Loop, Keyword::ModuleDefaults, Keyword::Vars];

/// The keywords of a play that are loaded into something else.
const HOLD_TASKS: [Keyword; 5] =
    [Keyword::Handlers, Keyword::PostTasks, Keyword::PreTasks, Keyword::Roles, Keyword::Tasks];

/// What is known without a host's variables. `name` is templated already.
pub fn task(
    project: &Arc<Project>,
    task: &Task,
    name: &str,
    action: Option<&Action>,
    play_layers: &[Layer],
) -> TaskInfo {
    // The inner `None` is for a value that is not a plain switch, such as a template.
    let written = |keyword| task.level.settings(keyword).next().map(|setting| setting.value.to_switch());
    let no_log = written(Keyword::NoLog).map_or(project.settings.no_log, |switch| switch != Some(false));
    let detail = project.events.wants_detail().then(|| Detail {
        keywords: task_keywords(task, no_log),
        files: Vec::new(),
        tasks: Value::Null,
        variables: variables(project, &task.level, play_layers),
    });
    TaskInfo {
        id: task.id,
        title: task.title(Some(name).filter(|name| !name.is_empty())),
        name: name.to_owned(),
        role: task.level.role.as_ref().map(|role| RoleInfo {
            name: role.name.clone(),
            collection: role.collection.clone(),
            qualified_name: role.qualified_name(),
            path: role.path.clone(),
        }),
        action: task.action.to_string(),
        resolved_action: match task.kind {
            TaskKind::Module => action.map(resolved_name),
            _ => Some(format!("{CORE}.{}", PluginName::parse(&task.action).name)),
        },
        loop_with: task.loop_.as_ref().and_then(|loop_| Some(loop_.lookup.as_ref()?.to_string())),
        builtin: action.and_then(Action::module).map(Builtin::name),
        origin: task.origin.clone(),
        is_handler: task.is_handler,
        is_include: task.is_include(),
        check_mode: written(Keyword::CheckMode).flatten().unwrap_or(project.settings.check),
        diff: written(Keyword::Diff).flatten().unwrap_or(project.settings.diff),
        no_log,
        arguments: if no_log { Value::Null } else { Arc::clone(&task.arguments).into() },
        detail,
    }
}

/// A project's own module goes by its short name.
fn resolved_name(action: &Action) -> String {
    let name = PluginName::parse(&action.full_name);
    if name.collection == Some(LEGACY) { name.name.to_owned() } else { action.full_name.to_string() }
}

fn task_keywords(task: &Task, no_log: bool) -> Map {
    let mut keywords = Map::new();
    for keyword in Keyword::ALL.iter().filter(|keyword| keyword.fits(Place::Task)) {
        let setting = match keyword {
            Keyword::Vars => task.own(*keyword),
            _ => task.level.settings(*keyword).next(),
        };
        keywords.extend(setting.map(|setting| (keyword.name().into(), setting.value.clone())));
    }
    if no_log {
        keywords.retain(|name, _| !HOLD_DATA.iter().any(|hidden| name.as_str() == Some(hidden.name())));
    }
    if let Some(loop_) = &task.loop_ {
        // Callbacks still have to know that there is a loop.
        keywords.set("loop", if no_log { CENSORED.into() } else { loop_.source.clone() });
    }
    keywords.with("tags", Value::list(&task.level.tags)).with("when", Value::list(task.conditions()))
}

/// `None` unless the sink wants detail.
pub fn play(project: &Arc<Project>, play: &Play, play_layers: &[Layer]) -> Option<Detail> {
    if !project.events.wants_detail() {
        return None;
    }
    let written = play.level.keywords.iter().filter(|setting| !HOLD_TASKS.contains(&setting.keyword));
    let keywords: Map = written.map(|setting| (setting.keyword.name(), &setting.value)).collect();
    let roles = play.roles.iter().flat_map(|role| role.all_dependencies().into_iter().chain([role]));
    let of_roles = roles.flat_map(|role| [&role.defaults.origin, &role.variables.origin]);
    let of_tasks = play.tasks().into_iter().map(|task| &task.origin);
    let origins = [&play.origin].into_iter().chain(of_tasks).chain(of_roles).flatten();
    let files: IndexSet<_> =
        origins.filter_map(|origin| std::path::absolute(&origin.source.path).ok()).collect();
    Some(Detail {
        keywords: keywords.with("tags", Value::list(&play.level.tags)),
        files: files.into_iter().collect(),
        tasks: Value::list(play.sections.iter().flat_map(|section| blocks(section))),
        variables: variables(project, &play.level, play_layers),
    })
}

/// A list of tasks for each block. Tasks that follow each other outside a block count as one.
fn blocks(steps: &[Step]) -> Vec<Value> {
    let is_bare = |step: &Step| !matches!(step, Step::Block(_));
    let own: Vec<_> =
        steps.iter().filter(|step| !matches!(step, Step::Role(role, _) if !role.is_from_task)).collect();
    let outline = |task: &Arc<Task>| Map::new().with("name", task.name()).with("action", &task.action);
    let runs = own.chunk_by(|one, next| is_bare(one) && is_bare(next));
    runs.map(|run| Value::list(run.iter().flat_map(|step| step.tasks()).map(outline))).collect()
}

fn variables(project: &Arc<Project>, level: &Arc<Level>, play_layers: &[Layer]) -> VariableSource {
    let (project, level, play_layers) = (Arc::clone(project), Arc::clone(level), play_layers.to_vec());
    VariableSource::new(move |host| {
        let layers = [play_layers.clone(), level.layers()].concat();
        let site = Site { search: level.search_path(), ..Site::default() };
        let variables = match host {
            Some(host) => project.variables.for_host(&host.into(), layers, site),
            None => Ok(project.variables.without_host(layers, site)),
        };
        // What cannot be loaded fails the tasks that need it, which says why.
        let Ok(variables) = variables.and_then(|it| project.playbooks.with_variable_files(&level, it)) else {
            return Map::new();
        };
        let value = |name: &str| match variables.get(name)? {
            Variable::Value(value) => Some(value),
            _ => None,
        };
        variables.names().iter().filter_map(|name| Some((name, value(name)?))).collect()
    })
}
