//! Conversions into `Value`. None of them gives trusted text.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::{List, Map, PathText, Text, Value};

macro_rules! conversions {
    ($($type:ty => |$name:ident| $value:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($name: $type) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool => |flag| Self::Bool(flag);
    i32 => |number| Self::Int(number.into());
    i64 => |number| Self::Int(number.into());
    i128 => |number| Self::Int(number);
    u16 => |number| Self::Int(number.into());
    u32 => |number| Self::Int(number.into());
    u64 => |number| Self::Int(number.into());
    usize => |number| Self::Int(number as i128);
    f64 => |number| Self::Float(number);
    Text => |text| Self::Text(text);
    &Text => |text| Self::Text(text.clone());
    &str => |text| Self::Text(text.into());
    String => |text| Self::Text(text.into());
    &String => |text| Self::Text(text.as_str().into());
    Cow<'_, str> => |text| Self::Text(text.as_ref().into());
    Arc<str> => |text| Self::Text(text.into());
    &Arc<str> => |text| Self::Text(Arc::clone(text).into());
    &Path => |path| Self::Text(path.to_text().as_ref().into());
    &Value => |value| value.clone();
    List => |list| Self::List(Arc::new(list));
    Vec<Value> => |items| List { items, ..List::default() }.into();
    Map => |map| Self::Map(Arc::new(map));
    Arc<Map> => |map| Self::Map(map);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
