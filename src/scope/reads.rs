//! The variables and files that a task reads on one host, so that a resumed run can tell what has changed.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use super::HostvarsReads;
use crate::value::Value;

/// A read is compared with this many before it. One that repeats an earlier one only wastes room.
const RECENT: usize = 32;

/// The hosts that have dropped out of a run.
pub type FailedHosts = Arc<RwLock<HashSet<Arc<str>>>>;

#[derive(Clone)]
pub struct VariableRead {
    /// `None` for the task's own host, and otherwise its delegate.
    pub host: Option<Arc<str>>,
    pub name: Arc<str>,
    /// As it is written. `None` if it is undefined, or if a task set it.
    pub definition: Option<Value>,
}

#[derive(Clone, Default)]
pub struct Used {
    pub variables: Vec<VariableRead>,
    /// Numbers in the run's `HostvarsReads`.
    pub hostvars: Vec<Range<usize>>,
    pub files: Vec<PathBuf>,
}

pub struct Reads {
    task: u64,
    host: Arc<str>,
    used: Mutex<Used>,
    is_muted: AtomicBool,
    hostvars: Arc<HostvarsReads>,
    failed: Option<FailedHosts>,
}

impl Reads {
    pub fn new(
        task: u64,
        host: &Arc<str>,
        hostvars: Arc<HostvarsReads>,
        failed: Option<FailedHosts>,
    ) -> Self {
        Self {
            task,
            host: Arc::clone(host),
            used: Mutex::default(),
            is_muted: AtomicBool::new(false),
            hostvars,
            failed,
        }
    }

    pub fn has_failed(&self, host: &str) -> bool {
        self.failed.as_ref().is_some_and(|failed| *self.host != *host && failed.read().contains(host))
    }

    /// `definition` gives the name and the value, and is called only for a new read.
    pub fn variable(
        &self,
        host: &Arc<str>,
        name: &str,
        definition: impl FnOnce() -> (Arc<str>, Option<Value>),
    ) {
        let host = (*host != self.host).then_some(host);
        let variables = &mut self.used.lock().variables;
        let is_same = |read: &VariableRead| *read.name == *name && read.host.as_ref() == host;
        if !self.is_muted.load(Ordering::Relaxed) && !variables.iter().rev().take(RECENT).any(is_same) {
            let (name, definition) = definition();
            variables.push(VariableRead { host: host.cloned(), name, definition });
        }
    }

    /// `host` comes with whether the read is that of a failed host.
    pub fn in_hostvars(&self, host: (&Arc<str>, bool), name: &str, definition: Option<Cow<'_, Value>>) {
        if !self.is_muted.load(Ordering::Relaxed) {
            self.hostvars.note(self.task, &mut self.used.lock().hostvars, host, name, definition);
        }
    }

    pub fn file(&self, path: &Path) {
        let files = &mut self.used.lock().files;
        if !files.iter().rev().take(RECENT).any(|known| known == path) {
            files.push(path.to_owned());
        }
    }

    pub fn so_far(&self) -> Used {
        self.used.lock().clone()
    }

    pub fn take(&self) -> Used {
        std::mem::take(&mut self.used.lock())
    }

    pub(super) fn muted<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_muted = self.is_muted.swap(true, Ordering::Relaxed);
        let outcome = work();
        self.is_muted.store(was_muted, Ordering::Relaxed);
        outcome
    }
}

impl Used {
    /// Most hosts of a task read the very same, and can share one copy.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&VariableRead, &VariableRead)| {
            is_same_definition(a.definition.as_ref(), b.definition.as_ref())
                && a.name == b.name
                && a.host == b.host
        };
        self.files == other.files
            && self.hostvars == other.hostvars
            && self.variables.len() == other.variables.len()
            && self.variables.iter().zip(&other.variables).all(is_same)
    }
}

/// It looks at no content that could be large. A false `false` only costs room.
pub(super) fn is_same_definition(left: Option<&Value>, right: Option<&Value>) -> bool {
    match (left, right) {
        (Some(Value::List(a)), Some(Value::List(b))) => Arc::ptr_eq(a, b),
        (Some(Value::Map(a)), Some(Value::Map(b))) => Arc::ptr_eq(a, b),
        (Some(Value::Text(a)), Some(Value::Text(b))) => Arc::ptr_eq(a.shared(), b.shared()),
        (Some(a), Some(b)) => std::mem::discriminant(a) == std::mem::discriminant(b) && a == b,
        (a, b) => a.is_none() && b.is_none(),
    }
}
