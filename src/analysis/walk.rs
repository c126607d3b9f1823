//! Goes through the tasks of a play in the order of a run, whatever their conditions and tags.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use crate::config::ControllerPath;
use crate::diagnostic::Diagnostic;
use crate::playbook::{Contents, Loaded, Play, Role, Step, Task};
use crate::project::Project;
use crate::value::{Map, Value};
use crate::vars::Layer;

pub trait Visitor {
    /// An include is followed only if this calls `Walk::include`, since its name may be a template.
    fn visit(&mut self, task: &Arc<Task>, walk: &mut Walk<'_>);
}

/// What an include loads.
#[derive(Clone, Copy)]
pub enum Included<'a> {
    /// With the arguments of `include_role`, templated.
    Role(&'a Map),
    Tasks(&'a Path),
}

/// How the loading of an include went.
#[derive(Default)]
pub struct Inclusion {
    pub errors: Vec<Diagnostic>,
    pub has_steps: bool,
}

/// An include that leads to the present task.
struct OpenInclude {
    name: String,
    is_conditional: bool,
}

pub struct Walk<'a> {
    project: &'a Project,
    /// The play's roles, and those included so far.
    roles: Vec<Arc<Role>>,
    role_layers: OnceCell<Vec<Layer>>,
    /// The identities of the roles that have been walked.
    finished: Vec<Value>,
    handlers: Vec<Arc<Task>>,
    includes: Vec<OpenInclude>,
}

impl<'a> Walk<'a> {
    /// Visits the play's tasks, and then its handlers.
    pub fn play(project: &'a Project, play: &Play, visitor: &mut dyn Visitor) {
        Self::new(project, play.roles.clone(), play.handlers.concat()).finish(play.steps(), visitor);
    }

    /// As `play`, for what an include has loaded during a run.
    pub fn contents(project: &'a Project, contents: &Contents, visitor: &mut dyn Visitor) {
        Self::new(project, contents.roles.clone(), contents.handlers.concat())
            .finish(&contents.steps, visitor);
    }

    fn new(project: &'a Project, roles: Vec<Arc<Role>>, handlers: Vec<Arc<Task>>) -> Self {
        Self {
            project,
            roles,
            role_layers: OnceCell::new(),
            finished: Vec::new(),
            handlers,
            includes: Vec::new(),
        }
    }

    fn finish<'s>(mut self, steps: impl IntoIterator<Item = &'s Step>, visitor: &mut dyn Visitor) {
        for step in steps {
            self.step(step, visitor);
        }
        for handler in std::mem::take(&mut self.handlers) {
            visitor.visit(&handler, &mut self);
        }
    }

    fn step(&mut self, step: &Step, visitor: &mut dyn Visitor) {
        match step {
            Step::Task(task) => visitor.visit(task, self),
            Step::Block(block) => {
                for step in block.steps.iter().chain(&block.rescue).chain(&block.always) {
                    self.step(step, visitor);
                }
            }
            Step::Role(role, _) if !role.allow_duplicates && self.finished.contains(&role.identity) => {}
            Step::Role(role, steps) => {
                self.finished.push(role.identity.clone());
                steps.iter().for_each(|step| self.step(step, visitor));
            }
        }
    }

    /// Walks what `task` includes, unless the walk is already inside that. `item` has the loop's variables.
    pub fn include(
        &mut self,
        task: &Task,
        included: Included<'_>,
        item: &Arc<Map>,
        visitor: &mut dyn Visitor,
    ) -> Inclusion {
        let name = match included {
            Included::Role(arguments) => {
                arguments.values().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
            }
            Included::Tasks(path) => ControllerPath::new(path).display().to_string(),
        };
        if self.includes.iter().any(|open| open.name == name) {
            return Inclusion::default();
        }
        let playbooks = &self.project.playbooks;
        let Loaded { value: contents, errors } = match included {
            Included::Role(arguments) => playbooks.include_role(task, arguments, item, &self.roles),
            Included::Tasks(path) => playbooks.include_tasks(task, path, item, &self.roles),
        };
        if !contents.roles.is_empty() {
            self.roles.extend(contents.roles);
            self.role_layers.take();
        }
        self.handlers.extend(contents.handlers.concat());
        self.includes.push(OpenInclude { name, is_conditional: !task.conditions().is_empty() });
        contents.steps.iter().for_each(|step| self.step(step, visitor));
        self.includes.pop();
        Inclusion { errors, has_steps: !contents.steps.is_empty() }
    }

    /// The variables that the roles so far give to the whole play.
    pub fn role_layers(&self) -> &[Layer] {
        self.role_layers.get_or_init(|| Role::public_layers(&self.roles))
    }

    /// Whether a `when` on the task, or on an include that leads to it, may keep it from running.
    pub fn is_conditional(&self, task: &Task) -> bool {
        !task.conditions().is_empty() || self.includes.iter().any(|open| open.is_conditional)
    }

    /// How many includes lead to the present task.
    pub fn depth(&self) -> usize {
        self.includes.len()
    }
}
