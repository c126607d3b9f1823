//! Walks a play as one host would, noting what each task sees of the variable and what may set it.

use std::sync::Arc;

use super::Query;
use super::evaluate::Early;
use crate::analysis::walk::{Included, Visitor, Walk};
use crate::diagnostic::{Diagnostic, Result};
use crate::inventory;
use crate::playbook::{Keyword, Level, Play, Role, Task, TaskKind, included_file};
use crate::template::{Scope, Site};
use crate::value::{Map, Origin, Text, Value};
use crate::vars::{Layer, Precedence, Variables};

/// Includes that include themselves would otherwise be followed to the loader's limit, in every branch.
const DEEPEST_INCLUDE: usize = 12;

#[derive(PartialEq)]
pub struct Definition {
    /// Its level of precedence, in words.
    pub level: String,
    pub written: String,
    pub origin: Option<Origin>,
}

/// The variable as some tasks see it.
pub struct View {
    pub value: String,
    /// The winner first.
    pub definitions: Vec<Definition>,
    /// Empty for a play with no tasks.
    pub tasks: Vec<Arc<Task>>,
}

/// Something that sets the variable once the run has begun.
#[derive(PartialEq)]
pub struct Setter {
    pub how: String,
    pub origin: Option<Origin>,
    /// Whether a definition of higher precedence makes it useless.
    pub is_overruled: bool,
}

pub struct Survey<'a> {
    query: &'a Query<'a>,
    host: &'a Arc<str>,
    of_inventory: Vec<inventory::Layer>,
    of_play: Variables,
    /// The first failure to read a task's variables.
    error: Option<Diagnostic>,
    pub views: Vec<View>,
    pub setters: Vec<Setter>,
    /// Includes whose contents are known only during the run.
    pub unfollowed: Vec<Arc<Task>>,
}

impl<'a> Survey<'a> {
    pub fn of(query: &'a Query<'a>, play: &Play, host: &'a Arc<str>) -> Result<Self> {
        let folders = [play.level.playbook_dir.to_path_buf()];
        let of_play = variables_at(query, host, &Role::public_layers(&play.roles), &play.level)?;
        let mut survey = Self {
            query,
            host,
            of_inventory: query.project.variables.inventory().host_layers(host, &folders)?,
            of_play: of_play.clone(),
            error: None,
            views: Vec::new(),
            setters: Vec::new(),
            unfollowed: Vec::new(),
        };
        for prompt in play.level.keywords.values(Keyword::VarsPrompt) {
            if prompt.get("name").and_then(Value::as_str) == Some(query.name) {
                survey.add_setter("vars_prompt".into(), prompt.origin(), Precedence::Prompt, &of_play);
            }
        }
        Walk::play(query.project, play, &mut survey);
        if survey.views.is_empty() {
            survey.look(&of_play, None);
        }
        match survey.error.take() {
            Some(error) => Err(error),
            None => Ok(survey),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.setters.is_empty() && self.views.iter().all(|view| view.definitions.is_empty())
    }

    pub fn other_names(&self) -> Vec<Text> {
        self.of_play.names()
    }

    /// `None` if what the task includes is unknown before the run, or does not load.
    fn follow(&mut self, task: &Task, early: &Early<'_>, walk: &mut Walk<'_>) -> Option<()> {
        if walk.depth() >= DEEPEST_INCLUDE {
            return None;
        }
        let mut written = Map::clone(&task.arguments);
        // It holds keywords for the included tasks, which template them.
        let applied = written.take("apply");
        let mut arguments = early.render(&written.into()).ok()?.as_map()?.clone();
        arguments.extend(applied.map(|keywords| ("apply".into(), keywords)));
        let inclusion = if task.kind == TaskKind::IncludeRole {
            walk.include(task, Included::Role(&arguments), &Arc::default(), self)
        } else {
            let name = included_file(&arguments)?.as_str()?;
            let path = self.query.project.playbooks.find_included(task, name).ok()?;
            walk.include(task, Included::Tasks(&path), &Arc::default(), self)
        };
        inclusion.errors.is_empty().then_some(())
    }

    fn look(&mut self, variables: &Variables, task: Option<&Arc<Task>>) {
        let mut definitions: Vec<Definition> = Vec::new();
        for definition in variables.layers().iter().rev().filter_map(|layer| self.definition(layer)) {
            // A role's variables stand on two levels of precedence: for its own tasks, and for the rest of the play.
            if definition.origin.is_none()
                || definitions.iter().all(|known| known.origin != definition.origin)
            {
                definitions.push(definition);
            }
        }
        let value = self.query.value(variables);
        match self.views.iter_mut().find(|view| view.value == value && view.definitions == definitions) {
            Some(view) => view.tasks.extend(task.cloned()),
            None => self.views.push(View { value, definitions, tasks: Vec::from_iter(task.cloned()) }),
        }
    }

    fn definition(&self, layer: &Layer) -> Option<Definition> {
        let (key, value) = layer.variables.get_key_value(self.query.name)?;
        let level = match self.of_inventory.iter().find(|it| Arc::ptr_eq(&it.variables, &layer.variables)) {
            Some(source) => format!("{} {}", source.kind, source.owner),
            None => level_name(layer.precedence).into(),
        };
        let origin = key.origin().or(value.origin()).cloned();
        Some(Definition { level, written: self.query.written(key, value), origin })
    }

    fn add_setter(
        &mut self,
        how: String,
        origin: Option<&Origin>,
        precedence: Precedence,
        variables: &Variables,
    ) {
        let defines =
            |layer: &Layer| layer.precedence > precedence && layer.variables.contains_key(self.query.name);
        let setter =
            Setter { how, origin: origin.cloned(), is_overruled: variables.layers().iter().any(defines) };
        if !self.setters.contains(&setter) {
            self.setters.push(setter);
        }
    }
}

impl Visitor for Survey<'_> {
    fn visit(&mut self, task: &Arc<Task>, walk: &mut Walk<'_>) {
        let variables = match variables_at(self.query, self.host, walk.role_layers(), &task.level) {
            Ok(variables) => variables,
            Err(error) => {
                self.error.get_or_insert(error);
                return;
            }
        };
        self.look(&variables, Some(task));
        let early = Early::new(self.query.project, &variables);
        let title = task.title(task.name().as_deref());
        for assignment in self.query.assignments(task, self.host, &early) {
            let perhaps = if assignment.is_certain { "" } else { "perhaps " };
            let how = format!("{perhaps}{} in \"{title}\"", assignment.means);
            self.add_setter(how, assignment.origin.as_ref(), assignment.precedence, &variables);
        }
        if task.is_include() && self.follow(task, &early, walk).is_none() {
            self.unfollowed.push(Arc::clone(task));
        }
    }
}

fn variables_at(
    query: &Query<'_>,
    host: &Arc<str>,
    role_layers: &[Layer],
    level: &Level,
) -> Result<Variables> {
    let site = Site { search: level.search_path(), ..Site::default() };
    let variables = query.project.variables.for_host(host, [role_layers, &level.layers()].concat(), site)?;
    query.project.playbooks.with_variable_files(level, variables)
}

fn level_name(precedence: Precedence) -> &'static str {
    match precedence {
        Precedence::ConnectionDefaults => "setting",
        Precedence::OtherRoleDefaults | Precedence::RoleDefaults => "role defaults",
        Precedence::Inventory => "inventory",
        Precedence::Facts => "cached fact",
        Precedence::PlayVars => "play vars",
        Precedence::Prompt => "vars_prompt",
        Precedence::VarsFiles => "vars_files",
        Precedence::OtherRoleVars | Precedence::RoleVars => "role vars",
        Precedence::BlockVars => "block vars",
        Precedence::TaskVars => "task vars",
        Precedence::IncludeVars => "include_vars",
        Precedence::SetFact => "set_fact",
        Precedence::RoleParameters => "role parameter",
        Precedence::IncludeParameters => "include parameter",
        Precedence::Overlay => "overlay",
        Precedence::Extra => "extra vars",
        Precedence::Magic | Precedence::Item => "magic variable",
    }
}
