//! Runs plays: batches of hosts walk the steps, and one pipeline applies each task's keywords.

mod ahead;
mod batch;
mod dispatch;
mod effects;
mod guards;
mod handlers;
mod includes;
mod meta;
mod play;
mod prompts;
mod run;
mod steps;
mod task;
mod title;
mod wrong_machine;

use std::sync::Arc;

pub use run::{Ending, Run};

use crate::diagnostic::Diagnostic;
use crate::project::Project;

type HostName = Arc<str>;

/// An error here ends the whole run at once, with no recap.
type Flow<T = ()> = Result<T, Vec<Diagnostic>>;
