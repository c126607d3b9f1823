//! Warns before the run of the Python filters, tests and lookups that cannot be loaded.

use std::cell::OnceCell;

use crate::lookups;
use crate::modules::Builtin;
use crate::names::PluginName;
use crate::playbook::{Keyword, Task};
use crate::project::Project;
use crate::template::syntax::{Apply, Argument, Expr, Form, Node, Passing};
use crate::template::{PluginKind, is_built_in, is_old_test_filter};
use crate::value::{Origin, Source, Text, Value};
use crate::vars::Layer;

const LOOKUP_FUNCTIONS: [&str; 3] = ["lookup", "query", "q"];

struct Survey<'a> {
    project: &'a Project,
    task: &'a Task,
    module: Option<&'static Builtin>,
    layers: OnceCell<Vec<Layer>>,
    /// Variables yet to be read. A list, since their chain may be longer than the stack is deep.
    pending: Vec<Value>,
}

/// Only a warning, because a template may never reach the plugin.
pub(super) fn warn_of_missing_plugins(project: &Project, task: &Task) {
    let module = project.action_of(task).and_then(|action| action.module());
    let mut survey = Survey { project, module, task, layers: OnceCell::new(), pending: Vec::new() };
    if let Some(loop_) = &task.loop_ {
        loop_.lookup.iter().for_each(|name| survey.warn_if_missing(PluginKind::Lookup, name, || None));
        survey.scan(&loop_.source, Form::Inline);
    }
    for (name, value) in task.arguments.iter() {
        let is_expression = module.is_some_and(|module| module.spec().is_expression(&name.to_text()));
        survey.scan(value, if is_expression { Form::Expression } else { Form::Inline });
    }
    for setting in task.level.innermost_first().flat_map(|level| level.keywords.iter()) {
        form_of(setting.keyword).into_iter().for_each(|form| survey.scan(&setting.value, form));
    }
    survey.template_file().into_iter().for_each(|text| survey.scan_text(&text, Form::File));
    while let Some(value) = survey.pending.pop() {
        survey.scan(&value, Form::Inline);
    }
}

/// None for a keyword that holds other tasks, or variables that this task may never read.
fn form_of(keyword: Keyword) -> Option<Form> {
    use Keyword::*;
    match keyword {
        When | ChangedWhen | FailedWhen | Until => Some(Form::Expression),
        Always | Block | Rescue | Handlers | PreTasks | Tasks | PostTasks | Roles | Vars => None,
        _ => Some(Form::Inline),
    }
}

impl Survey<'_> {
    fn scan(&mut self, value: &Value, form: Form) {
        match value {
            Value::List(list) => list.iter().for_each(|item| self.scan(item, form)),
            Value::Map(map) => map.values().for_each(|item| self.scan(item, form)),
            Value::Text(text) if form == Form::Expression && !text.starts_with("{{") => {
                self.scan_text(text, form)
            }
            Value::Text(text) if text.is_template() => self.scan_text(text, Form::Inline),
            _ => {}
        }
    }

    fn scan_text(&mut self, text: &Text, form: Form) {
        // Words are enough for most texts, and parsing those of tasks that will be skipped would slow the start.
        text.split(|letter: char| !is_in_word(letter))
            .filter(|word| !word.is_empty())
            .for_each(|word| self.follow(word));
        if !may_name_a_plugin(text) {
            return;
        }
        let Ok(unit) = self.project.templar.parse(text, form) else { return };
        for expression in unit.template.steps.iter().flat_map(|step| step.expressions()).flat_map(Expr::walk)
        {
            let place = || unit.place(expression.span).origin();
            match &expression.node {
                Node::Apply(apply) => {
                    for (kind, name) in
                        [(apply.kind, &*apply.name)].into_iter().chain(applied_to_items(apply))
                    {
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
            layers.iter().filter_map(|it| Some((it.precedence, it.variables.get_key_value(name)?)));
        if let Some((_, (key, value))) = definitions.max_by_key(|(precedence, _)| *precedence)
            && value.as_text().is_none_or(Text::is_template)
            && key.origin().is_some_and(|origin| self.is_new(origin.to_string()))
        {
            self.pending.push(value.clone());
        }
    }

    /// It is read past the loader, because an earlier task may yet rewrite it.
    fn template_file(&self) -> Option<Text> {
        let task = Some(self.task).filter(|_| self.module.map(Builtin::name) == Some("template"))?;
        let name = task.arguments.get("src")?.as_text().filter(|name| !name.is_template())?;
        let path = task.level.search_path().find("templates", name).ok()?;
        let is_wanted = path.is_file() && !task.arguments.contains_key("variable_start_string");
        (is_wanted && self.is_new(path.display().to_string())).then_some(())?;
        let source = Source::new(path.to_path_buf(), std::fs::read_to_string(&*path).ok()?);
        Some(Text::trusted(source.text.as_str()).at(Origin::new(&source, 1, 1)))
    }

    fn is_new(&self, place: String) -> bool {
        self.project.surveyed.lock().insert(place)
    }

    fn warn_if_missing(&self, kind: PluginKind, name: &str, place: impl Fn() -> Option<Origin>) {
        let is_ours = match kind {
            PluginKind::Lookup => lookups::find(name).is_some(),
            _ => is_built_in(kind, name) || is_old_test_filter(name),
        };
        let Some(problem) = (!is_ours).then(|| self.project.bridge.missing_plugin(kind, name)).flatten()
        else {
            return;
        };
        let (title, origin) = (self.task.title(self.task.name().as_deref()), self.task.origin.as_ref());
        let place = place().or(origin.cloned());
        // The line may hold a secret.
        let may_hide =
            self.task.level.settings(Keyword::NoLog).next().is_some() || self.project.settings.no_log;
        let place = place.map(|place| if may_hide { place.unquoted() } else { place });
        self.project.events.warn(problem.at(place.as_ref()).note(format!("in task \"{title}\""), origin));
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// False only if each filter and test in the text is built in, and nothing takes a plugin by name.
fn may_name_a_plugin(text: &str) -> bool {
    let is_foreign = |kind, rest: &str| {
        let name = rest.trim_start().split(|letter| !is_in_word(letter) && letter != '.').next();
        name.is_some_and(|name| !name.is_empty() && !is_built_in(kind, name))
    };
    let is_foreign_test = |(at, word): (usize, &str)| {
        let (before, after) =
            (text.get(..at).unwrap_or_default(), text.get(at + word.len()..).unwrap_or_default());
        let tested = after.trim_start();
        !before.ends_with(is_in_word)
            && after.starts_with(char::is_whitespace)
            && is_foreign(PluginKind::Test, tested.strip_prefix("not ").unwrap_or(tested))
    };
    let takes_a_name = |word| LOOKUP_FUNCTIONS.contains(&word) || applies_by_name(word).is_some();
    text.split('|').skip(1).any(|rest| is_foreign(PluginKind::Filter, rest))
        || text.match_indices("is").any(is_foreign_test)
        || text.split(|letter| !is_in_word(letter)).any(takes_a_name)
}

fn is_lookup(callee: &Expr) -> bool {
    matches!(&callee.node, Node::Name(function) if LOOKUP_FUNCTIONS.contains(&function.as_str()))
}

/// The kind of plugin that `map`, `select` and their like take by name, and which argument names it.
fn applies_by_name(filter: &str) -> Option<(PluginKind, usize)> {
    match filter {
        "map" => Some((PluginKind::Filter, 0)),
        "select" | "reject" => Some((PluginKind::Test, 0)),
        "selectattr" | "rejectattr" => Some((PluginKind::Test, 1)),
        _ => None,
    }
}

fn applied_to_items(apply: &Apply) -> Option<(PluginKind, &str)> {
    let (kind, position) = applies_by_name(PluginName::parse(&apply.name).in_core()?)?;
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
