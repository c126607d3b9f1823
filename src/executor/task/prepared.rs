//! What all of a task's hosts share, worked out once.

use std::sync::Arc;

use super::TaskExecutor;
use crate::diagnostic::Result;
use crate::event::TaskInfo;
use crate::executor::HostName;
use crate::executor::batch::SerialBatch;
use crate::executor::title::render_name;
use crate::executor::wrong_machine::Hook;
use crate::modules::Builtin;
use crate::overlay::Showing;
use crate::playbook::{Keyword, Place, Task, TaskKind};
use crate::plugins::Action;
use crate::template::{Context, Site};
use crate::value::{Map, Text, Trust, Value};
use crate::vars::{Layer, Precedence};

pub struct PreparedTask {
    pub batch: Arc<SerialBatch>,
    pub task: Arc<Task>,
    pub info: Arc<TaskInfo>,
    /// What the first host runs. `None` if that is unknown, or is decided by each item of a loop.
    pub action: Option<Arc<Action>>,
    /// The name alone, templated; empty if the task has none.
    pub name: String,
    pub collections: Vec<Text>,
    /// Some `no_log` applies that is not plainly false, so hide whatever fails before it is templated.
    pub may_hide: bool,
    /// The task mentions `_task`, which is costly to keep up in a loop.
    pub reads_task: bool,
    /// The tasks that will probably follow.
    pub(super) upcoming: Vec<Arc<Task>>,
    /// No other host runs the task.
    pub(super) is_alone: bool,
    pub(super) layers: Vec<Layer>,
    pub(super) site: Site,
}

impl PreparedTask {
    /// Also gives the variables of `first`, the host that the name is templated for.
    pub fn new(batch: &Arc<SerialBatch>, task: &Arc<Task>, first: &HostName) -> Result<(Arc<Self>, Context)> {
        Self::before(Vec::new(), batch, task, first)
    }

    /// As `new`, for a task that these will follow.
    pub fn before(
        upcoming: Vec<Arc<Task>>,
        batch: &Arc<SerialBatch>,
        task: &Arc<Task>,
        first: &HostName,
    ) -> Result<(Arc<Self>, Context)> {
        let unnamed = Arc::new(Self::unnamed(batch, task));
        let executor = TaskExecutor::new(&unnamed, first);
        let context = executor.context(executor.variables(first)?);
        let name = task.name().map(|name| render_name(&name, &context)).unwrap_or_default();
        let check_mode = executor.keywords(&context).flag(Keyword::CheckMode).ok().flatten();
        // A name that cannot be rendered or resolved fails the task only on a host that runs it.
        let written = context.render(&(&task.action).into());
        let action = match &written {
            Ok(name) if task.kind == TaskKind::Module => {
                batch.run.project.plugins.action_quietly(&name.to_text(), &unnamed.collections).ok()
            }
            _ => None,
        };
        let info = TaskInfo {
            id: task.id,
            title: task.title(Some(name.as_str()).filter(|name| !name.is_empty())),
            role: task.level.role.as_ref().map(|role| role.qualified_name()),
            action: written.map_or_else(|_| task.action.to_string(), |name| name.to_string()),
            builtin: action.as_ref().and_then(|action| action.module()).map(Builtin::name),
            origin: task.origin.clone(),
            is_handler: task.is_handler,
            is_include: task.is_include(),
            check_mode: check_mode.unwrap_or(batch.run.project.settings.check),
            arguments: if unnamed.may_hide { Value::Null } else { Arc::clone(&task.arguments).into() },
        };
        let named = Self {
            batch: Arc::clone(batch),
            task: Arc::clone(task),
            info: Arc::new(info),
            action,
            name,
            collections: unnamed.collections.clone(),
            upcoming,
            layers: unnamed.layers.clone(),
            site: unnamed.site.clone(),
            ..*unnamed
        };
        Ok((Arc::new(named), context))
    }

    fn unnamed(batch: &Arc<SerialBatch>, task: &Arc<Task>) -> Self {
        let level = &task.level;
        let search = level.search_path();
        let folders = search
            .folders
            .iter()
            .chain(Some(&search.playbook_dir).filter(|dir| !search.folders.contains(dir)));
        let environment =
            level.outermost_first().into_iter().flat_map(|level| level.keywords.values(Keyword::Environment));
        let mut layers = [&batch.play_layers()[..], &level.layers()].concat();
        layers.push(Layer::new(
            Precedence::Magic,
            Map::new().with("ansible_search_path", Value::list(folders.map(|folder| folder.as_path()))),
        ));
        layers.push(Layer::new(
            Precedence::ConnectionDefaults,
            Map::new().with("environment", Value::list(environment)),
        ));
        layers.sort_by_key(|layer| layer.precedence);
        let no_log =
            level.settings(Keyword::NoLog).next().map(|setting| setting.value.to_switch() != Some(false));
        let forgiven = level
            .settings(Keyword::IgnoreErrors)
            .next()
            .is_some_and(|setting| setting.value.to_switch() == Some(true));
        let project = &batch.run.project;
        let may_hide = no_log.unwrap_or(project.settings.no_log);
        let diff =
            level.settings(Keyword::Diff).next().map(|setting| setting.value.to_switch() == Some(true));
        let showing = Showing::new(diff.unwrap_or(project.settings.diff), may_hide);
        let hooks = project.overlays.hook(showing).into_iter().chain([Arc::new(Hook) as _]).collect();
        let own_values = level.keywords.iter().map(|setting| &setting.value).chain(task.arguments.values());
        Self {
            batch: Arc::clone(batch),
            task: Arc::clone(task),
            info: Arc::default(),
            action: None,
            name: String::new(),
            collections: level.collections(),
            may_hide,
            reads_task: own_values.into_iter().any(|value| mentions(value, "_task")),
            upcoming: Vec::new(),
            is_alone: batch.has_one_host(),
            layers,
            site: Site { search, forgiven, hooks, action: Some(task.action.clone()), ..Site::default() },
        }
    }

    /// The task as `ansible_failed_task` shows it.
    pub fn describe(&self) -> Value {
        let task = &self.task;
        let inherited = Keyword::ALL.iter().filter(|keyword| keyword.fits(Place::Task));
        let mut fields: Map = inherited
            .map(|keyword| {
                (keyword.name(), task.level.settings(*keyword).next().map(|setting| &setting.value))
            })
            .collect();
        fields.set("name", &self.name);
        fields.set("action", &task.action);
        fields.set("args", Arc::clone(&task.arguments));
        fields.set("tags", Value::list(&task.level.tags));
        fields.set("when", Value::list(task.conditions()));
        if self.may_hide {
            fields.set("no_log", true);
        }
        Value::from(fields).with_trust(Trust::Data)
    }
}

fn mentions(value: &Value, name: &str) -> bool {
    match value {
        Value::Text(text) => text.contains(name),
        Value::List(list) => list.iter().any(|item| mentions(item, name)),
        Value::Map(map) => map.values().any(|item| mentions(item, name)),
        _ => false,
    }
}
