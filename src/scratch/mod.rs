//! Private folders on the controller that do not outlive rplay, even if it is killed.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

/// A shell that removes the folders that are left when its input closes. The first folder starts it.
static JANITOR: Mutex<Option<Child>> = Mutex::new(None);

/// Dropping it removes the folder and all that it holds.
pub struct Scratch {
    path: PathBuf,
    id: String,
}

impl Scratch {
    /// A folder named `rplay-PURPOSE-*` among the system's temporary files.
    pub fn new(purpose: &str) -> io::Result<Self> {
        Self::make(&tempfile::env::temp_dir(), &format!("rplay-{purpose}-"))
    }

    /// A hidden folder in `parent`, from which a rename can put a file in place.
    pub fn inside(parent: &Path) -> io::Result<Self> {
        Self::make(parent, ".rplay-")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn make(parent: &Path, prefix: &str) -> io::Result<Self> {
        let id = format!("{:016x}", getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?);
        let path = std::path::absolute(parent.join(format!("{prefix}{id}")))?;
        let pieces: Vec<_> = path.as_os_str().as_bytes().split(|&byte| byte == b'\'').collect();
        // The braces make a line that was cut short a syntax error, and not a shorter path.
        tell(&[b"{ hold ", id.as_bytes(), b" '", &pieces.join(&br"'\''"[..]), b"'; }\n"].concat());
        DirBuilder::new().mode(0o700).create(&path).inspect_err(|_| release(&id))?;
        Ok(Self { path, id })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
        release(&self.id);
    }
}

/// Removes the folders that are left, and waits for that.
pub fn finish() {
    if let Some(mut janitor) = JANITOR.lock().take() {
        // Waiting closes its input first.
        _ = janitor.wait();
    }
}

fn release(id: &str) {
    if JANITOR.lock().is_some() {
        tell(format!("release {id}\n").as_bytes());
    }
}

fn tell(line: &[u8]) {
    let mut janitor = JANITOR.lock();
    if janitor.is_none() {
        *janitor = start().ok();
    }
    if let Some(input) = janitor.as_mut().and_then(|janitor| janitor.stdin.as_mut()) {
        _ = input.write_all(line);
    }
}

fn start() -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.process_group(0).current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut janitor = shell.spawn()?;
    janitor.stdin.as_mut().map_or(Ok(()), |input| input.write_all(include_bytes!("janitor.sh")))?;
    Ok(janitor)
}
