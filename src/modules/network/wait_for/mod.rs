//! The `wait_for` module.

mod connections;

use std::time::{Duration, Instant};

use crate::host::Inspect;
use crate::modules::files::file_fields;
use crate::modules::prelude::*;
use crate::modules::system::wait_for_connection::seconds;
use crate::modules::tools::{not_built_in, script};
use crate::template::{PythonRegex, RegexFlags};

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
        /// A pattern that the file, or the port's greeting, has to hold.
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

/// Connects to port `$2` of `$1` within `$3` seconds, and prints what it says within `$4` more.
const CONNECT: &str = r#"case $1 in *:*) address="[$1]" ;; *) address=$1 ;; esac
if has bash && has timeout; then
  timeout "$(($3 + $4))" bash -c 'exec 3<"/dev/tcp/$0/$1" && echo && { [ "$2" = 0 ] || timeout "$2" cat <&3; }' "$1" "$2" "$4"
elif has curl; then
  said=$(curl -qgs --noproxy '*' --connect-timeout "$3" -m "$(($3 + $4))" -w '\n%{time_connect}' "telnet://$address:$2")
  case ${said##*
} in *[1-9]*) printf '\n%s' "${said%
*}" ;; esac
elif has nc; then
  said=$(sleep "$4" | nc -w "$3" "$1" "$2") && printf '\n%s' "$said"
else
  exit 127
fi"#;

/// The groups that `search_regex` matched: by number, and by name.
#[derive(Default)]
struct Groups(Vec<Value>, Map);

fn search(pattern: Option<&PythonRegex>, text: &[u8]) -> Result<Option<Groups>> {
    let Some(pattern) = pattern else { return Ok(Some(Groups::default())) };
    let text = String::from_utf8_lossy(text);
    let Some(found) = pattern.search(&text)? else { return Ok(None) };
    let numbered = (1..=pattern.group_count()).map(|index| found.group(index).into()).collect();
    Ok(Some(Groups(numbered, pattern.group_names().map(|name| (name, found.named(name))).collect())))
}

impl Module for WaitFor {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.port = self.port.filter(|port| *port != 0);
        self.path = self.path.filter(|path| !path.is_empty());
        self.check()?;
        let flags = RegexFlags { multiline: true, ..RegexFlags::default() };
        let pattern =
            self.search_regex.as_deref().map(|text| PythonRegex::with_flags(text, flags)).transpose()?;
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
        let mut listen = 1;
        loop {
            let (found, file) = match (&self.path, self.port) {
                (Some(path), _) => {
                    let look = Inspect::new(path).following();
                    let file =
                        task.host.request(if pattern.is_some() { look.with_content() } else { look }).await?;
                    let content = file.as_ref().map(|file| file.content.as_deref().unwrap_or_default());
                    (content.map(|content| search(pattern, content)).transpose()?.flatten(), file)
                }
                (None, Some(port)) => (self.look_at_port(task, port, pattern, listen).await?, None),
                (None, None) => {
                    tokio::time::sleep(seconds(self.timeout)).await;
                    return Ok(Some(self.success(Groups::default())));
                }
            };
            if found.is_none() == self.wants_it_gone() {
                return Ok(Some(
                    self.success(found.unwrap_or_default()).with_all(&file_fields(file.as_ref())),
                ));
            }
            tokio::time::sleep(seconds(self.sleep).max(Duration::from_millis(50))).await;
            let Some(left) = seconds(self.timeout).checked_sub(start.elapsed()) else { return Ok(None) };
            // A slow server gets longer to greet each time.
            listen = (listen * 2).min(left.as_secs().max(1));
        }
    }

    async fn look_at_port(
        &self,
        task: &ModuleContext,
        port: u16,
        pattern: Option<&PythonRegex>,
        listen: u64,
    ) -> Result<Option<Groups>> {
        if self.state == State::Drained {
            return Ok(connections::any_active(task, self, port).await?.then(Groups::default));
        }
        let pattern = pattern.filter(|_| !self.wants_it_gone());
        let patience = self.connect_timeout.min(self.timeout).max(1);
        let probed = match pattern {
            None => task.host.probe_port(&self.host, port, seconds(patience)).await?,
            Some(_) => None,
        };
        // An sshd that forbids forwarding answers as for a closed port, so only the host's own tools can say no.
        if let Some(is_open) = probed.filter(|is_open| *is_open || task.host.is_local()) {
            return Ok(is_open.then(Groups::default));
        }
        let listen = if pattern.is_some() { listen } else { 0 };
        let numbers = [port.into(), patience.into(), listen].map(|number: u64| number.to_string());
        let output = task.host.run(script(CONNECT).arg(&self.host).args(numbers)).await?;
        match output.stdout.split_first() {
            // Ansible returns groups only from a file.
            Some((_, greeting)) => Ok(search(pattern, greeting)?.map(|_| Groups::default())),
            None if output.status == 127 && probed.is_none() => {
                Err(not_built_in("trying a port from a host without `curl`, `bash` or `nc`"))
            }
            None => Ok(None),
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
