//! Tells a loop's items apart, and finds those of an earlier run in today's list.

use std::collections::{HashMap, HashSet, VecDeque};

use super::digests;
use super::format::ItemMark;
use crate::value::Value;

/// A task without a loop has the default one.
#[derive(Clone, Default)]
pub struct Item {
    pub value: Value,
    pub index: usize,
}

impl Item {
    pub(super) fn mark(&self) -> ItemMark {
        ItemMark { value: digests::of_value(&self.value), index: self.index }
    }
}

/// The index in `list` of each earlier item: its own if that has the same value, or else the first free one that has.
pub fn places(earlier: &[ItemMark], list: &[Value]) -> Vec<Option<usize>> {
    let values: Vec<_> = list.iter().map(digests::of_value).collect();
    let has_stayed = |item: &ItemMark| values.get(item.index) == Some(&item.value);
    let taken: HashSet<_> = earlier.iter().filter(|item| has_stayed(item)).map(|item| item.index).collect();
    let mut free = HashMap::<_, VecDeque<_>>::new();
    for (index, value) in values.iter().enumerate().filter(|(index, _)| !taken.contains(index)) {
        free.entry(value).or_default().push_back(index);
    }
    let place =
        |item| if has_stayed(item) { Some(item.index) } else { free.get_mut(&item.value)?.pop_front() };
    earlier.iter().map(place).collect()
}
