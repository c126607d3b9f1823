//! A value while a template works on it.

mod mapping;
mod missing;
mod object;
mod sequence;

use std::sync::Arc;

pub use self::mapping::{Entries, Mapping};
pub use self::missing::{Cause, Missing};
pub use self::object::{Loop, Object, Range};
pub use self::sequence::Sequence;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::iterate;
use crate::template::{Context, Variable, limits};
use crate::value::{Text, Value};

/// Unlike a `Value`, a container here can change, and renders each element when it is first read.
#[derive(Clone)]
pub enum Item {
    /// Never a list, a map or undefined.
    Scalar(Value),
    List(Arc<Sequence>),
    Dict(Arc<Mapping>),
    Undefined(Arc<Missing>),
    Object(Arc<Object>),
}

impl Item {
    pub const NONE: Self = Self::Scalar(Value::Null);

    /// A finished value. Nothing in it is rendered again, whatever its trust.
    pub fn data(value: impl Into<Value>) -> Self {
        match value.into() {
            Value::List(list) => Sequence::stored(list, None),
            Value::Map(map) => Mapping::stored(map, None),
            Value::Undefined(undefined) => Missing::failed(undefined.as_ref().into()),
            scalar => Self::Scalar(scalar),
        }
    }

    /// A variable or a part of one. With a context, its templates are rendered there.
    pub fn stored(value: &Value, context: Option<&Context>) -> Result<Self> {
        Ok(match (value, context) {
            (Value::Text(text), Some(context)) if text.is_template() => context.variable_template(text)?,
            (Value::Encrypted(text), Some(context)) => context.decrypt(text).map_or_else(
                |error| Self::Undefined(Arc::new(Missing::Sealed(text.clone(), error))),
                Self::data,
            ),
            (Value::List(list), _) => Sequence::stored(Arc::clone(list), context.cloned()),
            (Value::Map(map), _) => Mapping::stored(Arc::clone(map), context.cloned()),
            _ => Self::data(value),
        })
    }

    /// The scope's variable of this name.
    pub fn variable(name: &str, context: &Context) -> Result<Option<Self>> {
        match context.scope().get(name) {
            Some(Variable::Value(value)) => Self::stored(&value, Some(context)).map(Some),
            Some(Variable::Hosts(hosts)) => Ok(Some(Mapping::hosts(hosts, Arc::clone(context.templar())))),
            None => Ok(None),
        }
    }

    pub fn as_scalar(&self) -> Option<&Value> {
        match self {
            Self::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&Text> {
        self.as_scalar()?.as_text()
    }

    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::Scalar(Value::Null))
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    /// Renders the templates in a variable, whose value is `stored`, up to the first that gives nothing usable.
    pub fn undefined_member(&self, stored: &Value) -> Result<Option<Arc<Missing>>> {
        let members: Vec<(Value, &Value)> = match stored {
            Value::List(list) => {
                let templates = list.iter().enumerate().filter(|(_, member)| has_template(member));
                templates.map(|(index, member)| (index.into(), member)).collect()
            }
            Value::Map(map) => {
                let templates = map.iter().filter(|(_, member)| has_template(member));
                templates.map(|(key, member)| (key.clone(), member)).collect()
            }
            _ => return Ok(None),
        };
        for (key, member) in members {
            let undefined = match element(self, &key)? {
                Some(Self::Undefined(missing)) => Some(missing),
                Some(item) => item.undefined_member(member)?,
                None => None,
            };
            if undefined.is_some() {
                return Ok(undefined);
            }
        }
        Ok(None)
    }

    /// The first undefined element, at any depth, of what a template has built.
    pub fn undefined_element(&self) -> Result<Option<Self>> {
        let elements = match self {
            Self::Undefined(missing) if !missing.has_stand_in() => return Ok(Some(self.clone())),
            _ if self.depth() == 0 => return Ok(None),
            Self::Dict(dict) => dict.entries()?.into_values().collect(),
            other => other.elements()?,
        };
        // A method such as `append` can put a list into itself.
        let _operation = limits::Operation::begin()?;
        elements.iter().find_map(|element| element.undefined_element().transpose()).transpose()
    }

    /// The vault itself, for an inline vault value that the run cannot open.
    pub fn or_vault(self) -> Self {
        match &self {
            Self::Undefined(missing) => match &**missing {
                Missing::Sealed(vault, _) => Self::Scalar(Value::Encrypted(vault.clone())),
                _ => self,
            },
            _ => self,
        }
    }

    /// The item itself, even if it is undefined, unless it stands for an error.
    pub fn succeeded(self) -> Result<Self> {
        match &self {
            Self::Undefined(missing) => missing.failure().cloned().map_or(Ok(self), Err),
            _ => Ok(self),
        }
    }

    /// The item itself, or the error of using something undefined.
    pub fn defined(self) -> Result<Self> {
        match self {
            Self::Undefined(missing) => missing.settle(),
            other => Ok(other),
        }
    }

    pub fn is_truthy(&self) -> Result<bool> {
        Ok(match self {
            Self::Scalar(Value::Omit) => true,
            Self::Scalar(value) => value.is_truthy(),
            Self::Undefined(missing) => return missing.settle()?.is_truthy(),
            other => other.length() != Some(0),
        })
    }

    /// The number of elements in a container.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::List(list) => Some(list.len()),
            Self::Dict(dict) => Some(dict.len()),
            Self::Object(object) => object.as_range().map(|range| range.len()),
            _ => None,
        }
    }

    /// What Python's `for` gives.
    pub fn elements(&self) -> Result<Vec<Self>> {
        match self {
            Self::List(list) => list.items(),
            Self::Dict(dict) => Ok(dict.keys().into_iter().map(Self::data).collect()),
            Self::Undefined(missing) => missing.settle()?.elements(),
            Self::Scalar(value @ (Value::Text(_) | Value::Bytes(_))) => {
                Ok(iterate(value)?.into_iter().map(Self::Scalar).collect())
            }
            other => match other.as_object().and_then(Object::as_range) {
                Some(range) => Ok(range.values()?.into_iter().map(Self::Scalar).collect()),
                None => Err(Diagnostic::new(format!("'{}' object is not iterable", other.type_name()))),
            },
        }
    }

    /// Ansible copies a list or dictionary literal when it hands it to a filter or a call, or prints it.
    pub fn detached(self) -> Self {
        match &self {
            Self::List(list) => list.detached(),
            Self::Dict(dict) => dict.detached(),
            _ => None,
        }
        .unwrap_or(self)
    }

    /// How many containers deep the template has built this.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Dict(dict) => dict.depth,
            _ => 0,
        }
    }

    /// The value, if that takes no rendering and little copying.
    pub fn frozen(&self) -> Option<Value> {
        match self {
            Self::Scalar(value) => Some(value.clone()),
            Self::List(list) => list.frozen(),
            Self::Dict(dict) => {
                dict.untouched().filter(|(_, context)| context.is_none()).map(|(map, _)| Value::Map(map))
            }
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Scalar(value) => value.type_name(),
            Self::List(list) if list.is_tuple => "tuple",
            Self::List(_) => "list",
            Self::Dict(dict) => dict.type_name,
            Self::Undefined(_) => "UndefinedMarker",
            Self::Object(object) => object.type_name(),
        }
    }
}

/// Whether reading a stored value gives something that has to be remembered: it may change, or costs a rendering.
fn is_worth_keeping(value: &Value) -> bool {
    match value {
        Value::Text(text) => text.is_template(),
        other => matches!(other, Value::List(_) | Value::Map(_) | Value::Encrypted(_)),
    }
}

fn has_template(value: &Value) -> bool {
    match value {
        Value::Text(text) => text.is_template(),
        Value::List(list) => list.iter().any(has_template),
        Value::Map(map) => map.values().any(has_template),
        _ => false,
    }
}

/// The element under a key or at a position.
pub fn element(owner: &Item, key: &Value) -> Result<Option<Item>> {
    let at = |length| position(key.as_int()?, length);
    Ok(match owner {
        Item::Dict(dict) => dict.get(key)?,
        Item::List(list) => at(list.len()).map(|at| list.get(at)).transpose()?.flatten(),
        Item::Scalar(Value::Text(text)) => at(text.chars().count())
            .and_then(|at| text.chars().nth(at))
            .map(|found| Item::data(text.part(found.to_string()))),
        Item::Scalar(Value::Bytes(bytes)) => {
            at(bytes.len()).and_then(|at| bytes.get(at)).map(|byte| Item::data(u32::from(*byte)))
        }
        Item::Object(object) => {
            object.as_range().and_then(|range| Some(Item::Scalar(range.get(at(range.len())?))))
        }
        _ => None,
    })
}

/// An index that may count from the end, if it lies within `length`.
pub fn position(index: i128, length: usize) -> Option<usize> {
    let index = if index < 0 { index.saturating_add(length as i128) } else { index };
    usize::try_from(index).ok().filter(|index| *index < length)
}
