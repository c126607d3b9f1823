//! A task's warnings and deprecations as its result lists them, where playbooks can test for them.

use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use crate::names::CORE;
use crate::value::{Map, Origin, Value};

/// The field of a result that a notice goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    Warning,
    Deprecation,
}

impl Notice {
    pub const ALL: [Self; 2] = [Self::Warning, Self::Deprecation];

    pub fn field(self) -> &'static str {
        match self {
            Self::Warning => "warnings",
            Self::Deprecation => "deprecations",
        }
    }
}

/// The same words count again at another place.
#[derive(Default)]
pub struct Notices {
    given: Mutex<Vec<(Notice, Value, Option<Origin>)>>,
    pub has_old_syntax: AtomicBool,
}

impl Notices {
    pub fn add(&self, notice: Notice, entry: Value, origin: Option<&Origin>) {
        let (mut given, entry) = (self.given.lock(), (notice, entry, origin.cloned()));
        if !given.contains(&entry) {
            given.push(entry);
        }
    }

    pub fn fields(&self) -> Map {
        let (given, mut fields) = (self.given.lock(), Map::new());
        for notice in Notice::ALL {
            let entries: Vec<_> = given.iter().filter(|it| it.0 == notice).map(|it| &it.1).collect();
            if !entries.is_empty() {
                fields.set(notice.field(), Value::list(entries));
            }
        }
        fields
    }
}

pub fn deprecation(message: &str, version: &str) -> Map {
    let deprecator = Map::new().with("resolved_name", CORE).with("type", Value::Null);
    let entry = Map::new().with("msg", message).with("collection_name", CORE).with("version", version);
    entry.with("deprecator", deprecator)
}
