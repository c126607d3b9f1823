//! Reaches firewalld's settings through its daemon, or through its files while that is not running.

use crate::host::Output;
use crate::modules::prelude::*;
use crate::modules::tools::{checked, complaint, refuse, tool};

/// `firewall-cmd`'s statuses for a host without D-Bus, and for one without the daemon.
const NO_DAEMON: [i32; 2] = [36, 252];

/// Which of firewalld's two configurations is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Config {
    Runtime,
    Permanent,
}

pub struct Client<'a> {
    task: &'a ModuleContext,
    /// Known after the first call. Asking apart would cost another start of a slow program.
    pub is_offline: bool,
}

impl<'a> Client<'a> {
    pub fn new(task: &'a ModuleContext) -> Self {
        Self { task, is_offline: false }
    }

    pub async fn default_zone(&mut self) -> ModuleResult<String> {
        let arguments = ["--get-default-zone".into()];
        let output = match self.through_daemon(Config::Runtime, &arguments).await? {
            Some(output) => output,
            None => self.run(Config::Permanent, &arguments).await?,
        };
        printed(output)
    }

    /// `None` if the daemon is not running.
    pub async fn through_daemon(&mut self, config: Config, arguments: &[String]) -> Result<Option<Output>> {
        if self.is_offline {
            return Ok(None);
        }
        let permanent = (config == Config::Permanent).then_some("--permanent");
        let output = self.task.host.run(tool(["firewall-cmd"]).args(permanent).args(arguments)).await?;
        self.is_offline = NO_DAEMON.contains(&output.status);
        Ok(if self.is_offline { None } else { Some(output) })
    }

    pub async fn run(&mut self, config: Config, arguments: &[String]) -> ModuleResult<Output> {
        match (self.through_daemon(config, arguments).await?, config) {
            (Some(output), _) => Ok(output),
            (None, Config::Permanent) => {
                Ok(self.task.host.run(tool(["firewall-offline-cmd"]).args(arguments)).await?)
            }
            (None, Config::Runtime) => not_running(),
        }
    }
}

pub fn not_running<T>() -> ModuleResult<T> {
    refuse(
        "firewall is not currently running, unable to perform immediate actions without a running firewall daemon",
    )
}

/// What a call that has to succeed printed.
pub fn printed(output: Output) -> ModuleResult<String> {
    if output.succeeded() || output.status == 127 {
        return Ok(checked(output)?.stdout_text().trim().into());
    }
    let said = complaint(&output);
    refuse(format!("ERROR: Exception caught: {}", said.trim().trim_start_matches("Error: ")))
}

/// The answer to a `--query-` option. A crash has the status of `no` too, so the word has to be there.
pub fn answer(output: Output) -> ModuleResult<bool> {
    if output.status == 1 && output.stdout_text().trim() == "no" {
        return Ok(false);
    }
    printed(output).map(|_| true)
}
