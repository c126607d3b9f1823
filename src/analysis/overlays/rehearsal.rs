//! Goes through a play as one host would, using what each task would use and running nothing.

use std::sync::Arc;

use super::unknown::{Attempts, Doubts, Learnt};
use super::{is_on_controller, variables_of};
use crate::analysis::walk::{Included, Visitor, Walk};
use crate::diagnostic::{Diagnostic, Result};
use crate::modules::Sets;
use crate::overlay::{Change, Patch, TaskOverlay, template_options};
use crate::playbook::{Keyword, Task, TaskKind, included_file};
use crate::plugins::Action;
use crate::project::{LoopVariables, Project, loop_value};
use crate::template::{Context, Reading, Site};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// Includes that include themselves would otherwise be followed to the loader's limit.
const DEEPEST_INCLUDE: usize = 12;

/// A task, as one host comes to it.
#[derive(Clone)]
pub struct Scene {
    pub task: Arc<Task>,
    host: Arc<str>,
    role_layers: Vec<Layer>,
    item: Map,
    learnt: Arc<Learnt>,
}

/// What patches did, or why one did not fit, and what that rests on.
#[derive(Default)]
pub struct Findings {
    pub changes: Vec<(Change, Doubts)>,
    pub faults: Vec<(Diagnostic, Doubts)>,
    /// Each visit to a task, whether or not it would run.
    pub scenes: Vec<Scene>,
    /// What kept arguments from being known, so that objects may have gone unseen.
    pub doubts: Doubts,
}

pub struct Rehearsal<'a> {
    pub project: &'a Project,
    pub host: Arc<str>,
    pub learnt: Arc<Learnt>,
    pub findings: &'a mut Findings,
    /// The conditions of the includes that lead here and that only the run can decide.
    pub enclosing: Doubts,
}

impl Scene {
    /// Does `work` with the task's variables, and adds what the patches did meanwhile to `findings`.
    pub fn attempt<T>(
        &self,
        project: &Project,
        assumed: Option<&Arc<Patch>>,
        findings: &mut Findings,
        work: impl Fn(&Context, &TaskOverlay) -> Result<T>,
    ) -> (Result<T>, Doubts) {
        let overlay = project.overlays.for_preview(self.task.level.role_folders(), assumed);
        let attempts = Attempts::new(&self.learnt, &project.plugins, &overlay);
        // Only the patches' own warnings are of interest.
        let scope = project.scope.reporting_to(project.overlays.own_warnings());
        let site = Site {
            scope: Some(scope),
            hooks: [Arc::clone(&attempts) as _, Arc::clone(&overlay) as _].into(),
            ..Site::default()
        };
        let variables = match variables_of(project, &self.task, &self.host, &self.role_layers, site) {
            Ok(variables) => variables.with(Layer::new(Precedence::Item, self.item.clone())),
            Err(error) => return (Err(error), Doubts::default()),
        };
        let (result, mut doubts) = attempts.run(&project.templar, &variables, |context| {
            overlay.showing.take();
            work(context, &overlay)
        });
        let no_log = self.task.level.settings(Keyword::NoLog).next();
        doubts.is_secret |=
            no_log.map_or(project.settings.no_log, |setting| setting.value.to_switch() != Some(false));
        findings.changes.extend(overlay.showing.take().into_iter().map(|change| (change, doubts.clone())));
        if let Err(error) = &result
            && project.overlays.is_at_fault(error)
        {
            findings.faults.push((error.clone(), doubts.clone()));
        }
        (result, doubts)
    }
}

impl Visitor for Rehearsal<'_> {
    fn visit(&mut self, task: &Arc<Task>, walk: &mut Walk<'_>) {
        let project = self.project;
        let (host, role_layers) = (Arc::clone(&self.host), walk.role_layers().to_vec());
        let mut scene = Scene {
            task: Arc::clone(task),
            host,
            role_layers,
            item: Map::new(),
            learnt: Arc::clone(&self.learnt),
        };
        self.findings.scenes.push(scene.clone());
        if !task.is_handler && !project.tags().selects(&task.level.tags) {
            return;
        }
        let (items, of_loop) =
            scene.attempt(project, None, &mut Findings::default(), |context, _| items(task, context));
        // With no item known, a template that reads it gets a placeholder.
        for item in items.ok().filter(|_| of_loop.names.is_empty()).unwrap_or_else(|| vec![Map::new()]) {
            (scene.item, scene.learnt) = (item, Arc::clone(&self.learnt));
            let (verdict, of_conditions) =
                scene.attempt(project, None, &mut Findings::default(), |context, _| runs(task, context));
            if of_conditions.names.is_empty() && verdict.is_ok_and(|runs| !runs) {
                continue;
            }
            let mut unsure = self.enclosing.clone();
            unsure.add(&of_conditions);
            if task.is_include() {
                self.follow(&scene, unsure, walk)
            } else {
                self.use_module(&scene, &unsure)
            }
        }
        let registered = task.own(Keyword::Register).map(|setting| &setting.value);
        let names = registered
            .into_iter()
            .flat_map(|names| names.as_map().map_or(vec![names], |map| map.keys().collect()));
        names.for_each(|name| self.hide(name.to_string()));
    }
}

impl Rehearsal<'_> {
    fn hide(&mut self, name: String) {
        let learnt = Arc::make_mut(&mut self.learnt);
        learnt.doubts.insert(name.clone(), Doubts { names: [name.clone()].into(), is_secret: false });
        learnt.hidden.insert(name);
    }

    fn follow(&mut self, scene: &Scene, unsure: Doubts, walk: &mut Walk<'_>) {
        let task = &scene.task;
        let (arguments, doubts) = scene.attempt(self.project, None, self.findings, |context, _| {
            // `apply` holds keywords for the included tasks, which template them.
            let render = |(name, value): (&Value, &Value)| {
                Ok((
                    name.clone(),
                    if name.as_str() == Some("apply") { value.clone() } else { context.render(value)? },
                ))
            };
            task.arguments.iter().map(render).collect::<Result<Map>>()
        });
        self.findings.doubts.add(&doubts);
        let (Ok(arguments), true) = (arguments, doubts.names.is_empty() && walk.depth() < DEEPEST_INCLUDE)
        else {
            return;
        };
        let (outer, item) = (std::mem::replace(&mut self.enclosing, unsure), Arc::new(scene.item.clone()));
        let name = included_file(&arguments).map(Value::to_string).unwrap_or_default();
        let errors = match task.kind {
            TaskKind::IncludeRole => walk.include(task, Included::Role(&arguments), &item, self).errors,
            _ => match self.project.playbooks.find_included(task, &name) {
                Ok(path) => walk.include(task, Included::Tasks(&path), &item, self).errors,
                Err(_) => Vec::new(),
            },
        };
        let faults = errors.into_iter().filter(|error| self.project.overlays.is_at_fault(error));
        self.findings.faults.extend(faults.map(|error| (error, Doubts::default())));
        self.enclosing = outer;
    }

    fn use_module(&mut self, scene: &Scene, unsure: &Doubts) {
        let (project, task) = (self.project, &scene.task);
        let action = project.action_of(task);
        let (set, mut doubts) = scene.attempt(project, None, self.findings, |context, overlay| {
            let written = match &action {
                Some(action) => project.gather_arguments(task, action, context)?,
                None => Map::clone(&task.arguments),
            };
            let mut arguments = Map::new();
            for (name, value) in written.iter() {
                if !action.as_ref().is_some_and(|action| action.spec.is_expression(&name.to_text())) {
                    arguments.set(context.render(name)?, context.render(value)?);
                }
            }
            arguments.retain(|_, value| !matches!(value, Value::Omit));
            action.as_ref().map_or(Ok(Map::new()), |action| {
                use_files(project, task, action, arguments, context, overlay)
            })
        });
        if action.as_ref().is_none_or(|action| action.is_k8s()) || set.is_err() {
            self.findings.doubts.add(&doubts);
        }
        let is_set_fact = action.as_ref().is_some_and(|action| action.spec.sets == Some(Sets::Arguments));
        match set {
            Ok(mut variables) => {
                doubts.add(unsure);
                let learnt = Arc::make_mut(&mut self.learnt);
                for name in variables.keys().map(Value::to_string) {
                    learnt.hidden.remove(&name);
                    learnt.doubts.insert(name, doubts.clone());
                }
                // Where the task may not run, the value that was there is as good a choice.
                if !unsure.names.is_empty() {
                    let known = variables_of(project, task, &self.host, &scene.role_layers, Site::default());
                    variables.retain(|name, _| {
                        !known.as_ref().is_ok_and(|known| known.raw(&name.to_text()).is_some())
                    });
                }
                if is_set_fact {
                    project.variables.set(&self.host, &variables)
                } else {
                    project.variables.include(&self.host, &variables)
                }
            }
            Err(_) if is_set_fact => task.arguments.keys().for_each(|name| self.hide(name.to_string())),
            Err(_) => {}
        }
    }
}

/// The variables of each item. A task without a loop has one item, with none.
fn items(task: &Task, context: &Context) -> Result<Vec<Map>> {
    let Some(loop_) = &task.loop_ else { return Ok(vec![Map::new()]) };
    let all = loop_value(loop_, context)?;
    let variables = LoopVariables::of(task, context)?;
    Ok((0..all.one_or_many().len()).map(|index| variables.for_item(&all, index)).collect())
}

fn runs(task: &Task, context: &Context) -> Result<bool> {
    let guards = task
        .level
        .innermost_first()
        .filter_map(|level| level.guard.as_ref())
        .map(|guard| guard.admits(context));
    let mut verdicts =
        guards.chain(task.conditions().into_iter().map(|condition| context.condition(condition)));
    verdicts.find(|verdict| !matches!(verdict, Ok(true))).unwrap_or(Ok(true))
}

/// Reads what the module would read of the controller's files, and gives the variables that it would set.
fn use_files(
    project: &Project,
    task: &Task,
    action: &Action,
    mut arguments: Map,
    context: &Context,
    overlay: &TaskOverlay,
) -> Result<Map> {
    if action.is_k8s() {
        overlay.patch_k8s_arguments(&mut arguments, is_on_controller(project, task, context), context)?;
    } else if action.spec.sets == Some(Sets::Arguments) {
        return Ok(arguments);
    } else if let Some(input) = action.footprint(&arguments).controller_input {
        let path = context.find_file(input.folder, &input.path)?;
        if action.module().is_some_and(|module| module.name() == "template") {
            return context.render_file(&path, &template_options(&arguments)).map(|_| Map::new());
        }
        let path = context.stand_in(&path, Reading::Verbatim)?;
        if action.spec.sets == Some(Sets::FileContents) {
            let variables = project.loader.yaml(&path)?.as_map().cloned().unwrap_or_default();
            return Ok(match arguments.get("name") {
                Some(name) => Map::new().with(name, variables),
                None => variables,
            });
        }
    }
    Ok(Map::new())
}
