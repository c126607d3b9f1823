//! An earlier stage of a growing value, kept as its difference from the next.

use std::sync::Arc;

use super::{List, Map, Text, Value};

pub enum Earlier {
    Same,
    Whole(Value),
    /// The later list's first `head` and last `tail` elements, around `middle`.
    List {
        head: usize,
        middle: Vec<Value>,
        tail: usize,
    },
    /// The same in bytes.
    Text {
        head: usize,
        middle: String,
        tail: usize,
    },
    /// The later map's first `length` entries, some of them with an earlier value.
    Map {
        length: usize,
        changed: Vec<(usize, Earlier)>,
    },
}

impl Earlier {
    pub fn of(earlier: &Value, later: &Value) -> Self {
        match (earlier, later) {
            _ if is_identical(earlier, later) => Self::Same,
            (Value::List(earlier), Value::List(later)) => {
                let (head, tail) = common_ends(earlier, later, is_identical);
                Self::List { head, middle: earlier[head..earlier.len() - tail].to_vec(), tail }
            }
            (Value::Text(earlier), Value::Text(later)) if is_plain(earlier) && is_plain(later) => {
                let (head, tail) = common_ends(earlier.as_bytes(), later.as_bytes(), u8::eq);
                let (head, end) =
                    (earlier.floor_char_boundary(head), earlier.ceil_char_boundary(earlier.len() - tail));
                Self::Text { head, middle: earlier[head..end].into(), tail: earlier.len() - end }
            }
            (Value::Map(earlier), Value::Map(later)) if begins_with_keys(later, earlier) => {
                let all = earlier.values().zip(later.values()).map(|(old, new)| Self::of(old, new));
                let changed = all.enumerate().filter(|(_, value)| !matches!(value, Self::Same)).collect();
                Self::Map { length: earlier.len(), changed }
            }
            _ => Self::Whole(earlier.clone()),
        }
    }

    /// About how many bytes it holds, not counting what lies inside its elements.
    pub fn size(&self) -> usize {
        match self {
            Self::Whole(Value::List(list)) => size_of_val(list.items.as_slice()),
            Self::Whole(Value::Map(map)) => map.len() * 2 * size_of::<Value>(),
            Self::Whole(Value::Text(text)) => text.len(),
            Self::Same | Self::Whole(_) => 0,
            Self::List { middle, .. } => size_of_val(middle.as_slice()),
            Self::Text { middle, .. } => middle.len(),
            Self::Map { changed, .. } => changed.iter().map(|(_, it)| size_of::<Self>() + it.size()).sum(),
        }
    }

    /// `later` has to be the value that this was made with.
    pub fn restore(&self, later: &Value) -> Value {
        match (self, later) {
            (Self::Whole(value), _) => value.clone(),
            (Self::List { head, middle, tail }, Value::List(list)) => {
                [&list[..*head], middle, &list[list.len() - tail..]].concat().into()
            }
            (Self::Text { head, middle, tail }, Value::Text(text)) => {
                [&text[..*head], middle, &text[text.len() - tail..]].concat().into()
            }
            (Self::Map { length, changed }, Value::Map(map)) => {
                let mut map: Map = map.iter().take(*length).collect();
                for (index, earlier) in changed {
                    map[*index] = earlier.restore(&map[*index]);
                }
                map.into()
            }
            _ => later.clone(),
        }
    }
}

fn common_ends<T>(earlier: &[T], later: &[T], is_same: fn(&T, &T) -> bool) -> (usize, usize) {
    let head = earlier.iter().zip(later).take_while(|(old, new)| is_same(old, new)).count();
    let from_the_end = earlier[head..].iter().rev().zip(later[head..].iter().rev());
    (head, from_the_end.take_while(|(old, new)| is_same(old, new)).count())
}

fn is_plain(text: &Text) -> bool {
    !text.is_trusted() && !text.is_markup()
}

fn begins_with_keys(later: &Map, earlier: &Map) -> bool {
    earlier.len() <= later.len() && earlier.keys().zip(later.keys()).all(|(old, new)| is_identical(old, new))
}

/// Stricter than `==`, for which `1` is `True` and a map has no order. A false `false` only costs room.
fn is_identical(left: &Value, right: &Value) -> bool {
    let are_all = |left: &List, right: &List| {
        left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| is_identical(a, b))
    };
    match (left, right) {
        (Value::Null, Value::Null) | (Value::Bool(_), Value::Bool(_)) | (Value::Int(_), Value::Int(_)) => {
            left == right
        }
        (Value::Float(left), Value::Float(right)) => left.to_bits() == right.to_bits(),
        (Value::Text(left), Value::Text(right)) => left == right && left.is_trusted() == right.is_trusted(),
        (Value::List(left), Value::List(right)) => Arc::ptr_eq(left, right) || are_all(left, right),
        (Value::Map(left), Value::Map(right)) => {
            Arc::ptr_eq(left, right)
                || (left.len() == right.len()
                    && begins_with_keys(left, right)
                    && left.values().zip(right.values()).all(|(a, b)| is_identical(a, b)))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            (0..2).prop_map(Value::from),
            any::<bool>().prop_map(Value::from),
            "[aéè]{0,4}".prop_map(Value::from)
        ];
        scalar.prop_recursive(2, 12, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("[ab]", inner), 0..3).prop_map(|all| Map::from_iter(all).into())
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_value_is_restored_from_any_other(earlier in values(), later in values()) {
            let restored = Earlier::of(&earlier, &later).restore(&later);
            prop_assert_eq!(format!("{restored:?}"), format!("{earlier:?}"));
        }
    }

    #[test]
    fn what_a_value_has_gained_takes_no_room() {
        let stage = |length: i32| Value::from(Map::new().with("ids", Value::list(0..length)));
        let Earlier::Map { changed, .. } = Earlier::of(&stage(99), &stage(100)) else { panic!() };
        assert!(
            matches!(&changed[..], [(0, Earlier::List { head: 99, middle, tail: 0 })] if middle.is_empty())
        );
    }
}
