//! The one data type, with its origin and trust.

mod collections;
mod compare;
mod convert;
mod earlier;
mod format;
mod hint;
mod origin;
mod stray;
mod text;

use std::sync::Arc;

pub use collections::{List, Map};
pub use earlier::Earlier;
pub use format::{duration_parts, float_repr, is_printable, string_repr};
pub use hint::Hint;
pub use origin::{Origin, Source};
pub use stray::{
    PathText, char_of, code_points, has_stray_bytes, push_byte, push_char, spell_stray_bytes, stray_byte,
    to_bytes, to_os_string, to_path, to_text,
};
pub use text::{Text, Trust};

/// Any value in a playbook, a variable or a result. Cloning shares it.
///
/// Equality, truth and printing are Python's, so `1 == 1.0 == True`.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Text),
    /// Python's `bytes`. Text that is not UTF-8 is `Text`, with stray bytes.
    Bytes(Arc<[u8]>),
    Date(jiff::civil::Date),
    DateTime(jiff::civil::DateTime, Option<jiff::tz::Offset>),
    Duration(jiff::SignedDuration),
    List(Arc<List>),
    Map(Arc<Map>),
    /// An inline vault value, decrypted when a template reads it.
    Encrypted(Text),
    /// Stands for an undefined element while a filter works on its container.
    Undefined(Arc<Undefined>),
    /// The result of `{{ omit }}`.
    Omit,
}

/// Why a value is undefined, kept until something uses the value.
#[derive(Debug, Clone, Default)]
pub struct Undefined {
    /// The variable or key that is missing.
    pub name: Option<Text>,
    pub message: String,
    pub origin: Option<Origin>,
    pub hint: Hint,
    /// The value could not be computed, which `default` does not forgive.
    pub is_failure: bool,
}

impl Value {
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub fn is_markup(&self) -> bool {
        self.as_text().is_some_and(Text::is_markup)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    /// The integer, counting booleans as Python does.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i128::from(*flag)),
            _ => None,
        }
    }

    /// Any number as a float.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            other => other.as_int().map(|number| number as f64),
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(list) => Some(&list.items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The entry of a map; `None` for any other type.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// A list's items, nothing for null, and any other value alone.
    pub fn one_or_many(&self) -> &[Value] {
        match self {
            Self::List(list) => &list.items,
            Self::Null => &[],
            other => std::slice::from_ref(other),
        }
    }

    /// Whether no text in it, at any depth, has a stray byte.
    pub fn is_utf8(&self) -> bool {
        match self {
            Self::Text(text) => !has_stray_bytes(text),
            Self::List(list) => list.iter().all(Self::is_utf8),
            Self::Map(map) => map.keys().chain(map.values()).all(Self::is_utf8),
            _ => true,
        }
    }

    /// Python's truth.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null | Self::Undefined(_) | Self::Omit => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) | Self::Encrypted(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Date(_) | Self::DateTime(..) => true,
            Self::Duration(duration) => !duration.is_zero(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
        }
    }

    /// The boolean that Ansible's keywords and parameters read from `yes`, `0`, `"False"` and so on.
    pub fn to_switch(&self) -> Option<bool> {
        match self {
            Self::Text(text) => match text.trim().to_ascii_lowercase().as_str() {
                "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
                "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
                _ => None,
            },
            other => match other.as_float()? {
                1.0 => Some(true),
                0.0 => Some(false),
                _ => None,
            },
        }
    }

    /// The text itself, with its trust, or else Python's `str` of the value.
    pub fn to_text(&self) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            other => other.to_string().into(),
        }
    }

    /// Like `to_text`, but bytes give what they spell, as in Ansible's `to_text`.
    pub fn decoded(&self) -> Text {
        match self {
            Self::Bytes(bytes) => to_text(bytes).as_ref().into(),
            other => other.to_text(),
        }
    }

    /// Bytes as they are, and anything else as the bytes of its text.
    pub fn encoded(&self) -> Vec<u8> {
        match self {
            Self::Bytes(bytes) => bytes.to_vec(),
            other => to_bytes(&other.to_text()).into_owned(),
        }
    }

    /// Python's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Text(_) | Self::Encrypted(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::Date(_) => "date",
            Self::DateTime(..) => "datetime",
            Self::Duration(_) => "timedelta",
            Self::List(list) if list.is_tuple => "tuple",
            Self::List(_) => "list",
            Self::Map(_) => "dict",
            Self::Undefined(_) => "UndefinedMarker",
            Self::Omit => "_OmitType",
        }
    }

    /// Where the value was written. Numbers, booleans and null are located by their key.
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Text(text) | Self::Encrypted(text) => text.origin(),
            Self::List(list) => list.origin.as_ref(),
            Self::Map(map) => map.origin.as_ref(),
            Self::Undefined(undefined) => undefined.origin.as_ref(),
            _ => None,
        }
    }

    /// The same value with every string in it, keys too, given this trust.
    pub fn with_trust(&self, trust: Trust) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.clone().with_trust(trust)),
            Self::List(list) => List {
                items: list.iter().map(|item| item.with_trust(trust)).collect(),
                origin: list.origin.clone(),
                is_tuple: list.is_tuple,
            }
            .into(),
            Self::Map(map) => map
                .iter()
                .map(|(key, value)| (key.with_trust(trust), value.with_trust(trust)))
                .collect::<Map>()
                .at(map.origin.clone())
                .into(),
            other => other.clone(),
        }
    }
}
