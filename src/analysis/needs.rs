//! Warns before the run of the Python filters, tests and lookups that cannot be loaded.
//!
//! The templar keeps what it parses, so the run does not parse these templates again.

use std::cell::OnceCell;

use crate::diagnostic::MissingPlugin;
use crate::lookups;
use crate::modules::Builtin;
use crate::modules::footprint::Footprint;
use crate::names::{PluginKind, PluginName};
use crate::playbook::{Keyword, Task};
use crate::project::Project;
use crate::template::syntax::{Apply, Argument, Expr, Form, Node, Passing, Unit};
use crate::template::{is_built_in, is_old_test_filter};
use crate::value::{Origin, Source, Text, Value};
use crate::vars::Layer;

const LOOKUP_FUNCTIONS: [&str; 3] = ["lookup", "query", "q"];

/// The search through one task's templates, and through the variables that they read.
struct Search<'a> {
    project: &'a Project,
    task: &'a Task,
    layers: OnceCell<Vec<Layer>>,
    /// Variables yet to be read. A list, since their chain may be longer than the stack is deep.
    pending: Vec<Value>,
}

/// Only a warning, because a template may never reach the plugin.
pub(super) fn warn_of_missing_plugins(project: &Project, task: &Task) {
    let mut search = Search { project, task, layers: OnceCell::new(), pending: Vec::new() };
    if let Some(loop_) = &task.loop_ {
        if let Some(lookup) = &loop_.lookup {
            search.warn_if_missing(PluginKind::Lookup, lookup, || None);
        }
        search.scan(&loop_.source, Form::Inline);
    }
    let module = project.action_of(task).and_then(|action| action.module());
    for (name, value) in task.arguments.iter() {
        let is_expression = module.is_some_and(|module| module.spec().is_expression(&name.to_text()));
        search.scan(value, if is_expression { Form::Expression } else { Form::Inline });
    }
    for setting in task.level.innermost_first().flat_map(|level| level.keywords.iter()) {
        if let Some(form) = form_of(setting.keyword) {
            search.scan(&setting.value, form);
        }
    }
    if let Some(text) = module.and_then(|module| search.template_file(module)) {
        search.scan_text(&text, Form::File);
    }
    while let Some(value) = search.pending.pop() {
        search.scan(&value, Form::Inline);
    }
}

/// `None` for a keyword that holds other tasks, or variables that this task may never read.
fn form_of(keyword: Keyword) -> Option<Form> {
    use Keyword::*;
    match keyword {
        When | ChangedWhen | FailedWhen | Until => Some(Form::Expression),
        Always | Block | Rescue | Handlers | PreTasks | Tasks | PostTasks | Roles | Vars => None,
        _ => Some(Form::Inline),
    }
}

impl Search<'_> {
    fn scan(&mut self, value: &Value, form: Form) {
        match value {
            Value::List(list) => list.iter().for_each(|item| self.scan(item, form)),
            Value::Map(map) => map.values().for_each(|item| self.scan(item, form)),
            Value::Text(text) if form == Form::Expression || text.is_template() => self.scan_text(text, form),
            _ => {}
        }
    }

    /// Text that does not parse is passed over: it fails its task, with a better error, if that runs.
    fn scan_text(&mut self, text: &Text, form: Form) {
        match self.project.templar.parse(text, form) {
            Ok(unit) => self.scan_template(&unit),
            // A condition may be written in braces.
            Err(_) if form == Form::Expression && text.is_template() => self.scan_text(text, Form::Inline),
            Err(_) => {}
        }
    }

    fn scan_template(&mut self, unit: &Unit) {
        for expression in unit.template.steps.iter().flat_map(|step| step.expressions()).flat_map(Expr::walk)
        {
            let place = || unit.place(expression.span).origin();
            match &expression.node {
                Node::Name(name) => self.follow(name),
                Node::Apply(apply) => {
                    self.warn_if_missing(apply.kind, &apply.name, place);
                    if let Some((kind, name)) = applied_to_items(apply) {
                        self.warn_if_missing(kind, name, place);
                    }
                }
                Node::Call(callee, arguments) if is_lookup(callee) => {
                    if let Some(name) = literal(arguments, 0) {
                        self.warn_if_missing(PluginKind::Lookup, name, place);
                    }
                }
                _ => {}
            }
        }
    }

    /// Only the playbook's and the roles' own variables are known before there is a host.
    fn follow(&mut self, name: &str) {
        let layers = self.layers.get_or_init(|| self.task.level.layers());
        let definitions =
            layers.iter().filter_map(|layer| Some((layer.precedence, layer.variables.get_key_value(name)?)));
        if let Some((_, (key, value))) = definitions.max_by_key(|(precedence, _)| *precedence)
            && value.as_text().is_none_or(Text::is_template)
            && key.origin().is_some_and(|origin| self.is_new(origin.to_string()))
        {
            self.pending.push(value.clone());
        }
    }

    /// The file that the module renders. It is read past the loader, because an earlier task may yet rewrite it.
    fn template_file(&self, module: &Builtin) -> Option<Text> {
        // With other delimiters, the file cannot be parsed here.
        if module.name() != "template" || self.task.arguments.contains_key("variable_start_string") {
            return None;
        }
        let input = Footprint::of(module.spec(), &self.task.arguments).controller_input?;
        let path = self.task.level.search_path().find(input.folder, &input.path).ok()?;
        if !path.is_file() || !self.is_new(path.display().to_string()) {
            return None;
        }
        let source = Source::new(path.to_path_buf(), std::fs::read_to_string(&*path).ok()?);
        Some(Text::trusted(source.text.as_str()).at(Origin::new(&source, 1, 1)))
    }

    /// Each variable and file is searched once in a run, for the first task that reads it.
    fn is_new(&self, place: String) -> bool {
        self.project.surveyed.lock().insert(place)
    }

    fn warn_if_missing(&self, kind: PluginKind, name: &str, place: impl Fn() -> Option<Origin>) {
        let has_builtin = match kind {
            PluginKind::Lookup => lookups::find(name).is_some(),
            _ => is_built_in(kind, name) || is_old_test_filter(name),
        };
        if has_builtin {
            return;
        }
        let Some(problem) = self.project.bridge.missing_plugin(kind, name) else { return };
        let (title, origin) = (self.task.title(self.task.name().as_deref()), self.task.origin.as_ref());
        let mut place = place().or(origin.cloned());
        // The line may hold a secret.
        if self.task.level.settings(Keyword::NoLog).next().is_some() || self.project.settings.no_log {
            place = place.as_ref().map(Origin::unquoted);
        }
        let problem = problem.about(MissingPlugin::InTemplate(name.to_owned()));
        self.project.events.warn(problem.at(place.as_ref()).note(format!("in task \"{title}\""), origin));
    }
}

fn is_lookup(callee: &Expr) -> bool {
    matches!(&callee.node, Node::Name(function) if LOOKUP_FUNCTIONS.contains(&function.as_str()))
}

/// The filter or test that `map`, `select` and their like are given by name.
fn applied_to_items(apply: &Apply) -> Option<(PluginKind, &str)> {
    let (kind, position) = match PluginName::parse(&apply.name).in_core()? {
        "map" => (PluginKind::Filter, 0),
        "select" | "reject" => (PluginKind::Test, 0),
        "selectattr" | "rejectattr" => (PluginKind::Test, 1),
        _ => return None,
    };
    Some((kind, literal(&apply.arguments, position)?))
}

fn literal(arguments: &[Argument], position: usize) -> Option<&str> {
    match arguments.get(position)? {
        Argument { passing: Passing::Position, value: Expr { node: Node::Const(value), .. } } => {
            value.as_str()
        }
        _ => None,
    }
}
