//! The `wait_for` module.

mod connections;
mod port;
mod search;

use std::time::{Duration, Instant};

use port::{Answer, Port};
use search::{FileSearch, Groups, search_bytes};

use crate::diagnostic::Kind;
use crate::host::Inspect;
use crate::modules::files::file_fields;
use crate::modules::prelude::*;
use crate::modules::system::wait_for_connection::seconds;
use crate::modules::tools::not_built_in;
use crate::pycompat::{PythonRegex, RegexFlags};

choices! {
    enum State { Started = "started", Present = "present", Stopped = "stopped", Absent = "absent", Drained = "drained" }
}

parameters! {
    /// Waits for a port or a file, as the host sees them. Without either, it sleeps.
    #[needs = "for a port: SSH forwarding, `curl`, `bash` or `nc`"]
    #[no_check_mode]
    #[files(Inspects("path"))]
    pub struct WaitFor {
        /// The machine whose port to try.
        host: String = "127.0.0.1",
        /// The TCP port.
        port: Option<u16>,
        /// The file.
        path: Option<HostPath>,
        /// Whether it should be there or gone. `drained` waits until the port has no connections.
        state: State = "started",
        /// A pattern that the file, or the port's greeting, has to hold. It plays no part in waiting for them to go.
        search_regex: Option<String>,
        /// Seconds to wait in all.
        timeout: u32 = 300,
        /// Seconds to wait before the first look.
        delay: u32 = 0,
        /// Seconds between looks.
        sleep: u32 = 1,
        /// Seconds to allow each try to connect.
        connect_timeout: u32 = 5,
        /// The TCP states that keep a port from being `drained`.
        active_connection_states: Vec<String> = "ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT",
        /// Machines whose connections do not count for `drained`.
        exclude_hosts: Vec<String>,
        /// The message if the time runs out.
        msg: Option<String>,
    }
}

fn cannot_try() -> Diagnostic {
    not_built_in("trying a port from a host without `curl`, `bash` or `nc`")
}

impl Module for WaitFor {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.port = self.port.filter(|port| *port != 0);
        self.path = self.path.filter(|path| !path.is_empty());
        self.check()?;
        let flags = RegexFlags { multiline: true, ..RegexFlags::default() };
        let pattern =
            self.search_regex.as_deref().map(|text| PythonRegex::with_flags(text, flags)).transpose()?;
        // Whatever its manual says, Ansible waits for the file or the port itself to go.
        let pattern = if self.wants_it_gone() { None } else { pattern };
        let start = Instant::now();
        tokio::time::sleep(seconds(self.delay)).await;
        let outcome = match self.wait(task, pattern.as_ref(), start).await? {
            Some(outcome) => outcome,
            None => TaskResult::failed(self.msg.clone().unwrap_or_else(|| self.complaint())),
        };
        Ok(outcome.with("elapsed", start.elapsed().as_secs()))
    }
}

impl WaitFor {
    fn check(&self) -> Result<()> {
        let fault = match self.state {
            _ if self.port.is_some() && self.path.is_some() => {
                "port and path parameter can not both be passed to wait_for".into()
            }
            State::Stopped | State::Drained if self.path.is_some() => {
                format!("state={} should only be used for checking a port in the wait_for module", self.state)
            }
            state if state != State::Drained && !self.exclude_hosts.is_empty() => {
                "exclude_hosts should only be with state=drained".into()
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(fault))
    }

    fn wants_it_gone(&self) -> bool {
        matches!(self.state, State::Stopped | State::Absent | State::Drained)
    }

    /// The result, or `None` if the time runs out.
    async fn wait(
        &self,
        task: &ModuleContext,
        pattern: Option<&PythonRegex>,
        start: Instant,
    ) -> Result<Option<TaskResult>> {
        match (&self.path, self.port) {
            (Some(path), _) => self.wait_for_file(task, path, pattern, start).await,
            (None, Some(port)) => self.wait_for_port(task, port, pattern, start).await,
            (None, None) => {
                tokio::time::sleep(seconds(self.timeout)).await;
                Ok(Some(self.success(Groups::default())))
            }
        }
    }

    /// Sleeps until the next look, and returns the time that is left then.
    async fn pause(&self, start: Instant) -> Option<Duration> {
        tokio::time::sleep(seconds(self.sleep).max(Duration::from_millis(50))).await;
        seconds(self.timeout).checked_sub(start.elapsed())
    }

    async fn wait_for_file(
        &self,
        task: &ModuleContext,
        path: &HostPath,
        pattern: Option<&PythonRegex>,
        start: Instant,
    ) -> Result<Option<TaskResult>> {
        let mut search = FileSearch::default();
        loop {
            let content_up_to = pattern.map(|_| search::CHUNK as u64);
            let look = || Inspect::new(path).following();
            let file = match task.host.request(Inspect { content_up_to, ..look() }).await {
                Err(error) if error.kind == Kind::Denied && self.wants_it_gone() => {
                    task.warn(format!(
                        "as in Ansible, a path that is out of reach counts as gone: {}",
                        error.message
                    ));
                    None
                }
                // It may yet become readable.
                Err(error) if error.kind == Kind::Denied => task.host.request(look()).await?,
                file => file?,
            };
            let found = match (&file, pattern) {
                (None, _) => None,
                (Some(_), None) => Some(Groups::default()),
                (Some(file), Some(pattern)) => search.search(task, path, file, pattern).await?,
            };
            if found.is_none() == self.wants_it_gone() {
                let result = self.success(found.unwrap_or_default());
                return Ok(Some(result.with_all(&file_fields(file.as_ref()))));
            }
            if self.pause(start).await.is_none() && !search.start_over() {
                return Ok(None);
            }
        }
    }

    async fn wait_for_port(
        &self,
        task: &ModuleContext,
        number: u16,
        pattern: Option<&PythonRegex>,
        start: Instant,
    ) -> Result<Option<TaskResult>> {
        let patience = self.connect_timeout.min(self.timeout).max(1).into();
        let port = Port { address: &self.host, number, patience };
        let mut listen = u64::from(pattern.is_some());
        loop {
            let answer = if self.state == State::Drained {
                let (states, excluded) = (&self.active_connection_states, &self.exclude_hosts);
                let is_busy = connections::any_active(task, &self.host, number, states, excluded).await?;
                if is_busy { Answer::Open(Vec::new()) } else { Answer::Closed }
            } else {
                port.try_once(task, listen).await?
            };
            let is_done = match (&answer, pattern) {
                (Answer::Untried, _) => return Err(cannot_try()),
                (Answer::Unsure, _) if self.wants_it_gone() => return Err(cannot_try()),
                // sshd may yet get through.
                (Answer::Unsure, _) => false,
                (Answer::Closed, _) => self.wants_it_gone(),
                (Answer::Open(_), None) => !self.wants_it_gone(),
                (Answer::Open(greeting), Some(pattern)) => search_bytes(pattern, greeting)?.is_some(),
            };
            if is_done {
                // Ansible returns groups only from a file.
                return Ok(Some(self.success(Groups::default())));
            }
            match (self.pause(start).await, answer) {
                // A slow server gets longer to greet each time.
                (Some(left), _) => listen = (listen * 2).min(left.as_secs().max(1)),
                (None, Answer::Unsure) => return Err(cannot_try()),
                (None, _) => return Ok(None),
            }
        }
    }

    fn success(&self, Groups(numbered, named): Groups) -> TaskResult {
        TaskResult::ok()
            .with("state", self.state)
            .with("port", self.port)
            .with("path", self.path.as_deref())
            .with("search_regex", self.search_regex.clone())
            .with("match_groups", numbered)
            .with("match_groupdict", named)
    }

    fn complaint(&self) -> String {
        let socket = format!("{}:{}", self.host, self.port.unwrap_or_default());
        let place = self.path.as_deref().unwrap_or(&socket);
        let awaited = match (&self.search_regex, self.state, &self.path) {
            (_, State::Drained, _) => format!("{place} to drain"),
            (_, State::Stopped | State::Absent, None) => format!("{place} to stop."),
            (_, State::Absent, Some(_)) => format!("{place} to be absent."),
            (Some(pattern), ..) => format!("search string {pattern} in {place}"),
            (None, _, Some(_)) => format!("file {place}"),
            (None, _, None) => place.into(),
        };
        format!("Timeout when waiting for {awaited}")
    }
}
