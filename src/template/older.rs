//! The conversions that ansible-core made until 2.18, when a template's result was first printed and then read back.

use std::sync::Arc;

use super::runtime::{Item, Missing, Piece, Purpose, Resolution, join, resolve};
use super::scope::Rescoped;
use super::syntax::{Expr, Form, Node, Place, Span, Unit};
use super::{Context, FileOptions, Site, Variable};
use crate::config::Compat;
use crate::diagnostic::Result;
use crate::names::PluginName;
use crate::template::function::require_defined;
use crate::value::{Text, Value};
use crate::yaml;

/// Filters whose text was never read back as data.
const TEXT_FILTERS: [&str; 5] = ["string", "to_json", "to_nice_json", "to_nice_yaml", "to_yaml"];
/// Filters which show that a number is meant.
const NUMBER_FILTERS: [&str; 4] = ["count", "float", "int", "length"];

impl Context {
    /// The same variables, rendered as ansible-core 2.18 would.
    pub(super) fn as_older(&self) -> Self {
        let site = Site { scope: Some(self.task_scope().as_older()), ..self.site().clone() };
        self.templar().context(Arc::new(Rescoped { site, below: Arc::clone(self.scope()) }))
    }

    /// A template's result under `--compat 2.18`, before its final newlines are put back.
    pub(super) fn older_output(&self, mut pieces: Vec<Piece>, unit: &Unit) -> Result<Item> {
        let is_file = unit.template.form == Form::File;
        if self.task_scope().has_native_types() && (is_file || pieces.len() > 1) {
            for piece in pieces.iter_mut().filter(|piece| piece.item.is_none()) {
                piece.item = Item::data("None");
            }
        }
        let item = match join(pieces, self)? {
            Item::Undefined(missing) if missing.has_stand_in() => missing.settle_as_result()?,
            item => item,
        };
        if let Some(undefined) = item.undefined_element()? {
            return Ok(undefined);
        }
        if is_file {
            return self.printed(item);
        }
        if self.lone_variable(unit).is_some() { Ok(item) } else { self.read_back_output(item) }
    }

    /// What came of printing a result and reading it back. Lists and dictionaries are spared the trip.
    fn read_back_output(&self, item: Item) -> Result<Item> {
        let is_native = self.task_scope().has_native_types();
        let data = match item.as_scalar() {
            Some(Value::Text(text)) if self.templar().memory().is_explicit_text(text) => None,
            Some(Value::Text(text)) if is_native => read_back_natively(text),
            Some(Value::Text(text)) if looks_like_data(text) => read_back(text),
            _ if is_native => None,
            Some(Value::Null | Value::Int(_) | Value::Float(_) | Value::Date(_) | Value::DateTime(..)) => {
                return self.printed(item);
            }
            None if item.type_name() == "tuple" => return self.printed(item),
            _ => None,
        };
        Ok(data.map_or(item, Item::data))
    }

    fn printed(&self, item: Item) -> Result<Item> {
        match item {
            Item::Scalar(Value::Null) => Ok(Item::data("")),
            Item::Scalar(Value::Text(_) | Value::Bytes(_)) | Item::Undefined(_) => Ok(item),
            _ => self.print_as_older(&item).map(Item::data),
        }
    }

    /// Unlike 2.21, this shows a tuple as one and a range as a list.
    pub(super) fn print_as_older(&self, item: &Item) -> Result<Text> {
        require_defined(&resolve(item, Resolution::Operand, self)?).map(Value::to_text)
    }

    /// A number, a boolean or `None` kept its type where the template was its variable's name and nothing more.
    fn lone_variable(&self, unit: &Unit) -> Option<Value> {
        let Node::Name(name) = &unit.template.lone_expression()?.node else { return None };
        let source = unit.template.source.trim_end();
        let inside = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(source);
        if inside.trim() != name.as_str() {
            return None;
        }
        match self.scope().get(name)? {
            Variable::Value(value @ (Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_))) => {
                Some(value)
            }
            _ => None,
        }
    }

    /// The same for what the `template` lookup rendered, which was text or the data that it spells.
    pub(super) fn convert_file_as_older(
        &self,
        output: Value,
        unit: Option<&Unit>,
        options: &FileOptions,
    ) -> Value {
        let (Some(text), Some(convert_data)) = (output.as_text(), options.convert_data) else {
            return output;
        };
        let printed = text.strip_suffix('\n').unwrap_or(text);
        // A file without tags was never rendered, and so never read back.
        // Without `--compat`, the template that holds the lookup gives the warning.
        let unit = unit.filter(|_| self.task_scope().is_older());
        // An overlay may have changed what the variable printed.
        let is_printed =
            |value: &Value| printed == value.to_string() || (value.is_null() && printed.is_empty());
        let lone = unit.and_then(|unit| self.lone_variable(unit)).filter(is_printed);
        if !convert_data || self.task_scope().has_native_types() {
            let text = lone.map_or_else(|| text.clone(), |value| value.to_text());
            self.templar().memory().note_explicit_text(&text);
            return text.into();
        }
        let Some(unit) = unit else { return output };
        let is_explicit = ends_in(unit.template.lone_expression(), &TEXT_FILTERS);
        let data = if looks_like_data(printed) && !is_explicit { read_back(printed) } else { None };
        lone.or(data).unwrap_or(output)
    }

    /// The same for the output of a macro or a `set` block.
    pub(super) fn convert_capture_as_older(&self, item: Item, purpose: &Purpose) -> Result<Item> {
        match purpose {
            _ if !self.task_scope().is_older() => Ok(item),
            Purpose::File(_) if item.as_scalar().is_some() => self.printed(item),
            Purpose::File(_) => Ok(item),
            Purpose::Value | Purpose::Condition => self.read_back_output(item),
        }
    }

    /// A filter's result, noted if it is text that must stay text.
    pub(super) fn keep_as_text(&self, filter: &str, result: Item) -> Item {
        let Some(text) = result.as_text() else { return result };
        // 2.18 knew these filters by their short names only.
        if !TEXT_FILTERS.contains(&filter) || text.is_markup() {
            return result;
        }
        if !looks_like_data(text) && !self.task_scope().has_native_types() {
            return result;
        }
        // A copy, because `string` hands back its input, which other templates still read back.
        let text = text.derive(text.as_str());
        self.templar().memory().note_explicit_text(&text);
        Item::data(text)
    }

    /// A variable as 2.18 read it: whole, so that one undefined member made all of it undefined.
    pub(super) fn whole_variable(&self, name: &str) -> Result<Option<Item>> {
        let Some(item) = Item::variable(name, self)? else { return Ok(None) };
        if self.task_scope().is_older()
            && let Some(Variable::Value(stored)) = self.scope().get(name)
            && let Some(undefined) = item.undefined_member(&stored)?
        {
            return Ok(Some(Missing::failed(undefined.error())));
        }
        Ok(Some(item))
    }

    /// Without `--compat`, warns where 2.18 would have changed a template's result.
    ///
    /// Modules convert their own arguments, so a number is only worth a warning in a variable.
    pub(super) fn warn_of_older_value(&self, item: &Item, unit: &Unit, in_variable: bool) {
        if self.task_scope().is_older() {
            return;
        }
        let lone = unit.template.lone_expression();
        let what = match item.as_scalar() {
            Some(Value::Text(text)) if looks_like_data(text) => {
                if ends_in(lone, &TEXT_FILTERS) {
                    self.templar().memory().note_explicit_text(text);
                }
                let is_open = !self.templar().memory().is_explicit_text(text) && self.is_unremarked(unit);
                let Some(data) = is_open.then(|| read_back(text)).flatten() else { return };
                format!(
                    "this template gives text, which ansible-core 2.18 turned into a {}",
                    data.type_name()
                )
            }
            // A lone variable kept its type, unless its own value was a template. That one has its own warning.
            _ if matches!(lone, Some(Expr { node: Node::Name(_), .. })) => return,
            Some(Value::Int(_) | Value::Float(_))
                if in_variable && !ends_in(lone, &NUMBER_FILTERS) && self.is_unremarked(unit) =>
            {
                "this template gives a number, which ansible-core 2.18 turned into text".to_owned()
            }
            _ => return,
        };
        self.note_remark(&unit.place(Span::default()));
        self.task_scope().converts(unit.origin.as_ref(), || what);
    }

    /// `'{{ port }}'` in a condition was text, whatever the braces gave.
    pub(super) fn convert_quoted_as_older(&self, item: Item, place: &Place) -> Result<Item> {
        let is_settled =
            self.task_scope().compat() == Compat::Current && !self.templar().memory().is_unremarked(place);
        if item.as_text().is_some() || item.is_undefined() || is_settled {
            return Ok(item);
        }
        self.note_remark(place);
        let what = || {
            "these quoted braces give a value that is not text, which ansible-core 2.18 turned into text"
                .to_owned()
        };
        if self.task_scope().converts(place.origin().as_ref(), what) {
            resolve(&item, Resolution::Result, self).map(|value| Item::data(value.to_text()))
        } else {
            Ok(item)
        }
    }

    fn is_unremarked(&self, unit: &Unit) -> bool {
        self.templar().memory().is_unremarked(&unit.place(Span::default()))
    }
}

fn ends_in(expr: Option<&Expr>, filters: &[&str]) -> bool {
    let Some(Expr { node: Node::Apply(apply), .. }) = expr else { return false };
    PluginName::parse(&apply.name).in_core().is_some_and(|name| filters.contains(&name))
}

fn looks_like_data(text: &str) -> bool {
    text.starts_with(['[', '{']) || ["True", "False"].contains(&text)
}

/// With `jinja2_native`, any Python literal but a string was read back.
fn read_back_natively(text: &str) -> Option<Value> {
    if text.starts_with([' ', '\t']) {
        return None;
    }
    yaml::literal::parse(text).filter(|data| data.as_text().is_none())
}

/// The data that text spells, as a Python literal that may have JSON's words in it.
pub fn read_back(text: &str) -> Option<Value> {
    yaml::literal::parse_with_json_words(text)
}
