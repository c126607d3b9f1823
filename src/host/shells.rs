//! The shells that are open on one host.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::connection::{Connection, Sender};
use super::observer::Observer;
use super::operation::{Deliver, Operation, Reply, Step};
use super::process::{Ending, Processes};
use super::shell::{Channel, Check, Fault, Refusal, Session, Startup, Verdict};
use super::shell_pool::{Effects, Pool, Shell};
use super::ssh::{self, Attempt, Master, Ssh};
use super::{Become, BecomeMethod, Container, Engine, Platform, SshOptions, Transport};
use crate::diagnostic::{Diagnostic, Kind, Result};

/// sshd refuses an eleventh channel. An outdated first shell and one that is ending may be open too.
const SHELLS: usize = 8;
/// After this long unused, as when a laptop has slept, a shell is tried before it is trusted.
const DOUBT_AFTER: Duration = Duration::from_secs(30);
const TRIAL_LIMIT: Duration = Duration::from_secs(10);
/// Further attempts when sshd is too busy to take a login.
const BUSY_RETRIES: u32 = 4;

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
    pool: Pool,
    master: Weak<Master>,
    /// ssh made no socket for further channels, so each shell logs in by itself.
    cannot_share: bool,
    /// The ways to become that work only on a terminal.
    need_terminal: Vec<Become>,
    /// How each way to become has asked for its password.
    prompts: HashMap<Become, String>,
}

/// The failures of one request to start a shell.
#[derive(Default)]
struct Failures {
    count: u32,
    was_turned_away: bool,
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
        self.state.lock().pool.platform(become_)
    }

    /// Closes the shells that are not in use.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.pool.close();
        state.master = Weak::new();
    }

    pub async fn run(
        &self,
        become_: &Option<Become>,
        mut steps: &[Step],
        deliver: Deliver<'_>,
    ) -> Result<()> {
        let _turn = self.turns.acquire().await;
        let mut failures = Failures::default();
        loop {
            match self.attempt(become_, steps, &failures, deliver).await {
                Ok(Verdict::Refused { done }) => steps = steps.get(done..).unwrap_or_default(),
                Ok(_) => return Ok(()),
                Err(Fault::Refused(refusal)) => self.recover(refusal, become_, &mut failures).await?,
                Err(Fault::Fatal(error)) => {
                    deliver(Err(error));
                    return Ok(());
                }
                Err(Fault::Lost(said)) => return Err(under_way(lost(&said))),
                Err(Fault::Garbage | Fault::WantsContent) => {
                    return Err(under_way(unreachable("The host sent a reply that makes no sense".into())));
                }
            }
        }
    }

    async fn attempt(
        &self,
        become_: &Option<Become>,
        steps: &[Step],
        failures: &Failures,
        deliver: Deliver<'_>,
    ) -> Result<Verdict, Fault> {
        let attempt = if failures.was_turned_away { Attempt::Again } else { Attempt::First };
        let (mut shell, check) = self.shell(become_, attempt).await?;
        // The command may be `userdel`, which refuses while an earlier task's shell is still there.
        let runs_command = |step: &Step| matches!(&step.operation, Operation::Command(it) if !it.is_probe);
        if become_.as_ref().is_none_or(|it| it.user == "root") && steps.iter().any(runs_command) {
            self.await_leaving(0).await;
        }
        self.round_trips.fetch_add(1, Ordering::Relaxed);
        let (mut effects, mut operations) = (Effects::default(), steps.iter().map(|step| &step.operation));
        let mut observe = |reply: Result<Reply>| {
            if let Some(operation) = operations.next() {
                effects.add(operation, &reply);
            }
            deliver(reply);
        };
        let verdict = shell.session.run(steps, check, &self.observer, &mut observe).await?;
        self.give_back(shell, verdict, effects);
        Ok(verdict)
    }

    /// Waits for the shells that are ending, if there are more than so many.
    async fn await_leaving(&self, allowed: usize) {
        let leaving = self.state.lock().pool.leaving();
        if leaving.receiver_count() > allowed {
            leaving.closed().await;
        }
    }

    /// Returns if starting the shell is worth another attempt.
    async fn recover(
        &self,
        refusal: Refusal,
        become_: &Option<Become>,
        failures: &mut Failures,
    ) -> Result<()> {
        match (refusal, &self.transport) {
            (Refusal::NeedsTerminal(_), Transport::Ssh(_)) => {
                self.state.lock().need_terminal.extend(become_.clone());
                Ok(())
            }
            (Refusal::NeedsTerminal(error) | Refusal::Other(error), _) => Err(error),
            (Refusal::NoLogin(said), Transport::Ssh(options)) => {
                failures.was_turned_away = ssh::was_turned_away(&said);
                let retries = match () {
                    () if failures.was_turned_away => options.retries.max(BUSY_RETRIES),
                    // Trying a wrong password again may lock the account.
                    () if said.contains("Permission denied") => 0,
                    () => options.retries,
                };
                if failures.count >= retries {
                    return Err(ssh::login_failure(&said, options));
                }
                sleep(Duration::from_millis(250 << failures.count.min(6))).await;
                failures.count += 1;
                Ok(())
            }
            (Refusal::NoLogin(said), _) => {
                Err(unreachable(format!("Failed to start a shell on the host: {said}")))
            }
            (Refusal::LoginTimedOut, transport) => {
                let error = unreachable("Timed out waiting for a shell on the host".into());
                let Transport::Ssh(options) = transport else { return Err(error) };
                Err(error.hint(ssh::silence_hint(options)))
            }
        }
    }

    fn give_back(&self, mut shell: Shell, verdict: Verdict, effects: Effects) {
        let mut state = self.state.lock();
        if let Some(master) = &shell.master {
            master.logged_in.store(true, Ordering::Relaxed);
            state.cannot_share = !master.is_shared();
        }
        if state.cannot_share {
            shell.master = None;
        }
        state.prompts.extend(shell.become_.clone().zip(shell.session.prompt().cloned()));
        state.pool.give_back(shell, verdict, effects);
    }

    async fn shell(&self, become_: &Option<Become>, attempt: Attempt) -> Result<(Shell, Check), Fault> {
        if let Some(idle) = self.idle_shell(become_).await {
            return Ok(idle);
        }
        let _opening = self.opening.lock().await;
        match self.idle_shell(become_).await {
            Some(idle) => Ok(idle),
            None => Ok((self.start(become_, attempt).await?, Check::Nothing)),
        }
    }

    async fn idle_shell(&self, become_: &Option<Become>) -> Option<(Shell, Check)> {
        let (mut shell, check) = self.state.lock().pool.take(become_)?;
        if shell.last_used.elapsed().is_ok_and(|unused| unused < DOUBT_AFTER) {
            return Some((shell, check));
        }
        let trial =
            timeout(TRIAL_LIMIT, shell.session.run(&[], Check::Nothing, &self.observer, &mut |_| {})).await;
        if let Ok(Ok(_)) = trial {
            return Some((shell, check));
        }
        self.reset();
        None
    }

    async fn start(&self, become_: &Option<Become>, attempt: Attempt) -> Result<Shell, Fault> {
        let startup = self.startup(become_)?;
        let line = startup.command_line()?;
        self.state.lock().pool.make_room(self.turns.available_permits());
        self.await_leaving(1).await;
        let channel = match &self.transport {
            Transport::Ssh(options) => return self.start_over_ssh(options, startup, attempt).await,
            Transport::Container(container) => self.child_channel(container_command(container, &line))?,
            Transport::Plugin(_) => return Err(Diagnostic::new("a connection plugin keeps no shell").into()),
            Transport::Local { folder } => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", &line]).current_dir(folder.as_deref().unwrap_or(".".as_ref()));
                self.child_channel(shell)?
            }
        };
        Ok(self.new_shell(channel, startup, None)?)
    }

    fn startup(&self, become_: &Option<Become>) -> Result<Startup> {
        let Some(asked) = become_ else { return Startup::new(None, false) };
        // doas reads a password only from a terminal, and without one says just that it is wrong.
        // Of a plugin's program nothing is known, and Ansible would give it a terminal.
        let may_read_terminal = matches!(asked.method, BecomeMethod::Doas | BecomeMethod::Plugin(_));
        let can_have_terminal = matches!(self.transport, Transport::Ssh(_));
        let (needs_terminal, prompt) = {
            let state = self.state.lock();
            (state.need_terminal.contains(asked), state.prompts.get(asked).cloned())
        };
        let terminal = needs_terminal || (may_read_terminal && asked.password.is_some() && can_have_terminal);
        let mut startup = Startup::new(become_.clone(), terminal)?;
        if !terminal && can_have_terminal && startup.plugin_needs_terminal() {
            startup = Startup::new(become_.clone(), true)?;
        }
        startup.prompt = prompt;
        Ok(startup)
    }

    fn new_shell(&self, channel: Channel, startup: Startup, master: Option<Arc<Master>>) -> Result<Shell> {
        let become_ = startup.become_.clone();
        let session = Session::new(channel, startup)?;
        Ok(self.state.lock().pool.new_shell(session, become_, master))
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

    async fn start_over_ssh(
        &self,
        options: &SshOptions,
        startup: Startup,
        attempt: Attempt,
    ) -> Result<Shell, Fault> {
        // The master ends with its own session, and a terminal's channel is ended by killing its ssh.
        let can_be_first = !startup.terminal && (startup.can_be_kept() || self.state.lock().cannot_share);
        let master = match self.master().await {
            Some(master) => master,
            None if can_be_first => return Ok(self.log_in(options, startup, attempt).await?.1),
            None => self.log_in_plainly(options, attempt).await?,
        };
        let channel = self.ssh.open(master, options, &startup.command_line()?, startup.terminal).await?;
        Ok(self.new_shell(channel, startup, None)?)
    }

    /// Starts a master, with this shell as its own session.
    async fn log_in(
        &self,
        options: &SshOptions,
        startup: Startup,
        attempt: Attempt,
    ) -> Result<(Arc<Master>, Shell)> {
        let (master, channel) = self.ssh.connect(options, &startup.command_line()?, attempt).await?;
        self.state.lock().master = Arc::downgrade(&master);
        Ok((master.clone(), self.new_shell(channel, startup, Some(master))?))
    }

    /// Starts a master with the login user's shell, which is left idle.
    async fn log_in_plainly(&self, options: &SshOptions, attempt: Attempt) -> Result<Arc<Master>, Fault> {
        let (master, mut shell) = self.log_in(options, Startup::new(None, false)?, attempt).await?;
        // The socket comes first, unless the login fails or ssh makes none.
        tokio::select! {
            _ = master.socket() => {}
            () = shell.session.await_output() => {}
        }
        if master.is_shared() {
            self.state.lock().pool.add(shell);
        } else {
            shell.session.run(&[], Check::Nothing, &self.observer, &mut |_| {}).await?;
            self.give_back(shell, Verdict::Current, Effects::default());
        }
        Ok(master)
    }

    /// Asks sshd to connect to `address:port`. `None` without a master, or if it would not try.
    pub async fn probe(&self, to: &str, limit: Duration) -> Result<Option<bool>> {
        let (Transport::Ssh(options), Some(master)) = (&self.transport, self.master().await) else {
            return Ok(None);
        };
        self.round_trips.fetch_add(1, Ordering::Relaxed);
        self.ssh.probe(&master, options, to, limit).await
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

    fn reset(&self) {
        Self::close(self);
        if let Transport::Ssh(options) = &self.transport {
            self.ssh.reset(options);
        }
    }

    fn end_task(&self) {
        self.state.lock().pool.end_task();
    }

    fn generation(&self) -> u64 {
        self.state.lock().pool.generation()
    }

    fn round_trips(&self) -> u64 {
        self.round_trips.load(Ordering::Relaxed)
    }
}

fn unreachable(message: String) -> Diagnostic {
    Diagnostic::of(Kind::Unreachable, message)
}

fn under_way(mut error: Diagnostic) -> Diagnostic {
    error.was_under_way = true;
    error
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
