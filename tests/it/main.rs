//! Every test of the whole binary. `book/src/testing.md` says how to add one.

#![allow(clippy::disallowed_methods, reason = "tests read output only to search it")]

mod administration;
mod bridge;
mod builtin_callbacks;
mod bytes;
mod callbacks;
mod cases;
mod collections;
mod commands;
mod connections;
mod example;
mod explain;
mod faults;
mod files;
mod fix;
mod galaxy;
mod layers;
mod lint;
mod manual;
mod names;
mod network;
mod observing;
mod old_projects;
mod output;
mod overlays;
mod packages;
mod programs;
mod resume;
mod round_trips;
mod runner;
mod scope;
mod secrets;
mod ssh;
mod stand_ins;
mod strategies;
mod support;
mod templates;
mod terminal;
mod upstream;
mod vault;
mod vm;
mod wrong_machine;

fn main() -> std::process::ExitCode {
    let subjects = [
        // One line a file.
        administration::TESTS,
        bridge::TESTS,
        builtin_callbacks::TESTS,
        bytes::TESTS,
        callbacks::TESTS,
        collections::TESTS,
        commands::TESTS,
        connections::TESTS,
        example::TESTS,
        faults::TESTS,
        programs::TESTS,
        resume::TESTS,
        round_trips::TESTS,
        runner::TESTS,
        fix::TESTS,
        galaxy::install::TESTS,
        galaxy::servers::TESTS,
        galaxy::sync::TESTS,
        layers::TESTS,
        lint::TESTS,
        names::TESTS,
        old_projects::TESTS,
        output::TESTS,
        overlays::derive::TESTS,
        overlays::documents::TESTS,
        overlays::export::TESTS,
        overlays::files::TESTS,
        overlays::misses::TESTS,
        overlays::reach::TESTS,
        overlays::show::TESTS,
        overlays::stories::TESTS,
        overlays::tasks::TESTS,
        packages::TESTS,
        templates::TESTS,
        terminal::TESTS,
        scope::TESTS,
        secrets::TESTS,
        ssh::TESTS,
        stand_ins::TESTS,
        strategies::TESTS,
        observing::TESTS,
        manual::TESTS,
        explain::TESTS,
        files::TESTS,
        network::TESTS,
        upstream::TESTS,
        vault::TESTS,
        vm::TESTS,
        wrong_machine::TESTS,
    ];
    support::harness::run(&subjects.concat(), cases::all())
}
