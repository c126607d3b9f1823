//! What a finished task has shown of where files are. A resumed run learns it again from the journal.

use std::sync::Arc;

use super::Touch;

#[derive(Debug)]
pub struct Traces {
    /// The host that the task reached, which may be a delegate.
    pub host: Arc<str>,
    pub become_user: Option<String>,
    pub paths: Vec<(Trace, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trace {
    OnHost(Touch),
    OnController(Touch),
    /// The run made it on the controller, in a place that hosts do not share by habit.
    MadeOnController,
    /// `tempfile` or `mktemp` returned it.
    NamedByHost,
}
