//! The filters that are plain functions of values, by subject.

mod address;
mod combinations;
mod comment;
mod dates;
mod dicts;
mod encodings;
mod html;
mod lists;
mod numbers;
mod ordering;
pub mod password;
pub mod path;
mod patterns;
mod query;
pub mod random;
mod serial;
mod sets;
mod sizes;
mod text;
mod urls;
mod wrap;

pub use address::Network;
pub use ordering::{order, sorted};
pub use patterns::compile;
pub use urls::Url;

use super::function::{Function, Table};

pub static TABLE: Table = Table::new(&[
    ("Text", text::FILTERS),
    ("Wrapping", wrap::FILTERS),
    ("Comments", comment::FILTERS),
    ("Regular expressions", patterns::FILTERS),
    ("Numbers and booleans", numbers::FILTERS),
    ("Sizes", sizes::FILTERS),
    ("Lists", lists::FILTERS),
    ("Sorting and grouping", ordering::FILTERS),
    ("Sets", sets::FILTERS),
    ("Combinations", combinations::FILTERS),
    ("Dictionaries", dicts::FILTERS),
    ("JSON and YAML", serial::FILTERS),
    ("Queries", query::FILTERS),
    ("Encodings and digests", encodings::FILTERS),
    ("Passwords", password::FILTERS),
    ("Chance", random::FILTERS),
    ("Dates", dates::FILTERS),
    ("Paths on the controller", path::FILTERS),
    ("URLs", urls::FILTERS),
    ("HTML", html::FILTERS),
    ("IP addresses", address::FILTERS),
]);

/// By short or qualified name.
pub fn find(name: &str) -> Option<&'static Function> {
    TABLE.find(name)
}
