//! What `lint --fix` needs to know of the faults.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::modules::Builtin;
use crate::playbook::{Keyword, Task};
use crate::value::{Origin, Text, Value};

/// Every origin and folder here is a real path, not one through a link.
#[derive(Default)]
pub struct Repairs {
    /// A read is here once for each time that the walk came to it.
    pub reads: Vec<WrongRead>,
    pub respellings: Vec<(Origin, Modern)>,
    /// The variables that any template reads.
    pub read_names: HashSet<Text>,
    /// Those that `set_fact`, `register` or `include_vars` set.
    pub set_names: HashSet<Text>,
    /// The name of each role, by its folder.
    pub roles: BTreeMap<PathBuf, String>,
}

pub struct WrongRead {
    pub task: Arc<Task>,
    pub task_origin: Origin,
    pub module: Option<&'static Builtin>,
    pub reader: String,
    /// The lookup or test as it is written. `None` for a module's parameter or a `with_` loop.
    pub expression: Option<String>,
    pub origin: Origin,
    /// Or why that is not sure.
    pub home: Result<Home, &'static str>,
    /// The privileges that the file was made with, if the reading task has others.
    pub privileges: Vec<(Keyword, Value)>,
}

/// Where a file is, seen from the task that reads it.
#[derive(Clone, PartialEq)]
pub enum Home {
    /// The machine that the task runs on.
    Own,
    /// The play's host, while the task is delegated.
    PlayHost,
    /// What `delegate_to` must say.
    Other(String),
    Controller,
}

/// Today's spelling of a word.
#[derive(Clone, PartialEq)]
pub enum Modern {
    Key(&'static str),
    /// `is NAME` for `| NAME`.
    Test(String),
}
