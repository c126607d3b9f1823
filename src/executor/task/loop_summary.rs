//! Sums up the results of a loop's items.

use std::sync::Arc;

use parking_lot::Mutex;

use super::fields::skipped;
use crate::event::Status;
use crate::modules::TaskResult;
use crate::scope::Notice;
use crate::value::{Earlier, Value};

const FACTS: &str = "ansible_facts";

pub type SharedSummary = Arc<Mutex<LoopSummary>>;

/// What the finished items of a loop have come to.
#[derive(Default)]
pub struct LoopSummary {
    /// Nothing reads the items' results if the loop succeeds, unless one of its own templates does.
    is_unread: bool,
    results: Vec<Value>,
    /// The index of the last result that has facts, and those.
    latest_facts: Option<(usize, Value)>,
    /// The facts of earlier results, taken out of them. A fact that grows would else take quadratic room.
    earlier_facts: Vec<(usize, Earlier)>,
    statuses: Vec<Status>,
    changed: bool,
}

impl LoopSummary {
    pub fn new(is_read: bool) -> Self {
        Self { is_unread: !is_read, ..Self::default() }
    }

    pub fn add(&mut self, status: Status, changed: bool, values: Value) {
        if self.is_unread
            && let Some(facts) = values.get(FACTS)
            && let Some((index, earlier)) = self.latest_facts.replace((self.results.len(), facts.clone()))
        {
            self.earlier_facts.push((index, Earlier::of(&earlier, facts)));
            set_facts(&mut self.results[index], Value::Null);
        }
        self.results.push(values);
        self.statuses.push(status);
        self.changed |= changed;
    }

    fn has_failed(&self) -> bool {
        self.statuses.contains(&Status::Failed)
    }

    pub fn result(&self) -> TaskResult {
        self.verdict().with("results", self.whole_results())
    }

    /// As `result`, if one more item had finished so.
    pub fn result_after(&self, status: Status, changed: bool, values: Value) -> TaskResult {
        let (results, statuses) = (self.whole_results(), self.statuses.clone());
        let mut summary = Self { results, statuses, changed: self.changed, ..Self::default() };
        summary.add(status, changed, values);
        summary.result()
    }

    /// As `result`, for a loop that has ended.
    pub fn final_result(&self) -> TaskResult {
        match self.verdict() {
            verdict if self.is_unread && verdict.status == Status::Ok => verdict,
            verdict => verdict.with("results", self.whole_results()),
        }
    }

    fn whole_results(&self) -> Vec<Value> {
        let mut results = self.results.clone();
        if let Some((_, mut facts)) = self.latest_facts.clone() {
            for (index, earlier) in self.earlier_facts.iter().rev() {
                facts = earlier.restore(&facts);
                set_facts(&mut results[*index], facts.clone());
            }
        }
        results
    }

    fn verdict(&self) -> TaskResult {
        if self.results.is_empty() {
            let reason = "No items in the list";
            return skipped(reason).with("skipped_reason", reason);
        }
        let (status, message) = if self.statuses.iter().all(|status| *status == Status::Skipped) {
            (Status::Skipped, "All items skipped")
        } else if self.has_failed() {
            (Status::Failed, "One or more items failed")
        } else {
            (Status::Ok, "All items completed")
        };
        let mut whole = TaskResult { status, changed: self.changed, ..TaskResult::default() };
        if self.statuses.contains(&Status::Unreachable) {
            whole = match status {
                Status::Failed => whole.with("unreachable", true),
                _ => TaskResult { status: Status::Unreachable, ..whole },
            };
        }
        for field in Notice::ALL.map(Notice::field) {
            let entries = self.results.iter().filter_map(|result| result.get(field));
            let entries: Vec<_> = entries.flat_map(Value::one_or_many).collect();
            if !entries.is_empty() {
                whole.fields.set(field, Value::list(entries));
            }
        }
        whole.with("msg", message)
    }
}

fn set_facts(result: &mut Value, facts: Value) {
    if let Value::Map(result) = result {
        Arc::make_mut(result).set(FACTS, facts);
    }
}
