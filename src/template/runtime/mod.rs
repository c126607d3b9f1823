//! Evaluates parsed templates by Python's rules.

mod access;
mod apply;
mod arguments;
mod call;
mod evaluate;
mod globals;
mod item;
mod lazy;
mod lookup;
mod machine;
mod methods;
mod operators;
mod output;
mod resolve;
mod shortcuts;

pub use apply::lazy_functions;
pub use apply::{built_in_names, built_in_spellings, is_built_in, is_old_test_filter};
pub use evaluate::{Purpose, Run};
pub use item::{Item, Missing};
pub use machine::Machine;
pub use methods::modern_method;
pub use output::{Piece, join};
pub use resolve::{Resolution, resolve};
