//! Prints a template's statements back as a program for minijinja.
//!
//! Each expression becomes one call, `step(number, variables...)`, which evaluates it by Python's rules.
//! minijinja is left with control flow, scopes, macros and inheritance.

use std::sync::Arc;

use minijinja::machinery::ast::{self, Stmt};

use super::lower::Lowering;
use super::tree::{Argument, Expr, Node, Passing, Target};
use super::{Action, Dialect, Fault, Signature, Span, Step};
use crate::value::Text;

/// What the program puts before the template's own names, apart for templates that are denied the context.
pub const PREFIXES: [&str; 2] = ["v_", "i_"];

pub struct Rewrite<'a> {
    pub lowering: Lowering<'a>,
    pub dialect: &'a Dialect,
    pub isolated: bool,
    /// Whether backslashes stay as written between `{{` and `}}`.
    pub verbatim_output: bool,
    pub steps: Vec<Step>,
    /// How many `if` statements enclose the current one.
    pub guards: usize,
    pub temporaries: usize,
    /// The names under which files have been imported.
    pub modules: Vec<Text>,
}

type Program = Result<String, Fault>;

impl Rewrite<'_> {
    pub fn body(&mut self, statements: &[Stmt<'_>]) -> Program {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt<'_>) -> Program {
        match statement {
            Stmt::Template(template) => self.body(&template.children),
            Stmt::EmitRaw(raw) => Ok(self.text(self.lowering.span(raw.span()))),
            Stmt::EmitExpr(emit) => self.output(&emit.expr),
            Stmt::IfCond(choice) => self.choice(choice),
            Stmt::ForLoop(each) => self.for_loop(each),
            Stmt::Set(set) => self.set(&set.target, &set.expr),
            Stmt::SetBlock(set) => self.set_block(set),
            Stmt::FilterBlock(block) => self.filter_block(block),
            Stmt::WithBlock(with) => self.with_block(with),
            // Ansible's native output never escapes.
            Stmt::AutoEscape(block) => self.body(&block.body),
            Stmt::Macro(definition) => self.definition(definition, &definition.name.into()),
            Stmt::CallBlock(block) => self.call_block(block),
            Stmt::Block(block) => self.block(block),
            Stmt::Extends(extends) => {
                self.load(&extends.name, false, false).map(|parent| format!("{{% extends {parent} %}}"))
            }
            Stmt::Include(include) => self.include(include),
            Stmt::Import(import) => self.import(import),
            Stmt::FromImport(import) => self.import_names(import),
            Stmt::Do(call) => self.do_statement(call),
            Stmt::Break(tag) => self.loop_control("break", self.lowering.span(tag.span())),
            Stmt::Continue(tag) => self.loop_control("continue", self.lowering.span(tag.span())),
        }
    }

    /// Adds a step and gives the call that runs it.
    fn step(&mut self, action: Action, expr: Expr) -> String {
        let mut step = Step { action, expr, names: Vec::new(), guarded: self.guards > 0 };
        let mut names = Vec::new();
        for part in step.expressions().into_iter().flat_map(Expr::walk) {
            match &part.node {
                Node::Name(name) if !names.contains(name) => names.push(name.clone()),
                _ => {}
            }
        }
        let arguments: Vec<_> = names.iter().map(|name| self.spell(name)).collect();
        step.names = names;
        self.steps.push(step);
        format!("step({},{})", self.steps.len() - 1, arguments.join(","))
    }

    fn spell(&self, name: &str) -> String {
        let [shared, apart] = PREFIXES;
        name.strip_prefix('#')
            .map_or_else(|| format!("{}{name}", if self.isolated { apart } else { shared }), str::to_owned)
    }

    fn temporary(&mut self) -> Text {
        self.temporaries += 1;
        format!("#t{}", self.temporaries).into()
    }

    fn mentions(&self, since: usize, wanted: &str) -> bool {
        self.steps.iter().skip(since).flat_map(|step| &step.names).any(|name| name.as_str() == wanted)
    }

    /// Whether text follows `{% raw %}` and a newline, which minijinja trims and Jinja keeps.
    fn lost_raw_newline(&self, text: Span) -> bool {
        let (open, close) = &self.dialect.delimiters.block;
        let before = self.lowering.written(Span { start: 0, end: text.start });
        let tag = before.strip_suffix('\n').and_then(|before| before.strip_suffix(close.as_str()));
        let head = tag.and_then(|tag| tag.trim_end().strip_suffix("raw"));
        head.is_some_and(|head| head.trim_end().trim_end_matches(['-', '+']).ends_with(open.as_str()))
    }

    fn text(&mut self, mut span: Span) -> String {
        span.start -= usize::from(self.lost_raw_newline(span));
        let text = self.lowering.written(span).replace('\n', self.lowering.newline);
        format!("{{{{ {} }}}}", self.step(Action::Text, Expr { node: Node::Const(text.into()), span }))
    }

    fn output(&mut self, expr: &ast::Expr<'_>) -> Program {
        let expr = Lowering { verbatim: self.verbatim_output, ..self.lowering }.expr(expr)?;
        Ok(self.emit(expr))
    }

    fn emit(&mut self, expr: Expr) -> String {
        format!("{{{{ {} }}}}", self.step(Action::Emit, expr))
    }

    fn choice(&mut self, choice: &ast::IfCond<'_>) -> Program {
        self.guards += 1;
        let mut program = String::new();
        let (mut branch, mut keyword) = (choice, "if");
        loop {
            let test = self.step(Action::Test, self.lowering.expr(&branch.expr)?);
            program += &format!("{{% {keyword} {test} %}}{}", self.body(&branch.true_body)?);
            let [Stmt::IfCond(next)] = branch.false_body.as_slice() else { break };
            (branch, keyword) = (next, "elif");
        }
        program += &format!("{{% else %}}{}{{% endif %}}", self.body(&branch.false_body)?);
        self.guards -= 1;
        Ok(program)
    }

    fn assign(&mut self, target: Target, value: Expr) -> String {
        let names: Vec<_> = target.names().into_iter().map(|name| self.spell(name)).collect();
        let left = match names.as_slice() {
            [] => "value".to_owned(),
            [name] => name.clone(),
            several => format!("({})", several.join(",")),
        };
        // In one statement, minijinja would leave the outer `n` of `set n = n + 1` out of a macro's closure.
        format!("{{% set value = {} %}}{{% set {left} = value %}}", self.step(Action::Bind(target), value))
    }

    fn set(&mut self, target: &ast::Expr<'_>, value: &ast::Expr<'_>) -> Program {
        Ok(self.assign(self.lowering.target(target)?, self.lowering.expr(value)?))
    }

    /// A program that captures a body, and the expression that passes it through its filters.
    fn capture(
        &mut self,
        body: &[Stmt<'_>],
        filters: Option<&ast::Expr<'_>>,
    ) -> Result<(String, Expr), Fault> {
        let output = self.temporary();
        let program = format!("{{% set {} %}}{}{{% endset %}}", self.spell(&output), self.body(body)?);
        let value = match filters {
            Some(filters) => Lowering { block_output: &output, ..self.lowering }.expr(filters)?,
            None => name(&output, Span::default()),
        };
        Ok((program, value))
    }

    fn set_block(&mut self, set: &ast::SetBlock<'_>) -> Program {
        let (program, value) = self.capture(&set.body, set.filter.as_ref())?;
        Ok(program + &self.assign(self.lowering.target(&set.target)?, value))
    }

    fn filter_block(&mut self, block: &ast::FilterBlock<'_>) -> Program {
        let (program, value) = self.capture(&block.body, Some(&block.filter))?;
        Ok(program + &self.emit(value))
    }

    fn with_block(&mut self, with: &ast::WithBlock<'_>) -> Program {
        // Every value is computed before any of the names is bound.
        let (mut values, mut bindings) = (String::new(), String::new());
        for (target, value) in &with.assignments {
            let (held, value) = (self.temporary(), self.lowering.expr(value)?);
            bindings += &self.assign(self.lowering.target(target)?, name(&held, value.span));
            values += &self.assign(Target::Name(held), value);
        }
        Ok(format!("{{% with %}}{values}{bindings}{}{{% endwith %}}", self.body(&with.body)?))
    }

    fn for_loop(&mut self, each: &ast::ForLoop<'_>) -> Program {
        let items = self.lowering.expr(&each.iter)?;
        let (span, first_step) = (items.span, self.steps.len());
        let mut body = self.body(&each.body)?;
        let counts = self.mentions(first_step, "loop");
        let otherwise = self.body(&each.else_body)?;
        let mut filter = each.filter_expr.as_ref().map(|filter| self.lowering.expr(filter)).transpose()?;
        // Unless the passes have to be counted first, the filter sees what earlier passes did.
        if let Some(filter) = filter.take_if(|_| !counts && otherwise.is_empty()) {
            body = format!("{{% if {} %}}{body}{{% endif %}}", self.step(Action::Test, filter));
        }
        let pass = if counts { "loop".into() } else { self.temporary() };
        let current = Expr { node: Node::Attribute(Box::new(name(&pass, span)), "#item".into()), span };
        let bind = self.assign(self.lowering.target(&each.target)?, current);
        let (target, pass) = (self.lowering.target(&each.target)?, self.spell(&pass));
        let repeat = |passes: String| {
            format!(
                "{{% for {pass} in {passes} %}}{bind}{body}{{% else %}}{{% with %}}{otherwise}{{% endwith %}}{{% endfor %}}"
            )
        };
        let filter = filter.map(Box::new);
        if !each.recursive {
            return Ok(repeat(self.step(Action::Iterate { target, filter, recursion: None }, items)));
        }
        // A recursive loop is a macro that is handed itself, for `loop(...)` to call.
        let function = self.temporary();
        let recursion = Some(Box::new([name("#again", span), name("#depth", span)]));
        let passes = self.step(Action::Iterate { target, filter, recursion }, name("#items", span));
        let (function, items) =
            (self.spell(&function), self.step(Action::Bind(Target::Name(function.clone())), items));
        Ok(format!(
            "{{% macro {function}(items, again, depth) %}}{}{{% endmacro %}}{{{{ {function}({items}, {function}, 0) }}}}",
            repeat(passes)
        ))
    }

    /// A macro keeps only the outer names that it mentions, and a file that it includes may use any.
    fn closure_for_includes(&self, first_step: usize) -> String {
        let (outer, own) = self.steps.split_at(first_step);
        if !own.iter().any(|step| matches!(step.action, Action::Load { isolated: false, .. })) {
            return String::new();
        }
        let bound = outer.iter().flat_map(|step| match &step.action {
            Action::Bind(target) => target.names().into_iter().cloned().collect(),
            Action::Define(signature) => vec![signature.name.clone()],
            _ => Vec::new(),
        });
        let names = bound.chain(self.modules.iter().cloned());
        names.map(|name| format!("{{% if {} is undefined %}}{{% endif %}}", self.spell(&name))).collect()
    }

    /// Defines a macro under the name `target`.
    fn definition(&mut self, definition: &ast::Spanned<ast::Macro<'_>>, target: &Text) -> Program {
        let span = self.lowering.span(definition.span());
        let mut parameters = Vec::new();
        for parameter in &definition.args {
            parameters.extend(self.lowering.target(parameter)?.names().into_iter().cloned());
        }
        let (first_step, required) =
            (self.steps.len(), parameters.len().saturating_sub(definition.defaults.len()));
        let mut body = String::new();
        for (parameter, default) in parameters.iter().skip(required).zip(&definition.defaults) {
            let assign = self.assign(Target::Name(parameter.clone()), self.lowering.expr(default)?);
            body += &format!("{{% if {} is undefined %}}{assign}{{% endif %}}", self.spell(parameter));
        }
        body += &self.body(&definition.body)?;
        body.insert_str(0, &self.closure_for_includes(first_step));
        let is_implicit =
            |special: &&str| self.mentions(first_step, special) && !parameters.contains(&(*special).into());
        let implicit: Vec<_> = ["varargs", "kwargs", "caller"].into_iter().filter(is_implicit).collect();
        let all: Vec<_> = parameters
            .iter()
            .map(Text::as_str)
            .chain(implicit.iter().copied())
            .map(|name| self.spell(name))
            .collect();

        let function = self.temporary();
        let signature = Signature { name: definition.name.into(), parameters, required, implicit };
        let wrap = self.step(Action::Define(Arc::new(signature)), name(&function, span));
        let (function, target) = (self.spell(&function), self.spell(target));
        Ok(format!(
            "{{% macro {function}({}) %}}{body}{{% endmacro %}}{{% set {target} = {wrap} %}}",
            all.join(",")
        ))
    }

    fn call_block(&mut self, block: &ast::CallBlock<'_>) -> Program {
        let (caller, span) = (self.temporary(), self.lowering.span(block.call_expr_span));
        let definition = self.definition(&block.macro_decl, &caller)?;
        let mut node = self.lowering.call(&block.call)?;
        if let Node::Call(_, arguments) = &mut node {
            arguments
                .push(Argument { passing: Passing::Keyword("caller".into()), value: name(&caller, span) });
        }
        Ok(definition + &self.emit(Expr { node, span }))
    }

    fn block(&mut self, block: &ast::Block<'_>) -> Program {
        let (modifier, body) =
            if block.required { ("required", String::new()) } else { ("", self.body(&block.body)?) };
        Ok(format!("{{% block {} {modifier} %}}{body}{{% endblock %}}", block.name))
    }

    fn load(&mut self, file: &ast::Expr<'_>, optional: bool, isolate: bool) -> Program {
        Ok(self
            .step(Action::Load { optional, isolated: isolate || self.isolated }, self.lowering.expr(file)?))
    }

    /// Whether a statement ends in `with context` or `without context`, which minijinja's tree leaves out.
    fn has_context_marker(&self, span: minijinja::machinery::Span, marker: &str) -> bool {
        self.lowering
            .written(self.lowering.span(span))
            .split_whitespace()
            .rev()
            .take(2)
            .eq(["context", marker])
    }

    fn include(&mut self, include: &ast::Spanned<ast::Include<'_>>) -> Program {
        let file = self.load(
            &include.name,
            include.ignore_missing,
            self.has_context_marker(include.span(), "without"),
        )?;
        Ok(format!("{{% with %}}{{% include {file} %}}{{% endwith %}}"))
    }

    /// Imports a file under the name `target`.
    fn module(&mut self, file: &ast::Expr<'_>, span: minijinja::machinery::Span, target: &Text) -> Program {
        let file = self.load(file, false, !self.has_context_marker(span, "with"))?;
        let exports = self.temporary();
        self.modules.push(target.clone());
        let wrap = self.step(Action::Import, name(&exports, self.lowering.span(span)));
        Ok(format!(
            "{{% import {file} as {} %}}{{% set {} = {wrap} %}}",
            self.spell(&exports),
            self.spell(target)
        ))
    }

    fn import(&mut self, import: &ast::Spanned<ast::Import<'_>>) -> Program {
        let Target::Name(target) = self.lowering.target(&import.name)? else {
            return Err(Fault::new("`import ... as` needs a name", self.lowering.span(import.span())));
        };
        self.module(&import.expr, import.span(), &target)
    }

    fn import_names(&mut self, import: &ast::Spanned<ast::FromImport<'_>>) -> Program {
        let module = self.temporary();
        let mut program = self.module(&import.expr, import.span(), &module)?;
        for (export, alias) in &import.names {
            let span = self.lowering.span(export.span());
            let node = Node::Attribute(Box::new(name(&module, span)), self.lowering.written(span).into());
            program +=
                &self.assign(self.lowering.target(alias.as_ref().unwrap_or(export))?, Expr { node, span });
        }
        Ok(program)
    }

    fn do_statement(&mut self, statement: &ast::Spanned<ast::Do<'_>>) -> Program {
        let span = self.lowering.span(statement.span());
        if !self.dialect.extensions.do_statement {
            let hint = "write `{% set _ = ... %}`, or add `jinja2.ext.do` to `jinja2_extensions`".to_owned();
            return Err(Fault { hint: Some(hint), ..Fault::new("unknown statement `do`", span) });
        }
        let (unused, node) = (self.temporary(), self.lowering.call(&statement.call)?);
        Ok(self.assign(Target::Name(unused), Expr { node, span }))
    }

    fn loop_control(&self, keyword: &str, span: Span) -> Program {
        if !self.dialect.extensions.loop_controls {
            let hint = "filter the loop with `if`, or add `jinja2.ext.loopcontrols` to `jinja2_extensions`"
                .to_owned();
            return Err(Fault {
                hint: Some(hint),
                ..Fault::new(format!("unknown statement `{keyword}`"), span)
            });
        }
        Ok(format!("{{% {keyword} %}}"))
    }
}

fn name(name: &str, span: Span) -> Expr {
    Expr { node: Node::Name(name.into()), span }
}
