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
    Builtin::of::<super::facts::setup::Setup>(&["setup"]),
    Builtin::of::<super::facts::setup::GatherFacts>(&["gather_facts"]),
    Builtin::of::<super::facts::getent::Getent>(&["getent"]),
    Builtin::of::<super::facts::service_facts::ServiceFacts>(&["service_facts"]),
    // System
    //
    // Packages
    //
    // Network
];
