//! Rendering in a scope.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::limits::Rendering;
use super::runtime::{Item, Missing, Piece, Purpose, Resolution, Run, join, resolve};
use super::scope::{Layered, Within};
use super::syntax::{Form, Place, Unit};
use super::{PluginCall, PluginKind, Plugins, Scope, Site, Templar};
use crate::config::{Compat, Loader};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::PluginName;
use crate::scope::TaskScope;
use crate::value::{Map, Origin, Text, Value, to_text};

/// A scope to render in. It remembers each variable that it has read, so make a new one when they change.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    templar: Arc<Templar>,
    scope: Arc<dyn Scope>,
    /// What variables' templates gave, where they would give it again.
    rendered: Mutex<HashMap<Text, Value>>,
}

impl Context {
    pub(super) fn new(templar: Arc<Templar>, scope: Arc<dyn Scope>) -> Self {
        Self(Arc::new(Shared { templar, scope, rendered: Mutex::default() }))
    }

    /// Renders every template in a value. Entries that give `omit` are dropped.
    pub fn render(&self, value: &Value) -> Result<Value> {
        match value {
            Value::Text(text) if text.is_template() => self.argument_template(text),
            _ => resolve(&Item::stored(value, Some(self))?, Resolution::Argument, self)
                .map_err(|error| error.at(value.origin())),
        }
    }

    /// A variable, fully rendered, or `None` if there is none of that name.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        Item::variable(name, self)?.map(|item| resolve(&item, Resolution::Result, self)).transpose()
    }

    /// Like `variable`, but whatever is undefined in it is left in place.
    pub fn partial_variable(&self, name: &str) -> Result<Option<Value>> {
        match self.whole_variable(name)? {
            // 2.18 did not tell such a variable from one that is not set.
            Some(Item::Undefined(missing)) if self.task_scope().is_older() && missing.failure().is_none() => {
                Ok(None)
            }
            found => found.map(|item| resolve(&item, Resolution::Operand, self)).transpose(),
        }
    }

    /// Evaluates an expression that is written without braces.
    pub fn expression(&self, text: &Text) -> Result<Value> {
        resolve(&self.evaluate(text, Purpose::Value)?, Resolution::Result, self)
            .map_err(|error| error.at(text.origin()))
    }

    /// Like `expression`, but whatever is undefined is left in place.
    pub fn inspect(&self, text: &Text) -> Result<Value> {
        let item = if self.task_scope().is_older() && text.is_trusted() {
            self.output(text, &self.templar().parse(text, Form::Expression)?, Purpose::Value)
        } else {
            self.evaluate(text, Purpose::Value)
        };
        let item = Missing::defer(item)?;
        resolve(&item, Resolution::Inspection, self).map_err(|error| error.at(text.origin()))
    }

    /// As `render`, for what a task loops over.
    pub fn render_items(&self, written: &Value) -> Result<Value> {
        if !self.task_scope().is_older() {
            return self.render(written);
        }
        resolve(&Item::stored(written, Some(self))?, Resolution::Items, self)
            .map_err(|error| error.at(written.origin()))
    }

    /// The items of a `with_*` loop, from its value as written.
    pub fn lookup(&self, name: &str, written: &Value) -> Result<Vec<Value>> {
        let terms = match PluginName::parse(name).in_core() {
            Some("first_found") => {
                resolve(&Item::stored(written, Some(self))?, Resolution::Inspection, self)?
            }
            _ => self.render_items(written)?,
        };
        let found = self.call_lookup(&PluginCall {
            kind: PluginKind::Lookup,
            name,
            arguments: terms.as_list().unwrap_or(std::slice::from_ref(&terms)),
            options: &Map::new(),
            in_loop: true,
            may_fail: false,
            origin: written.origin(),
            context: self,
        });
        let items = found.and_then(|found| resolve(&Item::data(found), Resolution::Items, self));
        Ok(items.map_err(|error| error.at(written.origin()))?.one_or_many().to_vec())
    }

    pub fn with_variables(&self, variables: Map) -> Self {
        self.templar().context(Arc::new(Layered { top: variables, below: Arc::clone(self.scope()) }))
    }

    /// Renders a value ahead of its turn, with no effect and no warning. `None` if that cannot be done.
    pub fn foresee(&self, value: &Value) -> Option<Value> {
        let scope = self.task_scope().early();
        let early = self.templar().context(Within::over(Arc::clone(self.scope()), &scope));
        let rendered = early.render(value).ok()?;
        (!scope.is_deferred()).then_some(rendered)
    }

    pub fn scope(&self) -> &Arc<dyn Scope> {
        &self.0.scope
    }

    pub fn site(&self) -> &Site {
        self.0.scope.site()
    }

    pub fn templar(&self) -> &Arc<Templar> {
        &self.0.templar
    }

    pub fn task_scope(&self) -> &TaskScope {
        self.site().scope.as_ref().unwrap_or(&self.0.templar.scope)
    }

    pub fn loader(&self) -> &Arc<Loader> {
        &self.0.templar.loader
    }

    pub(super) fn plugins(&self) -> &dyn Plugins {
        &*self.0.templar.plugins
    }

    /// The only way from text to an expression's value.
    pub(super) fn evaluate(&self, text: &Text, purpose: Purpose) -> Result<Item> {
        if !text.is_trusted() {
            return Err(untrusted(text.origin()));
        }
        join(self.pieces(text, &self.templar().parse(text, Form::Expression)?, purpose)?, self)
    }

    pub(super) fn pieces(&self, text: &Text, unit: &Unit, purpose: Purpose) -> Result<Vec<Piece>> {
        let _rendering = Rendering::begin(Arc::as_ptr(&self.0).addr(), text)?;
        Run::new(self, purpose).render(unit)
    }

    /// A template's result, with the final newlines that Jinja takes off put back.
    pub(super) fn output(&self, text: &Text, unit: &Unit, purpose: Purpose) -> Result<Item> {
        let pieces = self.pieces(text, unit, purpose)?;
        let item =
            if self.task_scope().is_older() { self.older_output(pieces, unit) } else { join(pieces, self) };
        let item = item.map_err(|error| error.at(text.origin()))?;
        let Some(output) = item.as_text() else { return Ok(item) };
        let final_newlines = |text: &str| text.bytes().rev().take_while(|byte| *byte == b'\n').count();
        let output = match final_newlines(text).saturating_sub(final_newlines(output)) {
            0 => output.clone(),
            missing => format!("{output}{}", unit.template.dialect.newline.repeat(missing)).into(),
        };
        Ok(Item::data(if output.origin().is_none() { output.at(unit.origin.clone()) } else { output }))
    }

    /// A template in a task's own arguments or keywords.
    pub(super) fn argument_template(&self, text: &Text) -> Result<Value> {
        let unit = self.templar().parse(text, Form::Inline)?;
        let item = self.output(text, &unit, Purpose::Value)?;
        self.warn_of_older_value(&item, &unit, false);
        resolve(&item, Resolution::Result, self).map_err(|error| error.at(text.origin()))
    }

    /// A template in a variable.
    pub(super) fn variable_template(&self, text: &Text) -> Result<Item> {
        if let Some(known) = self.0.rendered.lock().get(text) {
            return Ok(Item::data(known));
        }
        let unit = match self.templar().parse(text, Form::Inline) {
            Ok(unit) => unit,
            Err(error) => return Ok(Missing::failed(error)),
        };
        let (output, is_stable) =
            self.task_scope().is_repeatable(|| self.output(text, &unit, Purpose::Value));
        let item = Missing::defer(output)?;
        self.warn_of_older_value(&item, &unit, true);
        if let Some(value) = item.frozen().filter(|_| is_stable) {
            self.0.rendered.lock().insert(text.clone(), value);
        }
        Ok(item)
    }

    /// A template inside a string literal.
    pub(super) fn embedded_template(&self, text: &Text) -> Result<Item> {
        Missing::defer(self.output(text, &self.templar().parse(text, Form::Inline)?, Purpose::Value))
    }

    pub(super) fn decrypt(&self, vaulted: &Text) -> Result<Value> {
        let plain = self.loader().vault().decrypt(vaulted.as_bytes()).map_err(|mut error| {
            error.message = format!("undecryptable variable: {}", error.message);
            error.at(vaulted.origin())
        })?;
        let plain = Text::from(to_text(&plain).as_ref());
        self.templar().memory().note_decrypted(&plain, vaulted);
        Ok(plain.into())
    }

    pub(super) fn call_lookup(&self, call: &PluginCall<'_>) -> Result<Value> {
        self.call_lookup_through(0, call)
    }

    /// Through the hooks from the index `first` on.
    fn call_lookup_through(&self, first: usize, call: &PluginCall<'_>) -> Result<Value> {
        if let Some(hook) = self.site().hooks.get(first) {
            return hook.lookup(call, &|call| self.call_lookup_through(first + 1, call));
        }
        let name = call.name;
        self.plugins().call(call).unwrap_or_else(|| {
            let known = self.plugins().names(PluginKind::Lookup);
            let error =
                Diagnostic::of(Kind::Unsupported, format!("The lookup plugin '{name}' was not found"));
            Err(error.suggest(PluginName::parse(name).name, known.iter().map(String::as_str)))
        })
    }

    /// Early work may be dropped with its warnings, which then have yet to be given.
    pub(super) fn note_remark(&self, place: &Place) {
        if !self.task_scope().is_early() {
            self.templar().memory().note_remark(place);
        }
    }

    /// Accepts what only an older Ansible ran.
    pub(super) fn old_syntax(
        &self,
        place: &Place,
        what: impl Into<String>,
        modern: impl Into<String>,
    ) -> Result<()> {
        if self.templar().memory().is_unremarked(place) {
            self.task_scope().old_syntax(place.origin().as_ref(), what, modern)?;
            self.note_remark(place);
        }
        Ok(())
    }

    /// Like `old_syntax`, for what fails only by its value. Under `ignore_errors` it fails, as it does in 2.21.
    pub(super) fn old_value(
        &self,
        place: &Place,
        what: impl Into<String>,
        modern: impl Into<String>,
    ) -> Result<()> {
        if self.task_scope().expects_failure() {
            return self.task_scope().old_usage(place.origin().as_ref(), what, modern);
        }
        self.old_syntax(place, what, modern)
    }

    /// Warns of something that runs, but probably not as its author meant.
    pub(super) fn caution(&self, place: &Place, what: &str, hint: &str) {
        if self.task_scope().compat() == Compat::Current && self.templar().memory().is_unremarked(place) {
            self.task_scope().warn(place.locate(Diagnostic::new(what).hint(hint)));
            self.note_remark(place);
        }
    }
}

pub(super) fn untrusted(origin: Option<&Origin>) -> Diagnostic {
    Diagnostic::new("encountered an untrusted template or expression")
        .at(origin)
        .hint("text from a host, a lookup, `!unsafe` or another template is never evaluated; use the variable without `{{ }}`")
}
