//! Does things on a machine.
