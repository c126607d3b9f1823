//! Conditions: `when`, `until`, `that` and the like.

use super::Context;
use super::context::untrusted;
use super::runtime::{Item, Missing, Piece, Purpose, Resolution, Run, join, resolve};
use super::syntax::{Expr, Form, Unit};
use crate::config::Compat;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Origin, Text, Trust, Value};

impl Context {
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        self.unmet(condition).map(|unmet| unmet.is_none())
    }

    /// Whether one part of a parsed condition holds, such as the left side of an `and`.
    pub fn part_holds(&self, part: &Expr, unit: &Unit) -> Result<bool> {
        Run::new(self, Purpose::Condition).test(part, unit)
    }

    /// The condition, unless it holds. One that is wholly in braces is given as what they came to.
    pub fn unmet(&self, condition: &Value) -> Result<Option<Value>> {
        let (origin, mut asked) = (condition.origin(), None);
        let holds = match condition {
            Value::Bool(holds) => Ok(*holds),
            Value::Text(text) if !text.trim().is_empty() => {
                self.written_condition(text, &mut asked).and_then(|item| self.verdict(&item, origin))
            }
            Value::Null | Value::Text(_) => self.empty_condition(origin),
            other => {
                let what = format!("this condition is a {}, not an expression", other.type_name());
                self.old_condition(origin, what, "write `true` or `false`, or quote the whole expression")
                    .map(|()| other.is_truthy())
            }
        };
        let holds = holds.map_err(|error| error.at(origin))?;
        Ok((!holds).then(|| asked.as_ref().unwrap_or(condition).with_trust(Trust::Data)))
    }

    fn old_condition(&self, origin: Option<&Origin>, what: impl Into<String>, modern: &str) -> Result<()> {
        if self.templar().allows_any_condition {
            return self.task_scope().old_syntax(origin, what, modern);
        }
        self.task_scope().old_usage(origin, what, modern)
    }

    fn empty_condition(&self, origin: Option<&Origin>) -> Result<bool> {
        self.old_condition(origin, "Empty conditional expression, which counts as true", "remove it")
            .map(|()| true)
    }

    /// Braces that gave empty text were false until 2.18, unlike a condition that is written empty.
    fn emptied_condition(&self, origin: Option<&Origin>) -> Result<bool> {
        if self.templar().allows_any_condition && !self.task_scope().is_older() {
            return self.empty_condition(origin);
        }
        let what = "the braces of this condition give empty text, which counts as false";
        self.old_condition(origin, what, "drop the braces, and add `| length > 0`").map(|()| false)
    }

    fn written_condition(&self, text: &Text, asked: &mut Option<Value>) -> Result<Item> {
        let text = if text.trim().len() == text.len() { text.clone() } else { text.derive(text.trim()) };
        if !text.is_template() || self.templar().parse(&text, Form::Expression).is_ok() {
            return self.evaluate(&text, Purpose::Condition);
        }
        let mut pieces = self.pieces(&text, &self.templar().parse(&text, Form::Inline)?, Purpose::Value)?;
        if pieces.len() > 1 || pieces.iter().any(|piece| piece.is_text) {
            return self.spliced_condition(&text, &pieces);
        }
        // A condition that is wholly in braces may give another one.
        let item = join(std::mem::take(&mut pieces), self)?;
        *asked = item.as_scalar().cloned();
        match item.as_text() {
            Some(inner) if inner.trim().is_empty() => self.emptied_condition(text.origin()).map(Item::data),
            Some(inner) if !inner.is_trusted() => Err(untrusted(text.origin())),
            Some(inner) => self.evaluate(inner, Purpose::Condition),
            None => {
                let message = "A condition should not be surrounded by templating delimiters.";
                self.task_scope().deprecate(message, "2.23", text.origin());
                Ok(item)
            }
        }
    }

    /// `{{ count }} > 2`: older releases rendered the braces and evaluated the resulting text.
    fn spliced_condition(&self, text: &Text, pieces: &[Piece]) -> Result<Item> {
        self.old_condition(
            text.origin(),
            "a condition has `{{ }}` or `{% %}` inside it",
            "write it as one expression, without braces",
        )?;
        let spliced = self.splice(text, pieces)?;
        if spliced.trim().is_empty() {
            return Ok(Item::data(false));
        }
        self.evaluate(&spliced, Purpose::Value)
    }

    fn splice(&self, text: &Text, pieces: &[Piece]) -> Result<Text> {
        let mut spliced = String::new();
        for piece in pieces {
            let value = resolve(&piece.item, Resolution::Result, self)?;
            if !piece.is_text && !is_authors(&value) {
                return Err(untrusted(text.origin()));
            }
            spliced += &value.to_text();
        }
        Ok(text.derive(spliced))
    }

    /// As `inspect`, for an expression with braces inside it, such as `hostvars['{{ name }}'].port`.
    /// The braces count as they do in a condition, so no host's text is evaluated.
    pub fn inspect_spliced(&self, text: &Text) -> Result<Value> {
        let old = || {
            let (what, modern) = ("an expression has `{{ }}` inside it", "write it without braces");
            self.task_scope().old_usage(text.origin(), what, modern)
        };
        if self.templar().parse(text, Form::Expression).is_ok() {
            old()?;
            let item = Missing::defer(self.evaluate(text, Purpose::Condition))?;
            return resolve(&item, Resolution::Inspection, self).map_err(|error| error.at(text.origin()));
        }
        let pieces = self.pieces(text, &self.templar().parse(text, Form::Inline)?, Purpose::Value)?;
        let spliced = self.splice(text, &pieces)?;
        old().and_then(|()| self.inspect(&spliced))
    }

    fn verdict(&self, item: &Item, origin: Option<&Origin>) -> Result<bool> {
        let item = item.clone().defined()?;
        let is_careful =
            self.task_scope().compat() == Compat::Current && !self.templar().allows_any_condition;
        match item.as_scalar() {
            Some(Value::Bool(holds)) => return Ok(*holds),
            Some(text @ Value::Text(_)) if text.to_switch() == Some(false) && is_careful => {
                let error = Diagnostic::new(format!(
                    "the condition gives the text {text:?}, which would count as true"
                ));
                let error = text
                    .origin()
                    .into_iter()
                    .fold(error, |error, set_at| error.note("the text was set here", set_at));
                return Err(error.hint("add `| bool`"));
            }
            _ => {}
        }
        let modern = match item.type_name() {
            "str" => "add `| bool` for a switch, or `| length > 0` for any text",
            "list" | "dict" => "add `| length > 0`",
            "int" | "float" => "compare it, as in `!= 0`",
            _ => "add `is truthy`",
        };
        self.old_condition(
            origin,
            "conditionals must have a boolean result, and this one counts by its truth",
            modern,
        )?;
        item.is_truthy()
    }
}

/// Whether all the text in a value is trusted, so that it may become part of an expression.
fn is_authors(value: &Value) -> bool {
    match value {
        Value::Text(text) => text.is_trusted(),
        Value::List(list) => list.iter().all(is_authors),
        Value::Map(map) => map.iter().all(|(key, value)| is_authors(key) && is_authors(value)),
        other => other.is_null() || other.as_float().is_some(),
    }
}
