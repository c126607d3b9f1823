//! Runs what exists only as Python.
