//! A set of integers that lists its members in the same order as Python's.
//!
//! That order follows from the hash table's layout. It is the same on every run, so playbooks come
//! to rely on it, as in `range(5000, 5100) | difference(used) | first`.

use crate::value::Value;

const SMALLEST_TABLE: usize = 8;
/// How many neighbours are tried before jumping elsewhere.
const NEIGHBOURS: usize = 9;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Free,
    Vacated,
    Member(i64),
}

#[derive(Clone)]
pub struct IntegerSet {
    /// A power of two long, and never more than 60% taken, so every search ends at a free slot.
    slots: Vec<Slot>,
    members: usize,
    taken: usize,
}

impl IntegerSet {
    fn with_room_above(count: usize) -> Self {
        Self {
            slots: vec![Slot::Free; (count + 1).next_power_of_two().max(SMALLEST_TABLE)],
            members: 0,
            taken: 0,
        }
    }

    fn collect(members: impl Iterator<Item = i64>) -> Self {
        let mut set = Self::with_room_above(0);
        members.for_each(|member| set.insert(member));
        set
    }

    /// `None` unless every item is an integer that is its own hash.
    pub fn of(items: &[Value]) -> Option<Self> {
        let small = |item: &Value| match item {
            Value::Int(number) if number.unsigned_abs() < 1 << 60 => i64::try_from(*number).ok(),
            _ => None,
        };
        Some(Self::collect(items.iter().map(small).collect::<Option<Vec<_>>>()?.into_iter()))
    }

    pub fn members(&self) -> impl Iterator<Item = i64> {
        self.slots
            .iter()
            .filter_map(|slot| if let Slot::Member(member) = slot { Some(*member) } else { None })
    }

    /// Where the member is, or else where it would go.
    fn place(&self, member: i64) -> usize {
        let mask = self.slots.len() - 1;
        let mut scatter = (if member == -1 { -2 } else { member }) as usize;
        let (mut start, mut vacated) = (scatter & mask, None);
        loop {
            let last = if start + NEIGHBOURS <= mask { start + NEIGHBOURS } else { start };
            for index in start..=last {
                match self.slots[index] {
                    Slot::Free => return vacated.unwrap_or(index),
                    Slot::Vacated => vacated = Some(index),
                    Slot::Member(found) if found == member => return index,
                    Slot::Member(_) => {}
                }
            }
            scatter >>= 5;
            start = (start * 5 + 1).wrapping_add(scatter) & mask;
        }
    }

    fn contains(&self, member: i64) -> bool {
        self.slots[self.place(member)] == Slot::Member(member)
    }

    fn put(&mut self, member: i64) {
        let place = self.place(member);
        let before = std::mem::replace(&mut self.slots[place], Slot::Member(member));
        self.members += usize::from(before != Slot::Member(member));
        self.taken += usize::from(before == Slot::Free);
    }

    fn is_crowded_by(&self, more: usize) -> bool {
        (self.taken + more) * 5 >= (self.slots.len() - 1) * 3
    }

    fn resize(&mut self, count: usize) {
        let old = std::mem::replace(self, Self::with_room_above(count));
        old.members().for_each(|member| self.put(member));
    }

    fn regrow(&mut self) {
        self.resize(self.members * if self.members > 50_000 { 2 } else { 4 });
    }

    fn insert(&mut self, member: i64) {
        let taken = self.taken;
        self.put(member);
        if self.taken > taken && self.is_crowded_by(0) {
            self.regrow();
        }
    }

    fn remove(&mut self, member: i64) -> bool {
        let (place, is_member) = (self.place(member), self.contains(member));
        if is_member {
            self.slots[place] = Slot::Vacated;
            self.members -= 1;
        }
        is_member
    }

    fn merged(mut self, other: &Self) -> Self {
        if other.members > 0 && self.is_crowded_by(other.members) {
            self.resize((self.members + other.members) * 2);
        }
        if self.taken == 0 && self.slots.len() == other.slots.len() {
            return other.clone();
        }
        other.members().for_each(|member| self.put(member));
        self
    }

    fn copy(&self) -> Self {
        Self::with_room_above(0).merged(self)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.copy().merged(other)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let (small, large) = if other.members > self.members { (self, other) } else { (other, self) };
        Self::collect(small.members().filter(|member| large.contains(*member)))
    }

    pub fn difference(&self, other: &Self) -> Self {
        if self.members / 4 <= other.members {
            return Self::collect(self.members().filter(|member| !other.contains(*member)));
        }
        let mut rest = self.copy();
        other.members().for_each(|member| _ = rest.remove(member));
        if rest.taken - rest.members > (rest.slots.len() - 1) / 4 {
            rest.regrow();
        }
        rest
    }

    pub fn symmetric_difference(&self, other: &Self) -> Self {
        let mut result = other.copy();
        for member in self.members() {
            if !result.remove(member) {
                result.insert(member);
            }
        }
        result
    }
}
