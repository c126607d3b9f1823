//! Expressions, in a form that outlives their source and knows exact positions.

use std::sync::Arc;

use crate::template::PluginKind;
use crate::value::{Text, Value};

/// A range of bytes in a template's source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug)]
pub struct Expr {
    pub node: Node,
    pub span: Span,
}

#[derive(Debug)]
pub enum Node {
    Const(Value),
    /// A variable. A name that starts with `#` is the rewrite's own.
    Name(Text),
    Attribute(Box<Expr>, Text),
    Index(Box<Expr>, Box<Expr>),
    /// The sequence, then start, stop and step.
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    Not(Box<Expr>),
    Negative(Box<Expr>),
    Positive(Box<Expr>),
    Arithmetic(Arithmetic, Box<Expr>, Box<Expr>),
    /// `~`.
    Concat(Box<Expr>, Box<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Conditional {
        test: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Apply(Box<Apply>),
    Call(Box<Expr>, Vec<Argument>),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
}

/// A use of a filter or a test.
#[derive(Debug)]
pub struct Apply {
    pub kind: PluginKind,
    pub name: Arc<str>,
    /// The name and the arguments, without the input.
    pub span: Span,
    pub input: Expr,
    pub arguments: Vec<Argument>,
}

#[derive(Debug)]
pub struct Argument {
    pub passing: Passing,
    pub value: Expr,
}

#[derive(Debug)]
pub enum Passing {
    Position,
    Keyword(Text),
    /// `*list`.
    Positions,
    /// `**dict`.
    Keywords,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

/// The left side of an assignment.
#[derive(Debug)]
pub enum Target {
    Name(Text),
    /// An attribute of a namespace.
    Field(Expr, Text),
    Tuple(Vec<Target>),
}

impl Expr {
    /// The expressions directly inside this one, in the order in which they are evaluated.
    pub fn children(&self) -> Vec<&Expr> {
        fn with_arguments<'a>(first: &'a Expr, arguments: &'a [Argument]) -> Vec<&'a Expr> {
            [first].into_iter().chain(arguments.iter().map(|argument| &argument.value)).collect()
        }
        match &self.node {
            Node::Const(_) | Node::Name(_) => Vec::new(),
            Node::Attribute(inner, _) | Node::Not(inner) | Node::Negative(inner) | Node::Positive(inner) => {
                vec![inner]
            }
            Node::Index(left, right)
            | Node::Arithmetic(_, left, right)
            | Node::Concat(left, right)
            | Node::And(left, right)
            | Node::Or(left, right) => vec![left, right],
            Node::Slice(owner, bounds) => [&**owner].into_iter().chain(bounds.iter().flatten()).collect(),
            Node::Compare(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect()
            }
            Node::Conditional { test, then, otherwise } => {
                [&**test, then].into_iter().chain(otherwise.as_deref()).collect()
            }
            Node::Apply(apply) => with_arguments(&apply.input, &apply.arguments),
            Node::Call(callee, arguments) => with_arguments(callee, arguments),
            Node::List(items) | Node::Tuple(items) => items.iter().collect(),
            Node::Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        }
    }

    /// This expression and all those inside it, outermost first.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }
}

impl Target {
    /// The variables that an assignment sets, from left to right.
    pub fn names(&self) -> Vec<&Text> {
        match self {
            Self::Name(name) => vec![name],
            Self::Field(..) => Vec::new(),
            Self::Tuple(targets) => targets.iter().flat_map(Self::names).collect(),
        }
    }

    /// The namespaces that an assignment changes.
    pub fn namespaces(&self) -> Vec<&Expr> {
        match self {
            Self::Name(_) => Vec::new(),
            Self::Field(owner, _) => vec![owner],
            Self::Tuple(targets) => targets.iter().flat_map(Self::namespaces).collect(),
        }
    }
}
