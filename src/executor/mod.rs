//! Runs plays: batches of hosts walk the steps, and one pipeline applies each task's keywords.

mod batch;
mod describe;
mod dispatch;
mod guards;
mod handlers;
mod host_loop;
mod includes;
mod meta;
mod optimizer;
mod play;
mod playbooks;
mod prompts;
mod run;
mod state;
mod task;
mod upcoming;
mod walk;
mod wrong_machine;

use std::sync::Arc;

pub use optimizer::{EarlyItem, LoopItems, Optimizer, TaskView, Unoptimized};
pub use playbooks::{Ending, run_playbooks};
pub use run::Run;

use crate::diagnostic::Diagnostic;

type HostName = Arc<str>;

/// An error here ends the whole run at once, with no recap.
type Flow<T = ()> = Result<T, Vec<Diagnostic>>;
