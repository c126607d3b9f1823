//! Hosts, groups and patterns.
