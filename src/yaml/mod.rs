//! YAML 1.1 in and out.
