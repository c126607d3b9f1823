//! Values as a journal holds them. Text keeps its trust, so a host's text stays data.

use serde::{Deserialize, Serialize};

use crate::template::{Annotation, Templar};
use crate::value::{List, Map, Text, Trust, Value};

#[derive(Clone, Serialize, Deserialize)]
pub enum StoredValue {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text {
        text: String,
        is_trusted: bool,
        is_markup: bool,
    },
    Bytes(Vec<u8>),
    Date(String),
    /// With its offset in seconds.
    DateTime(String, Option<i32>),
    Duration(i64, i32),
    List {
        items: Vec<StoredValue>,
        is_tuple: bool,
    },
    Map(StoredMap),
    Encrypted(String),
    Omit,
    /// Each annotation has an index into `ANNOTATIONS`.
    Annotated(Box<StoredValue>, Vec<(u8, StoredValue)>),
}

const ANNOTATIONS: [Annotation; 5] = [
    Annotation::Omitted,
    Annotation::Invocation,
    Annotation::ExplicitText,
    Annotation::Vault,
    Annotation::Deprecation,
];

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredMap(Vec<(StoredValue, StoredValue)>);

pub fn index_of<T: PartialEq>(table: &[T], wanted: &T) -> u8 {
    (0..).zip(table).find_map(|(index, other)| (other == wanted).then_some(index)).unwrap_or_default()
}

impl StoredValue {
    /// Without a templar, annotations are left out.
    pub fn of(value: &Value, templar: Option<&Templar>) -> Self {
        let stored = |(kind, detail): &(_, _)| (index_of(&ANNOTATIONS, kind), Self::of(detail, templar));
        match templar.map(|templar| templar.annotations(value)).as_deref() {
            None | Some([]) => Self::bare(value, templar),
            Some(all) => {
                Self::Annotated(Box::new(Self::bare(value, templar)), all.iter().map(stored).collect())
            }
        }
    }

    fn bare(value: &Value, templar: Option<&Templar>) -> Self {
        match value {
            Value::Null | Value::Undefined(_) => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::Text(text) => Self::Text {
                text: text.to_string(),
                is_trusted: text.is_trusted(),
                is_markup: text.is_markup(),
            },
            Value::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
            Value::Date(date) => Self::Date(date.to_string()),
            Value::DateTime(time, offset) => {
                Self::DateTime(time.to_string(), offset.map(|offset| offset.seconds()))
            }
            Value::Duration(duration) => Self::Duration(duration.as_secs(), duration.subsec_nanos()),
            Value::List(list) => Self::List {
                items: list.iter().map(|item| Self::of(item, templar)).collect(),
                is_tuple: list.is_tuple,
            },
            Value::Map(map) => Self::Map(StoredMap::of(map, templar)),
            Value::Encrypted(text) => Self::Encrypted(text.to_string()),
            Value::Omit => Self::Omit,
        }
    }

    /// A date that does not parse cannot be in a journal that rplay has sealed.
    pub fn restore(&self, templar: &Templar) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Text { text, is_trusted, is_markup } => {
                let text = Text::from(text.as_str()).with_trust(if *is_trusted {
                    Trust::Trusted
                } else {
                    Trust::Data
                });
                Value::Text(if *is_markup { text.into_markup() } else { text })
            }
            Self::Bytes(bytes) => Value::Bytes(bytes.as_slice().into()),
            Self::Date(date) => date.parse().map(Value::Date).unwrap_or_default(),
            Self::DateTime(time, seconds) => {
                let offset = seconds.and_then(|seconds| jiff::tz::Offset::from_seconds(seconds).ok());
                time.parse().map(|time| Value::DateTime(time, offset)).unwrap_or_default()
            }
            Self::Duration(seconds, nanoseconds) => {
                Value::Duration(jiff::SignedDuration::new(*seconds, *nanoseconds))
            }
            Self::List { items, is_tuple } => List {
                items: items.iter().map(|item| item.restore(templar)).collect(),
                origin: None,
                is_tuple: *is_tuple,
            }
            .into(),
            Self::Map(map) => map.restore(templar).into(),
            Self::Encrypted(text) => Value::Encrypted(text.as_str().into()),
            Self::Omit => Value::Omit,
            Self::Annotated(value, annotations) => {
                let restored = |(index, detail): &(u8, Self)| {
                    Some((*ANNOTATIONS.get(usize::from(*index))?, detail.restore(templar)))
                };
                let value = value.restore(templar);
                templar.annotate(&value, annotations.iter().filter_map(restored));
                value
            }
        }
    }
}

impl StoredMap {
    pub fn of(map: &Map, templar: Option<&Templar>) -> Self {
        let stored = |value| StoredValue::of(value, templar);
        Self(map.iter().map(|(key, value)| (stored(key), stored(value))).collect())
    }

    pub fn restore(&self, templar: &Templar) -> Map {
        self.0.iter().map(|(key, value)| (key.restore(templar), value.restore(templar))).collect()
    }
}
