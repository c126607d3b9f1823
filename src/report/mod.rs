//! Turns events into text or JSON.
