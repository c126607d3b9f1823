//! What a loaded playbook consists of.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Keyword, Level, Role, Setting};
use crate::value::{Map, Origin, Text, Value};

pub struct Playbook {
    /// As the user named it.
    pub path: PathBuf,
    pub plays: Vec<Play>,
}

pub struct Play {
    pub origin: Option<Origin>,
    /// The play's keywords and variables, which all its tasks inherit.
    pub level: Arc<Level>,
    /// The implicit first task, for when facts are to be gathered.
    pub gather_facts: Arc<Task>,
    /// The task of `validate_argspec`, which is also the first step.
    pub argument_check: Option<Arc<Task>>,
    /// `pre_tasks`; `roles` and `tasks`; `post_tasks`. Handlers run after each.
    pub sections: [Vec<Step>; 3],
    pub handlers: Vec<HandlerGroup>,
    /// The roles under `roles` and those that are imported.
    pub roles: Vec<Arc<Role>>,
}

impl Play {
    pub fn setting(&self, keyword: Keyword) -> Option<&Setting> {
        self.level.keywords.get(keyword)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sections.iter().flatten()
    }

    /// Every task and handler that is known before the run.
    pub fn tasks(&self) -> Vec<&Arc<Task>> {
        self.steps().flat_map(Step::tasks).chain(self.handlers.iter().flatten()).collect()
    }
}

/// Handlers written together. A name means the first match in the last group that has one.
pub type HandlerGroup = Vec<Arc<Task>>;

/// What an include adds to a running play.
#[derive(Default)]
pub struct Contents {
    pub steps: Vec<Step>,
    pub handlers: Vec<HandlerGroup>,
    pub roles: Vec<Arc<Role>>,
}

/// Imports leave no step of their own: their tasks stand in their place.
pub enum Step {
    Task(Arc<Task>),
    Block(Block),
    /// A role's own tasks. Its dependencies are the steps before it.
    Role(Arc<Role>, Vec<Step>),
}

pub struct Block {
    pub steps: Vec<Step>,
    pub rescue: Vec<Step>,
    pub always: Vec<Step>,
}

impl Step {
    /// Every task inside, in the order written.
    pub fn tasks(&self) -> Vec<&Arc<Task>> {
        match self {
            Self::Task(task) => vec![task],
            Self::Block(block) => {
                block.steps.iter().chain(&block.rescue).chain(&block.always).flat_map(Self::tasks).collect()
            }
            Self::Role(_, steps) => steps.iter().flat_map(Self::tasks).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    Module,
    Meta,
    IncludeTasks,
    IncludeRole,
}

#[derive(Clone)]
pub struct Task {
    /// Unique within the run.
    pub id: u64,
    pub origin: Option<Origin>,
    pub kind: TaskKind,
    /// The module's name as written. It may be a template.
    pub action: Text,
    /// Not yet templated. Free-form text is under `_raw_params`.
    pub arguments: Arc<Map>,
    /// `args: "{{ mapping }}"`, which `arguments` override.
    pub templated_args: Option<Text>,
    pub loop_: Option<Loop>,
    pub is_handler: bool,
    /// The task's own keywords and variables, and through its parents the inherited ones.
    pub level: Arc<Level>,
}

#[derive(Clone)]
pub struct Loop {
    /// `items` for `with_items`; none for `loop`.
    pub lookup: Option<Text>,
    pub source: Value,
    pub origin: Option<Origin>,
}

impl Task {
    /// A keyword written on the task itself.
    pub fn own(&self, keyword: Keyword) -> Option<&Setting> {
        self.level.keywords.get(keyword)
    }

    pub fn name(&self) -> Option<Text> {
        self.own(Keyword::Name).map(|setting| setting.value.to_text()).filter(|name| !name.is_empty())
    }

    pub fn is_include(&self) -> bool {
        matches!(self.kind, TaskKind::IncludeTasks | TaskKind::IncludeRole)
    }

    /// The role that an `include_role` names.
    pub fn included_role(&self) -> Option<&Value> {
        let name = self.arguments.get("name").or_else(|| self.arguments.get("role"));
        name.filter(|_| self.kind == TaskKind::IncludeRole)
    }

    /// The banner's text, given the task's name or none.
    pub fn title(&self, name: Option<&str>) -> String {
        let role = self.level.role.as_ref().map(|role| role.qualified_name());
        match (name, self.included_role(), role) {
            (None, Some(included), _) => format!("{} : {included}", self.action),
            (Some(name), Some(_), _) => name.to_owned(),
            (name, _, Some(role)) => format!("{role} : {}", name.unwrap_or(&self.action)),
            (name, _, None) => name.unwrap_or(&self.action).to_owned(),
        }
    }

    /// Every `when` that applies, outermost first.
    pub fn conditions(&self) -> Vec<&Value> {
        let levels = self.level.outermost_first();
        let applying = levels.into_iter().filter(|level| !(self.is_handler && level.imports_playbook));
        applying.flat_map(|level| level.keywords.values(Keyword::When)).collect()
    }
}
