//! Carries out requests on the controller itself, without relying on its utilities.

mod change;
mod command;
mod inspect;
mod locale;
mod write;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustix::fs::Mode;

use super::observer::Observer;
use super::operation::{Deliver, Operation, Reply, Step};
use super::process::Processes;
use super::{HostPath, Platform, Utilities, blocking};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{PathText, to_path, to_text};

#[derive(Clone)]
pub struct Local {
    /// Where relative paths start.
    pub folder: Option<PathBuf>,
    pub observer: Observer,
    pub processes: Arc<Processes>,
    pub locales: Arc<locale::Locales>,
}

pub fn platform() -> &'static Arc<Platform> {
    static PLATFORM: OnceLock<Arc<Platform>> = OnceLock::new();
    PLATFORM.get_or_init(|| {
        let umask = rustix::process::umask(Mode::from_raw_mode(0o077));
        rustix::process::umask(umask);
        let utilities = match std::fs::canonicalize("/bin/ls") {
            _ if !cfg!(target_os = "linux") => Utilities::Bsd,
            Ok(program) if program.ends_with("busybox") => Utilities::BusyBox,
            _ => Utilities::Gnu,
        };
        let text = |text: std::ffi::OsString| text.to_text().into_owned();
        let environment = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
        let umask = umask.as_raw_mode().into();
        let (uid, process) = (rustix::process::geteuid().as_raw(), std::process::id());
        let (machine, has_restorecon) = (machine(), write::restorecon().is_some());
        Arc::new(Platform {
            utilities,
            uid,
            umask,
            process,
            machine,
            has_restorecon,
            environment,
            ends_with_task: false,
        })
    })
}

/// As `_identify` in the shell, which serves this machine under `become` and over SSH.
fn machine() -> String {
    let Ok(boot) = std::fs::read_to_string("/proc/sys/kernel/random/boot_id") else {
        return to_text(rustix::system::uname().nodename().to_bytes()).into_owned();
    };
    // The shell too makes do with the boot id if it cannot read the mounts.
    let mounts = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
    for line in to_text(&mounts).lines() {
        if let [_, _, device, root, "/", ..] = line.split(' ').collect::<Vec<_>>()[..] {
            return format!("{}:{device}:{root}", boot.trim());
        }
    }
    boot.trim().to_owned()
}

impl Local {
    pub async fn run(&self, steps: &[Step], deliver: Deliver<'_>) {
        for step in steps {
            let reply = self.reply(&step.operation).await;
            let stops = step.stop.applies_to(&reply);
            deliver(reply);
            if stops {
                break;
            }
        }
    }

    async fn reply(&self, operation: &Operation) -> Result<Reply> {
        let reply = match operation {
            Operation::Command(command) => self.command(command).await.map(|it| Reply::Output(it.into())),
            Operation::Write(write) => self.write(write).await.map(|it| Reply::Change(it.into())),
            other => {
                let (local, operation) = (self.clone(), other.clone());
                blocking(move || local.file_reply(&operation)).await?
            }
        };
        reply.map_err(|error| match error.downcast::<Diagnostic>() {
            Ok(worded) => worded,
            Err(error) => operation.failure(error),
        })
    }

    fn file_reply(&self, operation: &Operation) -> io::Result<Reply> {
        let change = match operation {
            Operation::Inspect(it) => {
                return Ok(Reply::File(inspect::inspect(&self.path(&it.path), it)?.into()));
            }
            Operation::Walk(it) => return Ok(Reply::Tree(inspect::walk(&self.path(&it.path), it)?.into())),
            Operation::MakeTemporary(it) => return Ok(Reply::Path(self.make_temporary(it)?.into())),
            Operation::MakeFolder(it) => change::make_folder(&self.path(&it.path), &it.attributes),
            Operation::MakeLink(it) => change::make_link(&self.path(&it.path), it),
            Operation::SetAttributes(it) => change::set_attributes(&self.path(&it.path), it),
            Operation::Touch(it) => change::touch(&self.path(&it.path), it),
            Operation::Remove(it) => change::remove(&self.path(&it.path)),
            Operation::Download(it) => self.download(it),
            Operation::Command(_) | Operation::Write(_) => Err(io::ErrorKind::Unsupported.into()),
        };
        Ok(Reply::Change(change?.into()))
    }

    fn path(&self, path: &HostPath) -> PathBuf {
        match &self.folder {
            Some(folder) if !path.is_empty() => folder.join(to_path(path)),
            _ => to_path(path),
        }
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
