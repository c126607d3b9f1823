//! What the flags say about resuming a run.

#[derive(Clone, Default)]
pub struct Resume {
    /// The value of `--resume`, which may be empty.
    pub token: Option<String>,
    /// Write the journal as the run goes.
    pub streams: bool,
    /// The name of a finished task to go on from.
    pub at: Option<String>,
    /// For a finished task that used something which has changed.
    pub on_change: Option<Choice>,
    /// For a command that was under way.
    pub on_command: Option<Choice>,
    /// The stopped run's, once its journal is read. See `TaskScope::seed`.
    pub seed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// It counts as done.
    Keep,
    Again,
}
