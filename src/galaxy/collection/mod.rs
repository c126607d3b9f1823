//! Collections: what is asked for, which versions fit together, and how each gets into a folder.

mod build;
mod direct;
mod index;
mod manifest;
mod package;
mod requirement;
mod resolve;
mod unpack;

pub use direct::Direct;
pub use index::Index;
pub use manifest::{MANIFEST, Manifest, Name, collections_folder, installed_in};
pub use package::{Package, Place};
pub use requirement::{Location, Requirement, Wanted};
pub use resolve::{Preference, Resolver};
