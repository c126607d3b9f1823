//! Layers variables.
