//! Every test of the whole binary. `book/src/testing.md` says how to add one.

mod bridge;
mod cases;
mod collections;
mod example;
mod explain;
mod manual;
mod observing;
mod output;
mod secrets;
mod support;
mod terminal;

fn main() -> std::process::ExitCode {
    let subjects = [
        // One line a file.
        bridge::TESTS,
        collections::TESTS,
        example::TESTS,
        output::TESTS,
        terminal::TESTS,
        secrets::TESTS,
        observing::TESTS,
        manual::TESTS,
        explain::TESTS,
    ];
    support::harness::run(&subjects.concat(), cases::all())
}
