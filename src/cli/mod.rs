//! Flags and subcommands in, settings and an exit code out.

/// Runs the command line of the current process.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
