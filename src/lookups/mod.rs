//! The built-in lookups.
