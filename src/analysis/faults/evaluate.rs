//! Evaluates templates as far as they can be known before the run, noting the files that they read.

use std::collections::HashMap;

use super::symbols::is_unknown;
use super::{Linter, Rule};
use crate::config::SearchPath;
use crate::diagnostic::Diagnostic;
use crate::template::PluginKind;
use crate::template::syntax::{Action, Arithmetic, Expr, Form, Node, Step, Unit};
use crate::value::{Map, Origin, Text, Value};
use crate::vars::{Layer, Precedence};

/// What a value may be, likeliest first. Never empty.
pub type Choices = Vec<Value>;

const MAX_CHOICES: usize = 8;
const MAX_DEPTH: usize = 40;
/// Longer text is no path, and variables that double each other's length must not exhaust memory.
const MAX_TEXT: usize = 16 << 10;
const MAX_ELEMENTS: usize = 20_000;
const NEVER_BOOLEAN: [&str; 8] =
    ["length", "count", "int", "list", "string", "trim", "regex_search", "intersect"];

/// A controller file that an expression reads.
#[derive(Clone)]
pub struct Reading {
    /// A lookup's or a module's name, or `is` and a test's.
    pub reader: String,
    pub path: String,
    pub folder: &'static str,
    pub origin: Option<Origin>,
    /// The lookup or the test as it is written.
    pub expression: Option<String>,
}

/// The evaluation of one task, for one item of its loop.
pub struct Evaluator<'a> {
    pub linter: &'a Linter<'a>,
    pub search: SearchPath,
    pub readings: Vec<Reading>,
    /// The template files that have been looked through.
    pub open_files: Vec<std::path::PathBuf>,
    /// Whether `table[key]` may be any of its values. An include picked that way can be any of them.
    pub tries_every_key: bool,
    /// Lowest first.
    layers: &'a [Layer],
    /// Loop variables, a template's own variables, and those that have been evaluated.
    values: HashMap<Text, Choices>,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(linter: &'a Linter<'a>, layers: &'a [Layer], search: SearchPath, item: &Map) -> Self {
        let values = item.iter().map(|(name, value)| (name.to_text(), vec![value.clone()])).collect();
        Self {
            linter,
            search,
            readings: Vec::new(),
            open_files: Vec::new(),
            tries_every_key: false,
            layers,
            values,
            depth: 0,
        }
    }

    pub fn unknown(&self, expression: impl Into<String>) -> Choices {
        vec![self.linter.symbols.unknown(expression)]
    }

    /// The likeliest value.
    pub fn one(&mut self, value: &Value) -> Value {
        self.value(value).into_iter().next().unwrap_or_default()
    }

    pub fn value(&mut self, value: &Value) -> Choices {
        match value {
            Value::Text(text) if text.is_template() => self.template(text, Form::Inline),
            Value::List(items) => {
                let items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                side_by_side(&items).map(Value::list).collect()
            }
            Value::Map(map) => {
                let keys: Vec<_> = map.keys().map(|key| self.one(key)).collect();
                let values: Vec<_> = map.values().map(|value| self.value(value)).collect();
                side_by_side(&values).map(|values| keys.iter().zip(values).collect::<Map>().into()).collect()
            }
            Value::Text(text) => vec![Text::from(text.as_str()).at(text.origin().cloned()).into()],
            Value::Encrypted(text) => {
                self.unknown(format!("vault {}", text.origin().map_or(0, |origin| origin.line)))
            }
            other => vec![other.clone()],
        }
    }

    /// Looks through conditions, which are expressions without braces.
    pub fn conditions(&mut self, conditions: &Value) {
        for text in
            conditions.one_or_many().iter().filter_map(Value::as_text).filter(|text| !text.trim().is_empty())
        {
            // As in a run, braces inside a string leave it an expression.
            let is_expression = self.linter.project.templar.parse(text, Form::Expression).is_ok();
            let form = if text.is_template() && !is_expression { Form::Inline } else { Form::Expression };
            self.template(text, form);
            let Some(unit) = self.parse(text, form) else { continue };
            if let Some(Expr { node: Node::Apply(last), .. }) = unit.template.lone_expression()
                && last.kind == PluginKind::Filter
                && NEVER_BOOLEAN.contains(&&*last.name)
            {
                let old = Diagnostic::new(format!(
                    "this condition ends in `{}`, which gives no boolean",
                    last.name
                ));
                self.linter
                    .report(Rule::OldSyntax, unit.place(last.span).locate(old.hint("add `is truthy`")));
            }
        }
    }

    pub fn variable(&mut self, name: &Text) -> Choices {
        if let Some(known) = self.values.get(name) {
            return known.clone();
        }
        self.linter.read_names.borrow_mut().insert(name.clone());
        // A variable that refers to itself finds this.
        let unknown = self.unknown(name.as_str());
        self.values.insert(name.clone(), unknown.clone());
        let definition = self
            .layers
            .iter()
            .rev()
            .find_map(|layer| Some((layer.precedence, layer.variables.get(name.as_str())?)));
        let mut choices = Vec::new();
        let outranks_facts = definition.is_some_and(|(precedence, _)| precedence >= Precedence::IncludeVars);
        let fact = if outranks_facts { None } else { self.linter.facts.borrow().get(name).cloned() };
        for value in fact.iter().flat_map(|fact| &fact.values) {
            choices.extend(self.value(value));
        }
        if fact.is_none_or(|fact| !fact.is_certain) {
            choices.extend(definition.map_or(unknown, |(_, value)| self.value(value)));
        }
        choices.retain(|value| size_within(value, MAX_ELEMENTS).is_some());
        let choices = if choices.is_empty() { self.unknown(name.as_str()) } else { trimmed(choices) };
        self.values.insert(name.clone(), choices.clone());
        choices
    }

    pub fn template(&mut self, text: &Text, form: Form) -> Choices {
        let unit = match self.parse(text, form) {
            Some(unit) if self.depth < MAX_DEPTH => unit,
            _ => return self.unknown(text.as_str()),
        };
        let template = &unit.template;
        for old in &template.old_syntax {
            self.linter.report(
                Rule::OldSyntax,
                unit.place(old.span).locate(Diagnostic::new(&old.what).hint(&old.modern)),
            );
        }
        self.depth += 1;
        let outside = template.program.is_some().then(|| self.values.clone());
        let parts: Vec<_> = template.steps.iter().filter_map(|step| self.step(step, &unit)).collect();
        self.depth -= 1;
        match (outside, parts.as_slice()) {
            (Some(outside), _) => {
                self.values = outside;
                self.unknown(text.as_str())
            }
            (None, [only]) => only.clone(),
            (None, _) => {
                let joined =
                    parts.iter().fold(vec!["".into()], |whole, part| self.combine(&whole, part, concatenate));
                if joined.is_empty() { self.unknown(text.as_str()) } else { joined }
            }
        }
    }

    fn parse(&self, text: &Text, form: Form) -> Option<Unit> {
        let unit = self.linter.project.templar.parse(text, form);
        // A file may use other delimiters, which only the task that renders it knows.
        if form == Form::File { unit.ok() } else { self.linter.keep(unit) }
    }

    /// What the step prints.
    fn step(&mut self, step: &Step, unit: &Unit) -> Option<Choices> {
        let choices = self.expression(&step.expr, unit);
        for other in step.expressions().into_iter().skip(1) {
            self.expression(other, unit);
        }
        match &step.action {
            Action::Text | Action::Emit => return Some(choices),
            Action::Bind(target) => self.bind(&target.names(), choices),
            Action::Iterate { target, .. } => {
                let items = choices.iter().flat_map(|items| self.items(items)).collect();
                self.bind(&target.names(), items);
            }
            Action::Load { .. } => choices.iter().for_each(|name| self.template_file(&name.to_string())),
            _ => {}
        }
        None
    }

    fn bind(&mut self, names: &[&Text], choices: Choices) {
        for name in names {
            let is_whole = names.len() == 1 && !choices.is_empty();
            let value = if is_whole { trimmed(choices.clone()) } else { self.unknown(name.as_str()) };
            self.values.insert((*name).clone(), value);
        }
    }

    /// What a loop over the value yields.
    pub fn items(&self, value: &Value) -> Vec<Value> {
        match value {
            Value::List(items) => items.to_vec(),
            Value::Map(map) => map.keys().cloned().collect(),
            unknown if is_unknown(unknown) => vec![self.linter.symbols.derived(unknown, "[*]")],
            other => vec![other.clone()],
        }
    }

    pub fn expression(&mut self, expr: &Expr, unit: &Unit) -> Choices {
        let earlier = self.readings.len();
        let choices = match &expr.node {
            Node::Const(Value::Text(text)) if text.contains("{{") => self.nested(text, expr, unit),
            Node::Const(value) => vec![value.clone()],
            Node::Name(name) if name.as_str() == "omit" => vec![Value::Omit],
            Node::Name(name) => self.variable(name),
            Node::Attribute(owner, name) => self.member(owner, vec![name.into()], unit),
            Node::Index(owner, key) => {
                let keys = self.expression(key, unit);
                let mut choices = self.member(owner, keys, unit);
                if self.tries_every_key && !matches!(key.node, Node::Const(_)) {
                    let tables = self.expression(owner, unit);
                    choices.extend(
                        tables.iter().filter_map(Value::as_map).flat_map(|table| table.values().cloned()),
                    );
                }
                choices
            }
            Node::Concat(left, right) => self.binary(left, right, unit, concatenate),
            Node::Arithmetic(Arithmetic::Add, left, right) => self.binary(left, right, unit, add),
            Node::Arithmetic(Arithmetic::Remainder, left, right) => {
                self.binary(left, right, unit, interpolate)
            }
            Node::Or(left, right) => [self.expression(left, unit), self.expression(right, unit)].concat(),
            Node::Conditional { test, then, otherwise } => {
                self.expression(test, unit);
                [then].into_iter().chain(otherwise).flat_map(|branch| self.expression(branch, unit)).collect()
            }
            Node::List(items) | Node::Tuple(items) => {
                let items: Vec<_> = items.iter().map(|item| self.expression(item, unit)).collect();
                side_by_side(&items).map(Value::list).collect()
            }
            Node::Dict(entries) => {
                let mut first = |expr| self.expression(expr, unit).into_iter().next().unwrap_or_default();
                vec![entries.iter().map(|(key, value)| (first(key), first(value))).collect::<Map>().into()]
            }
            Node::Apply(apply) => self.apply(apply, unit),
            Node::Call(callee, arguments) => self.call(callee, arguments, expr, unit),
            _ => {
                expr.children().into_iter().for_each(|child| drop(self.expression(child, unit)));
                Vec::new()
            }
        };
        for reading in self.readings.iter_mut().skip(earlier) {
            reading.expression.get_or_insert_with(|| unit.place(expr.span).written().to_owned());
        }
        if choices.is_empty() { self.unknown(unit.place(expr.span).written()) } else { trimmed(choices) }
    }

    /// Braces inside a string of an expression, which lookups render. Other uses may mean the text itself.
    fn nested(&mut self, text: &Text, expr: &Expr, unit: &Unit) -> Choices {
        if self.linter.project.templar.parse(text, Form::Inline).is_err() {
            return vec![text.into()];
        }
        self.template(&text.clone().at(unit.place(expr.span).origin()), Form::Inline)
    }

    /// Every host is taken to have the same variables, so `hostvars[x].name` is `name`.
    fn member(&mut self, owner: &Expr, keys: Choices, unit: &Unit) -> Choices {
        let is_named =
            |expr: &Expr, wanted: &str| matches!(&expr.node, Node::Name(name) if name.as_str() == wanted);
        let is_scope = match &owner.node {
            Node::Index(inner, _) | Node::Attribute(inner, _) => is_named(inner, "hostvars"),
            _ => is_named(owner, "vars"),
        };
        if is_scope {
            return keys.iter().flat_map(|name| self.variable(&name.to_text())).collect();
        }
        let symbols = &self.linter.symbols;
        let owners = self.expression(owner, unit);
        self.combine(&owners, &keys, |owner, key| match owner {
            Value::Map(map) => map.get(key).cloned(),
            Value::List(items) => {
                let index = key.as_int().unwrap_or_default();
                usize::try_from(index).ok().and_then(|index| items.get(index)).or(items.last()).cloned()
            }
            _ => Some(match key.as_str() {
                Some(name) if !is_unknown(key) => symbols.derived(owner, &format!(".{name}")),
                _ => symbols.derived(owner, &format!("[{}]", symbols.expression(key))),
            }),
        })
    }

    fn binary(
        &mut self,
        left: &Expr,
        right: &Expr,
        unit: &Unit,
        join: fn(&Value, &Value) -> Option<Value>,
    ) -> Choices {
        let (left, right) = (self.expression(left, unit), self.expression(right, unit));
        self.combine(&left, &right, join)
    }

    pub fn combine(
        &self,
        left: &[Value],
        right: &[Value],
        join: impl Fn(&Value, &Value) -> Option<Value>,
    ) -> Choices {
        trimmed(left.iter().flat_map(|left| right.iter().filter_map(|right| join(left, right))).collect())
    }
}

/// The first choice of each part, then the second of each, and so on.
fn side_by_side(parts: &[Choices]) -> impl Iterator<Item = Vec<Value>> {
    let nth = |part: &Choices, index: usize| part.get(index).or(part.first()).cloned().unwrap_or_default();
    (0..parts.iter().map(Vec::len).max().unwrap_or(1).max(1))
        .map(move |index| parts.iter().map(|part| nth(part, index)).collect())
}

pub fn trimmed(choices: Choices) -> Choices {
    let mut kept = Vec::new();
    for choice in choices {
        if kept.len() < MAX_CHOICES && !kept.contains(&choice) {
            kept.push(choice);
        }
    }
    kept
}

/// What is left of the budget after counting the value's elements.
fn size_within(value: &Value, budget: usize) -> Option<usize> {
    let count = |left, element| size_within(element, left);
    match value {
        Value::List(items) => items.iter().try_fold(budget.checked_sub(1)?, count),
        Value::Map(map) => map.values().try_fold(budget.checked_sub(1)?, count),
        _ => budget.checked_sub(1),
    }
}

fn concatenate(left: &Value, right: &Value) -> Option<Value> {
    let piece = |value: &Value| match value {
        Value::List(_) | Value::Map(_) => "...".into(),
        other => other.to_string(),
    };
    Some(piece(left) + &piece(right)).filter(|text| text.len() <= MAX_TEXT).map(Value::from)
}

fn add(left: &Value, right: &Value) -> Option<Value> {
    match (left, right) {
        (Value::List(left), Value::List(right)) => {
            Some(Value::list(left.iter().chain(right.iter()).take(1000)))
        }
        (list @ Value::List(_), _) | (_, list @ Value::List(_)) => Some(list.clone()),
        (Value::Text(_), Value::Text(_)) => concatenate(left, right),
        _ => None,
    }
}

/// `'%s/ca.pem' % folder`.
pub fn interpolate(pattern: &Value, values: &Value) -> Option<Value> {
    let fill = |text: String, value: &Value| text.replacen("%s", &value.to_string(), 1);
    let pattern = pattern.as_str().filter(|pattern| pattern.contains("%s"))?;
    Some(values.one_or_many().iter().fold(pattern.to_owned(), fill))
        .filter(|text| text.len() <= MAX_TEXT)
        .map(Value::from)
}
