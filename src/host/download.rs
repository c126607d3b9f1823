//! Receives a file on the controller.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha1::{Digest, Sha1};
use tempfile::NamedTempFile;

use super::observer::Progress;
use super::{Download, FileInfo};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};

/// Collects the bytes beside their destination. Dropping it leaves nothing behind.
pub struct Incoming {
    to: ControllerPath,
    file: NamedTempFile,
    checksum: Sha1,
    progress: Progress,
}

impl Incoming {
    pub fn new(request: &Download, source: Option<&FileInfo>, progress: Progress) -> Result<Self> {
        let to = &request.to;
        let mode = source.filter(|_| request.keep_mode).map_or(0o666, |file| file.mode & 0o777 | 0o200);
        let folder = to.parent().unwrap_or(Path::new("/"));
        std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("make", folder, &error))?;
        let permissions = std::fs::metadata(to).map_or(Permissions::from_mode(mode), |old| old.permissions());
        let file = tempfile::Builder::new().prefix(".rplay-").permissions(permissions).tempfile_in(folder);
        let file = file.map_err(|error| Diagnostic::io("write", to, &error))?;
        Ok(Self { to: to.clone(), file, checksum: Sha1::new(), progress })
    }

    pub fn failure(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::io("write", &self.to, error)
    }

    /// Puts the file in place, and returns its checksum.
    pub fn finish(self) -> Result<String> {
        self.file.persist(&self.to).map_err(|failure| Diagnostic::io("write", &self.to, &failure.error))?;
        Ok(hex::encode(self.checksum.finalize()))
    }
}

impl Write for Incoming {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        self.checksum.update(bytes);
        self.progress.advance(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
