//! Turns a role and its dependencies into steps and handlers.

use std::sync::Arc;

use super::loader::Reader;
use super::role_files::RoleRequest;
use super::{HandlerGroup, Level, Role, Step, Task};
use crate::diagnostic::Result;
use crate::value::{Map, Value};
use crate::vars::Precedence;

impl Reader<'_> {
    /// The steps of `import_role` and `include_role`.
    pub fn role_in_tasks(&mut self, request: RoleRequest, level: &Arc<Level>) -> Result<Vec<Step>> {
        let role = self.role(request, level, &[])?;
        let before = self.handlers.len();
        let steps = self.role_steps(&role, level);
        self.later_handlers.extend(self.handlers.drain(before..));
        self.roles.push(role);
        steps
    }

    pub fn take_handlers(&mut self) -> Vec<HandlerGroup> {
        self.handlers.drain(..).chain(self.later_handlers.drain(..)).collect()
    }

    pub fn role_steps(&mut self, role: &Arc<Role>, parent: &Arc<Level>) -> Result<Vec<Step>> {
        let legacy = role.legacy.clone();
        let inside =
            Level { role: Some(Arc::clone(role)), depth: parent.depth + 1, legacy, ..parent.child() };
        let level = Arc::new(self.level(inside, role.keywords.clone(), Precedence::RoleVars));
        self.within(&role.legacy, |reader| reader.role_contents(role, level))
    }

    fn role_contents(&mut self, role: &Arc<Role>, level: Arc<Level>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for dependency in &role.dependencies {
            steps.extend(self.role_steps(dependency, &level)?);
        }
        let mut own: Vec<_> = self.argument_check(role, &level).map(Step::Task).into_iter().collect();
        if let Some(path) = &role.tasks_file {
            own.extend(self.task_file(path, &level, None)?);
        }
        if let Some(path) = &role.handlers_file {
            let handlers = self.yaml(path, &level)?;
            let groups = self.handler_groups(&handlers, &Arc::new(level.in_file(path)), None);
            self.handlers.extend(groups);
        }
        steps.push(Step::Role(Arc::clone(role), own));
        Ok(steps)
    }

    fn argument_check(&mut self, role: &Role, level: &Arc<Level>) -> Option<Arc<Task>> {
        let (entry_point, specification) = role.specification.as_ref()?;
        let subject =
            Map::new().with("type", "role").with("name", &role.name).with("path", role.path.as_path());
        Some(self.validation_task(entry_point, specification, Some(&role.parameters), subject, level))
    }

    /// The task that checks variables against one entry of an `argument_specs` file.
    pub fn validation_task(
        &mut self,
        entry: &str,
        specification: &Value,
        given: Option<&Arc<Map>>,
        subject: Map,
        level: &Arc<Level>,
    ) -> Arc<Task> {
        let mut name = match level.role {
            Some(_) => format!("Validating arguments against arg spec '{entry}'"),
            None => format!("Validating arguments against arg spec {entry}"),
        };
        if let Some(description) = specification.get("short_description") {
            name = format!("{name} - {description}");
        }
        let mut arguments = Map::new()
            .at(specification.origin().cloned())
            .with("argument_spec", specification.get("options").cloned().unwrap_or_else(|| Map::new().into()))
            .with("validate_args_context", subject.with("argument_spec_name", entry));
        arguments.extend(given.map(|given| ("provided_arguments".into(), Arc::clone(given).into())));
        // In a tagged play, the play's own check goes with its tags.
        let always = level.role.is_some() || level.tags.is_empty();
        self.implicit_task(&name, "ansible.builtin.validate_argument_spec", arguments, always, level)
    }
}
