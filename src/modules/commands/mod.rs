//! Modules that run programs.

pub mod ping;
