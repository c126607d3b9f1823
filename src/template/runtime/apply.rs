//! Finds and applies filters and tests.

use super::arguments::Arguments;
use super::evaluate::{Evaluator, Run};
use super::item::{Cause, Item, Missing};
use super::lazy::{self, LazyFunction};
use crate::diagnostic::{Diagnostic, Result};
use crate::names::{CORE, PluginName};
use crate::template::function::{Function, require_defined};
use crate::template::syntax::{Apply, Expr, Node, Span, Unit};
use crate::template::{Context, PluginCall, PluginKind, filters, predicates};
use crate::value::Value;

/// Tests that ansible-core 2.18 answered with false for something undefined.
const TYPE_TESTS: [&str; 11] = [
    "boolean", "false", "float", "integer", "mapping", "none", "number", "sameas", "sequence", "string",
    "true",
];

/// Filters and tests that read the clock, the controller's files or random numbers.
const NEED_A_PERMIT: [&str; 17] = [
    "directory",
    "exists",
    "expanduser",
    "file",
    "fileglob",
    "link",
    "link_exists",
    "mount",
    "password_hash",
    "random",
    "realpath",
    "same_file",
    "shuffle",
    "strftime",
    "to_datetime",
    "vault",
    "vaulted_file",
];

/// Jinja's own tests, which were never filters.
const NEVER_FILTERS: [&str; 10] = [
    "boolean",
    "defined",
    "filter",
    "iterable",
    "mapping",
    "none",
    "number",
    "sequence",
    "test",
    "undefined",
];

enum BuiltIn {
    Lazy(&'static LazyFunction),
    Plain(&'static Function),
}

pub fn lazy_functions(kind: PluginKind) -> &'static [LazyFunction] {
    if kind == PluginKind::Filter { lazy::FILTERS } else { lazy::TESTS }
}

fn built_in(kind: PluginKind, name: &str) -> Option<BuiltIn> {
    let lazy = PluginName::parse(name).in_core().and_then(|short| {
        lazy_functions(kind)
            .iter()
            .find(|function| function.name == short || function.aliases.contains(&short))
    });
    let plain = || if kind == PluginKind::Filter { filters::find(name) } else { predicates::find(name) };
    lazy.map(BuiltIn::Lazy).or_else(|| plain().map(BuiltIn::Plain))
}

pub fn is_built_in(kind: PluginKind, name: &str) -> bool {
    built_in(kind, name).is_some()
}

/// Whether a filter of this name is one of Ansible's tests, which could be written so until 2.9.
pub fn is_old_test_filter(name: &str) -> bool {
    !is_built_in(PluginKind::Filter, name)
        && !NEVER_FILTERS.contains(&name)
        && predicates::find(name).is_some()
}

fn exists(kind: PluginKind, name: &str, context: &Context) -> bool {
    is_built_in(kind, name) || context.plugins().has(kind, name, context)
}

pub fn built_in_names(kind: PluginKind) -> Vec<&'static str> {
    let plain = if kind == PluginKind::Filter { &filters::TABLE } else { &predicates::TABLE };
    plain
        .all()
        .map(|function| function.name)
        .chain(lazy_functions(kind).iter().map(|function| function.name))
        .collect()
}

/// Every name and alias of the built-in filters or tests, with the collections that have it.
pub fn built_in_spellings(kind: PluginKind) -> Vec<(&'static str, &'static [&'static str])> {
    let table = if kind == PluginKind::Filter { &filters::TABLE } else { &predicates::TABLE };
    let plain = table.all().map(|function| (function.name, function.aliases, function.collections));
    let lazy = lazy_functions(kind).iter().map(|function| (function.name, function.aliases, &[CORE] as &[_]));
    let spellings = lazy.chain(plain).flat_map(|(name, aliases, collections)| {
        aliases.iter().copied().chain([name]).map(move |name| (name, collections))
    });
    spellings.collect()
}

fn unknown(kind: PluginKind, name: &str, context: &Context) -> Diagnostic {
    if let Some(failure) = context.plugins().load_failure(kind, name) {
        return failure;
    }
    let (other_kind, spelling) =
        if kind == PluginKind::Filter { (PluginKind::Test, "is") } else { (PluginKind::Filter, "|") };
    let error = Diagnostic::new(format!("No {kind} named '{name}'"));
    if is_built_in(other_kind, name) {
        return error.hint(format!("it is a {other_kind}: write `{spelling} {name}`"));
    }
    let (outside, mut names) = (context.plugins().names(kind), built_in_names(kind));
    names.extend(outside.iter().map(String::as_str));
    error.suggest(PluginName::parse(name).name, names)
}

/// Whether an expression is a variable, a member of one or a lookup, and so changes no list when it runs again.
fn only_reads(expr: &Expr) -> bool {
    match &expr.node {
        Node::Name(_) => true,
        Node::Attribute(owner, _) | Node::Index(owner, _) => only_reads(owner),
        Node::Call(callee, _) => matches!(&callee.node, Node::Name(name) if name.as_str() == "lookup"),
        _ => false,
    }
}

impl Run {
    /// Does what Jinja does as it compiles: refuses unknown filters and tests, unless an `if` guards them.
    pub(super) fn admit(&self, unit: &Unit) -> Result<()> {
        for old in &unit.template.old_syntax {
            self.context.old_syntax(&unit.place(old.span), &old.what, &old.modern)?;
        }
        for (kind, name, span) in &unit.template.required_plugins {
            if !is_old_test_filter(name) && !exists(*kind, name, &self.context) {
                return Err(unit.place(*span).locate(unknown(*kind, name, &self.context)));
            }
        }
        Ok(())
    }
}

impl Evaluator<'_> {
    pub fn has_plugin(&self, kind: PluginKind, name: &str) -> bool {
        exists(kind, name, self.context())
    }

    pub fn apply(&mut self, apply: &Apply) -> Result<Item> {
        let input = self.evaluate(&apply.input)?;
        let arguments = self.arguments(&apply.arguments)?;
        if apply.kind == PluginKind::Filter && input.is_none() {
            return self.filter_none(apply, arguments);
        }
        self.invoke(apply.kind, &apply.name, input, arguments, apply.span)
    }

    /// A template that prints nothing gives `None`, which many filters refuse. Until 2.18 it gave text.
    fn filter_none(&mut self, apply: &Apply, arguments: Arguments) -> Result<Item> {
        let result = self.invoke(apply.kind, &apply.name, Item::NONE, arguments.clone(), apply.span)?;
        let has_failed = matches!(&result, Item::Undefined(missing) if missing.failure().is_some());
        if !has_failed || self.context().task_scope().is_older() || !only_reads(&apply.input) {
            return Ok(result);
        }
        let run = Run::new(&self.context().as_older(), self.run.purpose.clone());
        let mut older = Evaluator { run: &run, unit: self.unit, locals: self.locals.clone(), macros: None };
        // If the older way fails too, the filter's own error is the one to show.
        let Ok(input) = older.evaluate(&apply.input) else { return Ok(result) };
        if !input.as_text().is_some_and(|text| text.trim().is_empty()) {
            return Ok(result);
        }
        let what = "a template that prints nothing gives `None`, and counts here as empty text";
        self.context().old_value(
            &self.place(apply.span),
            what,
            "put `| default('', true)` before this filter",
        )?;
        self.invoke(apply.kind, &apply.name, input, arguments, apply.span)
    }

    pub fn invoke(
        &mut self,
        kind: PluginKind,
        name: &str,
        input: Item,
        arguments: Arguments,
        span: Span,
    ) -> Result<Item> {
        let takes_ciphertext =
            matches!(PluginName::parse(name).in_core(), Some("unvault" | "vault_encrypted"));
        let input = if takes_ciphertext { input.or_vault() } else { input };
        if matches!(&input, Item::Undefined(missing) if missing.failure().is_some()) {
            return Ok(input);
        }
        let is_shadowed = self.context().plugins().shadows(kind, name, self.context());
        let result = match if is_shadowed { None } else { built_in(kind, name) } {
            Some(BuiltIn::Lazy(function)) => {
                match self.undefined_result(kind, function.name, &input, &arguments, span) {
                    Some(undefined) if !function.takes_undefined => Ok(undefined),
                    _ => (function.run)(self, input.detached(), arguments.detached(), span),
                }
            }
            Some(BuiltIn::Plain(function)) => self.invoke_plain(kind, function, input, arguments, span),
            None if kind == PluginKind::Filter && !is_shadowed && is_old_test_filter(name) => {
                let modern = format!("write `is {name}` in place of `| {name}`");
                self.context().old_syntax(
                    &self.place(span),
                    format!("the test `{name}` is used as a filter"),
                    modern,
                )?;
                self.invoke(PluginKind::Test, name, input, arguments, span)
            }
            None => self.invoke_outside(kind, name, input, &arguments, span),
        };
        let result = match kind {
            PluginKind::Filter => result.map(|result| self.context().keep_as_text(name, result)),
            _ => result,
        };
        Missing::defer(result.map_err(|error| self.place(span).locate(error)))
    }

    /// What a filter or test gives without running, when something that it needs is undefined.
    fn undefined_result(
        &self,
        kind: PluginKind,
        name: &str,
        input: &Item,
        arguments: &Arguments,
        span: Span,
    ) -> Option<Item> {
        match input {
            Item::Undefined(missing) if kind == PluginKind::Test && TYPE_TESTS.contains(&name) => {
                Some(if missing.is_absent_else() {
                    Item::data(false)
                } else {
                    self.missing(Cause::Tested(missing.clone()), span)
                })
            }
            Item::Undefined(missing) if !missing.is_absent_else() => Some(input.clone()),
            _ => arguments.first_undefined(),
        }
    }

    fn invoke_plain(
        &mut self,
        kind: PluginKind,
        function: &Function,
        input: Item,
        arguments: Arguments,
        span: Span,
    ) -> Result<Item> {
        let input = match &input {
            Item::Undefined(missing) if missing.withheld().is_some() => missing.settle()?,
            _ => input,
        };
        if let Some(undefined) = self.undefined_result(kind, function.name, &input, &arguments, span) {
            return Ok(undefined);
        }
        if NEED_A_PERMIT.contains(&function.name) {
            self.context().task_scope().permit()?;
        }
        match self.shortcut(kind, function, &input, &arguments, span)? {
            Some(result) => Ok(result),
            None => self.call_plain(function, &input, arguments),
        }
    }

    fn invoke_outside(
        &self,
        kind: PluginKind,
        name: &str,
        input: Item,
        arguments: &Arguments,
        span: Span,
    ) -> Result<Item> {
        let (mut values, options) = self.operands(arguments)?;
        values.insert(0, self.operand(&input)?);
        let (context, origin) = (self.context(), self.place(span).origin());
        // An undefined element is an error only if the plugin reads it.
        if let Some(undefined) =
            values.iter().chain(options.values()).find(|it| matches!(it, Value::Undefined(_)))
            && !context.plugins().takes_undefined(kind, name, context)
        {
            require_defined(undefined)?;
        }
        let call = PluginCall {
            kind,
            name,
            arguments: &values,
            options: &options,
            in_loop: false,
            may_fail: false,
            origin: origin.as_ref(),
            context,
        };
        context.plugins().call(&call).unwrap_or_else(|| Err(unknown(kind, name, context))).map(Item::data)
    }
}
