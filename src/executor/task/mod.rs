//! The one pipeline that applies task keywords: loop, condition, delegation, module, retries, verdict.
//!
//! From the outside in: `run`, `looping`, `item`, `attempts`, `invoke`.

mod arguments;
mod attempts;
mod call;
mod debugger;
mod delegation;
mod executor;
mod fields;
mod invoke;
mod item;
mod item_context;
mod journaling;
mod loop_summary;
mod looping;
mod prepared;
mod register;
mod replay;
mod reporting;
mod retrace;
mod run;
mod target;
mod title;

pub use debugger::run;
pub use executor::TaskExecutor;
pub use journaling::{earlier_result, record};
pub use prepared::PreparedTask;
pub use replay::replay;
pub use reporting::CENSORED_LABEL;
pub use run::{is_wanted, prepare, report_failure, report_skip};
