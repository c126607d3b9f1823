//! The conversions that ansible-core made until 2.18, when a template's result was first printed and then read back.

use super::runtime::{Item, Resolution, resolve};
use super::syntax::{Expr, Node, Place, Span, Unit};
use super::{Context, Variable};
use crate::config::Compat;
use crate::diagnostic::Result;
use crate::names::PluginName;
use crate::value::Value;
use crate::yaml;

/// Filters whose text was never read back as data.
const TEXT_FILTERS: [&str; 5] = ["string", "to_json", "to_nice_json", "to_nice_yaml", "to_yaml"];
/// Filters which show that a number is meant.
const NUMBER_FILTERS: [&str; 4] = ["count", "float", "int", "length"];

impl Context {
    /// Converts a template's result under `--compat 2.18`. Otherwise warns where that would have changed it.
    ///
    /// Modules convert their own arguments, so a number is only worth a warning in a variable.
    pub(super) fn convert_as_older(&self, item: Item, unit: &Unit, in_variable: bool) -> Item {
        let lone = unit.template.lone_expression();
        let is_wanted = self.task_scope().compat() == Compat::V2_18;
        let (converted, what) = match item.as_scalar() {
            Some(Value::Text(text))
                if text.starts_with(['[', '{']) || ["True", "False"].contains(&text.as_str()) =>
            {
                if ends_in(lone, &TEXT_FILTERS) {
                    self.templar().memory().note_explicit_text(text);
                }
                let is_open = !self.templar().memory().is_explicit_text(text)
                    && (is_wanted || self.is_unremarked(unit));
                let Some(data) = is_open.then(|| read_back(text)).flatten() else { return item };
                let what = format!(
                    "this template gives text, which ansible-core 2.18 turned into a {}",
                    data.type_name()
                );
                (data, what)
            }
            _ if lone.is_some_and(|expr| self.kept_its_type(expr)) => return item,
            Some(Value::Null) if is_wanted => return Item::data(""),
            Some(number @ (Value::Int(_) | Value::Float(_)))
                if is_wanted
                    || (in_variable && !ends_in(lone, &NUMBER_FILTERS) && self.is_unremarked(unit)) =>
            {
                (
                    number.to_string().into(),
                    "this template gives a number, which ansible-core 2.18 turned into text".to_owned(),
                )
            }
            _ => return item,
        };
        self.note_remark(&unit.place(Span::default()));
        if self.task_scope().converts(unit.origin.as_ref(), || what) { Item::data(converted) } else { item }
    }

    /// The same for what the `template` lookup rendered, which was always text or the data that it spells.
    pub fn convert_file_as_older(&self, output: Value, may_convert: bool) -> Value {
        let Some(text) = output.as_text().filter(|text| text.starts_with(['[', '{'])) else { return output };
        if !may_convert {
            self.templar().memory().note_explicit_text(text);
        }
        // Without `--compat`, the template that holds the lookup gives the warning.
        let is_wanted = may_convert && self.task_scope().compat() == Compat::V2_18;
        is_wanted.then(|| read_back(text)).flatten().unwrap_or(output)
    }

    /// A lone variable kept its type, unless its own value was a template. That one has its own warning.
    fn kept_its_type(&self, expr: &Expr) -> bool {
        let Node::Name(name) = &expr.node else { return false };
        self.task_scope().compat() == Compat::Current
            || !matches!(self.scope().get(name), Some(Variable::Value(Value::Text(_))))
    }

    /// The same for a macro's or a block's output, where a number or nothing was text.
    pub(super) fn convert_capture_as_older(&self, item: Item) -> Result<Item> {
        match item {
            _ if self.task_scope().compat() == Compat::Current || item.as_scalar().is_none() => Ok(item),
            _ if item.is_none() => Ok(Item::data("")),
            _ => resolve(&item, Resolution::Result, self).map(|output| Item::data(output.to_text())),
        }
    }

    /// The same for `'{{ port }}'` in a condition, which was text whatever the braces gave.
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

/// The data that text spells, as a Python literal or as JSON.
pub fn read_back(text: &str) -> Option<Value> {
    yaml::literal::parse(text).or_else(|| yaml::json::parse(text).ok())
}
