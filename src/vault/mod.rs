//! The vault format.
