//! Gathers a task's warnings and deprecations for its result, where playbooks can test for them.

use std::cell::RefCell;

use crate::names::CORE;
use crate::value::{Map, Origin, Value};

/// The field of a result that a notice goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    Warning,
    Deprecation,
}

tokio::task_local! {
    /// The same words count again at another place.
    static GIVEN: RefCell<Vec<(Notice, Value, Option<Origin>)>>;
}

impl Notice {
    pub const ALL: [Self; 2] = [Self::Warning, Self::Deprecation];

    pub fn field(self) -> &'static str {
        match self {
            Self::Warning => "warnings",
            Self::Deprecation => "deprecations",
        }
    }

    /// Remembers an entry for the task that is running, if one is. This shows nothing.
    pub fn give(self, entry: impl Into<Value>, origin: Option<&Origin>) {
        _ = GIVEN.try_with(|given| {
            let (mut given, entry) = (given.borrow_mut(), (self, entry.into(), origin.cloned()));
            if !given.contains(&entry) {
                given.push(entry);
            }
        });
    }
}

/// Remembers the use of something that ansible-core says it will drop in `version`.
pub fn deprecate(message: &str, version: &str, origin: Option<&Origin>) {
    let deprecator = Map::new().with("resolved_name", CORE).with("type", Value::Null);
    let entry = Map::new().with("msg", message).with("collection_name", CORE).with("version", version);
    Notice::Deprecation.give(entry.with("deprecator", deprecator), origin);
}

/// Runs one pass through a task.
pub async fn gathering<T>(work: impl Future<Output = T>) -> T {
    GIVEN.scope(RefCell::default(), work).await
}

/// Does work for another task, whose notices are not the running one's.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    GIVEN.sync_scope(RefCell::default(), work)
}

/// Puts all that the running task has been given so far into its result.
pub fn add_to(result: &mut Map) {
    _ = GIVEN.try_with(|given| {
        let entries = given.borrow();
        for notice in Notice::ALL.into_iter().filter(|notice| entries.iter().any(|it| it.0 == *notice)) {
            let own = entries.iter().filter(|entry| entry.0 == notice);
            result.set(notice.field(), Value::list(own.map(|(_, entry, _)| entry)));
        }
    });
}
