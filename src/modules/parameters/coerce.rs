//! The types of parameters, and how Ansible converts a value to each.

use crate::diagnostic::{Diagnostic, Result};
use crate::host::HostPath;
use crate::pycompat::{Encoding, PythonRegex};
use crate::value::{Map, Text, Value};
use crate::yaml;

/// A type that a parameter can have.
pub trait Parameter: Sized {
    /// Ansible's name for the type.
    fn kind() -> String;

    fn parse(value: &Value) -> Result<Self>;

    /// The only words that it accepts, if it is a choice.
    fn choices() -> Vec<&'static str> {
        Vec::new()
    }

    /// Its value when it is not given. Without one, the parameter is required.
    fn when_absent() -> Option<Self> {
        None
    }
}

fn mismatch(value: &Value, wanted: &str) -> Diagnostic {
    Diagnostic::new(format!("{} cannot be converted to {wanted}", value.repr()))
}

/// The entry that the value names. YAML reads `yes` and `no` as booleans, so those match their words.
pub fn choose<T: Copy>(value: &Value, table: &[(&'static str, T)]) -> Result<T> {
    let given = value.to_text();
    let words: Vec<_> = table.iter().map(|(word, _)| *word).collect();
    let found = position(&given, &words).and_then(|index| table.get(index));
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        Diagnostic::new(format!("its value must be one of: {}, got: {given}", words.join(", ")))
            .suggest(&given, words)
    })
}

fn position(given: &str, words: &[&str]) -> Option<usize> {
    words.iter().position(|word| *word == given).or_else(|| {
        let switch = ["False", "True"].iter().position(|spelling| *spelling == given)? == 1;
        words.iter().position(|word| Value::from(*word).to_switch() == Some(switch))
    })
}

impl Parameter for Value {
    fn kind() -> String {
        "raw".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        Ok(value.clone())
    }
}

impl Parameter for Text {
    fn kind() -> String {
        "str".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        Ok(match value {
            Value::Null => "".into(),
            other => other.decoded(),
        })
    }
}

impl Parameter for Encoding {
    fn kind() -> String {
        Text::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        Self::named(&value.to_text())
    }
}

impl Parameter for String {
    fn kind() -> String {
        Text::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        Text::parse(value).map(|text| text.to_string())
    }
}

/// `Arguments` has already expanded `~` and `$NAME` in a parameter of this type.
impl Parameter for HostPath {
    fn kind() -> String {
        "path".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        String::parse(value).map(Self::new)
    }
}

impl Parameter for PythonRegex {
    fn kind() -> String {
        String::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        Self::new(&Text::parse(value)?)
    }
}

impl Parameter for bool {
    fn kind() -> String {
        "bool".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        value.to_switch().ok_or_else(|| mismatch(value, "a bool").hint("write `true` or `false`"))
    }
}

impl Parameter for f64 {
    fn kind() -> String {
        "float".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        let number = value.as_float().or_else(|| value.as_str()?.trim().parse().ok());
        number.ok_or_else(|| mismatch(value, "a float"))
    }
}

fn whole_number(value: &Value) -> Option<i128> {
    let from_text = || value.as_str()?.trim().replace('_', "").parse().ok();
    let from_float = || f64::parse(value).ok().filter(|number| number.fract() == 0.0).map(|n| n as i128);
    value.as_int().or_else(from_text).or_else(from_float)
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Parameter for $type {
            fn kind() -> String {
                "int".into()
            }

            fn parse(value: &Value) -> Result<Self> {
                let number = whole_number(value).ok_or_else(|| mismatch(value, "an int"))?;
                Self::try_from(number).map_err(|_| {
                    Diagnostic::new(format!("{number} is not between {} and {}", Self::MIN, Self::MAX))
                })
            }
        }
    )*};
}

integers!(i32, i64, u16, u32, u64, usize);

impl Parameter for Map {
    fn kind() -> String {
        "dict".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        let parsed = match value.as_str() {
            Some(text) if text.starts_with('{') => {
                yaml::json::parse(text).ok().or_else(|| yaml::literal::parse(text))
            }
            Some(text) => pairs(text).map(Value::from),
            None => Some(value.clone()),
        };
        parsed.as_ref().and_then(Value::as_map).cloned().ok_or_else(|| mismatch(value, "a dict"))
    }
}

/// Reads `a=1, b="x y"`.
fn pairs(text: &str) -> Option<Map> {
    let (mut fields, mut field, mut quote) = (Vec::new(), String::new(), None);
    let mut letters = text.trim().chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => field.extend(letters.next()),
            ('\'' | '"', None) => quote = Some(letter),
            (_, Some(open)) if letter == open => quote = None,
            (',' | ' ', None) => fields.push(std::mem::take(&mut field)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    let map: Option<Map> =
        fields.iter().filter(|field| !field.is_empty()).map(|f| f.split_once('=')).collect();
    map.filter(|map| !map.is_empty())
}

impl<T: Parameter> Parameter for Vec<T> {
    fn kind() -> String {
        format!("list of {}", T::kind())
    }

    fn choices() -> Vec<&'static str> {
        T::choices()
    }

    fn when_absent() -> Option<Self> {
        Some(Vec::new())
    }

    fn parse(value: &Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Vec::new()),
            Value::List(items) => items.iter().map(T::parse).collect(),
            Value::Text(text) => text.split(',').map(|item| T::parse(&text.derive(item).into())).collect(),
            Value::Int(_) | Value::Float(_) | Value::Bool(_) => Ok(vec![T::parse(&value.to_text().into())?]),
            other => Err(mismatch(other, "a list")),
        }
    }
}

impl<T: Parameter> Parameter for Option<T> {
    fn kind() -> String {
        T::kind()
    }

    fn choices() -> Vec<&'static str> {
        T::choices()
    }

    fn when_absent() -> Option<Self> {
        Some(None)
    }

    fn parse(value: &Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::parse(value).map(Some) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converts_as_ansible_does() {
        assert_eq!(String::parse(&true.into()).unwrap(), "True");
        assert_eq!(i64::parse(&"3.0".into()).unwrap(), 3);
        assert!(i64::parse(&3.5.into()).is_err());
        assert!(u16::parse(&70_000.into()).is_err());
        assert!(bool::parse(&"maybe".into()).is_err());
        assert_eq!(Vec::<String>::parse(&"a, b".into()).unwrap(), ["a", " b"]);
        assert_eq!(Map::parse(&"a=1, b='x y'".into()).unwrap(), Map::new().with("a", "1").with("b", "x y"));
    }

    #[test]
    fn a_boolean_chooses_its_word() {
        assert_eq!(choose(&true.into(), &[("no", 0), ("yes", 1), ("dist", 2)]).unwrap(), 1);
        assert!(choose(&true.into(), &[("present", 0)]).is_err());
    }
}
