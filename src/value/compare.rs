//! Python's equality, hashing and ordering.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::Value;

impl Value {
    /// Python's ordering, or `None` where Python refuses to compare.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => Some(left.as_str().cmp(right.as_str())),
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::Date(left), Self::Date(right)) => Some(left.cmp(right)),
            (Self::Duration(left), Self::Duration(right)) => Some(left.cmp(right)),
            (Self::DateTime(left, left_zone), Self::DateTime(right, right_zone)) => (left_zone.is_some()
                == right_zone.is_some())
            .then(|| instant(*left, *left_zone).cmp(&instant(*right, *right_zone))),
            (Self::List(left), Self::List(right)) => {
                match left.iter().zip(right.iter()).find(|(a, b)| a != b) {
                    Some((a, b)) => a.compare(b),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            _ => match (self.as_int(), other.as_int()) {
                (Some(left), Some(right)) => Some(left.cmp(&right)),
                _ => self.as_float()?.partial_cmp(&other.as_float()?),
            },
        }
    }
}

fn instant(time: DateTime, zone: Option<Offset>) -> jiff::SignedDuration {
    time.duration_since(DateTime::ZERO) - zone.unwrap_or(Offset::UTC).duration_since(Offset::UTC)
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null)
            | (Self::Omit, Self::Omit)
            | (Self::Undefined(_), Self::Undefined(_)) => true,
            (Self::Text(left), Self::Text(right)) | (Self::Encrypted(left), Self::Encrypted(right)) => {
                left == right
            }
            (Self::List(left), Self::List(right)) => left.items == right.items,
            (Self::Map(left), Self::Map(right)) => left == right,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // The same as a `str`, so that maps can be searched by one.
            Self::Text(text) | Self::Encrypted(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::Date(date) => date.hash(state),
            Self::DateTime(time, zone) => instant(*time, *zone).hash(state),
            Self::Duration(duration) => duration.hash(state),
            Self::List(list) => list.items.hash(state),
            Self::Map(map) => map.len().hash(state),
            // Adding zero turns -0.0 into 0.0.
            other => other.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Map;
    use super::*;

    #[test]
    fn equal_numbers_are_one_key() {
        let map = Map::new().with(1, "int").with(1.0, "float").with(true, "bool").with("1", "text");
        assert_eq!(Value::from(map).to_string(), "{1: 'bool', '1': 'text'}");
    }

    #[test]
    fn text_and_numbers_have_no_order() {
        assert_eq!(Value::from("1").compare(&0.into()), None);
        assert_eq!(Value::list([1, 2]).compare(&Value::list([1, 3])), Some(Ordering::Less));
    }
}
