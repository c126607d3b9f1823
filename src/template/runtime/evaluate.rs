//! Evaluates expressions.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::arguments::Arguments;
use super::item::{Cause, Entries, Item, Mapping, Missing, Object, Sequence};
use super::output::{Piece, first_undefined};
use super::resolve::{Resolution, resolve};
use crate::config::Compat;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::require_defined;
use crate::template::syntax::{
    Action, Argument, Comparison, Expr, Form, Node, Passing, Place, Span, Step, Unit,
};
use crate::template::{Context, limits, python};
use crate::value::{Text, Trust, Value};

/// How many notes may say which templates led to an error.
const MAX_TRAIL: usize = 4;

#[derive(Clone, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Value,
    /// Braces inside a condition's string literals are rendered.
    Condition,
    /// A template file, with the folder where its includes are also looked for.
    File(PathBuf),
}

/// One rendering of a template, with the files that it includes.
pub struct Run {
    pub(super) context: Context,
    pub(super) purpose: Purpose,
    /// Each variable is read once, so that a change to it lasts until the rendering ends.
    variables: Mutex<HashMap<Text, Item>>,
    /// String literals that hold braces. A lookup renders those that reach it unchanged.
    pub(super) embedded: Mutex<Vec<Text>>,
}

/// Calls a macro in the minijinja program that is running.
pub type MacroCaller<'a> = &'a mut dyn FnMut(&minijinja::Value, &[minijinja::Value]) -> Result<Item>;

pub struct Evaluator<'a> {
    pub run: &'a Run,
    pub unit: &'a Unit,
    /// The variables that the template itself has set, innermost last.
    pub locals: Vec<(Text, Item)>,
    pub macros: Option<MacroCaller<'a>>,
}

impl Run {
    pub fn new(context: &Context, purpose: Purpose) -> Self {
        Self { context: context.clone(), purpose, variables: Mutex::default(), embedded: Mutex::default() }
    }

    /// Whether one part of an expression is true.
    pub fn test(self, part: &Expr, unit: &Unit) -> Result<bool> {
        self.admit(unit)?;
        Evaluator { run: &self, unit, locals: Vec::new(), macros: None }.test(part)
    }

    pub fn render(self, unit: &Unit) -> Result<Vec<Piece>> {
        self.admit(unit)?;
        if unit.template.program.is_some() {
            let templar = Arc::clone(self.context.templar());
            return templar.machine().run(self, unit);
        }
        let mut evaluator = Evaluator { run: &self, unit, locals: Vec::new(), macros: None };
        let mut pieces = Vec::with_capacity(unit.template.steps.len());
        for step in &unit.template.steps {
            let piece = evaluator.piece(step).map_err(|error| first_undefined(&pieces, error))?;
            pieces.push(piece);
        }
        Ok(pieces)
    }
}

impl Evaluator<'_> {
    pub fn context(&self) -> &Context {
        &self.run.context
    }

    pub fn place(&self, span: Span) -> Place {
        self.unit.place(span)
    }

    pub fn missing(&self, cause: Cause, span: Span) -> Item {
        Item::Undefined(Arc::new(Missing::At {
            cause,
            place: self.place(span),
            context: self.context().clone(),
        }))
    }

    /// An item as a value, with undefined elements left in place.
    pub fn operand(&self, item: &Item) -> Result<Value> {
        resolve(item, Resolution::Operand, self.context())
    }

    /// An item as a value with nothing undefined in it.
    pub fn value(&self, item: &Item) -> Result<Value> {
        match item.clone().defined()? {
            Item::Scalar(value) => Ok(value),
            container => require_defined(&self.operand(&container)?).cloned(),
        }
    }

    /// An item as the key of a dictionary.
    pub fn key(&self, item: &Item) -> Result<Value> {
        match item.type_name() {
            unhashable @ ("list" | "dict") => Err(Diagnostic::new(format!("a {unhashable} cannot be a key"))),
            _ => self.value(item),
        }
    }

    pub fn piece(&mut self, step: &Step) -> Result<Piece> {
        let item = match (&step.action, &step.expr.node) {
            (Action::Text, Node::Const(text)) => {
                return Ok(Piece { item: Item::Scalar(text.clone()), is_text: true });
            }
            _ => self.evaluate(&step.expr)?.succeeded()?.detached(),
        };
        if let Some(Object::Method(..)) = item.as_object() {
            // Refused now, while its place is known.
            self.operand(&item).map_err(|error| self.place(step.expr.span).locate(error))?;
        }
        Ok(Piece { item, is_text: false })
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Item> {
        limits::Operation::begin()
            .and_then(|_operation| self.node(expr))
            .map_err(|error| self.place(expr.span).locate(error))
    }

    fn node(&mut self, expr: &Expr) -> Result<Item> {
        match &expr.node {
            Node::Const(value) => self.constant(value, expr.span),
            Node::Name(name) => self.name(name, expr.span),
            Node::Attribute(owner, name) => {
                self.evaluate(owner).and_then(|owner| self.attribute(owner, name, expr.span))
            }
            Node::Index(owner, key) => {
                self.both(owner, key, |this, owner, key| this.index(owner, key, expr.span))
            }
            Node::Slice(owner, bounds) => self.slice(owner, bounds),
            Node::Not(inner) => self.test(inner).map(|truth| Item::data(!truth)),
            Node::Negative(inner) => self
                .evaluate(inner)
                .and_then(|item| python::signed(&self.value(&item)?, true))
                .map(Item::Scalar),
            Node::Positive(inner) => self
                .evaluate(inner)
                .and_then(|item| python::signed(&self.value(&item)?, false))
                .map(Item::Scalar),
            Node::Arithmetic(operator, left, right) => {
                self.both(left, right, |this, left, right| this.arithmetic(*operator, left, right))
            }
            Node::Concat(left, right) => {
                self.both(left, right, |this, left, right| this.concat(&left, &right))
            }
            Node::Compare(first, rest) => self.comparisons(first, rest, expr.span),
            Node::And(left, right) => self.either(left, right, false),
            Node::Or(left, right) => self.either(left, right, true),
            Node::Conditional { test, then, otherwise } => {
                self.conditional(test, then, otherwise.as_deref(), expr.span)
            }
            Node::Apply(apply) => self.apply(apply),
            Node::Call(callee, arguments) => self.call_expression(callee, arguments, expr.span),
            Node::List(items) => self.sequence(items, false),
            Node::Tuple(items) => self.sequence(items, true),
            Node::Dict(entries) => self.dict(entries),
        }
    }

    fn both(
        &mut self,
        left: &Expr,
        right: &Expr,
        combine: impl FnOnce(&mut Self, Item, Item) -> Result<Item>,
    ) -> Result<Item> {
        let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
        combine(self, left, right)
    }

    fn constant(&self, value: &Value, span: Span) -> Result<Item> {
        if let Some(text) = value.as_text().filter(|text| text.contains("{{") || text.contains("{%"))
            && self.context().templar().allows_embedded_templates
        {
            let template = text.clone().with_trust(Trust::Trusted);
            if self.run.purpose == Purpose::Condition {
                let place = self.place(span);
                let item = self.context().embedded_template(&template.at(place.origin()))?;
                return self.context().convert_quoted_as_older(item, &place);
            }
            let mut embedded = self.run.embedded.lock();
            if !embedded.iter().any(|known| Arc::ptr_eq(known.shared(), text.shared())) {
                embedded.push(template);
            }
        }
        Ok(Item::Scalar(value.clone()))
    }

    fn name(&self, name: &Text, span: Span) -> Result<Item> {
        if let Some((_, local)) = self.locals.iter().rev().find(|(local, _)| local == name) {
            return Ok(local.clone());
        }
        let isolated = self.unit.template.form == Form::Included { isolated: true };
        let variable = if isolated { None } else { self.variable(name, span)? };
        let global = || match name.as_str() {
            "omit" => Some(Item::Scalar(Value::Omit)),
            _ => Object::global(name).map(Item::from),
        };
        Ok(variable.or_else(global).unwrap_or_else(|| self.missing(Cause::Variable(name.clone()), span)))
    }

    fn variable(&self, name: &Text, span: Span) -> Result<Option<Item>> {
        if let Some(known) = self.run.variables.lock().get(name) {
            return Ok(Some(known.clone()));
        }
        let trace = |error: Diagnostic| match self.place(span).origin() {
            Some(origin) if error.origin.is_some() && error.notes.len() < MAX_TRAIL => {
                error.note(format!("in the value of `{name}`"), &origin)
            }
            _ => error,
        };
        let found = self.context().whole_variable(name)?.map(|item| match &item {
            Item::Undefined(missing) => match &**missing {
                Missing::Failed(error) if missing.failure().is_some() => {
                    Missing::failed(trace(error.clone()))
                }
                _ => item,
            },
            _ => item,
        });
        let found =
            found.or_else(|| (name.as_str() == "vars").then(|| Mapping::variables(self.context().clone())));
        if let Some(item) = &found {
            self.run.variables.lock().insert(name.clone(), item.clone());
        }
        Ok(found)
    }

    pub fn test(&mut self, expr: &Expr) -> Result<bool> {
        let item = self.evaluate(expr)?;
        self.truth(&item, expr.span)
    }

    fn truth(&self, item: &Item, span: Span) -> Result<bool> {
        if self.run.purpose == Purpose::Condition
            && item.as_text().is_some()
            && item.as_scalar().and_then(Value::to_switch) == Some(false)
        {
            self.context().caution(
                &self.place(span),
                "this is text that spells false, and any text counts as true",
                "add `| bool`",
            );
        }
        item.is_truthy()
    }

    /// `and` stops at a false operand and `or` at a true one.
    fn either(&mut self, left: &Expr, right: &Expr, stop_at: bool) -> Result<Item> {
        let first = self.evaluate(left)?;
        if self.truth(&first, left.span)? == stop_at { first.defined() } else { self.evaluate(right) }
    }

    fn conditional(
        &mut self,
        test: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
        span: Span,
    ) -> Result<Item> {
        match if self.test(test)? { Some(then) } else { otherwise } {
            Some(branch) => self.evaluate(branch),
            None => Ok(self.missing(Cause::NoElse, span)),
        }
    }

    fn comparisons(&mut self, first: &Expr, rest: &[(Comparison, Expr)], span: Span) -> Result<Item> {
        let mut left = self.evaluate(first)?;
        for (comparison, right) in rest {
            let right = self.evaluate(right)?;
            if !self.compare(*comparison, &left, &right, span)? {
                return Ok(Item::data(false));
            }
            left = right;
        }
        Ok(Item::data(true))
    }

    /// Until 2.18 a literal stayed one object wherever it was passed.
    fn copies_literals(&self) -> bool {
        self.context().task_scope().compat() == Compat::Current
    }

    fn sequence(&mut self, items: &[Expr], is_tuple: bool) -> Result<Item> {
        Sequence::build(
            items.iter().map(|item| self.evaluate(item)).collect::<Result<_>>()?,
            is_tuple,
            self.copies_literals(),
        )
    }

    fn dict(&mut self, written: &[(Expr, Expr)]) -> Result<Item> {
        let mut entries = Entries::default();
        for (key, value) in written {
            let key = self.evaluate(key)?;
            entries.insert(self.key(&key)?, self.evaluate(value)?);
        }
        Mapping::build(entries, self.copies_literals())
    }

    pub fn arguments(&mut self, written: &[Argument]) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for argument in written {
            match (&argument.passing, self.evaluate(&argument.value)?) {
                (Passing::Position, item) => arguments.positional.push(item),
                (Passing::Keyword(name), item) => arguments.keywords.push((name.clone(), item)),
                (Passing::Positions, items) => arguments.positional.extend(items.elements()?),
                (Passing::Keywords, Item::Dict(dict)) => {
                    arguments
                        .keywords
                        .extend(dict.entries()?.into_iter().map(|(name, item)| (name.to_text(), item)));
                }
                (Passing::Keywords, other) => {
                    return Err(Diagnostic::new(format!(
                        "`**` needs a dictionary, not {}",
                        other.defined()?.type_name()
                    )));
                }
            }
        }
        Ok(arguments)
    }
}
