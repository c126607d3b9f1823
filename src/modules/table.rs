//! Every built-in module, one line each.

use super::{Builtin, commands, control};

pub static BUILTINS: &[Builtin] = &[
    // Commands
    Builtin::of::<commands::ping::Ping>(&["ping"]),
    // Files
    //
    // Control
    Builtin::of::<control::assert::Assert>(&["assert"]),
    Builtin::of::<control::debug::Debug>(&["debug"]),
    Builtin::of::<control::fail::Fail>(&["fail"]),
    Builtin::of::<control::group_by::GroupBy>(&["group_by"]),
    Builtin::of::<control::include_vars::IncludeVars>(&["include_vars"]),
    Builtin::of::<control::pause::Pause>(&["pause"]),
    Builtin::of::<control::set_fact::SetFact>(&["set_fact"]),
    Builtin::of::<control::set_stats::SetStats>(&["set_stats"]),
    Builtin::of::<control::validate_argument_spec::ValidateArgumentSpec>(&["validate_argument_spec"]),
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
