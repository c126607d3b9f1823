//! The tests (`x is name`) that are plain functions of values, by subject.

mod comparisons;
mod files;
mod network;
mod results;
mod types;
mod versions;

use super::function::{Function, Table};

pub static TABLE: Table = Table::new(&[
    ("Types", types::TESTS),
    ("Comparisons", comparisons::TESTS),
    ("Versions", versions::TESTS),
    ("Task results", results::TESTS),
    ("Paths on the controller", files::TESTS),
    ("URLs and IP addresses", network::TESTS),
]);

/// By short or qualified name.
pub fn find(name: &str) -> Option<&'static Function> {
    TABLE.find(name)
}
