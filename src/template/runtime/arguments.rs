//! The arguments of a call, still as items.

use super::item::Item;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Text;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Item>,
    pub keywords: Vec<(Text, Item)>,
}

impl Arguments {
    pub fn is_empty(&self) -> bool {
        self.positional.is_empty() && self.keywords.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Item> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, item)| item))
    }

    /// The first that is undefined, which most calls then give as their result.
    pub fn first_undefined(&self) -> Option<Item> {
        self.all().find(|item| matches!(item, Item::Undefined(missing) if !missing.is_absent_else())).cloned()
    }

    pub fn keyword(&self, name: &str) -> Option<&Item> {
        self.keywords.iter().find(|(given, _)| given.as_str() == name).map(|(_, item)| item)
    }

    pub fn take(&mut self, name: &str) -> Option<Item> {
        let index = self.keywords.iter().position(|(given, _)| given.as_str() == name)?;
        Some(self.keywords.remove(index).1)
    }

    pub fn shift(&mut self) -> Option<Item> {
        (!self.positional.is_empty()).then(|| self.positional.remove(0))
    }

    pub fn detached(self) -> Self {
        Self {
            positional: self.positional.into_iter().map(Item::detached).collect(),
            keywords: self.keywords.into_iter().map(|(name, item)| (name, item.detached())).collect(),
        }
    }

    /// Matches the arguments to `function`'s parameters, by position or by name.
    pub fn bind<const REQUIRED: usize, const OPTIONAL: usize>(
        mut self,
        function: &str,
        required: [&str; REQUIRED],
        optional: [&str; OPTIONAL],
    ) -> Result<([Item; REQUIRED], [Option<Item>; OPTIONAL])> {
        let mut next = |name| self.shift().or_else(|| self.take(name));
        let (given, extra) = (required.map(&mut next), optional.map(&mut next));
        let problem =
            match (given.iter().zip(required).find(|(item, _)| item.is_none()), self.keywords.first()) {
                (Some((_, name)), _) => format!("`{name}` is missing"),
                (_, Some((name, _))) => format!("unexpected argument `{name}`"),
                _ if !self.positional.is_empty() => "too many arguments".to_owned(),
                _ => return Ok((given.map(|item| item.unwrap_or(Item::NONE)), extra)),
            };
        let parameters = [required.as_slice(), &optional].concat().join(", ");
        Err(Diagnostic::new(format!("`{function}`: {problem}"))
            .hint(format!("it is used as `{function}({parameters})`")))
    }
}

pub fn integer(item: &Item) -> Result<i128> {
    let number = item.clone().defined()?.as_scalar().and_then(crate::value::Value::as_int);
    number.ok_or_else(|| {
        Diagnostic::new(format!("'{}' object cannot be interpreted as an integer", item.type_name()))
    })
}

pub fn text(item: &Item, what: &str) -> Result<Text> {
    let text = item.clone().defined()?.as_text().cloned();
    text.ok_or_else(|| Diagnostic::new(format!("{what} must be text, not {}", item.type_name())))
}

/// An optional switch, which is off when it is left out.
pub fn flag(item: Option<&Item>) -> Result<bool> {
    item.map_or(Ok(false), Item::is_truthy)
}
