//! The `state` of a service, whatever manages it.

use crate::modules::prelude::*;

choices! {
    pub enum State {
        Started = "started",
        Stopped = "stopped",
        Restarted = "restarted",
        Reloaded = "reloaded",
        /// An old word for `started`.
        Running = "running",
    }
}

impl State {
    pub fn modernized(self, task: &ModuleContext) -> Result<Self> {
        if self != Self::Running {
            return Ok(self);
        }
        task.scope.old_syntax(
            task.origin.as_ref(),
            "`state: running` is no longer accepted",
            "write `started`",
        )?;
        Ok(Self::Started)
    }

    /// What has to be done to a service, if anything.
    pub fn verb(self, is_running: bool) -> Option<&'static str> {
        match (self, is_running) {
            (Self::Stopped, _) => is_running.then_some("stop"),
            (_, false) => Some("start"),
            (Self::Restarted, true) => Some("restart"),
            (Self::Reloaded, true) => Some("reload"),
            (Self::Started | Self::Running, true) => None,
        }
    }

    pub fn afterwards(self) -> Self {
        if self == Self::Stopped { self } else { Self::Started }
    }
}
