//! Runs the host's file utilities, on many paths at once where they allow it.

use crate::host::Command;
use crate::modules::prelude::*;
use crate::value::to_bytes;

/// The paths as `xargs -0` reads them.
pub fn listed(paths: &[HostPath]) -> Vec<u8> {
    paths.iter().flat_map(|path| [&to_bytes(path)[..], &[0]].concat()).collect()
}

/// Runs these words with all the paths after them.
pub fn each_path(words: &[&str], paths: &[HostPath]) -> Command {
    Command::new(["xargs", "-0"]).args(words.iter().copied()).stdin(listed(paths))
}

/// What a command printed, or an error that starts with `failure`.
pub async fn succeed(task: &ModuleContext, command: Command, failure: &str) -> Result<String> {
    let program = command.words.first().cloned().unwrap_or_default();
    let output = task.host.run(command).await?;
    match output.not_run {
        _ if output.succeeded() => Ok(output.stdout_text().into_owned()),
        Some(_) => {
            Err(Diagnostic::new(format!("{failure}: Unable to find required `{program}` on the host")))
        }
        None => Err(Diagnostic::new(format!("{failure}: {}", output.stderr_text().trim()))),
    }
}
