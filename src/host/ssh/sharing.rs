//! Chooses the master for a login: one that is open, one that will outlive the run, or a private one.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::timeout;

use super::arguments;
use super::configuration::Configuration;
use crate::host::SshOptions;
use crate::host::process::{Ending, Processes};
use crate::value::{PathText, to_text};

/// A socket's path must fit in 104 bytes, with the suffix that ssh adds while binding it.
pub const LONGEST_SOCKET: usize = 86;
/// How long a master on this machine gets to answer.
const MASTER_LIMIT: Duration = Duration::from_secs(10);

pub enum Choice {
    /// Join the master that listens here, and leave it open.
    Open(PathBuf),
    /// Log in, and leave a master here for this value of `ControlPersist`.
    Persistent(PathBuf, String),
    /// Log in, with a master that ends with the run.
    Private,
}

/// Where a master that is not private listens.
struct Place {
    socket: PathBuf,
    /// rplay made the name up, so no other program relies on that master.
    is_own: bool,
}

#[derive(Default)]
struct State {
    /// The sockets of the masters that this run started.
    started: HashSet<PathBuf>,
    /// The user's masters that date from before a reset.
    outdated: HashSet<PathBuf>,
    /// Connections that were reset, and whose masters have yet to be retired.
    reset: HashSet<SshOptions>,
}

pub struct Sharing {
    processes: Arc<Processes>,
    state: Mutex<State>,
}

impl Sharing {
    pub fn new(processes: Arc<Processes>) -> Self {
        Self { processes, state: Mutex::default() }
    }

    /// The configuration is asked for at each login, since a task may have changed it.
    pub async fn choose(&self, options: &SshOptions) -> (Choice, Option<Configuration>) {
        let was_reset = self.state.lock().reset.remove(options);
        let Some(configuration) = self.configuration(options, &[]).await else {
            return (Choice::Private, None);
        };
        let Some(place) = self.place(options, &configuration).await else {
            return (Choice::Private, Some(configuration));
        };
        if was_reset {
            self.retire(&place).await;
        }
        (self.choose_at(place, options, &configuration).await, Some(configuration))
    }

    async fn choose_at(&self, place: Place, options: &SshOptions, configuration: &Configuration) -> Choice {
        let Place { socket, is_own } = place;
        if self.state.lock().outdated.contains(&socket) {
            return Choice::Private;
        }
        let rival = if is_own { None } else { self.rival(options, configuration).await };
        if is_open(&socket).await {
            let is_right = match &rival {
                Some(rival) => self.is_same_login(options, &socket, configuration, rival).await,
                None => true,
            };
            return if is_right { Choice::Open(socket) } else { Choice::Private };
        }
        match configuration.persistence() {
            Some(time) if rival.is_none() && make_room(&socket, &options.control_folder) => {
                self.state.lock().started.insert(socket.clone());
                Choice::Persistent(socket, time.into())
            }
            _ => Choice::Private,
        }
    }

    /// `ControlPath` if there is one, then Ansible's `control_path`, then a name of rplay's own.
    async fn place(&self, options: &SshOptions, configuration: &Configuration) -> Option<Place> {
        if let Some(socket) = configuration.control_path() {
            return Some(Place { socket, is_own: false });
        }
        if let Some(template) = &options.control_path {
            let folder = options.control_folder.to_text().replace('%', "%%");
            let parts: Vec<_> = template.split("%%").map(|it| it.replace("%(directory)s", &folder)).collect();
            let named = self.configuration(options, &["-S", &parts.join("%")]).await?;
            return Some(Place { socket: named.control_path()?, is_own: false });
        }
        configuration.persistence()?;
        let name = format!("rplay-{}", configuration.digest(&options.executable));
        Some(Place { socket: options.control_folder.join(name), is_own: true })
    }

    /// The login of a plain `ssh HOST`, if it is another one with the same socket.
    /// That happens when `ControlPath` lacks `%r` or `%p`, and the inventory sets a user or a port.
    async fn rival(&self, options: &SshOptions, configuration: &Configuration) -> Option<Configuration> {
        let socket = configuration.control_path()?;
        let bare = SshOptions { executable: options.executable.clone(), ..SshOptions::new(&options.address) };
        let plain = self.configuration(&bare, &[]).await?;
        let differs = ["user", "hostname", "port"].iter().any(|it| plain.get(it) != configuration.get(it));
        (differs && plain.control_path() == Some(socket)).then_some(plain)
    }

    /// Whether the master at `socket` is logged in where and as whom `wanted` says.
    async fn is_same_login(
        &self,
        options: &SshOptions,
        socket: &Path,
        wanted: &Configuration,
        rival: &Configuration,
    ) -> bool {
        if ["hostname", "port"].iter().any(|it| wanted.get(it) != rival.get(it)) {
            return false;
        }
        let mut ssh = Command::new(&options.executable);
        ssh.args(["-oControlMaster=no", "-oBatchMode=yes", "-oRemoteCommand=none", "-T"]);
        ssh.args(["-S", &arguments::socket_word(Some(socket)), "--", &options.address, "echo; id -un"]);
        self.output(ssh, options).await.is_some_and(|said| said.lines().last() == wanted.get("user"))
    }

    async fn configuration(&self, options: &SshOptions, more: &[&str]) -> Option<Configuration> {
        let mut ssh = Command::new(&options.executable);
        ssh.arg("-oRemoteCommand=none").args(arguments::of_user(options).ok()?).args(more);
        // A wrapper may take the last word for the command, and run it.
        ssh.args(["-G", "--", &options.address, "true"]);
        Configuration::parse(self.output(ssh, options).await?)
    }

    async fn output(&self, mut ssh: Command, options: &SshOptions) -> Option<String> {
        let (_process, mut pipes) = self.processes.spawn(&mut ssh, Ending::Terminate).ok()?;
        drop(pipes.input);
        let mut bytes = Vec::new();
        timeout(super::patience(options), pipes.output.read_to_end(&mut bytes)).await.ok()?.ok()?;
        Some(to_text(&bytes).into_owned())
    }

    /// Makes the next login a new one.
    pub fn reset(&self, options: &SshOptions) {
        self.state.lock().reset.insert(options.clone());
    }

    /// Retires the masters that were reset and not used again, so that the next run does not get them.
    pub async fn finish(&self) {
        let reset = std::mem::take(&mut self.state.lock().reset);
        for options in reset {
            if let Some(configuration) = self.configuration(&options, &[]).await
                && let Some(place) = self.place(&options, &configuration).await
            {
                self.retire(&place).await;
            }
        }
    }

    /// Stops a master of rplay's making from taking sessions. One of the user's is left open, and avoided.
    async fn retire(&self, place: &Place) {
        if !is_open(&place.socket).await {
            return;
        }
        if place.is_own || self.state.lock().started.contains(&place.socket) {
            let stop = openssh::Session::resume_mux(place.socket.as_path().into(), None).close();
            if let Ok(Ok(())) = timeout(MASTER_LIMIT, stop).await {
                return;
            }
        }
        self.state.lock().outdated.insert(place.socket.clone());
    }
}

async fn is_open(socket: &Path) -> bool {
    let master = openssh::Session::resume_mux(socket.into(), None);
    matches!(timeout(MASTER_LIMIT, master.check()).await, Ok(Ok(())))
}

/// Whether ssh will be able to listen at `socket`. If it cannot, it gives up the whole login.
fn make_room(socket: &Path, control_folder: &Path) -> bool {
    let Some(folder) = socket.parent().filter(|_| socket.as_os_str().len() <= LONGEST_SOCKET) else {
        return false;
    };
    if folder == control_folder {
        // The check below sees a failure.
        _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    }
    let is_dead = socket.symlink_metadata().is_ok_and(|file| file.file_type().is_socket())
        && std::os::unix::net::UnixStream::connect(socket)
            .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
    if is_dead && std::fs::remove_file(socket).is_err() {
        return false;
    }
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}
