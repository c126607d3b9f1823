//! Starts the helper's first process, which forks a worker for each connection to it.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::wire;
use crate::value::Value;

macro_rules! sources {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("helper/", $path)))),*]
    };
}

const SOURCES: &[(&str, &str)] = sources![
    "__main__.py",
    "rplay_bridge/__init__.py",
    "rplay_bridge/actions.py",
    "rplay_bridge/become.py",
    "rplay_bridge/cache.py",
    "rplay_bridge/callback_objects.py",
    "rplay_bridge/callback_run.py",
    "rplay_bridge/callbacks.py",
    "rplay_bridge/connection.py",
    "rplay_bridge/deprecated_values.py",
    "rplay_bridge/failures.py",
    "rplay_bridge/handover.py",
    "rplay_bridge/host_python.py",
    "rplay_bridge/inventory.py",
    "rplay_bridge/link.py",
    "rplay_bridge/loading.py",
    "rplay_bridge/lookups/rplay_value.py",
    "rplay_bridge/messages.py",
    "rplay_bridge/newer_templating.py",
    "rplay_bridge/old_imports.py",
    "rplay_bridge/older_templating.py",
    "rplay_bridge/release.py",
    "rplay_bridge/resident.py",
    "rplay_bridge/resident_client.py",
    "rplay_bridge/runtime.py",
    "rplay_bridge/server.py",
    "rplay_bridge/task.py",
    "rplay_bridge/templating.py",
    "rplay_bridge/transport.py",
    "rplay_bridge/trust.py",
    "rplay_bridge/variables.py",
    "rplay_bridge/wire.py",
    "rplay_bridge/worker.py",
];

/// A socket's path must fit in about 100 bytes.
const LONGEST_TEMPORARY_PATH: usize = 70;

/// The process ends, with its workers, when its standard input closes.
pub struct Server {
    process: Child,
    folder: TempDir,
    is_used: AtomicBool,
}

impl Server {
    pub fn start(python: &Path, settings: &Value) -> io::Result<Self> {
        let folder = private_folder()?;
        for (name, text) in SOURCES {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
            fs::write(path, text)?;
        }
        let mut process = Command::new(python)
            .args(["-X", "utf8"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(UnixListener::bind(folder.path().join("socket"))?))
            .stderr(File::create(folder.path().join("server.log"))?)
            .spawn()?;
        // If it has died already, connecting fails, and its log says why.
        _ = process.stdin.as_mut().map(|stdin| wire::write(stdin, settings));
        Ok(Self { process, folder, is_used: AtomicBool::new(false) })
    }

    pub fn connect(&self) -> io::Result<UnixStream> {
        self.is_used.store(true, Ordering::Relaxed);
        UnixStream::connect(self.folder.path().join("socket"))
    }

    /// Where a worker's output goes, or with `None` the server's own.
    pub fn log(&self, worker: Option<i32>) -> PathBuf {
        self.folder.path().join(worker.map_or("server.log".into(), |pid| format!("{pid}.log")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if !*self.is_used.get_mut() {
            // It may still be loading. After this signal, Python cleans up as it does at any exit.
            _ = kill_process(Pid::from_child(&self.process), Signal::INT);
        }
        // Waiting closes its standard input first.
        _ = self.process.wait();
    }
}

fn private_folder() -> io::Result<TempDir> {
    let usual = std::path::absolute(tempfile::env::temp_dir())
        .ok()
        .filter(|path| path.as_os_str().len() <= LONGEST_TEMPORARY_PATH);
    tempfile::Builder::new()
        .prefix("rplay-python-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(usual.unwrap_or("/tmp".into()))
}
