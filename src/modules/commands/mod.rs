//! Modules that run programs.

pub mod async_status;
pub mod command;
mod execution;
pub mod expect;
pub mod last_step;
pub mod ping;
pub mod raw;
pub mod script;
pub mod shell;
mod terminal;
