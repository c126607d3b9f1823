//! An Ansible-compatible playbook runner that needs only `sh` on the target.
//!
//! Each module imports only from those in the rows below its own in the book's architecture page.

mod analysis;
#[cfg(test)]
mod book;
mod bridge;
mod cli;
mod config;
mod diagnostic;
mod event;
mod executor;
mod explain;
mod galaxy;
mod host;
mod inventory;
mod journal;
mod lint;
mod lookups;
mod modules;
mod names;
mod optimize;
mod overlay;
mod playbook;
mod plugins;
mod project;
mod pycompat;
mod replace;
mod report;
mod scope;
mod scratch;
mod sync;
mod template;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tidy;
mod value;
mod vars;
mod vault;
mod yaml;

pub use cli::main;
