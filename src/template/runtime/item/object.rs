//! Things that exist only inside a template: ranges, namespaces, macros, the `loop` variable and functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::Item;
use super::sequence::Sequence;
use crate::diagnostic::Result;
use crate::template::limits;
use crate::template::syntax::{Place, Signature};
use crate::value::{Text, Value};

const FUNCTIONS: [&str; 11] =
    ["cycler", "dict", "joiner", "lipsum", "lookup", "namespace", "now", "q", "query", "range", "undef"];

pub enum Object {
    Range(Range),
    /// Made by `namespace()`, or the exports of an imported file.
    Namespace(Mutex<IndexMap<Text, Item>>),
    /// One pass of a loop, by its index.
    Pass(Arc<Loop>, usize),
    Macro(Arc<Signature>, minijinja::Value),
    Method(Item, Text),
    Global(&'static str),
    Cycler(Vec<Item>, AtomicUsize),
    /// The separator, and whether the first call has been made.
    Joiner(Item, AtomicBool),
    /// The result of `.__class__`.
    Class(&'static str),
    /// Something of minijinja's, on its way from one step to the next.
    Foreign(minijinja::Value),
}

pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
    pub place: Place,
}

pub struct Loop {
    /// Already read in full. A list that changes during the loop changes the loop, as in Python.
    pub items: Arc<Sequence>,
    pub depth: usize,
    /// The macro that runs a recursive loop.
    pub again: Option<minijinja::Value>,
    /// What `loop.changed` last saw.
    pub last_seen: Mutex<Option<Value>>,
}

impl From<Object> for Item {
    fn from(object: Object) -> Self {
        Self::Object(Arc::new(object))
    }
}

impl Range {
    pub fn len(&self) -> usize {
        let (distance, step) = (i128::from(self.stop) - i128::from(self.start), i128::from(self.step));
        let count = (distance + step - step.signum()).checked_div(step).unwrap_or(0);
        usize::try_from(count.max(0)).unwrap_or(usize::MAX)
    }

    pub fn get(&self, index: usize) -> Value {
        Value::Int(i128::from(self.start) + index as i128 * i128::from(self.step))
    }

    pub fn contains(&self, number: i128) -> bool {
        let Some(distance) = number.checked_sub(self.start.into()) else { return false };
        let index = distance.checked_div(self.step.into()).and_then(|index| usize::try_from(index).ok());
        index.is_some_and(|index| index < self.len() && self.get(index) == Value::Int(number))
    }

    pub fn values(&self) -> Result<Vec<Value>> {
        limits::check_items(self.len()).map_err(|error| self.place.locate(error))?;
        Ok((0..self.len()).map(|index| self.get(index)).collect())
    }
}

impl Object {
    /// The function with this name that every template has.
    pub fn global(name: &str) -> Option<Self> {
        FUNCTIONS.into_iter().find(|function| *function == name).map(Self::Global)
    }

    pub fn as_range(&self) -> Option<&Range> {
        match self {
            Self::Range(range) => Some(range),
            _ => None,
        }
    }

    pub fn is_callable(&self) -> bool {
        matches!(
            self,
            Self::Pass(..)
                | Self::Macro(..)
                | Self::Method(..)
                | Self::Global(_)
                | Self::Joiner(..)
                | Self::Class(_)
        )
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Range(_) => "range",
            Self::Namespace(_) => "Namespace",
            Self::Pass(..) => "LoopContext",
            Self::Macro(..) | Self::Foreign(_) => "Macro",
            Self::Method(..) => "method",
            Self::Global(_) => "function",
            Self::Cycler(..) => "Cycler",
            Self::Joiner(..) => "Joiner",
            Self::Class(_) => "type",
        }
    }

    /// How Python prints it, where that says something.
    pub fn describe(&self) -> Option<String> {
        match self {
            Self::Range(Range { start, stop, step: 1, .. }) => Some(format!("range({start}, {stop})")),
            Self::Range(Range { start, stop, step, .. }) => Some(format!("range({start}, {stop}, {step})")),
            Self::Macro(signature, _) => Some(format!("<Macro '{}'>", signature.name)),
            Self::Class(name) => Some(format!("<class '{name}'>")),
            _ => None,
        }
    }

    pub fn attribute(&self, name: &str) -> Option<Item> {
        match (self, name) {
            (Self::Namespace(fields), _) => fields.lock().get(name).cloned(),
            (Self::Pass(whole, index), _) => whole.attribute(*index, name),
            (Self::Range(range), "start") => Some(Item::data(range.start)),
            (Self::Range(range), "stop") => Some(Item::data(range.stop)),
            (Self::Range(range), "step") => Some(Item::data(range.step)),
            (Self::Macro(signature, _), "name") => Some(Item::data(&signature.name)),
            (Self::Macro(signature, _), "arguments") => Some(Item::data(Value::list(&signature.parameters))),
            (Self::Macro(signature, _), "catch_varargs" | "catch_kwargs" | "caller") => {
                Some(Item::data(signature.implicit.contains(&name.trim_start_matches("catch_"))))
            }
            (Self::Cycler(items, position), "current") => {
                items.get(position.load(Ordering::Relaxed)).cloned()
            }
            (Self::Class(class), "__name__") => Some(Item::data(*class)),
            _ => None,
        }
    }
}

impl Loop {
    fn attribute(&self, index: usize, name: &str) -> Option<Item> {
        let length = self.items.len();
        Some(match name {
            "#item" => self.items.get(index).ok()??,
            "previtem" => self.items.get(index.checked_sub(1)?).ok()??,
            "nextitem" => self.items.get(index + 1).ok()??,
            "index" => Item::data(index + 1),
            "index0" => Item::data(index),
            "revindex" => Item::data(length.saturating_sub(index)),
            "revindex0" => Item::data(length.saturating_sub(index + 1)),
            "first" => Item::data(index == 0),
            "last" => Item::data(index + 1 == length),
            "length" => Item::data(length),
            "depth" => Item::data(self.depth + 1),
            "depth0" => Item::data(self.depth),
            _ => return None,
        })
    }
}
