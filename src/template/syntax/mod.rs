//! From a template's text to the steps that render it.

mod dialect;
mod literal;
mod lower;
mod place;
mod prepass;
mod rewrite;
mod tree;

use std::sync::Arc;

use minijinja::machinery;

pub use dialect::{Delimiters, Dialect, Extensions};
use lower::Lowering;
pub use place::{Place, Unit};
use prepass::Prepared;
pub use rewrite::PREFIXES;
use rewrite::Rewrite;
pub use tree::{Apply, Argument, Arithmetic, Comparison, Expr, Node, Passing, Span, Target};

use super::{PluginKind, is_built_in};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Origin, Text};

/// Where a template's text stands, which decides how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A string in a playbook or a variable.
    Inline,
    /// A condition, or anything else written without braces.
    Expression,
    File,
    /// A file that another template includes, imports or extends. An isolated one sees no variables.
    Included {
        isolated: bool,
    },
}

/// A parsed template.
pub struct Template {
    /// The text that spans refer to.
    pub source: Arc<str>,
    pub form: Form,
    pub dialect: Dialect,
    pub steps: Vec<Step>,
    /// What minijinja runs. `None` when the steps only print, one after the other.
    pub program: Option<String>,
    pub old_syntax: Vec<OldSyntax>,
    /// The filters and tests that are not built in and that no `if` guards.
    pub required_plugins: Vec<(PluginKind, Arc<str>, Span)>,
}

/// One expression of a template, and what is done with its value.
pub struct Step {
    pub action: Action,
    pub expr: Expr,
    /// The variables that the step reads, in the order in which the program passes them.
    pub names: Vec<Text>,
    /// Whether it stands inside an `if`.
    pub guarded: bool,
}

pub enum Action {
    /// Prints the template's own text.
    Text,
    Emit,
    Test,
    Bind(Target),
    /// `recursion` holds the loop's own macro and its depth.
    Iterate {
        target: Target,
        filter: Option<Box<Expr>>,
        recursion: Option<Box<[Expr; 2]>>,
    },
    Define(Arc<Signature>),
    /// Finds the file to include, import or extend.
    Load {
        optional: bool,
        isolated: bool,
    },
    Import,
}

pub struct Signature {
    pub name: Text,
    pub parameters: Vec<Text>,
    /// How many of the parameters have no default.
    pub required: usize,
    /// Which of `varargs`, `kwargs` and `caller` the body uses. They follow the parameters.
    pub implicit: Vec<&'static str>,
}

/// Something that ansible-core 2.21 refuses and an older one ran.
pub struct OldSyntax {
    pub what: String,
    pub modern: String,
    pub span: Span,
}

/// A syntax error, before it is placed in a file.
struct Fault {
    message: String,
    span: Span,
    hint: Option<String>,
}

impl Fault {
    fn new(message: impl Into<String>, span: Span) -> Self {
        Self { message: message.into(), span, hint: None }
    }
}

impl Step {
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all = vec![&self.expr];
        match &self.action {
            Action::Bind(target) => all.extend(target.namespaces()),
            Action::Iterate { filter, recursion, .. } => {
                all.extend(filter.as_deref().into_iter().chain(recursion.as_deref().into_iter().flatten()))
            }
            _ => {}
        }
        all
    }
}

impl Template {
    /// Parses `text`. Its origin only places syntax errors.
    pub fn parse(text: &str, origin: Option<&Origin>, form: Form, dialect: &Dialect) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let source: Arc<str> =
            if form == Form::Expression { format!("{{{{ {text} }}}}").into() } else { text.into() };
        Self::compile(&source, form, dialect.clone()).map_err(|fault| {
            let what = if form == Form::Expression { "expression" } else { "template" };
            let mut error = Diagnostic::new(format!("syntax error in {what}: {}", fault.message));
            error.hint = fault.hint.into();
            place::locate(error, &source, origin, fault.span)
        })
    }

    fn compile(source: &Arc<str>, form: Form, mut dialect: Dialect) -> Result<Self, Fault> {
        let mut old_syntax = Vec::new();
        let base = if matches!(form, Form::Inline | Form::File) {
            dialect.read_header(source, &mut old_syntax)?
        } else {
            0
        };
        let config = dialect.config()?;
        let prepared = Prepared::new(source.get(base..).unwrap_or_default(), base, &config)?;
        let tree =
            machinery::parse(&prepared.text, "", config).map_err(|error| parser_fault(&error, &prepared))?;
        let mut rewrite = Rewrite {
            lowering: Lowering {
                source,
                prepared: &prepared,
                newline: &dialect.newline,
                verbatim: false,
                block_output: "",
            },
            dialect: &dialect,
            isolated: form == Form::Included { isolated: true },
            verbatim_output: form == Form::Inline,
            steps: Vec::new(),
            guards: 0,
            temporaries: 0,
            modules: Vec::new(),
        };
        let program = rewrite.body(&[tree])?;
        let steps = rewrite.steps;
        if let (Form::Expression, [_, extra, ..]) = (form, steps.as_slice()) {
            return Err(Fault::new("unexpected `}}`", extra.expr.span));
        }
        let needs_program = program.contains("{%") || matches!(form, Form::Included { .. });
        let (program, required_plugins) = (needs_program.then_some(program), required_plugins(&steps));
        Ok(Self { source: Arc::clone(source), form, dialect, steps, program, old_syntax, required_plugins })
    }

    /// The template's only expression, if it has nothing else.
    pub fn lone_expression(&self) -> Option<&Expr> {
        match self.steps.as_slice() {
            [Step { action: Action::Emit, expr, .. }] => Some(expr),
            _ => None,
        }
    }
}

fn required_plugins(steps: &[Step]) -> Vec<(PluginKind, Arc<str>, Span)> {
    let mut pending: Vec<_> = steps.iter().filter(|step| !step.guarded).flat_map(Step::expressions).collect();
    let mut required = Vec::new();
    while let Some(expr) = pending.pop() {
        match &expr.node {
            Node::Conditional { .. } => continue,
            Node::Apply(apply) if !is_built_in(apply.kind, &apply.name) => {
                required.push((apply.kind, Arc::clone(&apply.name), apply.span))
            }
            _ => {}
        }
        pending.extend(expr.children());
    }
    required.sort_by_key(|(.., span)| span.start);
    required
}

fn parser_fault(error: &minijinja::Error, prepared: &Prepared) -> Fault {
    let span = error.range().map_or_else(Span::default, |range| prepared.original(range.start, range.end));
    let detail = error.detail().unwrap_or("invalid syntax");
    let hint = detail
        .contains("end of comment")
        .then(|| "`{#` opens a comment; write `{{ '{#' }}` for the text itself".to_owned());
    Fault { hint, ..Fault::new(detail, span) }
}
