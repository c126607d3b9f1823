//! Goes through every task in the order of a run, whatever its conditions.

use std::rc::Rc;
use std::sync::Arc;

use super::evaluate::{Evaluator, Reading};
use super::placement::{Hosts, Targets};
use super::trace::{Read, Side, Trace, Visit};
use super::{Linter, Rule, symbols};
use crate::config::ControllerPath;
use crate::modules::Builtin;
use crate::modules::footprint::{Footprint, Input, Touch};
use crate::names::PluginName;
use crate::playbook::{Contents, FREE_FORM, Keyword, Loaded, Play, Role, Step, Task, TaskKind};
use crate::template::Site;
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// How many items of a loop are looked at.
const MAX_ITEMS: usize = 64;
/// Includes inside loops multiply, so past this many visits each include is followed for one item only.
const MANY_VISITS: usize = 50_000;

pub struct Walk<'a> {
    pub linter: &'a Linter<'a>,
    pub trace: Trace,
    pub hosts: Hosts,
    visits: usize,
}

/// The play that is being walked.
struct Scene {
    targets: Targets,
    /// The variables of the inventory, `vars_files` and the command line.
    layers: Vec<Layer>,
    roles: Vec<Arc<Role>>,
    role_layers: Vec<Layer>,
    /// The identities of the roles that have run.
    finished: Vec<Value>,
    handlers: Vec<Arc<Task>>,
    /// The includes that lead here, and whether each has a condition.
    includes: Vec<(String, bool)>,
}

/// One task with one item of its loop.
#[derive(Clone)]
pub struct Pass<'a> {
    pub task: &'a Task,
    pub module: Option<&'static Builtin>,
    /// The likeliest of the choices.
    pub arguments: Map,
    pub side: Side,
    pub visit: Rc<Visit>,
}

impl Pass<'_> {
    pub fn footprint(&self, arguments: &Map) -> Footprint {
        footprint(self.task, self.module, arguments)
    }
}

fn footprint(task: &Task, module: Option<&Builtin>, arguments: &Map) -> Footprint {
    match module {
        Some(module) => Footprint::of(module.spec(), arguments),
        None => Footprint::of_external(PluginName::parse(&task.action), arguments),
    }
}

impl<'a> Walk<'a> {
    pub fn new(linter: &'a Linter<'a>) -> Self {
        let hosts = Hosts::new(linter.project.variables.inventory().clone());
        Self { linter, trace: Trace::default(), hosts, visits: 0 }
    }

    pub fn play(&mut self, play: &Play) {
        let mut scene = self.scene(play);
        play.steps().for_each(|step| self.step(step, &mut scene));
        for handler in std::mem::take(&mut scene.handlers) {
            self.task(&handler, &mut scene);
        }
    }

    fn scene(&self, play: &Play) -> Scene {
        let (project, folders) = (self.linter.project, [play.level.playbook_dir.to_path_buf()]);
        let site = Site { search: play.level.search_path(), ..Site::default() };
        let variables = project.variables.without_host(play.level.layers(), site);
        let with_files = project.playbooks.with_variable_files(&play.level, variables.clone());
        let variables = self.linter.keep(with_files).unwrap_or(variables);
        let mut evaluator =
            Evaluator::new(self.linter, variables.layers(), play.level.search_path(), &Map::new());
        let written = play.setting(Keyword::Hosts).map(|setting| setting.value.clone()).unwrap_or_default();
        let label = written.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        let targets = self.hosts.targets(&evaluator.value(&written), label, &folders);
        let mut layers = self.linter.keep(self.hosts.layers(&targets, &folders)).unwrap_or_default();
        layers.extend(
            variables.layers().iter().filter(|layer| layer.precedence > Precedence::PlayVars).cloned(),
        );
        layers
            .push(Layer::new(Precedence::Magic, Map::new().with("playbook_dir", &*play.level.playbook_dir)));
        Scene {
            targets,
            layers,
            roles: play.roles.clone(),
            role_layers: Role::public_layers(&play.roles),
            finished: Vec::new(),
            handlers: play.handlers.concat(),
            includes: Vec::new(),
        }
    }

    fn step(&mut self, step: &Step, scene: &mut Scene) {
        match step {
            Step::Task(task) => self.task(task, scene),
            Step::Block(block) => {
                block
                    .steps
                    .iter()
                    .chain(&block.rescue)
                    .chain(&block.always)
                    .for_each(|step| self.step(step, scene));
            }
            Step::Role(role, _) if !role.allow_duplicates && scene.finished.contains(&role.identity) => {}
            Step::Role(role, steps) => {
                scene.finished.push(role.identity.clone());
                steps.iter().for_each(|step| self.step(step, scene));
            }
        }
    }

    fn task(&mut self, task: &Task, scene: &mut Scene) {
        self.linter.check_module(task);
        let mut layers = [scene.role_layers.as_slice(), &scene.layers, &task.level.layers()].concat();
        layers.sort_by_key(|layer| layer.precedence);
        let evaluator = |item: &Map| Evaluator::new(self.linter, &layers, task.level.search_path(), item);
        let mut outer = evaluator(&Map::new());
        let evaluators: Vec<_> =
            items(task, &mut outer).into_iter().map(|item| (evaluator(&item), item)).collect();
        let mut results = Vec::new();
        for (mut evaluator, item) in evaluators {
            // What the loop itself reads belongs to every item.
            evaluator.readings.clone_from(&outer.readings);
            evaluator.tries_every_key = task.is_include();
            let (pass, choices) = self.pass(task, scene, &mut evaluator);
            if task.is_include() {
                let item = Arc::new(item);
                choices
                    .into_iter()
                    .for_each(|arguments| self.include(&Pass { arguments, ..pass.clone() }, &item, scene));
                if self.visits > MANY_VISITS {
                    break;
                }
            } else {
                results.push((item, self.learn(&pass)));
            }
        }
        self.register(task, results);
    }

    /// Evaluates the task for one item, and adds what it does to files to the trace.
    /// Also gives every choice of its arguments.
    fn pass<'t>(&mut self, task: &'t Task, scene: &Scene, evaluator: &mut Evaluator) -> (Pass<'t>, Vec<Map>) {
        self.visits += 1;
        let (side, hosts) = self.hosts.place(task, &scene.targets, evaluator);
        let visit = Rc::new(Visit {
            order: self.visits,
            title: task.title(task.name().as_deref()),
            origin: task.origin.clone(),
            hosts,
            search: evaluator.search.clone(),
            is_conditional: !task.conditions().is_empty()
                || scene.includes.iter().any(|(_, guarded)| *guarded),
        });
        let module = self.linter.project.action_of(task).and_then(|action| action.module());
        let reader = module.map_or("", Builtin::name);
        let choices = evaluate_arguments(task, module, evaluator);
        let mut host_inputs = Vec::new();
        for arguments in choices.iter().filter(|_| task.kind == TaskKind::Module) {
            let footprint = footprint(task, module, arguments);
            footprint.touches.iter().for_each(|(touch, path)| self.trace.touch(side, *touch, path, &visit));
            footprint
                .fetches
                .iter()
                .for_each(|(touch, path)| self.trace.touch(Side::Controller, *touch, path, &visit));
            host_inputs.extend(footprint.host_input);
            if let Some(Input { path, folder, origin, .. }) = footprint.controller_input {
                evaluator.read(reader, &path.into(), folder, origin);
            }
        }
        let on_own_machine =
            host_inputs.into_iter().filter(|_| side == Side::Host || reader != "stat").map(|input| {
                (
                    side,
                    Reading {
                        reader: reader.into(),
                        path: input.path,
                        folder: "files",
                        origin: input.origin,
                    },
                )
            });
        let readings = evaluator.readings.drain(..).map(|reading| (Side::Controller, reading));
        for (side, Reading { reader, path, folder, origin }) in readings.chain(on_own_machine) {
            self.trace.read(Read { side, reader, path, folder, origin, visit: Rc::clone(&visit) });
        }
        (Pass { task, module, arguments: choices.first().cloned().unwrap_or_default(), side, visit }, choices)
    }

    fn include(&mut self, pass: &Pass, item: &Arc<Map>, scene: &mut Scene) {
        let (task, playbooks) = (pass.task, &self.linter.project.playbooks);
        if task.kind == TaskKind::IncludeRole {
            let name = pass.arguments.values().filter_map(Value::as_str).collect::<Vec<_>>().join(" ");
            if symbols::is_known(&name) {
                self.enter(name, pass, scene, |roles| {
                    playbooks.include_role(task, &pass.arguments, item, roles)
                });
            }
            return;
        }
        let name = pass
            .arguments
            .get(FREE_FORM)
            .or(pass.arguments.get("file"))
            .map(Value::to_string)
            .unwrap_or_default();
        let paths = match symbols::is_known(&name) {
            true if pass.visit.is_conditional || !is_literal(task) => {
                Vec::from_iter(playbooks.find_included(task, &name).ok())
            }
            true => Vec::from_iter(self.linter.keep(playbooks.find_included(task, &name))),
            false => self.linter.existing(&task.level.search_path(), "tasks", &name),
        };
        for path in paths {
            let name = ControllerPath::new(&path).display().to_string();
            self.enter(name, pass, scene, |roles| playbooks.include_tasks(task, &path, item, roles));
        }
    }

    /// Walks what an include loads, unless it is already inside that.
    fn enter(
        &mut self,
        name: String,
        pass: &Pass,
        scene: &mut Scene,
        load: impl FnOnce(&[Arc<Role>]) -> Loaded<Contents>,
    ) {
        if scene.includes.iter().any(|(open, _)| *open == name) {
            return;
        }
        let Loaded { value: contents, errors } = load(&scene.roles);
        // A computed name may be one that the run never comes to.
        let is_guess = !is_literal(pass.task) && contents.steps.is_empty();
        errors.into_iter().filter(|_| !is_guess).for_each(|error| self.linter.report(Rule::Error, error));
        scene.role_layers.extend(Role::public_layers(&contents.roles));
        scene.roles.extend(contents.roles);
        scene.handlers.extend(contents.handlers.concat());
        scene.includes.push((name, pass.visit.is_conditional));
        contents.steps.iter().for_each(|step| self.step(step, scene));
        scene.includes.pop();
    }

    /// Notes a file or folder whose name only the task's result tells.
    pub fn touch_result(&mut self, pass: &Pass, touch: Touch, path: &Value) {
        self.trace.touch(pass.side, touch, &path.to_string(), &pass.visit);
    }
}

fn is_literal(task: &Task) -> bool {
    !task.arguments.values().filter_map(Value::as_text).any(|text| text.is_template())
}

/// The loop's variables for each item; one empty map if there is no loop.
fn items(task: &Task, evaluator: &mut Evaluator) -> Vec<Map> {
    let Some(loop_) = &task.loop_ else { return vec![Map::new()] };
    let mut sources = evaluator.value(&loop_.source);
    if let Some(lookup) = &loop_.lookup {
        sources = evaluator.lookup(lookup, &sources, &Map::new(), loop_.origin.clone());
    }
    let mut items: Vec<_> =
        sources.iter().flat_map(|source| evaluator.items(source)).take(MAX_ITEMS).collect();
    if items.is_empty() {
        items.push(evaluator.linter.symbols.result("item", task.id));
    }
    let control = task.own(Keyword::LoopControl).and_then(|control| control.value.get("loop_var"));
    let name = control.cloned().unwrap_or_else(|| "item".into());
    items.into_iter().map(|item| Map::new().with(&name, item)).collect()
}

/// What the task's arguments may be. Its conditions and environment are looked through too.
fn evaluate_arguments(task: &Task, module: Option<&Builtin>, evaluator: &mut Evaluator) -> Vec<Map> {
    let own = [Keyword::Until, Keyword::ChangedWhen, Keyword::FailedWhen]
        .into_iter()
        .filter_map(|keyword| task.own(keyword));
    let is_expression =
        |name: &Value| module.is_some_and(|module| module.spec().is_expression(&name.to_text()));
    let in_arguments = task.arguments.iter().filter(|(name, _)| is_expression(name)).map(|(_, value)| value);
    for conditions in
        task.conditions().into_iter().chain(own.map(|setting| &setting.value)).chain(in_arguments)
    {
        evaluator.conditions(conditions);
    }
    task.level.settings(Keyword::Environment).for_each(|setting| drop(evaluator.value(&setting.value)));
    let templated_args = task.templated_args.as_ref().map(|text| evaluator.one(&text.into()));
    let mut written = Map::clone(&task.arguments);
    // It holds keywords for the included tasks, not arguments.
    let applied = written.take("apply");
    let complete = |given: &Value| {
        let mut arguments = templated_args.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        arguments.update(given.as_map()?);
        arguments.extend(applied.clone().map(|keywords| ("apply".into(), keywords)));
        Some(arguments)
    };
    evaluator.value(&written.into()).iter().filter_map(complete).collect()
}
