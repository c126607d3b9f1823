//! The built-in modules.
