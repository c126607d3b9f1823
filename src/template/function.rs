//! A filter or a test that is a plain function of values, and the table that holds them.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::Context;
use super::signature::{self, Parameter};
use crate::diagnostic::{Diagnostic, Result};
use crate::names::{CORE, PluginName};
use crate::pycompat::markup;
use crate::scope::TaskScope;
use crate::value::{List, Map, Origin, Text, Undefined, Value};

/// Declared once; the binding of arguments and the book's reference both follow from it.
#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// As in Python, without the input: `width=4, *others, flag=False, **options`.
    pub parameters: &'static str,
    pub summary: &'static str,
    /// The collections in which Ansible has it.
    pub collections: &'static [&'static str],
    /// Whether it moves elements without looking into them, so that some may be undefined.
    is_lenient: bool,
    /// Whether it shows which parts of its input are one object, as YAML's anchors do.
    pub shows_identity: bool,
    /// Whether its result may hold the very lists and dictionaries that it was given.
    pub returns_parts: bool,
    /// Whether safe HTML stays safe through it.
    keeps_markup: bool,
    run: fn(&Call) -> Result<Value>,
}

/// What `undef()` says when it is given no hint.
pub const UNEXPLAINED: &str = "Mandatory variable has not been overridden";

/// Who calls a function.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub scope: &'a TaskScope,
    pub origin: Option<&'a Origin>,
    /// `None` outside a template.
    pub context: Option<&'a Context>,
}

/// The input and the bound arguments of one call.
pub struct Call<'a> {
    /// The function's own name, whichever alias was written.
    pub name: &'static str,
    pub input: Value,
    /// What `*others` took.
    pub others: Vec<Value>,
    /// What `**options` took.
    pub options: Map,
    pub caller: Caller<'a>,
    named: Vec<(&'static str, Value)>,
}

impl Function {
    pub const fn new(
        name: &'static str,
        parameters: &'static str,
        summary: &'static str,
        run: fn(&Call) -> Result<Value>,
    ) -> Self {
        let collections = &[CORE];
        Self {
            name,
            aliases: &[],
            parameters,
            summary,
            collections,
            is_lenient: false,
            shows_identity: false,
            returns_parts: false,
            keeps_markup: false,
            run,
        }
    }

    pub const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn from(self, collections: &'static [&'static str]) -> Self {
        Self { collections, ..self }
    }

    pub const fn lenient(self) -> Self {
        Self { is_lenient: true, ..self }
    }

    pub const fn returning_parts(self) -> Self {
        Self { returns_parts: true, ..self }
    }

    pub const fn keeping_markup(self) -> Self {
        Self { keeps_markup: true, ..self }
    }

    pub const fn showing_identity(self) -> Self {
        Self { shows_identity: true, ..self }
    }

    pub fn call(&self, input: Value, arguments: Vec<Value>, keywords: Map, caller: &Caller) -> Result<Value> {
        for value in [&input].into_iter().chain(&arguments).chain(keywords.values()) {
            if self.is_lenient { present(value) } else { require_defined(value) }?;
        }
        self.apply(input, arguments, keywords, caller).map_err(|mut error| {
            if error.kind != crate::diagnostic::Kind::Undefined {
                error.message = format!("`{}`: {}", self.name, error.message);
            }
            error
        })
    }

    /// `call`, for another function that has checked the values and gives its own name to an error.
    pub fn apply(&self, input: Value, arguments: Vec<Value>, options: Map, caller: &Caller) -> Result<Value> {
        let call =
            Call { name: self.name, input, others: Vec::new(), options, caller: *caller, named: Vec::new() };
        let call = self.bind(call, arguments)?;
        let result = (self.run)(&call)?;
        Ok(if self.keeps_markup && call.input.is_markup() { markup::mark_all(&result) } else { result })
    }

    fn bind<'a>(&self, mut call: Call<'a>, arguments: Vec<Value>) -> Result<Call<'a>> {
        let mut arguments = arguments.into_iter();
        let misuse = |problem: String| {
            Diagnostic::new(problem).hint(format!("it is used as `{}({})`", self.name, self.parameters))
        };
        let parameters = match call.caller.context {
            Some(context) => context.templar().memory().signature(self.parameters),
            None => signature::read(self.parameters),
        };
        call.named.reserve_exact(parameters.len());
        for parameter in parameters.iter() {
            let (name, default) = match parameter {
                Parameter::Named { name, default } => (*name, default),
                Parameter::Others => {
                    call.others.extend(arguments.by_ref());
                    continue;
                }
                _ if arguments.len() > 0 => break,
                _ => continue,
            };
            let value = match (arguments.next(), call.options.take(name)) {
                (Some(_), Some(_)) => return Err(misuse(format!("`{name}` is given twice"))),
                (by_place, by_name) => by_place.or(by_name).or_else(|| default.clone()),
            };
            call.named.push((name, value.ok_or_else(|| misuse(format!("`{name}` is missing")))?));
        }
        if arguments.len() > 0 {
            return Err(misuse("too many arguments".into()));
        }
        match call.options.keys().next().filter(|_| !matches!(parameters.last(), Some(Parameter::Options))) {
            Some(unknown) => Err(misuse(format!("there is no parameter `{unknown}`"))),
            None => Ok(call),
        }
    }
}

impl Call<'_> {
    /// A declared parameter, or its default.
    pub fn get(&self, name: &str) -> &Value {
        let found = self.named.iter().find(|(declared, _)| *declared == name);
        debug_assert!(found.is_some(), "`{name}` is not declared");
        found.map_or(&Value::Null, |(_, value)| value)
    }

    /// A parameter, unless it is `None`.
    pub fn given(&self, name: &str) -> Option<&Value> {
        Some(self.get(name)).filter(|value| !value.is_null())
    }

    /// A parameter that becomes part of the result. If the input is safe HTML, it is escaped.
    pub fn inserted(&self, name: &str) -> Result<Text> {
        let text =
            self.get(name).as_text().ok_or_else(|| mismatch(&format!("`{name}`"), "text", self.get(name)))?;
        Ok(if self.input.is_markup() { markup::escape(text) } else { text.clone() })
    }

    /// The same for any value.
    pub fn fitted(&self, value: &Value) -> Value {
        if self.input.is_markup() { markup::escape_all(value) } else { value.clone() }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_truthy()
    }

    pub fn str(&self, name: &str) -> Result<&str> {
        self.get(name).as_str().ok_or_else(|| mismatch(&format!("`{name}`"), "text", self.get(name)))
    }

    pub fn optional_str(&self, name: &str) -> Result<Option<&str>> {
        self.given(name).map(|_| self.str(name)).transpose()
    }

    pub fn int(&self, name: &str) -> Result<i128> {
        self.get(name).as_int().ok_or_else(|| mismatch(&format!("`{name}`"), "an integer", self.get(name)))
    }

    pub fn optional_int(&self, name: &str) -> Result<Option<i128>> {
        self.given(name).map(|_| self.int(name)).transpose()
    }

    /// A width or a count. Less than nothing is nothing, as for Python's `' ' * n`.
    pub fn size(&self, name: &str) -> Result<usize> {
        within_limit(usize::try_from(self.int(name)?.max(0)).ok())
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.caller.scope.warn(warning.at(self.caller.origin));
    }

    /// Accepts an input or an argument that only an older Ansible did.
    pub fn old_value(&self, what: impl Into<String>, modern: &str) -> Result<()> {
        self.caller.scope.old_usage(self.caller.origin, what, modern)
    }

    /// For a function in which Ansible lets any keyword pass.
    pub fn warn_of_options(&self) {
        for name in self.options.keys() {
            let declared = self.named.iter().map(|(declared, _)| *declared);
            self.warn(
                Diagnostic::new(format!("the argument `{name}` has no effect"))
                    .suggest(&name.to_text(), declared),
            );
        }
    }

    /// The input, which must be text.
    pub fn input_str(&self) -> Result<&str> {
        self.input.as_str().ok_or_else(|| mismatch("the input", "text", &self.input))
    }

    /// The input as Python's `str` has it.
    pub fn text(&self) -> Text {
        self.input.to_text()
    }

    /// What iterating over the input gives.
    pub fn items(&self) -> Result<Vec<Value>> {
        iterate(&self.input)
    }

    pub fn input_map(&self) -> Result<&Map> {
        self.input.as_map().ok_or_else(|| mismatch("the input", "a dictionary", &self.input))
    }
}

/// How many items or characters of padding one call may make.
const MAX_SIZE: usize = 10_000_000;

/// The size of something about to be built. `None` is a size that overflowed.
pub fn within_limit(size: Option<usize>) -> Result<usize> {
    let too_large = || Diagnostic::new(format!("the result would have more than {MAX_SIZE} items"));
    size.filter(|size| *size <= MAX_SIZE).ok_or_else(too_large)
}

/// Names only the type, since the value may be a secret.
pub fn mismatch(what: &str, expected: &str, value: &Value) -> Diagnostic {
    match value {
        Value::Undefined(undefined) => undefined.as_ref().into(),
        _ => Diagnostic::new(format!("{what} must be {expected}, not {}", value.type_name())),
    }
}

pub fn undefined(message: impl Into<String>) -> Value {
    Value::Undefined(Undefined { message: message.into(), ..Undefined::default() }.into())
}

pub fn tuple<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    List { items: items.into_iter().map(Into::into).collect(), origin: None, is_tuple: true }.into()
}

/// Fails if the value itself is undefined.
pub fn present(value: &Value) -> Result<&Value> {
    if let Value::Undefined(undefined) = value { Err(undefined.as_ref().into()) } else { Ok(value) }
}

/// Fails if the value, or anything in it, is undefined.
pub fn require_defined(value: &Value) -> Result<&Value> {
    match value {
        Value::Undefined(undefined) => return Err(undefined.as_ref().into()),
        Value::List(list) => list.iter().try_for_each(|item| require_defined(item).map(drop))?,
        Value::Map(map) => map.values().try_for_each(|item| require_defined(item).map(drop))?,
        _ => {}
    }
    Ok(value)
}

/// What Python's `for` gives: items, keys or characters.
pub fn iterate(value: &Value) -> Result<Vec<Value>> {
    match value {
        Value::List(list) => list.iter().map(|item| present(item).cloned()).collect(),
        Value::Map(map) => Ok(map.keys().cloned().collect()),
        Value::Text(text) => Ok(text.chars().map(|letter| letter.to_string().into()).collect()),
        Value::Bytes(bytes) => Ok(bytes.iter().map(|byte| Value::Int((*byte).into())).collect()),
        other => Err(mismatch("the value", "a list, a dictionary or text", other)),
    }
}

/// Functions in titled groups, found by short or qualified name.
pub struct Table {
    pub groups: &'static [(&'static str, &'static [Function])],
    index: OnceLock<HashMap<&'static str, &'static Function>>,
}

impl Table {
    pub const fn new(groups: &'static [(&'static str, &'static [Function])]) -> Self {
        Self { groups, index: OnceLock::new() }
    }

    pub fn all(&self) -> impl Iterator<Item = &'static Function> + use<> {
        self.groups.iter().flat_map(|(_, functions)| *functions)
    }

    pub fn find(&self, name: &str) -> Option<&'static Function> {
        let names = |function: &'static Function| {
            function.aliases.iter().chain([&function.name]).map(move |name| (*name, function))
        };
        let index = self.index.get_or_init(|| self.all().flat_map(names).collect());
        let name = PluginName::parse(name);
        index.get(name.name).copied().filter(|found| name.reaches(found.collections))
    }
}
