//! The filters that are plain functions of values.

use super::function::{Function, Table};

pub static TABLE: Table = Table::new(&[]);

/// By short or qualified name.
pub fn find(name: &str) -> Option<&'static Function> {
    TABLE.find(name)
}

pub fn all() -> impl Iterator<Item = &'static Function> {
    TABLE.all()
}
