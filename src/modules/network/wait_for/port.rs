//! Tries a TCP port from the host.

use std::time::Duration;

use super::connections;
use crate::host::Transport;
use crate::modules::prelude::*;
use crate::modules::tools::script;

const CONNECT: &str = include_str!("connect.sh");

pub enum Answer {
    /// With what the port said, if that was waited for.
    Open(Vec<u8>),
    Closed,
    /// sshd did not get through, and may not have tried.
    Unsure,
    /// Nothing could try.
    Untried,
}

pub struct Port<'a> {
    pub address: &'a str,
    pub number: u16,
    /// Seconds to allow for connecting.
    pub patience: u64,
}

impl Port<'_> {
    /// Waits `listen` seconds for a greeting.
    pub async fn try_once(&self, task: &ModuleContext, listen: u64) -> Result<Answer> {
        let mut forwarded = None;
        if listen == 0 {
            forwarded =
                task.host.probe_port(self.address, self.number, Duration::from_secs(self.patience)).await?;
        }
        match forwarded {
            Some(true) => return Ok(Answer::Open(Vec::new())),
            Some(false) if task.host.is_local() => return Ok(Answer::Closed),
            _ => {}
        }
        let numbers = [self.number.into(), self.patience, listen].map(|number: u64| number.to_string());
        let output = task.host.run(script(CONNECT).arg(self.address).args(numbers)).await?;
        Ok(match output.stdout.split_first() {
            Some((_, greeting)) => Answer::Open(greeting.to_vec()),
            None if output.succeeded() => Answer::Closed,
            None if forwarded == Some(false) => Answer::Closed,
            None if listen > 0 || !matches!(task.host.target().transport, Transport::Ssh(_)) => {
                Answer::Untried
            }
            None if connections::has_no_listener(task, self.address, self.number).await? => Answer::Closed,
            None => Answer::Unsure,
        })
    }
}
