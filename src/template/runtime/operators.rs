//! Python's operators.

use std::cmp::Ordering;

use super::evaluate::Evaluator;
use super::item::{Item, Object, Sequence};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::printf_text;
use crate::template::function::require_defined;
use crate::template::syntax::{Arithmetic, Comparison, Span};
use crate::template::{limits, python};
use crate::value::{Text, Value};

impl Evaluator<'_> {
    pub fn arithmetic(&self, operator: Arithmetic, left: Item, right: Item) -> Result<Item> {
        match (operator, &left, &right) {
            (Arithmetic::Remainder, Item::Scalar(Value::Text(format)), _) => {
                printf_text(format, &self.value(&right)?).map(Item::data)
            }
            (_, Item::Undefined(missing), _) | (_, _, Item::Undefined(missing)) => Err(missing.error()),
            (_, Item::Scalar(left), Item::Scalar(right)) => {
                python::arithmetic(operator, left, right).map(Item::Scalar)
            }
            (Arithmetic::Add, Item::List(first), Item::List(second)) if first.is_tuple == second.is_tuple => {
                limits::check_items(first.len() + second.len())?;
                Sequence::build([first.items()?, second.items()?].concat(), first.is_tuple, false)
            }
            (Arithmetic::Multiply, Item::List(list), Item::Scalar(times))
            | (Arithmetic::Multiply, Item::Scalar(times), Item::List(list))
                if times.as_int().is_some() =>
            {
                let length = python::repetitions(times).saturating_mul(list.len());
                limits::check_items(length)?;
                Sequence::build(
                    list.items()?.into_iter().cycle().take(length).collect(),
                    list.is_tuple,
                    false,
                )
            }
            _ => Err(python::unsupported(operator, left.type_name(), right.type_name())),
        }
    }

    pub fn concat(&self, left: &Item, right: &Item) -> Result<Item> {
        let (left, right) = (self.string(left)?, self.string(right)?);
        limits::check_text(left.len() + right.len())?;
        Ok(Item::data([left.as_str(), &right].concat()))
    }

    /// Python's `str`.
    pub fn string(&self, item: &Item) -> Result<Text> {
        match item.as_object().and_then(Object::describe) {
            Some(description) => Ok(description.into()),
            None => Ok(self.value(item)?.to_text()),
        }
    }

    pub fn compare(&self, comparison: Comparison, left: &Item, right: &Item, span: Span) -> Result<bool> {
        let is =
            |wanted: &[Ordering]| Ok(self.order(left, right)?.is_some_and(|order| wanted.contains(&order)));
        match comparison {
            Comparison::Equal | Comparison::NotEqual => {
                self.check_switch(left, right, span);
                Ok(self.equal(left, right)? == (comparison == Comparison::Equal))
            }
            Comparison::In => self.contains(right, left),
            Comparison::NotIn => self.contains(right, left).map(|found| !found),
            Comparison::Less => is(&[Ordering::Less]),
            Comparison::LessOrEqual => is(&[Ordering::Less, Ordering::Equal]),
            Comparison::Greater => is(&[Ordering::Greater]),
            Comparison::GreaterOrEqual => is(&[Ordering::Greater, Ordering::Equal]),
        }
    }

    /// `-e on=False` gives text, which never equals a boolean.
    fn check_switch(&self, left: &Item, right: &Item, span: Span) {
        if let (Some(text @ Value::Text(_)), Some(Value::Bool(_)))
        | (Some(Value::Bool(_)), Some(text @ Value::Text(_))) = (left.as_scalar(), right.as_scalar())
            && text.to_switch().is_some()
        {
            self.context().caution(
                &self.place(span),
                "this compares text with a boolean, and they are never equal",
                "add `| bool` to the text",
            );
        }
    }

    pub fn equal(&self, left: &Item, right: &Item) -> Result<bool> {
        match (left, right) {
            (Item::Scalar(left), Item::Scalar(right)) => Ok(left == right),
            (Item::Undefined(missing), other) | (other, Item::Undefined(missing)) => {
                let settled = missing.settle()?;
                Ok(!missing.is_absent_else() && self.equal(&settled, other)?)
            }
            _ if left.length().is_none() || left.length() != right.length() => Ok(false),
            _ if left.as_object().is_some() != right.as_object().is_some() => Ok(false),
            _ => Ok(same(&self.value(left)?, &self.value(right)?)),
        }
    }

    /// `None` when one of them is not a number.
    pub fn order(&self, left: &Item, right: &Item) -> Result<Option<Ordering>> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let (left_type, right_type) = (left.type_name(), right.type_name());
        match left.compare(&right) {
            Some(order) if left.as_list().is_none() || left_type == right_type => Ok(Some(order)),
            None if left.as_float().is_some() && right.as_float().is_some() => Ok(None),
            _ => {
                let error = Diagnostic::new(format!(
                    "values of type '{left_type}' and '{right_type}' cannot be put in order"
                ));
                let mixes_numbers = [&left, &right].iter().any(|side| side.as_float().is_some())
                    && [left_type, right_type].contains(&"str");
                Err(if mixes_numbers {
                    error.hint("convert the text with `| int`, or compare with `is version(...)`")
                } else {
                    error
                })
            }
        }
    }

    pub fn contains(&self, container: &Item, wanted: &Item) -> Result<bool> {
        let wanted_value = self.value(wanted)?;
        match (container.clone().defined()?, &wanted_value) {
            (Item::Dict(dict), _) => Ok(dict.contains(&self.key(wanted)?)),
            (list @ Item::List(_), _) => Ok(self.position_of(&list, &wanted_value, 0)?.is_some()),
            (Item::Scalar(Value::Text(text)), Value::Text(part)) => Ok(text.contains(part.as_str())),
            (Item::Scalar(Value::Text(_)), other) => {
                Err(Diagnostic::new(format!("only text can be `in` text, not {}", other.type_name())))
            }
            (Item::Scalar(Value::Bytes(bytes)), Value::Bytes(part)) => {
                Ok(memchr::memmem::find(&bytes, part).is_some())
            }
            (Item::Scalar(Value::Bytes(bytes)), Value::Int(number)) => {
                Ok(bytes.contains(&python::byte(*number)?))
            }
            (other, _) => match other.as_object().and_then(Object::as_range) {
                Some(range) => Ok(wanted_value
                    .as_float()
                    .is_some_and(|number| number.fract() == 0.0 && range.contains(number as i128))),
                None => Err(Diagnostic::new(format!(
                    "`in` needs a list, a dictionary or text, not {}",
                    other.type_name()
                ))),
            },
        }
    }

    /// Where a value first occurs in a list. Undefined elements after it do no harm.
    pub fn position_of(&self, list: &Item, wanted: &Value, start: usize) -> Result<Option<usize>> {
        if let Some(found) = position_among_plain_texts(list, wanted, start) {
            return Ok(found);
        }
        for (position, element) in self.operand(list)?.one_or_many().iter().enumerate().skip(start) {
            if matches!(element, Value::Undefined(_)) {
                require_defined(element)?;
            }
            if same(element, wanted) {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

/// Searches a stored list without rendering it, as each host does with a group's names.
/// Gives `None` on meeting anything but plain text.
fn position_among_plain_texts(list: &Item, wanted: &Value, start: usize) -> Option<Option<usize>> {
    let (Item::List(list), Value::Text(wanted)) = (list, wanted) else { return None };
    let (list, _) = list.untouched()?;
    for (position, element) in list.iter().enumerate().skip(start) {
        if element.as_text().filter(|text| !text.is_template())?.as_str() == wanted.as_str() {
            return Some(Some(position));
        }
    }
    Some(None)
}

/// Equality that tells a tuple from a list.
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(left), Value::List(right)) => {
            left.is_tuple == right.is_tuple
                && left.len() == right.len()
                && left.iter().zip(right.iter()).all(|(a, b)| same(a, b))
        }
        _ => left == right,
    }
}
