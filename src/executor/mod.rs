//! Runs plays.
