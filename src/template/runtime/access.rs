//! Attributes, subscripts and slices.

use super::evaluate::Evaluator;
use super::item::{Cause, Item, Object, Sequence, element};
use super::{arguments, methods};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::property;
use crate::scope::Notice;
use crate::template::syntax::{Expr, Span};
use crate::value::{Text, Value};

impl Evaluator<'_> {
    /// `owner.name`: a method or property first, then a key.
    pub fn attribute(&self, owner: Item, name: &Text, span: Span) -> Result<Item> {
        let key = Value::from(name);
        let found = match &owner {
            Item::Undefined(_) => {
                return self.within_undefined(owner, |it| self.attribute(it, name, span), span);
            }
            Item::Dict(dict) if name.starts_with('_') || methods::is_old(name) => dict.get(&key)?,
            _ => None,
        };
        self.report_deprecation(&owner, &key, span);
        let found = match (found, self.own_attribute(&owner, name, span)?, &owner) {
            (None, None, Item::Dict(dict)) => dict.get(&key)?,
            (found, own, _) => found.or(own),
        };
        Ok(found.unwrap_or_else(|| self.missing_member(owner, key, span)))
    }

    fn report_deprecation(&self, owner: &Item, key: &Value, span: Span) {
        let Item::Dict(dict) = owner else { return };
        let own_key = || dict.stored_map()?.0.get_key_value(key)?.0.as_text().cloned();
        if let Some(entry) = self.context().templar().memory().deprecation_of(own_key) {
            self.context().task_scope().announce(
                Notice::Deprecation,
                &entry,
                self.place(span).origin().as_ref(),
            );
        }
    }

    fn missing_member(&self, owner: Item, key: Value, span: Span) -> Item {
        if let (Item::Dict(dict), Some("invocation")) = (&owner, key.as_str())
            && let Some((result, _)) = dict.stored_map()
            && let Some(invocation) = self.context().templar().memory().invocation_of(&result)
        {
            return self.missing(Cause::Withheld(Item::data(invocation)), span);
        }
        self.missing(Cause::Member { owner, key }, span)
    }

    /// A member of something undefined is undefined for the same reason.
    fn within_undefined(
        &self,
        owner: Item,
        member: impl FnOnce(Item) -> Result<Item>,
        span: Span,
    ) -> Result<Item> {
        let Item::Undefined(missing) = &owner else { return member(owner) };
        let Some(withheld) = missing.withheld() else { return Ok(owner) };
        let found = member(withheld.clone())?;
        Ok(if found.is_undefined() { found } else { self.missing(Cause::Withheld(found), span) })
    }

    /// What Python's `getattr` finds.
    pub fn own_attribute(&self, owner: &Item, name: &Text, span: Span) -> Result<Option<Item>> {
        if name.as_str() == "__class__" {
            self.context().old_syntax(
                &self.place(span),
                "`__class__` is no longer allowed in a template",
                "use the `type_debug` filter",
            )?;
            return Ok(Some(Object::Class(owner.type_name()).into()));
        }
        if methods::exists(owner, name) {
            return Ok(Some(Object::Method(owner.clone(), name.clone()).into()));
        }
        Ok(match owner {
            Item::Scalar(value) => property(value, name).map(Item::data),
            Item::Object(object) => object.attribute(name),
            // The pairs that `groupby` makes.
            Item::List(pair) if pair.is_tuple && pair.len() == 2 => match name.as_str() {
                "grouper" => pair.get(0)?,
                "list" => pair.get(1)?,
                _ => None,
            },
            Item::List(tuple) if tuple.is_tuple => {
                let memory = self.context().templar().memory();
                tuple.untouched().and_then(|(tuple, _)| memory.field(&tuple, name)).map(Item::data)
            }
            _ => None,
        })
    }

    /// `owner[key]`: a key or position first, then an attribute.
    pub fn index(&self, owner: Item, key: Item, span: Span) -> Result<Item> {
        if owner.is_undefined() {
            return self.within_undefined(owner, |it| self.index(it, key, span), span);
        }
        let key = self.value(&key)?;
        self.report_deprecation(&owner, &key, span);
        let found = match (element(&owner, &key)?, key.as_text()) {
            (None, Some(name)) if !methods::is_old(name) => self.own_attribute(&owner, name, span)?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| self.missing_member(owner, key, span)))
    }

    /// Follows a filter's `attribute` argument, such as `'ports.0.name'`.
    pub fn follow(&self, owner: Item, path: &Item, default: Option<&Item>, span: Span) -> Result<Item> {
        let step = |owner, key| {
            let found = self.index(owner, key, span)?;
            Ok(default.filter(|_| found.is_undefined()).cloned().unwrap_or(found))
        };
        match path.as_text() {
            Some(path) => path.split('.').try_fold(owner, |owner, part| {
                let position = part.parse::<u64>().ok().filter(|_| !part.starts_with('+'));
                step(owner, position.map_or_else(|| Item::data(part), Item::data))
            }),
            None if path.is_none() => Ok(owner),
            None => step(owner, path.clone()),
        }
    }

    pub fn slice(&mut self, owner: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Item> {
        let owner = self.evaluate(owner)?;
        if owner.is_undefined() {
            return Ok(owner);
        }
        let mut numbers = [None; 3];
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            let bound = bound.as_ref().map(|bound| self.evaluate(bound)).transpose()?;
            *number = bound.filter(|bound| !bound.is_none()).as_ref().map(arguments::integer).transpose()?;
        }
        match &owner {
            Item::Scalar(Value::Text(text)) => {
                let characters: Vec<_> = text.chars().collect();
                let picked = positions(characters.len(), numbers)?
                    .filter_map(|at| characters.get(at))
                    .collect::<String>();
                Ok(Item::data(text.part(picked)))
            }
            Item::Scalar(Value::Bytes(bytes)) => Ok(Item::data(Value::Bytes(
                positions(bytes.len(), numbers)?.filter_map(|at| bytes.get(at).copied()).collect(),
            ))),
            Item::List(list) => {
                let items = positions(list.len(), numbers)?.filter_map(|at| list.get(at).transpose());
                Sequence::build(items.collect::<Result<_>>()?, list.is_tuple, false)
            }
            other => match other.as_object().and_then(Object::as_range) {
                Some(range) => {
                    let wanted =
                        positions(range.len(), numbers)?.take(crate::template::limits::MAX_ITEMS + 1);
                    Sequence::list(wanted.map(|at| Item::Scalar(range.get(at))).collect())
                }
                None => Err(Diagnostic::new(format!("'{}' object cannot be sliced", other.type_name()))),
            },
        }
    }
}

/// The positions that a slice selects.
fn positions(length: usize, [start, stop, step]: [Option<i128>; 3]) -> Result<impl Iterator<Item = usize>> {
    let (length, step) = (length as i128, step.unwrap_or(1));
    let (lowest, highest) = match step {
        0 => return Err(Diagnostic::new("slice step cannot be zero")),
        ..0 => (-1, length - 1),
        _ => (0, length),
    };
    let clamp =
        |bound: i128| if bound < 0 { bound.saturating_add(length).max(lowest) } else { bound.min(highest) };
    let (first, last) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    let (start, stop) = (start.map_or(first, clamp), stop.map_or(last, clamp));
    let all = std::iter::successors(Some(start), move |at| at.checked_add(step));
    Ok(all
        .take_while(move |at| if step < 0 { *at > stop } else { *at < stop })
        .filter_map(|at| usize::try_from(at).ok()))
}
