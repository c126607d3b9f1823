//! Pairs the lines of two texts by their longest common runs (Ratcliff and Obershelp).
//!
//! Ansible's diffs come from this method. A shortest edit would often mark other lines.

use std::collections::HashMap;
use std::ops::Range;

use similar::DiffOp;

/// From this many lines on, one that makes up over 1% of the text starts no match.
const LONG_TEXT: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    old: usize,
    new: usize,
    length: usize,
}

struct Matcher<'a> {
    old: &'a [String],
    new: &'a [String],
    places_in_new: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Matcher<'a> {
    fn new(old: &'a [String], new: &'a [String]) -> Self {
        let mut places_in_new: HashMap<&str, Vec<usize>> = HashMap::new();
        for (place, line) in new.iter().enumerate() {
            places_in_new.entry(line).or_default().push(place);
        }
        if new.len() >= LONG_TEXT {
            places_in_new.retain(|_, places| places.len() <= new.len() / 100 + 1);
        }
        Self { old, new, places_in_new }
    }

    /// The earliest of the longest runs that the two ranges share.
    fn longest_run(&self, old: &Range<usize>, new: &Range<usize>) -> Run {
        let mut best = Run { old: old.start, new: new.start, length: 0 };
        let mut ending_before: HashMap<usize, usize> = HashMap::new();
        for (row, line) in self.old.iter().enumerate().take(old.end).skip(old.start) {
            let places = self.places_in_new.get(line.as_str()).into_iter().flatten();
            let mut extended = HashMap::new();
            for &place in places.filter(|place| new.contains(place)) {
                let length = ending_before.get(&place).map_or(1, |length| length + 1);
                extended.insert(place + 1, length);
                if length > best.length {
                    best = Run { old: row + 1 - length, new: place + 1 - length, length };
                }
            }
            ending_before = extended;
        }
        self.widened(best, old, new)
    }

    /// Takes in the equal lines on both sides, which can only be the very common ones.
    fn widened(&self, mut run: Run, old: &Range<usize>, new: &Range<usize>) -> Run {
        let equal = |a, b| old.contains(&a) && new.contains(&b) && self.old.get(a) == self.new.get(b);
        while run.old > 0 && run.new > 0 && equal(run.old - 1, run.new - 1) {
            run = Run { old: run.old - 1, new: run.new - 1, length: run.length + 1 };
        }
        while equal(run.old + run.length, run.new + run.length) {
            run.length += 1;
        }
        run
    }

    fn runs(&self) -> Vec<Run> {
        let (mut runs, mut gaps) = (Vec::new(), vec![(0..self.old.len(), 0..self.new.len())]);
        while let Some((old, new)) = gaps.pop() {
            let run = self.longest_run(&old, &new);
            if run.length > 0 {
                gaps.push((old.start..run.old, new.start..run.new));
                gaps.push((run.old + run.length..old.end, run.new + run.length..new.end));
                runs.push(run);
            }
        }
        runs.sort_unstable();
        runs
    }
}

/// The steps that turn `old` into `new`.
pub fn operations(old: &[String], new: &[String]) -> Vec<DiffOp> {
    let end = Run { old: old.len(), new: new.len(), length: 0 };
    let (mut steps, mut old_index, mut new_index) = (Vec::new(), 0, 0);
    for run in Matcher::new(old, new).runs().into_iter().chain([end]) {
        let (old_len, new_len) = (run.old - old_index, run.new - new_index);
        if old_len + new_len > 0 {
            steps.push(DiffOp::Replace { old_index, old_len, new_index, new_len });
        }
        match steps.last_mut() {
            Some(DiffOp::Equal { len, .. }) => *len += run.length,
            _ if run.length == 0 => {}
            _ => steps.push(DiffOp::Equal { old_index: run.old, new_index: run.new, len: run.length }),
        }
        (old_index, new_index) = (run.old + run.length, run.new + run.length);
    }
    steps
}
