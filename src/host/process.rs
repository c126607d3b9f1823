//! Processes on the controller that must not outlive the run unasked.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

/// How long a process gets to end after being asked to.
const GRACE: Duration = Duration::from_secs(1);

/// What happens to a process when its handle is dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Terminate,
    /// It ends by itself once its input is closed, and needs a moment to clean up.
    Await,
    /// As `Await`, but the rest of its group runs on.
    Alone,
    /// It runs on, also after rplay has ended.
    Leave,
}

#[derive(Default)]
pub struct Processes {
    /// Has a receiver for each process that is still running.
    running: watch::Sender<()>,
    watchdog: Mutex<Watchdog>,
}

/// A shell that ends the listed process groups if rplay is killed.
#[derive(Default)]
struct Watchdog {
    process: Option<std::process::Child>,
}

pub struct Pipes {
    pub input: ChildStdin,
    pub output: ChildStdout,
    pub errors: ChildStderr,
}

/// Dropping the handle ends the process and its group.
pub struct Process {
    status: watch::Receiver<Option<std::process::ExitStatus>>,
    _alive: oneshot::Sender<()>,
}

impl Process {
    pub fn has_exited(&self) -> bool {
        self.status.has_changed().unwrap_or(true)
    }

    pub async fn exited(&self) -> Option<std::process::ExitStatus> {
        self.status.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status)
    }
}

impl Processes {
    /// Starts a process in a group of its own, so that Ctrl-C reaches only rplay.
    pub fn spawn(self: &Arc<Self>, command: &mut Command, ending: Ending) -> io::Result<(Process, Pipes)> {
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (Some(input), Some(output), Some(errors), Some(group)) = (
            child.stdin.take(),
            child.stdout.take(),
            child.stderr.take(),
            child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)),
        ) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (alive, dropped) = oneshot::channel();
        let (report, status) = watch::channel(None);
        let (processes, running) = (self.clone(), self.running.subscribe());
        if ending == Ending::Terminate {
            self.watchdog.lock().tell("add", group);
        }
        tokio::spawn(async move {
            tokio::select! {
                biased;
                status = child.wait() => drop(report.send(status.ok())),
                _ = dropped => end(&mut child, group, ending).await,
            }
            if ending == Ending::Terminate {
                processes.watchdog.lock().tell("drop", group);
            }
            drop(running);
        });
        Ok((Process { status, _alive: alive }, Pipes { input, output, errors }))
    }

    /// Waits for the processes whose handles have been dropped.
    pub async fn finish(&self) {
        _ = timeout(GRACE * 5, self.running.closed()).await;
        if let Some(mut watchdog) = self.watchdog.lock().process.take() {
            _ = watchdog.wait();
        }
    }
}

async fn end(child: &mut Child, group: Pid, ending: Ending) {
    if ending == Ending::Leave {
        return;
    }
    if ending != Ending::Terminate && timeout(GRACE * 2, child.wait()).await.is_ok() {
        return;
    }
    if ending == Ending::Alone {
        _ = child.kill().await;
        return;
    }
    _ = kill_process_group(group, Signal::TERM);
    _ = timeout(GRACE, child.wait()).await;
    _ = kill_process_group(group, Signal::KILL);
    _ = timeout(GRACE, child.wait()).await;
}

impl Watchdog {
    fn tell(&mut self, action: &str, group: Pid) {
        if self.process.is_none() {
            let mut shell = std::process::Command::new("/bin/sh");
            shell.args(["-c", include_str!("watchdog.sh")]).process_group(0).current_dir("/");
            self.process =
                shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        }
        if let Some(input) = self.process.as_mut().and_then(|process| process.stdin.as_mut()) {
            _ = input.write_all(format!("{action} {}\n", group.as_raw_pid()).as_bytes());
        }
    }
}

/// Each connection takes several descriptors, and macOS allows only 256 at first.
pub fn raise_open_file_limit() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    const WANTED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        limit.current = Some(limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        _ = setrlimit(Resource::Nofile, limit);
    }
}
