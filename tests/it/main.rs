//! Every test of the whole binary. `book/src/testing.md` says how to add one.

mod cases;
mod example;
mod output;
mod support;

fn main() -> std::process::ExitCode {
    let subjects = [
        // One line a file.
        example::TESTS,
        output::TESTS,
    ];
    support::harness::run(&subjects.concat(), cases::all())
}
