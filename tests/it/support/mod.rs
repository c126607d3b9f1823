//! What the tests are written with.

pub mod harness;
pub mod machines;
mod needs;
mod project;
mod run;
mod terminal;

use std::path::{Path, PathBuf};

pub use harness::Test;
pub(crate) use harness::test;
pub use needs::{Need, peer};
pub use project::Project;
pub use run::Run;
pub use terminal::Terminal;

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The rplay under test.
pub fn binary() -> PathBuf {
    std::env::var_os("RPLAY_TEST_BINARY").map_or(env!("CARGO_BIN_EXE_rplay").into(), PathBuf::from)
}

/// Where a file of a lab host, such as `host1`, can be read and written from the test.
pub fn on_host(host: &str, path: &str) -> PathBuf {
    format!("/run/lab/{host}/root{path}").into()
}
