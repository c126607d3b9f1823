//! Waits for a package manager's lock, where the program itself would give up.

use std::time::{Duration, Instant};

use crate::host::{Command, Output};
use crate::modules::prelude::*;

const PAUSE: Duration = Duration::from_secs(1);

/// Runs a command again for as long as it fails for want of a lock, up to `seconds`.
pub async fn run_when_free(
    task: &ModuleContext,
    command: Command,
    seconds: u32,
    is_locked: impl Fn(&Output) -> bool,
) -> Result<Output> {
    let start = Instant::now();
    loop {
        let output = task.host.run(command.clone()).await?;
        if output.succeeded() || !is_locked(&output) || start.elapsed().as_secs() >= seconds.into() {
            return Ok(output);
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// Whether `apt-get` or `dpkg` met another program's lock. Neither has an exit status for that.
pub fn stopped_apt(output: &Output) -> bool {
    output.stderr_text().lines().any(|line| {
        line.starts_with("E: Could not get lock")
            || line.starts_with("dpkg: error: ") && line.contains("locked by another process")
    })
}
