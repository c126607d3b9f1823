//! The shells that are open on one host.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::connection::{Connection, Sender};
use super::observer::Observer;
use super::operation::{Deliver, Step};
use super::process::{Ending, Processes};
use super::shell::{Channel, Fault, Refusal, Session, Startup};
use super::ssh::{self, Master, Ssh};
use super::{Become, Container, Engine, Platform, SshOptions, Transport};
use crate::diagnostic::{Diagnostic, Kind, Result};

/// sshd refuses an eleventh channel, and an outdated first shell stays open to keep the master alive.
const SHELLS: usize = 8;
/// After this long unused, as when a laptop has slept, a shell is tried before it is trusted.
const DOUBT_AFTER: Duration = Duration::from_secs(30);
const TRIAL_LIMIT: Duration = Duration::from_secs(10);
/// Further attempts when sshd is too busy to take a login.
const BUSY_RETRIES: u32 = 3;

pub struct Shells {
    pub transport: Transport,
    pub observer: Observer,
    pub processes: Arc<Processes>,
    ssh: Arc<Ssh>,
    pub round_trips: AtomicU64,
    state: Mutex<State>,
    turns: Semaphore,
    /// Held while a shell is being started, so that there is only one master.
    opening: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    idle: Vec<Shell>,
    master: Weak<Master>,
    platforms: HashMap<Option<Become>, Arc<Platform>>,
    /// The ways to become that work only on a terminal.
    need_terminal: Vec<Become>,
    /// Counts changes to the host's groups. A `become` shell from before one is outdated.
    generation: u64,
}

struct Shell {
    session: Session,
    become_: Option<Become>,
    /// Set for the master's own session.
    master: Option<Arc<Master>>,
    generation: u64,
    /// By the wall clock, which unlike the monotonic one runs on during sleep.
    last_used: SystemTime,
}

impl Shell {
    fn is_outdated(&self, generation: u64) -> bool {
        self.become_.is_some() && self.generation != generation
    }
}

impl Shells {
    pub fn new(transport: Transport, observer: Observer, processes: Arc<Processes>, ssh: Arc<Ssh>) -> Self {
        Self {
            transport,
            observer,
            processes,
            ssh,
            round_trips: AtomicU64::new(0),
            state: Mutex::default(),
            turns: Semaphore::new(SHELLS),
            opening: tokio::sync::Mutex::default(),
        }
    }

    pub fn known_platform(&self, become_: &Option<Become>) -> Option<Arc<Platform>> {
        self.state.lock().platforms.get(become_).cloned()
    }

    /// Closes the shells that are not in use.
    pub fn close(&self) {
        let mut state = self.state.lock();
        *state = State { generation: state.generation + 1, ..State::default() };
    }

    pub async fn run(&self, become_: &Option<Become>, steps: &[Step], deliver: Deliver<'_>) -> Result<()> {
        let _turn = self.turns.acquire().await;
        let mut failed_logins = 0;
        loop {
            let mut shell = self.shell(become_).await?;
            self.round_trips.fetch_add(1, Ordering::Relaxed);
            match shell.session.run(steps, &self.observer, deliver).await {
                Ok(groups_changed) => {
                    self.keep(shell, groups_changed);
                    return Ok(());
                }
                Err(Fault::Refused(refusal)) => {
                    drop(shell);
                    self.recover(refusal, become_, &mut failed_logins).await?;
                }
                Err(Fault::Fatal(error)) => {
                    deliver(Err(error));
                    return Ok(());
                }
                Err(Fault::Lost(said)) => return Err(lost(&said)),
                Err(Fault::Garbage) => {
                    return Err(unreachable("The host sent a reply that makes no sense".into()));
                }
            }
        }
    }

    /// Returns if starting the shell is worth another attempt.
    async fn recover(
        &self,
        refusal: Refusal,
        become_: &Option<Become>,
        failed_logins: &mut u32,
    ) -> Result<()> {
        match (refusal, &self.transport) {
            (Refusal::NeedsTerminal(_), Transport::Ssh(_)) => {
                self.state.lock().need_terminal.extend(become_.clone());
                Ok(())
            }
            (Refusal::NeedsTerminal(error) | Refusal::Other(error), _) => Err(error),
            (Refusal::NoLogin(said), Transport::Ssh(options)) => {
                let retries = match () {
                    () if ssh::was_turned_away(&said) => options.retries.max(BUSY_RETRIES),
                    // Trying a wrong password again may lock the account.
                    () if said.contains("Permission denied") => 0,
                    () => options.retries,
                };
                if *failed_logins >= retries {
                    return Err(ssh::login_failure(&said, options));
                }
                sleep(Duration::from_millis(250 << (*failed_logins).min(6))).await;
                *failed_logins += 1;
                Ok(())
            }
            (Refusal::NoLogin(said), _) => {
                Err(unreachable(format!("Failed to start a shell on the host: {said}")))
            }
            (Refusal::LoginTimedOut, _) => {
                Err(unreachable("Timed out waiting for a shell on the host".into())
                    .hint("check that `ssh HOST true` returns without asking anything"))
            }
        }
    }

    fn keep(&self, mut shell: Shell, groups_changed: bool) {
        let mut state = self.state.lock();
        if groups_changed {
            state.generation += 1;
        }
        if let Some(platform) = shell.session.platform() {
            state.platforms.insert(shell.become_.clone(), platform.clone());
        }
        shell.master.iter().for_each(|master| master.logged_in.store(true, Ordering::Relaxed));
        shell.last_used = SystemTime::now();
        state.idle.push(shell);
        let generation = state.generation;
        state.idle.retain(|shell| shell.master.is_some() || !shell.is_outdated(generation));
    }

    async fn shell(&self, become_: &Option<Become>) -> Result<Shell> {
        if let Some(shell) = self.idle_shell(become_).await {
            return Ok(shell);
        }
        let _opening = self.opening.lock().await;
        match self.idle_shell(become_).await {
            Some(shell) => Ok(shell),
            None => self.start(become_).await,
        }
    }

    async fn idle_shell(&self, become_: &Option<Become>) -> Option<Shell> {
        let mut shell = {
            let mut state = self.state.lock();
            state.idle.retain_mut(|shell| !shell.session.has_ended());
            let generation = state.generation;
            let fits = |shell: &Shell| shell.become_ == *become_ && !shell.is_outdated(generation);
            let index = state.idle.iter().position(fits)?;
            state.idle.remove(index)
        };
        if shell.last_used.elapsed().is_ok_and(|unused| unused < DOUBT_AFTER) {
            return Some(shell);
        }
        match timeout(TRIAL_LIMIT, shell.session.run(&[], &self.observer, &mut |_| {})).await {
            Ok(Ok(false)) => return Some(shell),
            Ok(Ok(true)) if shell.become_.is_none() => {
                self.state.lock().generation += 1;
                return Some(shell);
            }
            Ok(Ok(true)) => self.keep(shell, true),
            _ => self.close(),
        }
        None
    }

    async fn start(&self, become_: &Option<Become>) -> Result<Shell> {
        let terminal = become_.as_ref().is_some_and(|it| self.state.lock().need_terminal.contains(it));
        let startup = Startup::new(become_.clone(), terminal)?;
        let line = startup.command_line()?;
        self.make_room();
        let (channel, master) = match &self.transport {
            Transport::Ssh(options) => self.ssh_channel(options, &line, terminal).await?,
            Transport::Container(container) => {
                (self.child_channel(container_command(container, &line))?, None)
            }
            Transport::Local { folder } => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", &line]).current_dir(folder.as_deref().unwrap_or(".".as_ref()));
                (self.child_channel(shell)?, None)
            }
        };
        self.new_shell(channel, startup, master)
    }

    fn new_shell(&self, channel: Channel, startup: Startup, master: Option<Arc<Master>>) -> Result<Shell> {
        let become_ = startup.become_.clone();
        let mut state = self.state.lock();
        if let Some(master) = &master {
            state.master = Arc::downgrade(master);
        }
        let session = Session::new(channel, startup)?;
        Ok(Shell { session, become_, master, generation: state.generation, last_used: SystemTime::now() })
    }

    fn make_room(&self) {
        let mut state = self.state.lock();
        if state.idle.len() > self.turns.available_permits()
            && let Some(oldest) = state.idle.iter().position(|shell| shell.master.is_none())
        {
            state.idle.remove(oldest);
        }
    }

    fn child_channel(&self, mut command: Command) -> Result<Channel> {
        let (process, pipes) = self.processes.spawn(&mut command, Ending::Await).map_err(|error| {
            unreachable(format!("cannot run {}: {error}", command.as_std().get_program().display()))
        })?;
        Ok(Channel::of(pipes, Box::new(process)))
    }

    /// The master, once it has logged in.
    async fn master(&self) -> Option<Arc<Master>> {
        let master = self.state.lock().master.upgrade()?;
        master.socket().await?;
        Some(master)
    }

    async fn ssh_channel(
        &self,
        options: &SshOptions,
        line: &str,
        terminal: bool,
    ) -> Result<(Channel, Option<Arc<Master>>)> {
        let master = match self.master().await {
            Some(master) => master,
            None if terminal => {
                // Ending a terminal's channel means killing its ssh, so the master gets a plain shell.
                let startup = Startup::new(None, false)?;
                let (master, channel) = self.ssh.connect(options, &startup.command_line()?).await?;
                let shell = self.new_shell(channel, startup, Some(master.clone()))?;
                self.state.lock().idle.push(shell);
                master.socket().await;
                master
            }
            None => {
                return self
                    .ssh
                    .connect(options, line)
                    .await
                    .map(|(master, channel)| (channel, Some(master)));
            }
        };
        Ok((self.ssh.open(master, options, line, terminal).await?, None))
    }

    /// Asks sshd to connect to `address:port`. `None` without a master.
    pub async fn probe(&self, to: &str, limit: Duration) -> Result<Option<bool>> {
        let (Transport::Ssh(options), Some(master)) = (&self.transport, self.master().await) else {
            return Ok(None);
        };
        self.round_trips.fetch_add(1, Ordering::Relaxed);
        self.ssh.probe(&master, options, to, limit).await.map(Some)
    }
}

impl Sender for Shells {
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.run(become_, steps, deliver))
    }
}

impl Connection for Shells {
    fn known_platform(&self, become_: &Option<Become>) -> Option<Arc<Platform>> {
        Self::known_platform(self, become_)
    }

    fn probe_port<'a>(
        &'a self,
        address: &'a str,
        port: u16,
        limit: Duration,
    ) -> BoxFuture<'a, Result<Option<bool>>> {
        Box::pin(async move { self.probe(&format!("[{address}]:{port}"), limit).await })
    }

    fn close(&self) {
        Self::close(self);
    }

    fn generation(&self) -> u64 {
        self.state.lock().generation
    }

    fn round_trips(&self) -> u64 {
        self.round_trips.load(Ordering::Relaxed)
    }
}

fn unreachable(message: String) -> Diagnostic {
    Diagnostic::of(Kind::Unreachable, message)
}

fn lost(said: &str) -> Diagnostic {
    let said = said.lines().last().map(|line| format!(": {line}")).unwrap_or_default();
    unreachable(format!("The connection to the host was lost during the task{said}"))
        .hint("the task may or may not have taken effect, so it was not tried again")
}

fn container_command(container: &Container, line: &str) -> Command {
    let mut command = Command::new(match container.engine {
        Engine::Docker => "docker",
        Engine::Podman => "podman",
        Engine::Kubectl => "kubectl",
    });
    command.args(&container.arguments).args(["exec", "-i"]);
    if container.engine == Engine::Kubectl {
        command.args(container.part.iter().flat_map(|part| ["-c", part])).args([&container.name, "--"]);
    } else {
        command.args(container.user.iter().flat_map(|user| ["-u", user])).args(["--", &container.name]);
    }
    command.args(["/bin/sh", "-c", line]);
    command
}
