//! Evaluates each task that the walk comes to, and traces what it does to files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::assumed::Judge;
use super::evaluate::{Evaluator, Reading};
use super::placement::{Hosts, Placement, Targets};
use super::trace::{Read, Side, Trace, Visit};
use super::{Linter, Rule, symbols};
use crate::analysis::walk::{Included, Visitor, Walk};
use crate::modules::Builtin;
use crate::modules::footprint::{Footprint, Input, Touch};
use crate::names::PluginName;
use crate::playbook::{Keyword, Play, Task, TaskKind, included_file};
use crate::project::LoopVariables;
use crate::template::Site;
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// How many items of a loop are looked at.
const MAX_ITEMS: usize = 64;
/// Includes inside loops multiply, so past this many visits each include is followed for one item only.
const MANY_VISITS: usize = 50_000;

pub struct Tracer<'a> {
    pub linter: &'a Linter<'a>,
    pub trace: Trace,
    pub hosts: Hosts,
    /// The name of each role, by its folder.
    pub roles: HashMap<PathBuf, String>,
    visits: usize,
}

/// The tracer within one play.
struct PlayTracer<'t, 'a> {
    tracer: &'t mut Tracer<'a>,
    targets: Targets,
    /// The variables of the inventory, `vars_files` and the command line.
    layers: Vec<Layer>,
}

/// One task with one item of its loop.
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
        match self.module {
            Some(module) => Footprint::of(module.spec(), arguments),
            None => Footprint::of_external(PluginName::parse(&self.task.action), arguments),
        }
    }

    /// The module's name in a finding. Only a built-in is known to read files.
    fn reader(&self) -> &str {
        self.module.map_or(self.task.action.as_str(), |module| module.name())
    }
}

impl<'a> Tracer<'a> {
    pub fn new(linter: &'a Linter<'a>) -> Self {
        let project = linter.project;
        let hosts = Hosts::new(project.variables.inventory().clone(), Arc::clone(&project.plugins));
        Self { linter, trace: Trace::default(), hosts, roles: HashMap::new(), visits: 0 }
    }

    pub fn play(&mut self, play: &Play) {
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
        Walk::play(project, play, &mut PlayTracer { tracer: self, targets, layers });
    }

    /// Evaluates the task for one item, and adds what it does to files to the trace.
    /// Also gives every choice of its arguments.
    fn pass<'t>(
        &mut self,
        task: &'t Arc<Task>,
        play: &Targets,
        walk: &Walk<'_>,
        evaluator: &mut Evaluator,
    ) -> (Pass<'t>, Vec<Map>) {
        self.visits += 1;
        let Placement { side, hosts, address } = self.hosts.place(task, play, evaluator);
        let module = self.linter.project.action_of(task).and_then(|action| action.module());
        let choices = evaluate_arguments(task, module, evaluator);
        if let Some(module) = module {
            choices.iter().for_each(|arguments| self.linter.check_values(module, task, arguments));
        }
        let visit = Rc::new(Visit {
            order: self.visits,
            task: Arc::clone(task),
            module,
            side,
            hosts,
            address,
            play_side: play.side(),
            play_hosts: play.label.clone(),
            source: choices.first().and_then(|arguments| Some(arguments.get("src")?.as_str()?.to_owned())),
            search: evaluator.search.clone(),
            is_conditional: walk.is_conditional(task),
        });
        let pass =
            Pass { task, module, arguments: choices.first().cloned().unwrap_or_default(), side, visit };
        let mut host_inputs = Vec::new();
        if task.kind == TaskKind::Module {
            host_inputs
                .extend(choices.iter().filter_map(|arguments| self.trace_files(&pass, arguments, evaluator)));
        }
        for Reading { reader, path, folder, origin, expression } in evaluator.readings.drain(..) {
            let visit = Rc::clone(&pass.visit);
            self.trace.read(Read { side: Side::Controller, reader, path, folder, origin, expression, visit });
        }
        // To ask the controller whether it has a file is never a mistake.
        if side == Side::Host || pass.reader() != "stat" {
            for Input { path, origin, .. } in host_inputs {
                let (reader, visit) = (pass.reader().into(), Rc::clone(&pass.visit));
                self.trace.read(Read {
                    side,
                    reader,
                    path,
                    folder: "files",
                    origin,
                    expression: None,
                    visit,
                });
            }
        }
        (pass, choices)
    }

    /// Gives the file that the module reads on its own machine, if it reads one.
    fn trace_files(&mut self, pass: &Pass, arguments: &Map, evaluator: &mut Evaluator) -> Option<Input> {
        let footprint = pass.footprint(arguments);
        for (touch, path) in &footprint.touches {
            self.trace.touch(pass.side, *touch, path, &pass.visit);
        }
        for (touch, path) in &footprint.fetches {
            self.trace.touch(Side::Controller, *touch, path, &pass.visit);
        }
        if let Some(Input { path, folder, origin, .. }) = footprint.controller_input {
            evaluator.read(pass.reader(), &path.into(), folder, origin);
        }
        footprint.host_input
    }

    /// Notes a file or folder whose name only the task's result tells.
    pub fn touch_result(&mut self, pass: &Pass, touch: Touch, path: &Value) {
        self.trace.touch(pass.side, touch, &path.to_string(), &pass.visit);
    }
}

impl Visitor for PlayTracer<'_, '_> {
    fn visit(&mut self, task: &Arc<Task>, walk: &mut Walk<'_>) {
        let linter = self.tracer.linter;
        for role in task.level.roles() {
            self.tracer.roles.entry(role.path.clone()).or_insert_with(|| role.qualified_name());
        }
        let mut layers = [walk.role_layers(), &self.layers, &task.level.layers()].concat();
        // The controller's own facts are not the hosts'.
        let assumed = linter.assumed.filter(|_| self.targets.side() == Side::Host);
        let is_ruled_out = assumed.is_some_and(|facts| Judge::new(linter, facts, &layers).rules_out(task));
        layers.extend(assumed.cloned());
        layers.sort_by_key(|layer| layer.precedence);
        linter.note_uses(task, &layers);
        let evaluator_for = |item: &Map| Evaluator::new(linter, &layers, task.level.search_path(), item);
        let mut outer = evaluator_for(&Map::new());
        if is_ruled_out {
            // The run still evaluates these.
            items(task, &mut outer);
            task.conditions().into_iter().for_each(|conditions| outer.conditions(conditions));
            return;
        }
        linter.check_module(task);
        let mut results = Vec::new();
        for item in items(task, &mut outer) {
            let mut evaluator = evaluator_for(&item);
            // What the loop itself reads belongs to every item.
            evaluator.readings.clone_from(&outer.readings);
            evaluator.tries_every_key = task.is_include();
            let (pass, choices) = self.tracer.pass(task, &self.targets, walk, &mut evaluator);
            if !task.is_include() {
                results.push((item, self.tracer.learn(&pass)));
                continue;
            }
            let item = Arc::new(item);
            for arguments in &choices {
                self.include(task, arguments, &item, walk);
            }
            if self.tracer.visits > MANY_VISITS {
                break;
            }
        }
        self.tracer.register(task, results);
    }
}

impl PlayTracer<'_, '_> {
    /// Follows an include into everything that its arguments may stand for.
    fn include(&mut self, task: &Task, arguments: &Map, item: &Arc<Map>, walk: &mut Walk<'_>) {
        if task.kind == TaskKind::IncludeRole {
            if arguments.values().filter_map(Value::as_str).all(symbols::is_known) {
                self.enter(task, Included::Role(arguments), item, walk);
            }
            return;
        }
        let Some(name) = included_file(arguments).map(Value::to_string) else {
            return;
        };
        let linter = self.tracer.linter;
        let paths = if symbols::is_known(&name) {
            let found = linter.project.playbooks.find_included(task, &name);
            // A missing file is no fault if the run may never ask for it.
            let is_certain = is_literal(task) && !walk.is_conditional(task);
            Vec::from_iter(if is_certain { linter.keep(found) } else { found.ok() })
        } else {
            linter.existing(&task.level.search_path(), "tasks", &name)
        };
        for path in paths {
            self.enter(task, Included::Tasks(&path), item, walk);
        }
    }

    fn enter(&mut self, task: &Task, included: Included<'_>, item: &Arc<Map>, walk: &mut Walk<'_>) {
        let inclusion = walk.include(task, included, item, self);
        // A computed name may be one that the run never comes to.
        if is_literal(task) || inclusion.has_steps {
            inclusion.errors.into_iter().for_each(|error| self.tracer.linter.report(Rule::Error, error));
        }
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
    let (count, items) = (items.len(), Value::list(items));
    match LoopVariables::rendered_by(task, |value| Ok(evaluator.one(value))) {
        Ok(variables) => (0..count).map(|index| variables.for_item(&items, index)).collect(),
        // The variables' names are known only during the run, so what reads them stays unknown.
        Err(_) => vec![Map::new()],
    }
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
