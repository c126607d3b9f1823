//! What a run is asked to do.

use std::path::PathBuf;

use crate::value::Value;

pub enum Work {
    Playbooks(Vec<PathBuf>),
    /// `plays` is a playbook of one play with one task.
    AdHoc {
        pattern: String,
        plays: Value,
    },
}

pub struct Request {
    pub work: Work,
    /// The arguments of `-e`, as written.
    pub extra_vars: Vec<String>,
    pub list_hosts: bool,
    pub list_tasks: bool,
    pub list_tags: bool,
    pub syntax_check: bool,
}

impl Request {
    /// Whether it only describes the playbook, and so connects to nothing.
    pub fn is_listing(&self) -> bool {
        self.list_hosts || self.list_tasks || self.list_tags || self.syntax_check
    }
}
