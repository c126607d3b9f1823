use std::time::{Duration, Instant};

use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::tools::complaint;

parameters! {
    /// Waits until the host can be reached and runs commands.
    #[no_check_mode]
    pub struct WaitForConnection {
        /// Seconds to wait in all.
        timeout: u32 = 600,
        /// Seconds to wait before the first try.
        delay: u32 = 0,
        /// Seconds between tries.
        sleep: u32 = 1,
        /// Seconds to allow each try.
        connect_timeout: u32 = 5,
    }
}

pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

/// Keeps logging in afresh until a command's output is as wanted.
pub struct Retry {
    pub limit: Duration,
    pub pause: Duration,
    /// For the first try. It grows, so that a slow login gets through in the end.
    pub patience: Duration,
}

impl Retry {
    /// If the time runs out, the error is why the last try failed.
    pub async fn until(
        mut self,
        task: &ModuleContext,
        command: &Command,
        accept: &(dyn Fn(&Output) -> bool + Sync),
    ) -> std::result::Result<(), String> {
        let start = Instant::now();
        loop {
            let problem = match tokio::time::timeout(self.patience, task.host.run(command.clone())).await {
                Ok(Ok(output)) if output.succeeded() && accept(&output) => return Ok(()),
                Ok(Ok(output)) if output.succeeded() => "the host's answer has not changed".into(),
                Ok(Ok(output)) => complaint(&output),
                Ok(Err(error)) => error.to_string(),
                Err(_) => {
                    self.patience += seconds(1);
                    "no answer in time".into()
                }
            };
            task.host.reset().await;
            if start.elapsed() + self.pause >= self.limit {
                return Err(problem);
            }
            tokio::time::sleep(self.pause).await;
        }
    }
}

impl Module for WaitForConnection {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let start = Instant::now();
        tokio::time::sleep(seconds(self.delay)).await;
        // A connection from before a reboot may look alive.
        task.host.reset().await;
        let retry = Retry {
            limit: seconds(self.timeout),
            pause: seconds(self.sleep),
            patience: seconds(self.connect_timeout),
        };
        let outcome = match retry.until(task, &Command::script(":"), &|_| true).await {
            Ok(()) => TaskResult::ok(),
            Err(problem) => TaskResult::failed(format!("timed out waiting for ping module test: {problem}")),
        };
        Ok(outcome.with("elapsed", start.elapsed().as_secs()))
    }
}
