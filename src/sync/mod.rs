//! `rplay sync`: gets all that a project needs into its `.rplay` folder, as its lock file says.
//!
//! Everything is fetched beside its place, and the playbooks are looked at as they will then be. That may show
//! further needs. When it shows no more, one set of renames puts it all in place.

mod announce;
mod collections;
mod contents;
mod layout;
mod lock;
mod python;
mod roles;
mod run;
mod survey;
mod workspace;

pub use python::Choices;
pub use run::{Request, run};
