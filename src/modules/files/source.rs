//! The controller's files that modules send to a host.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use crate::config::ControllerPath;
use crate::host::{Algorithm, Content};
use crate::modules::prelude::*;
use crate::template::Reading;
use crate::value::PathText;

/// A larger file is streamed, and only if the host's copy differs.
const LARGEST_IN_MEMORY: u64 = 64 << 10;

impl ModuleContext {
    /// Finds a file as Ansible does: `folder` is a role's subfolder, such as `files`.
    pub fn find_file(&self, folder: &str, name: &str) -> Result<ControllerPath> {
        self.template.stand_in(&self.template.find_file(folder, name)?, Reading::Verbatim)
    }

    pub fn read_file(&self, path: &ControllerPath, decrypt: bool) -> Result<Vec<u8>> {
        if decrypt {
            self.loader.read(path)
        } else {
            std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))
        }
    }

    /// A file's content, ready to send. A vaulted one is decrypted, in memory only, if `decrypt` is set.
    pub fn content_of(&self, path: &ControllerPath, decrypt: bool) -> Result<Content> {
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(LARGEST_IN_MEMORY + 1).read_to_end(&mut start));
        let length = read.map_err(|error| Diagnostic::io("read", path, &error))?;
        Ok(if decrypt && crate::vault::is_encrypted(&start) {
            Content::Bytes(self.loader.read(path)?.into())
        } else if length as u64 > LARGEST_IN_MEMORY {
            Content::Upload(path.clone())
        } else {
            Content::Bytes(start.into())
        })
    }
}

pub fn checksum(path: &ControllerPath, algorithm: Algorithm) -> Result<String> {
    let hash = || File::open(path).and_then(|mut file| algorithm.of_stream(&mut file));
    tokio::task::block_in_place(hash).map_err(|error| Diagnostic::io("read", path, &error))
}

/// The `md5sum` of a result. That of a large file costs as much as the transfer, so it is null unless it may be read.
pub fn md5_of(content: &Content, task: &ModuleContext) -> Option<String> {
    const LARGEST: u64 = 32 << 20;
    match content {
        Content::Bytes(bytes) => Some(Algorithm::Md5.of(bytes)),
        Content::Upload(path) if task.result_is_used || path.metadata().ok()?.len() <= LARGEST => {
            checksum(path, Algorithm::Md5).ok()
        }
        _ => None,
    }
}

pub fn mode_of(path: &ControllerPath) -> Result<u32> {
    Ok(path.metadata().map_err(|error| Diagnostic::io("read", path, &error))?.mode() & 0o7777)
}

pub fn name_of(path: &ControllerPath) -> String {
    path.file_name().unwrap_or_default().to_text().into()
}
