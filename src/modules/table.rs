//! Every built-in module, one line each.

use super::{Builtin, commands};

pub static BUILTINS: &[Builtin] = &[
    // Commands
    Builtin::of::<commands::ping::Ping>(&["ping"]),
    // Files
    //
    // Control
    //
    // Facts
    //
    // System
    //
    // Packages
    //
    // Network
];
