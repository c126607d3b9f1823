//! Loads plays, roles and task files into a plain model.
