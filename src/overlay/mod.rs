//! A user's patches to someone else's installer.
