//! Channels to a host through the user's own `ssh`.
//!
//! The first channel is the session of the master process itself, which saves a round trip.
//! Later ones go through the master's socket, as all do when the master was open before.

mod arguments;
mod askpass;
mod configuration;
mod sharing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use askpass::answer_ssh_prompt;
use askpass::{Askpass, Login};
use parking_lot::Mutex;
use sharing::{Choice, Sharing};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::process::{Ending, Pipes, Process, Processes};
use super::shell::Channel;
use super::{SshOptions, random_name};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;

/// Logins under way at once. Key exchange is costly.
const LOGINS: usize = 20;
/// After this long, a slow login no longer holds up others.
const LOGIN_TURN: Duration = Duration::from_secs(3);
/// A login that was turned away counts as this many when it is tried again, and until it is through.
/// That leaves six at once, and sshd by default starts to turn logins away at ten.
const RETRY_WEIGHT: u32 = 3;

/// A terminal does not pass on the end of its input, so this ends ssh when rplay's pipe closes.
const TERMINAL_WRAPPER: &str = r#"{ cat; kill 0; } | { "$@"; kill 0; }"#;

/// What all of a run's SSH connections share.
pub struct Ssh {
    events: Events,
    processes: Arc<Processes>,
    askpass: OnceCell<Option<Arc<Askpass>>>,
    logins: Arc<Semaphore>,
    sharing: Sharing,
}

#[derive(Clone, Copy)]
pub enum Attempt {
    First,
    /// After sshd turned a login away.
    Again,
}

/// What holds a connection open. A private one ends with the last channel that uses it.
pub struct Master {
    /// The ssh that logged in. `None` for a master that was open before.
    process: Option<Process>,
    login: Option<Arc<Login>>,
    /// `None` if no folder can hold one; each channel then logs in by itself.
    socket: Option<PathBuf>,
    is_private: bool,
    sessions_need_ssh: bool,
    /// Whether sshd is willing to try each destination that has been asked for.
    forwards: Mutex<HashMap<String, bool>>,
    patience: Duration,
    pub logged_in: AtomicBool,
}

impl Master {
    pub fn has_ended(&self) -> bool {
        self.process.as_ref().is_some_and(Process::has_exited)
    }

    /// Whether further channels can go through it. Known once it has logged in.
    pub fn is_shared(&self) -> bool {
        self.socket.as_ref().is_some_and(|socket| socket.exists())
    }

    /// Waits for the login, and returns the socket if it succeeded.
    pub async fn socket(&self) -> Option<&PathBuf> {
        let socket = self.socket.as_ref()?;
        let mut deadline = Instant::now() + self.patience;
        while !self.has_ended() {
            if socket.exists() {
                return Some(socket);
            }
            if self.login.as_ref().is_some_and(|login| login.has_open_question()) {
                deadline = Instant::now() + self.patience;
            }
            // A stand-in for ssh may never make one.
            if self.logged_in.load(Ordering::Relaxed) || Instant::now() > deadline {
                break;
            }
            sleep(Duration::from_millis(10)).await;
        }
        None
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        if self.is_private {
            self.socket.iter().for_each(|socket| _ = std::fs::remove_file(socket));
        }
    }
}

impl Ssh {
    pub fn new(events: Events, processes: Arc<Processes>) -> Self {
        let (sharing, logins) = (Sharing::new(processes.clone()), Arc::new(Semaphore::new(LOGINS)));
        Self { events, processes, askpass: OnceCell::new(), logins, sharing }
    }

    /// Makes the next connection a new login, although a master may be open.
    pub fn reset(&self, options: &SshOptions) {
        self.sharing.reset(options);
    }

    pub async fn finish(&self) {
        self.sharing.finish().await;
    }

    /// Runs `line`, after a login unless a master is open.
    pub async fn connect(
        &self,
        options: &SshOptions,
        line: &str,
        attempt: Attempt,
    ) -> Result<(Arc<Master>, Channel)> {
        let (weight, longest_turn) = match attempt {
            Attempt::First => (1, LOGIN_TURN),
            Attempt::Again => (RETRY_WEIGHT, patience(options)),
        };
        let turn = self.logins.clone().acquire_many_owned(weight).await;
        let (choice, configuration) = self.sharing.choose(options).await;
        let mut master = Master {
            process: None,
            login: None,
            socket: None,
            is_private: matches!(choice, Choice::Private),
            sessions_need_ssh: configuration.is_none_or(|it| it.sessions_need_ssh()),
            forwards: Mutex::default(),
            patience: patience(options),
            logged_in: matches!(choice, Choice::Open(_)).into(),
        };
        let (socket, role, ending) = match choice {
            Choice::Open(socket) => {
                master.socket = Some(socket);
                let master = Arc::new(master);
                return Ok((master.clone(), self.open(master, options, line, false).await?));
            }
            // The master leaves the process group, but its jump host's ssh stays there.
            Choice::Persistent(socket, time) => (Some(socket), Role::Persistent(time), Ending::Alone),
            Choice::Private => (socket_path()?, Role::Master, Ending::Terminate),
        };
        let mut ssh = self.client(options, socket.as_deref(), role)?;
        ssh.args(["-T", "--", &options.address, line]);
        let (process, pipes, login) = self.spawn(ssh, options, ending).await?;
        (master.process, master.login, master.socket) = (Some(process), login.clone(), socket);
        let master = Arc::new(master);
        let weak = Arc::downgrade(&master);
        tokio::spawn(timeout(longest_turn, async move {
            let is_logging_in = |master: Arc<Master>| {
                !master.has_ended()
                    && !master.logged_in.load(Ordering::Relaxed)
                    && master.socket.iter().any(|it| !it.exists())
            };
            while weak.upgrade().is_some_and(is_logging_in) {
                sleep(Duration::from_millis(20)).await;
            }
            drop(turn);
        }));
        Ok((master.clone(), channel(pipes, options, login, Box::new(master))))
    }

    /// Runs `line` on a further channel.
    pub async fn open(
        &self,
        master: Arc<Master>,
        options: &SshOptions,
        line: &str,
        terminal: bool,
    ) -> Result<Channel> {
        if !terminal
            && !master.sessions_need_ssh
            && let Some(channel) = open_natively(&master, options, line).await
        {
            return Ok(channel);
        }
        let role = if terminal { Role::Terminal } else { Role::Channel };
        let mut ssh = self.client(options, master.socket.as_deref(), role)?;
        // A third `-t`, with one of the user's, would undo the second.
        ssh.args(["-e", "none", if terminal { "-Ttt" } else { "-T" }, "--", &options.address, line]);
        let (process, pipes, login) = self.spawn(ssh, options, Ending::Terminate).await?;
        Ok(channel(pipes, options, login, Box::new((master, process))))
    }

    /// Whether sshd can connect to a port. `None` if it would not try.
    pub async fn probe(
        &self,
        master: &Master,
        options: &SshOptions,
        to: &str,
        limit: Duration,
    ) -> Result<Option<bool>> {
        let known = master.forwards.lock().get(to).copied();
        let mut ssh = self.client(options, master.socket.as_deref(), Role::Channel)?;
        ssh.args(["-v", "-W", to, "--", &options.address]);
        let signs = [("master session id", true), ("open refused by peer", false)];
        match timeout(limit, self.first_sign(ssh, options, &signs)).await {
            // A refusal comes at once, so sshd is trying, and the port does not answer.
            Err(_) => return Ok(Some(false)),
            Ok(Ok(Some(false))) if known.is_none() => {}
            Ok(Ok(Some(false))) if known == Some(false) => return Ok(None),
            Ok(answer) => return answer,
        }
        // The master does not pass on why it was refused, so a login of its own asks once.
        let mut ssh = self.client(options, None, Role::Channel)?;
        ssh.args(["-o", "BatchMode=yes", "-vv", "-W", to, "--", &options.address]);
        let signs = [("open confirm", true), ("open failed: connect failed", false)];
        let asked = timeout(limit + master.patience, self.first_sign(ssh, options, &signs)).await;
        let is_open = asked.unwrap_or(Ok(None))?;
        master.forwards.lock().insert(to.into(), is_open.is_some());
        Ok(is_open)
    }

    /// Runs ssh until its log has one of the signs, and returns what that stands for.
    async fn first_sign(
        &self,
        ssh: Command,
        options: &SshOptions,
        signs: &[(&str, bool)],
    ) -> Result<Option<bool>> {
        let (_process, pipes, _login) = self.spawn(ssh, options, Ending::Terminate).await?;
        let mut log = BufReader::new(pipes.errors).lines();
        while let Ok(Some(line)) = log.next_line().await {
            if let Some((_, meaning)) = signs.iter().find(|(sign, _)| line.contains(sign)) {
                return Ok(Some(*meaning));
            }
        }
        Ok(None)
    }

    async fn spawn(
        &self,
        mut ssh: Command,
        options: &SshOptions,
        ending: Ending,
    ) -> Result<(Process, Pipes, Option<Arc<Login>>)> {
        let askpass =
            self.askpass.get_or_init(|| async { Askpass::start(self.events.clone()).await.ok() }).await;
        let is_needed = options.password.is_some() || !askpass::user_has_one();
        let askpass = askpass.as_ref().filter(|_| is_needed);
        let login = askpass.and_then(|askpass| askpass.attach(&mut ssh, options.password.clone()));
        let (process, pipes) = self.processes.spawn(&mut ssh, ending).map_err(|error| {
            Diagnostic::of(Kind::Unreachable, format!("cannot run {}: {error}", options.executable))
        })?;
        Ok((process, pipes, login))
    }

    fn client(&self, options: &SshOptions, socket: Option<&Path>, role: Role) -> Result<Command> {
        let mut ssh = Command::new(&options.executable);
        if let Role::Terminal = role {
            ssh = Command::new("/bin/sh");
            ssh.args(["-c", TERMINAL_WRAPPER, "sh", &options.executable]);
        }
        let (master, persist) = match &role {
            Role::Master => ("yes", "no"),
            // Another host of the inventory may be the same login, and get there first.
            Role::Persistent(time) => ("auto", time.as_str()),
            Role::Channel | Role::Terminal => ("no", "no"),
        };
        ssh.args(["-o", &format!("ControlMaster={master}"), "-o", &format!("ControlPersist={persist}")]);
        ssh.args(arguments::common(options, askpass::can_ask(&self.events))?);
        // Unlike an option, the last `-S` wins.
        ssh.args(["-S", &arguments::socket_word(socket)]);
        Ok(ssh)
    }
}

/// What an ssh process is started as.
enum Role {
    Master,
    /// A master that outlives the run, with its value of `ControlPersist`.
    Persistent(String),
    Channel,
    /// A channel with a terminal.
    Terminal,
}

/// ssh makes the socket private and removes it when it ends, so a killed run leaves nothing behind.
fn socket_path() -> Result<Option<PathBuf>> {
    let folders =
        [Some(tempfile::env::temp_dir()), Some("/tmp".into()), Some("/dev/shm".into()), std::env::home_dir()];
    let name = format!("rplay-{}", random_name()?);
    let is_fit = |folder: &PathBuf| {
        folder.join(&name).as_os_str().len() <= sharing::LONGEST_SOCKET
            && folder.is_dir()
            && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
    };
    Ok(folders.into_iter().flatten().find(is_fit).map(|folder| folder.join(&name)))
}

fn patience(options: &SshOptions) -> Duration {
    Duration::from_secs(options.timeout.min(86_400) * 2 + 20)
}

fn channel(
    pipes: Pipes,
    options: &SshOptions,
    login: Option<Arc<Login>>,
    holds: Box<dyn std::any::Any + Send>,
) -> Channel {
    let is_asking = Box::new(move || login.as_ref().is_some_and(|login| login.is_asking()));
    Channel { patience: patience(options), is_asking, ..Channel::of(pipes, holds) }
}

/// Opens a channel without another ssh process.
async fn open_natively(master: &Arc<Master>, options: &SshOptions, line: &str) -> Option<Channel> {
    let session = Arc::new(openssh::Session::resume_mux(master.socket.as_deref()?.into(), None));
    let mut command = session.arc_raw_command(line);
    command.stdin(openssh::Stdio::piped()).stdout(openssh::Stdio::piped()).stderr(openssh::Stdio::piped());
    let mut child = command.spawn().await.ok()?;
    Some(Channel {
        input: Box::new(child.stdin().take()?),
        output: Box::new(child.stdout().take()?),
        errors: Box::new(child.stderr().take()?),
        patience: patience(options),
        is_asking: Box::new(|| false),
        holds: Box::new((child, master.clone())),
    })
}

/// Whether sshd hung up and gave no reason, as it does when too many logins are under way.
/// Behind a jump host, the jump's own complaint comes before the same words.
pub fn was_turned_away(said: &str) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| said.contains(word));
    mentions(&["kex_exchange_identification", "Connection closed by", "Connection reset by", "Broken pipe"])
        && !mentions(&[
            "open failed",
            "refused",
            "Permission denied",
            "authentication failures",
            "verification failed",
            "Could not resolve",
            "connect to host",
        ])
}

pub fn login_failure(said: &str, options: &SshOptions) -> Diagnostic {
    let is_denied = said.contains("Permission denied");
    let message = if is_denied && options.password.is_some() {
        format!("Invalid/incorrect password: {said}")
    } else {
        format!("Failed to connect to the host via ssh: {said}")
    };
    let advice = if said.contains("HOST IDENTIFICATION HAS CHANGED")
        || said.contains("has changed and you have requested")
    {
        ". The host's key has changed; if that is expected, remove the old one with `ssh-keygen -R`"
    } else if said.contains("Host key verification failed") {
        ", and check the host's key, which is not known"
    } else if is_denied && said.contains("keyboard-interactive") {
        ". If that asks for a code, run rplay at a terminal or keep a ControlMaster open"
    } else if is_denied && options.password.is_none() && said.contains("password") {
        ". If that asks for a password, pass --ask-pass or set `ansible_password`"
    } else {
        ""
    };
    Diagnostic::of(Kind::Unreachable, message)
        .hint(format!("try `{}`{advice}", arguments::command_to_try(options)))
}

/// The hint for a login that neither succeeded nor failed.
pub fn silence_hint(options: &SshOptions) -> String {
    format!("try `{} true`, which has to return by itself", arguments::command_to_try(options))
}
