//! Turns minijinja's expressions into ours.

use std::collections::HashSet;

use minijinja::machinery::{self, ast};
use minijinja::value::ValueKind;

use super::literal::string_value;
use super::prepass::Prepared;
use super::tree::{Apply, Argument, Arithmetic, Comparison, Expr, Node, Passing, Target};
use super::{Fault, Span};
use crate::template::PluginKind;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Lowering<'a> {
    pub source: &'a str,
    pub prepared: &'a Prepared,
    pub newline: &'a str,
    /// Whether backslashes in strings stay as written.
    pub verbatim: bool,
    /// The name that stands for a block's output at the head of a chain of filters.
    pub block_output: &'a str,
}

impl Lowering<'_> {
    pub fn span(&self, span: machinery::Span) -> Span {
        self.prepared.original(span.start_offset as usize, span.end_offset as usize)
    }

    pub fn written(&self, span: Span) -> &str {
        self.source.get(span.start..span.end).unwrap_or_default()
    }

    pub fn expr(&self, expr: &ast::Expr<'_>) -> Result<Expr, Fault> {
        let span = self.span(expr.span());
        let node = self.node(expr, span)?;
        Ok(widened(Expr { node, span }))
    }

    fn boxed(&self, expr: &ast::Expr<'_>) -> Result<Box<Expr>, Fault> {
        self.expr(expr).map(Box::new)
    }

    fn all(&self, exprs: &[ast::Expr<'_>]) -> Result<Vec<Expr>, Fault> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn node(&self, expr: &ast::Expr<'_>, span: Span) -> Result<Node, Fault> {
        match expr {
            ast::Expr::Var(variable) => Ok(Node::Name(variable.id.into())),
            ast::Expr::Const(constant) => self.constant(&constant.value, span).map(Node::Const),
            ast::Expr::GetAttr(get) => {
                self.boxed(&get.expr).map(|owner| Node::Attribute(owner, get.name.into()))
            }
            ast::Expr::GetItem(get) => self.pair(&get.expr, &get.subscript_expr, Node::Index),
            ast::Expr::Slice(slice) => self.slice(slice),
            ast::Expr::UnaryOp(unary) => self.boxed(&unary.expr).map(match unary.op {
                ast::UnaryOpKind::Not => Node::Not,
                ast::UnaryOpKind::Neg if self.written(span).starts_with('+') => Node::Positive,
                ast::UnaryOpKind::Neg => Node::Negative,
            }),
            ast::Expr::BinOp(binary) => {
                self.pair(&binary.left, &binary.right, |left, right| operation(binary.op, left, right))
            }
            ast::Expr::Compare(chain) => self.comparisons(chain),
            ast::Expr::IfExpr(choice) => self.conditional(choice),
            ast::Expr::Filter(filter) => {
                self.apply(PluginKind::Filter, filter.name, filter.expr.as_ref(), &filter.args, span)
            }
            ast::Expr::Test(test) => {
                self.apply(PluginKind::Test, test.name, Some(&test.expr), &test.args, span)
            }
            ast::Expr::Call(call) => self.call(call),
            ast::Expr::List(list) => self.all(&list.items).map(Node::List),
            ast::Expr::Tuple(tuple) => self.all(&tuple.items).map(Node::Tuple),
            ast::Expr::Map(map) => self.dict(map),
        }
    }

    fn pair(
        &self,
        left: &ast::Expr<'_>,
        right: &ast::Expr<'_>,
        join: impl FnOnce(Box<Expr>, Box<Expr>) -> Node,
    ) -> Result<Node, Fault> {
        Ok(join(self.boxed(left)?, self.boxed(right)?))
    }

    fn constant(&self, value: &minijinja::Value, span: Span) -> Result<Value, Fault> {
        let written = self.written(span);
        let fault = |message: &str| Fault::new(message, span);
        match value.kind() {
            ValueKind::String => string_value(written, self.verbatim, self.newline)
                .map(Value::from)
                .map_err(|problem| fault(&problem)),
            ValueKind::Bool => Ok(value.is_true().into()),
            ValueKind::Number if value.is_integer() => {
                let is_decimal = written.bytes().all(|byte| byte.is_ascii_digit());
                if is_decimal && written.starts_with('0') && value.is_true() {
                    return Err(fault("a number cannot start with 0; quote it, or write octal as `0o644`"));
                }
                i128::try_from(value.clone()).map(Value::Int).map_err(|_| fault("the integer is too large"))
            }
            ValueKind::Number => {
                f64::try_from(value.clone()).map(Value::Float).map_err(|_| fault("invalid number"))
            }
            _ => Ok(Value::Null),
        }
    }

    fn slice(&self, slice: &ast::Slice<'_>) -> Result<Node, Fault> {
        let bound = |bound: &Option<ast::Expr<'_>>| bound.as_ref().map(|bound| self.expr(bound)).transpose();
        Ok(Node::Slice(
            self.boxed(&slice.expr)?,
            Box::new([bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?]),
        ))
    }

    fn comparisons(&self, chain: &ast::Compare<'_>) -> Result<Node, Fault> {
        let link = |link: &ast::CompareOp<'_>| {
            let comparison = match link.op {
                ast::CompareOpKind::Eq => Comparison::Equal,
                ast::CompareOpKind::Ne => Comparison::NotEqual,
                ast::CompareOpKind::Lt => Comparison::Less,
                ast::CompareOpKind::Lte => Comparison::LessOrEqual,
                ast::CompareOpKind::Gt => Comparison::Greater,
                ast::CompareOpKind::Gte => Comparison::GreaterOrEqual,
                ast::CompareOpKind::In => Comparison::In,
                ast::CompareOpKind::NotIn => Comparison::NotIn,
            };
            Ok((comparison, self.expr(&link.expr)?))
        };
        Ok(Node::Compare(self.boxed(&chain.expr)?, chain.ops.iter().map(link).collect::<Result<_, Fault>>()?))
    }

    fn conditional(&self, choice: &ast::IfExpr<'_>) -> Result<Node, Fault> {
        Ok(Node::Conditional {
            test: self.boxed(&choice.test_expr)?,
            then: self.boxed(&choice.true_expr)?,
            otherwise: choice.false_expr.as_ref().map(|otherwise| self.boxed(otherwise)).transpose()?,
        })
    }

    fn dict(&self, map: &ast::Map<'_>) -> Result<Node, Fault> {
        Ok(Node::Dict(self.all(&map.keys)?.into_iter().zip(self.all(&map.values)?).collect()))
    }

    fn apply(
        &self,
        kind: PluginKind,
        name: &str,
        input: Option<&ast::Expr<'_>>,
        arguments: &[ast::CallArg<'_>],
        span: Span,
    ) -> Result<Node, Fault> {
        let input = match input {
            Some(input) => self.expr(input)?,
            None => Expr { node: Node::Name(self.block_output.into()), span },
        };
        let name = name.split_whitespace().collect::<String>().into();
        Ok(Node::Apply(Box::new(Apply { kind, name, span, input, arguments: self.arguments(arguments)? })))
    }

    pub fn call(&self, call: &ast::Call<'_>) -> Result<Node, Fault> {
        // Only minijinja can render a block, so the rewrite hands its output over as a variable.
        match call.identify_call() {
            ast::CallType::Function("super") if call.args.is_empty() => Ok(Node::Name("#super()".into())),
            ast::CallType::Block(name) if call.args.is_empty() => {
                Ok(Node::Name(format!("#self.{name}()").into()))
            }
            _ => Ok(Node::Call(self.boxed(&call.expr)?, self.arguments(&call.args)?)),
        }
    }

    fn arguments(&self, arguments: &[ast::CallArg<'_>]) -> Result<Vec<Argument>, Fault> {
        let argument = |argument: &ast::CallArg<'_>| {
            let (passing, value) = match argument {
                ast::CallArg::Pos(value) => (Passing::Position, value),
                ast::CallArg::Kwarg(name, value) => (Passing::Keyword((*name).into()), value),
                ast::CallArg::PosSplat(value) => (Passing::Positions, value),
                ast::CallArg::KwargSplat(value) => (Passing::Keywords, value),
            };
            Ok(Argument { passing, value: self.expr(value)? })
        };
        let arguments = arguments.iter().map(argument).collect::<Result<Vec<_>, Fault>>()?;
        let mut keywords = HashSet::new();
        for Argument { passing, value } in &arguments {
            if let Passing::Keyword(name) = passing
                && !keywords.insert(name.as_str())
            {
                return Err(Fault::new(format!("keyword argument repeated: {name}"), value.span));
            }
        }
        Ok(arguments)
    }

    pub fn target(&self, target: &ast::Expr<'_>) -> Result<Target, Fault> {
        match target {
            ast::Expr::Var(variable) => Ok(Target::Name(variable.id.into())),
            ast::Expr::GetAttr(get) => Ok(Target::Field(self.expr(&get.expr)?, get.name.into())),
            ast::Expr::List(list) => {
                list.items.iter().map(|item| self.target(item)).collect::<Result<_, _>>().map(Target::Tuple)
            }
            other => Err(Fault::new(
                format!("cannot assign to a {}", other.description()),
                self.span(other.span()),
            )),
        }
    }
}

fn operation(kind: ast::BinOpKind, left: Box<Expr>, right: Box<Expr>) -> Node {
    let compare = |comparison, left, right: Box<Expr>| Node::Compare(left, vec![(comparison, *right)]);
    match kind {
        ast::BinOpKind::Eq => compare(Comparison::Equal, left, right),
        ast::BinOpKind::Ne => compare(Comparison::NotEqual, left, right),
        ast::BinOpKind::Lt => compare(Comparison::Less, left, right),
        ast::BinOpKind::Lte => compare(Comparison::LessOrEqual, left, right),
        ast::BinOpKind::Gt => compare(Comparison::Greater, left, right),
        ast::BinOpKind::Gte => compare(Comparison::GreaterOrEqual, left, right),
        ast::BinOpKind::In => compare(Comparison::In, left, right),
        ast::BinOpKind::ScAnd => Node::And(left, right),
        ast::BinOpKind::ScOr => Node::Or(left, right),
        ast::BinOpKind::Concat => Node::Concat(left, right),
        ast::BinOpKind::Add => Node::Arithmetic(Arithmetic::Add, left, right),
        ast::BinOpKind::Sub => Node::Arithmetic(Arithmetic::Subtract, left, right),
        ast::BinOpKind::Mul => Node::Arithmetic(Arithmetic::Multiply, left, right),
        ast::BinOpKind::Div => Node::Arithmetic(Arithmetic::Divide, left, right),
        ast::BinOpKind::FloorDiv => Node::Arithmetic(Arithmetic::FloorDivide, left, right),
        ast::BinOpKind::Rem => Node::Arithmetic(Arithmetic::Remainder, left, right),
        ast::BinOpKind::Pow => Node::Arithmetic(Arithmetic::Power, left, right),
    }
}

/// Starts an expression at its leftmost operand, where minijinja's span may start a token early or late.
fn widened(mut expr: Expr) -> Expr {
    expr.span.start = match &expr.node {
        Node::Attribute(first, _)
        | Node::Index(first, _)
        | Node::Slice(first, _)
        | Node::Call(first, _)
        | Node::Compare(first, _)
        | Node::Conditional { then: first, .. } => first.span.start,
        Node::Not(inner) if matches!(inner.node, Node::Apply(_) | Node::Compare(..)) => inner.span.start,
        Node::Apply(apply) => apply.input.span.start,
        _ => expr.span.start,
    };
    expr
}
