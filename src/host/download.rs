//! Receives a file on the controller.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use sha1::{Digest, Sha1};

use super::observer::Progress;
use super::{Download, FileInfo};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::scratch::Scratch;

const PART: &str = "part";

/// Collects the bytes beside their destination. Dropping it leaves nothing behind.
pub struct Incoming {
    to: ControllerPath,
    folder: Scratch,
    file: File,
    checksum: Sha1,
    progress: Progress,
}

impl Incoming {
    pub fn new(request: &Download, source: Option<&FileInfo>, progress: Progress) -> Result<Self> {
        let to = &request.to;
        let mode = source.filter(|_| request.keep_mode).map_or(0o666, |file| file.mode & 0o777 | 0o200);
        let folder = to.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder).map_err(|error| Diagnostic::io("make", folder, &error))?;
        let mode = fs::metadata(to).map_or(mode, |old| old.permissions().mode());
        let failed = |error| Diagnostic::io("write", to, &error);
        let folder = Scratch::inside(folder).map_err(failed)?;
        let file = File::options().write(true).create_new(true).mode(mode).open(folder.path().join(PART));
        Ok(Self { to: to.clone(), folder, file: file.map_err(failed)?, checksum: Sha1::new(), progress })
    }

    pub fn failure(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::io("write", &self.to, error)
    }

    /// Puts the file in place, and returns its checksum.
    pub fn finish(self) -> Result<String> {
        fs::rename(self.folder.path().join(PART), &self.to).map_err(|error| self.failure(&error))?;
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
