//! Finds faults without running.
