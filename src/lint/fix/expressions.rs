//! Finds lookups and path tests in a string, with what they read and when they are evaluated.

use std::mem::discriminant;
use std::ops::Range;

use super::Refusal;
use crate::template::syntax::{Argument, Expr, Form, Node, Passing, Unit};
use crate::template::{PluginKind, Templar};
use crate::value::{Text, Value};

const TOO_INVOLVED: Refusal = "the expression is too involved to rewrite";

/// One string of a task, parsed.
pub struct Parsed<'a> {
    templar: &'a Templar,
    unit: Unit,
    /// The length of the braces that the parser puts before a bare expression.
    shift: usize,
}

/// A lookup or a test. Every range is in the string.
pub struct Site {
    /// As the analysis saw it.
    pub written: String,
    pub range: Range<usize>,
    pub path: Path,
    /// The lookup's keyword arguments, with `wantlist` for `query`.
    pub options: Vec<(String, Value)>,
    /// Written with `is not`.
    pub is_negated: bool,
    /// What must hold for it to be evaluated.
    pub guards: Vec<Guard>,
}

pub enum Path {
    /// A string, which may have braces in it.
    Literal(String),
    /// With the last string in it, after which a variable can be named.
    Expression(Range<usize>, String),
}

#[derive(Clone)]
pub struct Guard {
    pub range: Range<usize>,
    pub holds: bool,
    pub is_boolean: bool,
}

impl<'a> Parsed<'a> {
    /// `None` if it does not parse. `is_condition` is for a string that needs no braces.
    pub fn new(templar: &'a Templar, text: &str, is_condition: bool) -> Option<Self> {
        let text = Text::trusted(text);
        if is_condition && let Ok(unit) = templar.parse(&text, Form::Expression) {
            return Some(Self { templar, unit, shift: "{{ ".len() });
        }
        Some(Self { templar, unit: templar.parse(&text, Form::Inline).ok()?, shift: 0 })
    }

    /// The sites that are written as one of `wanted`, in the order in which they are evaluated.
    pub fn sites(&self, wanted: &[&str]) -> Result<Vec<Site>, Refusal> {
        let mut sites = Vec::new();
        for expr in self.unit.template.steps.iter().flat_map(|step| step.expressions()) {
            self.collect(expr, None, &[], wanted, &mut sites)?;
        }
        if !sites.is_empty() && self.unit.template.program.is_some() {
            return Err("it is among `{% %}` statements, which may set its path or pass over it");
        }
        Ok(sites)
    }

    fn collect(
        &self,
        expr: &Expr,
        parent: Option<&Expr>,
        guards: &[(&Expr, bool)],
        wanted: &[&str],
        sites: &mut Vec<Site>,
    ) -> Result<(), Refusal> {
        for (index, child) in expr.children().into_iter().enumerate() {
            let guard = match (&expr.node, index) {
                (Node::And(left, _), 1) => Some((&**left, true)),
                (Node::Or(left, _), 1) => Some((&**left, false)),
                (Node::Conditional { test, .. }, 1 | 2) => Some((&**test, index == 1)),
                _ => None,
            };
            self.collect(child, Some(expr), &[guards, guard.as_slice()].concat(), wanted, sites)?;
        }
        let place = self.unit.place(expr.span);
        if matches!(expr.node, Node::Call(..) | Node::Apply(_)) && wanted.contains(&place.written()) {
            sites.push(self.site(expr, parent, guards)?);
        }
        Ok(())
    }

    fn site(&self, expr: &Expr, parent: Option<&Expr>, guards: &[(&Expr, bool)]) -> Result<Site, Refusal> {
        let (path, options) = match &expr.node {
            Node::Call(function, arguments) => lookup_arguments(function, arguments)?,
            Node::Apply(apply) if apply.arguments.is_empty() => {
                (&apply.input, vec![("wantlist".into(), true.into())])
            }
            _ => return Err(TOO_INVOLVED),
        };
        let negation = parent.filter(|parent| matches!(parent.node, Node::Not(_)));
        let (range, is_negated) = match self.exact(expr) {
            Ok(range) => (range, false),
            Err(_) => (self.exact(negation.ok_or(TOO_INVOLVED)?)?, true),
        };
        let guard = |(expr, holds): &(&Expr, bool)| {
            Ok(Guard { range: self.exact(expr)?, holds: *holds, is_boolean: is_boolean(expr) })
        };
        let guards = guards.iter().map(guard).collect::<Result<_, Refusal>>()?;
        let written = self.unit.place(expr.span).written().to_owned();
        Ok(Site { written, range, path: self.path(path)?, options, is_negated, guards })
    }

    fn path(&self, expr: &Expr) -> Result<Path, Refusal> {
        let text_of = |expr: &Expr| {
            if let Node::Const(Value::Text(text)) = &expr.node { Some(text.to_string()) } else { None }
        };
        // A backslash means one thing in a condition and another between braces.
        if self.unit.place(expr.span).written().contains('\\') {
            return Err(TOO_INVOLVED);
        }
        if let Some(text) = text_of(expr) {
            return Ok(Path::Literal(text));
        }
        let mut texts: Vec<_> = expr.walk().filter_map(text_of).collect();
        if texts.iter().any(|text| text.contains("{{")) {
            return Err(TOO_INVOLVED);
        }
        Ok(Path::Expression(self.exact(expr)?, texts.pop().unwrap_or_default()))
    }

    /// The parser's span may leave out a `not` or a parenthesis, so it is widened until it parses to the same.
    fn exact(&self, expr: &Expr) -> Result<Range<usize>, Refusal> {
        let source = &*self.unit.template.source;
        let shape = |expr: &Expr| expr.walk().map(|part| discriminant(&part.node)).collect::<Vec<_>>();
        let is_same = |range: &Range<usize>| {
            let unit = source
                .get(range.clone())
                .and_then(|text| self.templar.parse(&text.into(), Form::Expression).ok());
            unit.is_some_and(|unit| unit.template.lone_expression().map(shape) == Some(shape(expr)))
        };
        let before = source.get(..expr.span.start).ok_or(TOO_INVOLVED)?;
        let after = source.get(expr.span.end..).ok_or(TOO_INVOLVED)?;
        let first = before
            .trim_end_matches(|letter: char| letter.is_ascii_whitespace() || "(not".contains(letter))
            .len();
        let last = source.len() - after.trim_start_matches([' ', '\n', ')']).len();
        let mut ranges = (first.max(self.shift)..=expr.span.start)
            .rev()
            .flat_map(|start| (expr.span.end..=last).map(move |end| start..end));
        let range = ranges.find(is_same).ok_or(TOO_INVOLVED)?;
        Ok(range.start - self.shift..range.end - self.shift)
    }

    /// Where the name of each filter starts, and that name.
    pub fn filters(&self) -> Vec<(usize, String)> {
        let filter = |part: &Expr| match &part.node {
            Node::Apply(apply) if apply.kind == PluginKind::Filter => {
                Some((apply.span.start.checked_sub(self.shift)?, apply.name.to_string()))
            }
            _ => None,
        };
        self.unit.template.steps.iter().flat_map(|step| step.expr.walk()).filter_map(filter).collect()
    }

    /// Whether it would give the same list if it were evaluated again.
    pub fn is_repeatable(&self) -> bool {
        let mut parts = self.unit.template.steps.iter().flat_map(|step| step.expr.walk());
        !parts.any(|part| match &part.node {
            Node::Apply(apply) => crate::template::filters::find(&apply.name)
                .is_some_and(|filter| ["random", "shuffle"].contains(&filter.name)),
            Node::Call(function, arguments) if matches!(&function.node, Node::Name(name) if ["lookup", "query", "q"].contains(&name.as_str())) => {
                !arguments.first().is_some_and(|name| match &name.value.node {
                    Node::Const(name) => crate::lookups::is_repeatable(&name.to_text()),
                    _ => false,
                })
            }
            _ => false,
        })
    }
}

type Options = Vec<(String, Value)>;

fn lookup_arguments<'e>(function: &Expr, arguments: &'e [Argument]) -> Result<(&'e Expr, Options), Refusal> {
    let (mut terms, mut options) = (Vec::new(), Vec::new());
    for Argument { passing, value } in arguments.iter().skip(1) {
        match (passing, &value.node) {
            (Passing::Position, _) => terms.push(value),
            (Passing::Keyword(name), Node::Const(value)) => options.push((name.to_string(), value.clone())),
            _ => return Err("the lookup's options are known only during the run"),
        }
    }
    if !matches!(&function.node, Node::Name(name) if name.as_str() == "lookup") {
        options.push(("wantlist".into(), true.into()));
    }
    match terms.as_slice() {
        [path] if !matches!(path.node, Node::List(_)) => Ok((path, options)),
        _ => Err("the lookup has several terms"),
    }
}

fn is_boolean(expr: &Expr) -> bool {
    match &expr.node {
        Node::Not(_) | Node::Compare(..) => true,
        Node::Apply(apply) => apply.kind == PluginKind::Test,
        Node::And(left, right) | Node::Or(left, right) => is_boolean(left) && is_boolean(right),
        _ => false,
    }
}
