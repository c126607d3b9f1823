//! Walks a play as one host would, noting what each task sees of the variable and what may set it.

use std::sync::Arc;

use super::Query;
use crate::config::SearchPath;
use crate::diagnostic::Result;
use crate::inventory;
use crate::modules::Sets;
use crate::playbook::{FREE_FORM, Keyword, Level, Play, Role, Step, Task, TaskKind};
use crate::template::{Scope, Site};
use crate::value::{Origin, Text, Value};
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
    roles: Vec<Arc<Role>>,
    of_inventory: Vec<inventory::Layer>,
    of_play: Option<Variables>,
    /// The includes that are being followed.
    open: Vec<Option<Origin>>,
    pub views: Vec<View>,
    pub setters: Vec<Setter>,
    /// Includes whose contents are known only during the run.
    pub unfollowed: Vec<Arc<Task>>,
}

impl<'a> Survey<'a> {
    pub fn of(query: &'a Query<'a>, play: &Play, host: &'a Arc<str>) -> Result<Self> {
        let folders = [play.level.playbook_dir.to_path_buf()];
        let of_inventory = query.project.variables.inventory().host_layers(host, &folders)?;
        let (open, views, setters, unfollowed) = Default::default();
        let roles = play.roles.clone();
        let mut survey =
            Self { query, host, roles, of_inventory, of_play: None, open, views, setters, unfollowed };
        let variables = survey.variables(&play.level)?;
        for prompt in play.level.keywords.values(Keyword::VarsPrompt) {
            if prompt.get("name").and_then(Value::as_str) == Some(query.name) {
                survey.add_setter("vars_prompt".into(), prompt.origin(), Precedence::Prompt, &variables);
            }
        }
        for task in play.tasks() {
            survey.visit(task)?;
        }
        if survey.views.is_empty() {
            survey.look(&variables, None);
        }
        survey.of_play = Some(variables);
        Ok(survey)
    }

    pub fn is_empty(&self) -> bool {
        self.setters.is_empty() && self.views.iter().all(|view| view.definitions.is_empty())
    }

    pub fn other_names(&self) -> Vec<Text> {
        self.of_play.as_ref().map(Scope::names).unwrap_or_default()
    }

    fn variables(&self, level: &Level) -> Result<Variables> {
        let project = self.query.project;
        let site = Site { search: level.search_path(), ..Site::default() };
        let layers = [Role::public_layers(&self.roles), level.layers()].concat();
        project.playbooks.with_variable_files(level, project.variables.for_host(self.host, layers, site)?)
    }

    fn visit(&mut self, task: &Arc<Task>) -> Result<()> {
        let variables = self.variables(&task.level)?;
        self.look(&variables, Some(task));
        self.find_setters(task, &variables);
        if !task.is_include() || self.open.contains(&task.origin) {
            return Ok(());
        }
        let Some(steps) = self.included(task, &variables).filter(|_| self.open.len() < DEEPEST_INCLUDE)
        else {
            self.unfollowed.push(Arc::clone(task));
            return Ok(());
        };
        self.open.push(task.origin.clone());
        steps.iter().flat_map(Step::tasks).try_for_each(|task| self.visit(task))?;
        self.open.pop();
        Ok(())
    }

    fn render(&self, value: &Value, variables: &Variables) -> Option<Value> {
        self.query.context(Arc::new(variables.clone())).render(value).ok()
    }

    fn included(&mut self, task: &Task, variables: &Variables) -> Option<Vec<Step>> {
        let (playbooks, no_item) = (&self.query.project.playbooks, Arc::default());
        let mut given = task.arguments.as_ref().clone();
        given.take("apply");
        let arguments = self.render(&given.into(), variables)?;
        let loaded = if task.kind == TaskKind::IncludeRole {
            playbooks.include_role(task, arguments.as_map()?, &no_item, &self.roles)
        } else {
            let name = arguments.get(FREE_FORM).or(arguments.get("file"))?;
            playbooks.include_tasks(
                task,
                &playbooks.find_included(task, name.as_str()?).ok()?,
                &no_item,
                &self.roles,
            )
        };
        let contents = loaded.into_result().ok()?;
        self.roles.extend(contents.roles);
        Some(contents.steps)
    }

    fn look(&mut self, variables: &Variables, task: Option<&Arc<Task>>) {
        let mut definitions: Vec<Definition> = Vec::new();
        for definition in variables.layers().iter().rev().filter_map(|layer| self.definition(layer)) {
            // A role's variables stand on two rungs: for its own tasks, and for the rest of the play.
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

    fn find_setters(&mut self, task: &Task, variables: &Variables) {
        let name = self.query.name;
        let mut found = Vec::new();
        if task
            .own(Keyword::Register)
            .is_some_and(|it| it.value.as_str() == Some(name) || it.value.get(name).is_some())
        {
            found.push(("register", task.origin.clone(), Precedence::SetFact));
        }
        let loop_variable = task.own(Keyword::LoopControl).and_then(|control| control.value.get("loop_var"));
        if task.loop_.is_some() && loop_variable.and_then(Value::as_str).unwrap_or("item") == name {
            found.push(("loop", task.origin.clone(), Precedence::Item));
        }
        match self.query.project.action_of(task).and_then(|action| action.spec.sets) {
            Some(Sets::Arguments) => {
                let is_it =
                    |key: &&Value| self.render(key, variables).is_some_and(|key| key.as_str() == Some(name));
                let key = task.arguments.keys().find(is_it);
                found.extend(key.map(|key| {
                    ("set_fact", key.origin().or(task.origin.as_ref()).cloned(), Precedence::SetFact)
                }));
            }
            Some(Sets::FileContents) => {
                let origin = self.included_definition(task, variables, &task.level.search_path());
                found.extend(origin.map(|(how, origin)| (how, origin, Precedence::IncludeVars)));
            }
            _ => {}
        }
        for (how, origin, precedence) in found {
            let title = task.title(task.name().as_deref());
            self.add_setter(format!("{how} in \"{title}\""), origin.as_ref(), precedence, variables);
        }
    }

    fn included_definition(
        &self,
        task: &Task,
        variables: &Variables,
        search: &SearchPath,
    ) -> Option<(&'static str, Option<Origin>)> {
        let argument = |name| self.render(task.arguments.get(name)?, variables);
        if task.arguments.contains_key("name") {
            return (argument("name")?.as_str() == Some(self.query.name))
                .then(|| ("include_vars", task.origin.clone()));
        }
        let file = argument(FREE_FORM).or_else(|| argument("file"));
        let path = file.and_then(|file| search.find("vars", file.as_str()?.trim_end()).ok());
        match path.and_then(|path| self.query.project.loader.yaml(&path).ok()) {
            Some(loaded) => {
                let (key, _) = loaded.as_map()?.get_key_value(self.query.name)?;
                Some(("include_vars", key.origin().cloned()))
            }
            None => Some(("perhaps include_vars", task.origin.clone())),
        }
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
