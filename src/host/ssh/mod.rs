//! Channels to a host through the user's own `ssh`.
//!
//! The first channel is the session of the master process itself, which saves a round trip.
//! Later ones go through the master's socket.

mod arguments;
mod askpass;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use askpass::answer_ssh_prompt;
use askpass::{Askpass, Login};
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::process::{Ending, Pipes, Process, Processes};
use super::shell::Channel;
use super::{SshOptions, random_name};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::value::PathText;

/// Logins under way at once. Key exchange is costly.
const LOGINS: usize = 20;
/// After this long, a slow login no longer holds up others.
const LOGIN_TURN: Duration = Duration::from_secs(3);
/// A login that was turned away counts as this many when it is tried again, and until it is through.
/// That leaves six at once, and sshd by default starts to turn logins away at ten.
const RETRY_WEIGHT: u32 = 3;
/// A socket's path must fit in 104 bytes, with the suffix that ssh adds while binding it.
const LONGEST_SOCKET_FOLDER: usize = 60;

/// A terminal does not pass on the end of its input, so this ends ssh when rplay's pipe closes.
const TERMINAL_WRAPPER: &str = r#"{ cat; kill 0; } | { "$@"; kill 0; }"#;

/// What all of a run's SSH connections share.
pub struct Ssh {
    events: Events,
    processes: Arc<Processes>,
    askpass: OnceCell<Option<Arc<Askpass>>>,
    logins: Arc<Semaphore>,
}

#[derive(Clone, Copy)]
pub enum Attempt {
    First,
    /// After sshd turned a login away.
    Again,
}

/// The process that holds a connection open. It ends with the last channel that uses it.
pub struct Master {
    process: Process,
    /// `None` if no folder can hold one; each channel then logs in by itself.
    socket: Option<PathBuf>,
    sessions_need_ssh: OnceCell<bool>,
    /// Whether sshd is willing to try each destination that has been asked for.
    forwards: Mutex<HashMap<String, bool>>,
    patience: Duration,
    pub logged_in: AtomicBool,
}

impl Master {
    pub fn has_ended(&self) -> bool {
        self.process.has_exited()
    }

    /// Whether further channels can go through it. Known once it has logged in.
    pub fn is_shared(&self) -> bool {
        self.socket.as_ref().is_some_and(|socket| socket.exists())
    }

    /// Waits for the login, and returns the socket if it succeeded.
    pub async fn socket(&self) -> Option<&PathBuf> {
        let socket = self.socket.as_ref()?;
        let deadline = Instant::now() + self.patience;
        while !self.process.has_exited() {
            if socket.exists() {
                return Some(socket);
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
        self.socket.iter().for_each(|socket| _ = std::fs::remove_file(socket));
    }
}

impl Ssh {
    pub fn new(events: Events, processes: Arc<Processes>) -> Self {
        Self { events, processes, askpass: OnceCell::new(), logins: Arc::new(Semaphore::new(LOGINS)) }
    }

    /// Logs in and runs `line`.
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
        let socket = socket_path()?;
        let mut ssh = client(options, socket.as_ref(), "yes", false)?;
        ssh.args(["-T", "--", &options.address, line]);
        let (process, pipes, login) = self.spawn(ssh, options).await?;
        let master = Arc::new(Master {
            process,
            socket,
            sessions_need_ssh: OnceCell::new(),
            forwards: Mutex::default(),
            patience: patience(options),
            logged_in: false.into(),
        });
        let weak = Arc::downgrade(&master);
        tokio::spawn(timeout(longest_turn, async move {
            let is_logging_in = |master: Arc<Master>| {
                !master.process.has_exited()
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
            && !*master.sessions_need_ssh.get_or_init(|| self.sessions_need_ssh(options)).await
            && let Some(channel) = open_natively(&master, options, line).await
        {
            return Ok(channel);
        }
        let mut ssh = client(options, master.socket.as_ref(), "no", terminal)?;
        // A third `-t`, with one of the user's, would undo the second.
        ssh.args(["-e", "none", if terminal { "-Ttt" } else { "-T" }, "--", &options.address, line]);
        let (process, pipes, login) = self.spawn(ssh, options).await?;
        Ok(channel(pipes, options, login, Box::new((master, process))))
    }

    async fn sessions_need_ssh(&self, options: &SshOptions) -> bool {
        let configuration = async {
            let mut ssh = client(options, None, "no", false).ok()?;
            let (_process, mut pipes) =
                self.processes.spawn(ssh.args(["-G", "--", &options.address]), Ending::Terminate).ok()?;
            let mut text = String::new();
            pipes.output.read_to_string(&mut text).await.ok().filter(|&length| length > 0).map(|_| text)
        };
        configuration.await.is_none_or(|text| arguments::sessions_need_ssh(&text))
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
        let mut ssh = client(options, master.socket.as_ref(), "no", false)?;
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
        let mut ssh = client(options, None, "no", false)?;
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
        let (_process, pipes, _login) = self.spawn(ssh, options).await?;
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
    ) -> Result<(Process, Pipes, Option<Arc<Login>>)> {
        let askpass =
            self.askpass.get_or_init(|| async { Askpass::start(self.events.clone()).await.ok() }).await;
        let has_own_askpass = options.password.is_none() && std::env::var_os("SSH_ASKPASS_REQUIRE").is_some();
        let askpass = askpass.as_ref().filter(|_| !has_own_askpass);
        let login = askpass.and_then(|askpass| askpass.attach(&mut ssh, options.password.clone()));
        let (process, pipes) = self.processes.spawn(&mut ssh, Ending::Terminate).map_err(|error| {
            Diagnostic::of(Kind::Unreachable, format!("cannot run {}: {error}", options.executable))
        })?;
        Ok((process, pipes, login))
    }
}

fn client(
    options: &SshOptions,
    socket: Option<&PathBuf>,
    is_master: &str,
    terminal: bool,
) -> Result<Command> {
    let mut ssh = Command::new(if terminal { "/bin/sh" } else { &options.executable });
    if terminal {
        ssh.args(["-c", TERMINAL_WRAPPER, "sh", &options.executable]);
    }
    let socket = socket.map_or("none".into(), |socket| socket.to_text().replace('%', "%%"));
    ssh.args(["-o", &format!("ControlMaster={is_master}"), "-S", &socket]).args(arguments::common(options)?);
    Ok(ssh)
}

/// ssh makes the socket private and removes it when it ends, so a killed run leaves nothing behind.
fn socket_path() -> Result<Option<PathBuf>> {
    let folders =
        [Some(std::env::temp_dir()), Some("/tmp".into()), Some("/dev/shm".into()), std::env::home_dir()];
    let is_fit = |folder: &PathBuf| {
        folder.as_os_str().len() <= LONGEST_SOCKET_FOLDER
            && folder.is_dir()
            && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
    };
    let name = format!("rplay-{}", random_name()?);
    Ok(folders.into_iter().flatten().find(is_fit).map(|folder| folder.join(name)))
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
    let unreachable = |message: String| Diagnostic::of(Kind::Unreachable, message);
    let failure = unreachable(format!("Failed to connect to the host via ssh: {said}"));
    if said.contains("HOST IDENTIFICATION HAS CHANGED") || said.contains("has changed and you have requested")
    {
        failure
            .hint("the host's key has changed; if that is expected, remove the old one with `ssh-keygen -R`")
    } else if said.contains("Host key verification failed") {
        failure
            .hint("the host's key is not known: connect once with ssh to check it, or add it to known_hosts")
    } else if said.contains("Permission denied") && options.password.is_some() {
        unreachable(format!("Invalid/incorrect password: {said}"))
    } else if said.contains("Permission denied") && said.contains("password") {
        failure.hint("to log in with a password, pass --ask-pass or set `ansible_password`")
    } else {
        failure
    }
}
