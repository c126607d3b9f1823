//! Calls of functions, methods and macros.

use std::sync::atomic::Ordering;

use super::arguments::Arguments;
use super::evaluate::Evaluator;
use super::item::{Cause, Item, Loop, Mapping, Missing, Object, Sequence};
use super::machine::wrap;
use super::resolve::{Lender, Resolution, resolve};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Caller, Function};
use crate::template::syntax::{Argument, Expr, Signature, Span};
use crate::value::{Map, Value};

impl Evaluator<'_> {
    pub fn call_expression(&mut self, callee: &Expr, arguments: &[Argument], span: Span) -> Result<Item> {
        let callee = self.evaluate(callee)?;
        let arguments = self.arguments(arguments)?;
        let result = self.call(&callee, arguments.detached(), span).map(Item::detached);
        Missing::defer(result.map_err(|error| self.place(span).locate(error)))
    }

    fn call(&mut self, callee: &Item, arguments: Arguments, span: Span) -> Result<Item> {
        match (callee.as_object(), arguments.first_undefined()) {
            _ if callee.is_undefined() => Ok(callee.clone()),
            (Some(Object::Macro(signature, function)), _) => {
                self.call_macro(signature, function, arguments, span)
            }
            (Some(Object::Global(name)), _) => self.call_global(name, arguments, span),
            (_, Some(undefined)) => Ok(undefined),
            (Some(Object::Method(owner, name)), _) => self.call_method(owner, name, arguments, span),
            (Some(Object::Pass(whole, _)), _) => self.recurse(whole, arguments),
            (Some(Object::Joiner(separator, used)), _) => {
                Ok(if used.swap(true, Ordering::Relaxed) { separator.clone() } else { Item::data("") })
            }
            _ => Err(Diagnostic::new(format!("'{}' object is not callable", callee.type_name()))),
        }
    }

    /// The arguments as values, with undefined elements left in place.
    pub fn operands(&self, arguments: &Arguments) -> Result<(Vec<Value>, Map)> {
        let positional = arguments.positional.iter().map(|item| self.operand(item)).collect::<Result<_>>()?;
        let keywords = arguments
            .keywords
            .iter()
            .map(|(name, item)| Ok((name, self.operand(item)?)))
            .collect::<Result<_>>()?;
        Ok((positional, keywords))
    }

    /// Calls a filter, a test or a method that works on finished values.
    pub fn call_plain(&self, function: &Function, input: &Item, arguments: Arguments) -> Result<Item> {
        // In a lone expression nothing is left to see a change, so the dearer way is not needed.
        if !function.returns_parts || self.unit.template.steps.len() == 1 {
            return self.call_on_copies(function, input, &arguments).map(Item::data);
        }
        let (mut lender, arguments) = (Lender::new(self.context()), arguments.detached());
        let input = lender.lend(&input.clone().detached())?;
        let positional = arguments.positional.iter().map(|item| lender.lend(item)).collect::<Result<_>>()?;
        let keywords = arguments.keywords.iter().map(|(name, item)| Ok((name, lender.lend(item)?)));
        let keywords = keywords.collect::<Result<_>>()?;
        lender.take_back(&function.call(input, positional, keywords, &self.caller())?)
    }

    /// `call_plain`, where no part of the result is the same object as a part of the input.
    pub fn call_on_copies(&self, function: &Function, input: &Item, arguments: &Arguments) -> Result<Value> {
        let (positional, keywords) = self.operands(arguments)?;
        let resolution = if function.shows_identity { Resolution::Dump } else { Resolution::Operand };
        function.call(resolve(input, resolution, self.context())?, positional, keywords, &self.caller())
    }

    fn caller(&self) -> Caller<'_> {
        Caller {
            scope: self.context().task_scope(),
            origin: self.unit.origin.as_ref(),
            context: Some(self.context()),
        }
    }

    fn call_macro(
        &mut self,
        signature: &Signature,
        function: &minijinja::Value,
        mut arguments: Arguments,
        span: Span,
    ) -> Result<Item> {
        let absent = |name: &str| wrap(self.missing(Cause::Variable(name.into()), span));
        let mut passed = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            // The macro's own program fills in a default where it gets nothing.
            let nothing =
                || if index < signature.required { absent(parameter) } else { minijinja::Value::UNDEFINED };
            passed.push(arguments.shift().or_else(|| arguments.take(parameter)).map_or_else(nothing, wrap));
        }
        let caller = signature.implicit.contains(&"caller").then(|| arguments.take("caller")).flatten();
        for special in &signature.implicit {
            passed.push(match *special {
                "varargs" => wrap(Sequence::tuple(std::mem::take(&mut arguments.positional))?),
                "kwargs" => wrap(Mapping::build(
                    arguments.keywords.drain(..).map(|(name, item)| (name.into(), item)).collect(),
                    false,
                )?),
                _ => caller.clone().map_or_else(|| absent("caller"), wrap),
            });
        }
        let name = &signature.name;
        match arguments.keywords.first() {
            Some((keyword, _)) => {
                Err(Diagnostic::new(format!("macro `{name}` takes no argument `{keyword}`")))
            }
            None if !arguments.is_empty() => Err(Diagnostic::new(format!(
                "macro `{name}` takes at most {} arguments",
                signature.parameters.len()
            ))),
            None => self.enter(function, &passed),
        }
    }

    fn recurse(&mut self, whole: &Loop, arguments: Arguments) -> Result<Item> {
        let again = whole
            .again
            .as_ref()
            .ok_or_else(|| Diagnostic::new("`loop(...)` needs a loop that is marked `recursive`"))?;
        let ([items], []) = arguments.bind("loop", ["items"], [])?;
        self.enter(again, &[wrap(items), again.clone(), (whole.depth + 1).into()])
    }

    fn enter(&mut self, function: &minijinja::Value, arguments: &[minijinja::Value]) -> Result<Item> {
        match &mut self.macros {
            Some(call) => call(function, arguments),
            None => {
                Err(Diagnostic::new("a macro can only be called by the template that defines or imports it"))
            }
        }
    }
}
