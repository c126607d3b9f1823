//! What all of a task's hosts share, worked out once.

use std::sync::Arc;

use crate::event::TaskInfo;
use crate::executor::batch::SerialBatch;
use crate::overlay::{Showing, TaskOverlay};
use crate::playbook::{Keyword, Place, Task};
use crate::plugins::Action;
use crate::scope::{TaskRules, TaskScope};
use crate::template::Site;
use crate::value::{Map, Text, Trust, Value};
use crate::vars::{Layer, Precedence};

#[derive(Clone)]
pub struct PreparedTask {
    pub batch: Arc<SerialBatch>,
    pub task: Arc<Task>,
    pub info: Arc<TaskInfo>,
    /// What the first host runs. `None` if that is unknown, or is decided by each item of a loop.
    pub action: Option<Arc<Action>>,
    /// The name alone, templated; empty if the task has none.
    pub name: String,
    pub collections: Vec<Text>,
    /// Its `no_log` holds unless the keyword is plainly false. An item may find that it is false after all.
    pub scope: TaskScope,
    pub upcoming: Arc<[Arc<Task>]>,
    pub layers: Vec<Layer>,
    pub site: Site,
    pub overlay: Option<Arc<TaskOverlay>>,
}

impl PreparedTask {
    /// Without what depends on a host's variables: `info`, `action` and `name`.
    pub fn unnamed(batch: &Arc<SerialBatch>, task: &Arc<Task>) -> Self {
        let (level, project) = (&task.level, &batch.run.project);
        let search = level.search_path();
        let mut folders = search.folders.to_vec();
        if !folders.contains(&search.playbook_dir) {
            folders.push(search.playbook_dir.clone());
        }
        let folders = Value::list(folders.iter().map(|folder| folder.as_path()));
        let environment =
            level.outermost_first().into_iter().flat_map(|level| level.keywords.values(Keyword::Environment));
        let mut layers = [&batch.play_layers()[..], &level.layers()].concat();
        layers.push(Layer::new(Precedence::Magic, Map::new().with("ansible_search_path", folders)));
        layers.push(Layer::new(
            Precedence::ConnectionDefaults,
            Map::new().with("environment", Value::list(environment)),
        ));
        layers.sort_by_key(|layer| layer.precedence);

        // The inner `None` is for a value that is not a plain switch, such as a template.
        let written = |keyword| level.settings(keyword).next().map(|setting| setting.value.to_switch());
        let rules = TaskRules {
            no_log: written(Keyword::NoLog).map_or(project.settings.no_log, |switch| switch != Some(false)),
            ignore_errors: written(Keyword::IgnoreErrors) == Some(Some(true)),
            legacy: level.is_legacy(),
        };
        let diff = written(Keyword::Diff).map_or(project.settings.diff, |switch| switch == Some(true));
        let overlay = project.overlays.for_task(level.role_folders(), Showing::new(diff, rules.no_log));
        let hooks = overlay.iter().map(|overlay| Arc::clone(overlay) as _).collect();
        Self {
            batch: Arc::clone(batch),
            task: Arc::clone(task),
            info: Arc::default(),
            action: None,
            name: String::new(),
            collections: level.collections(),
            scope: project.scope.with_rules(rules),
            upcoming: Arc::default(),
            layers,
            overlay,
            site: Site { search, hooks, action: Some(task.action.clone()), ..Site::default() },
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
        if self.scope.no_log() {
            fields.set("no_log", true);
        }
        Value::from(fields).with_trust(Trust::Data)
    }
}
