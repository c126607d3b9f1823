//! What is known of a file on a host.

use std::io::{self, Read};
use std::sync::Arc;

use sha2::Digest;

use super::HostPath;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileKind {
    #[default]
    File,
    Folder,
    Link,
    BlockDevice,
    CharacterDevice,
    Fifo,
    Socket,
}

impl FileKind {
    pub(super) fn of_mode(mode: u32) -> Self {
        match mode & 0o170_000 {
            0o040_000 => Self::Folder,
            0o120_000 => Self::Link,
            0o060_000 => Self::BlockDevice,
            0o020_000 => Self::CharacterDevice,
            0o010_000 => Self::Fifo,
            0o140_000 => Self::Socket,
            _ => Self::File,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileInfo {
    pub kind: FileKind,
    /// The permission bits, up to `0o7777`.
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// `None` when the id has no name.
    pub owner: Option<String>,
    pub group: Option<String>,
    pub size: u64,
    pub inode: u64,
    pub device: u64,
    /// The device that a special file stands for.
    pub device_type: u64,
    pub links: u64,
    pub blocks: u64,
    pub block_size: u64,
    pub accessed: f64,
    pub modified: f64,
    pub status_changed: f64,
    /// What a link says.
    pub link_target: Option<String>,
    /// The path with every link resolved, if `Inspect::resolve` asked for it.
    pub resolved: Option<HostPath>,
    /// What the acting user may do. Only `Inspect` fills these three.
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
    /// Of a readable regular file, if asked for.
    pub checksum: Option<String>,
    /// Of a regular file, if asked for.
    pub content: Option<Arc<[u8]>>,
}

/// What a file should have. Whatever is `None` is left alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// A name or a number.
    pub owner: Option<String>,
    pub group: Option<String>,
    pub mode: Option<u32>,
}

impl Attributes {
    /// Whether `file` needs no change. A link has no mode of its own.
    pub fn hold_for(&self, file: &FileInfo) -> bool {
        let is = |wanted: &Option<String>, name: &Option<String>, id: u32| {
            wanted.as_ref().is_none_or(|wanted| name.as_ref() == Some(wanted) || wanted.parse() == Ok(id))
        };
        is(&self.owner, &file.owner, file.uid)
            && is(&self.group, &file.group, file.gid)
            && (file.kind == FileKind::Link || self.mode.is_none_or(|mode| mode == file.mode))
    }
}

pub(super) fn unknown_user(name: &str) -> Diagnostic {
    Diagnostic::new(format!("chown failed: failed to look up user {name}"))
}

pub(super) fn unknown_group(name: &str) -> Diagnostic {
    Diagnostic::new(format!("chgrp failed: failed to look up group {name}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512]
            .into_iter()
            .find(|algorithm| algorithm.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha224 => "sha224",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
        }
    }

    /// The checksum of some bytes, in hexadecimal.
    pub fn of(self, mut bytes: &[u8]) -> String {
        // Reading from a slice cannot fail.
        self.of_stream(&mut bytes).unwrap_or_default()
    }

    pub fn of_stream(self, stream: &mut dyn Read) -> io::Result<String> {
        match self {
            Self::Md5 => digest::<md5::Md5>(stream),
            Self::Sha1 => digest::<sha1::Sha1>(stream),
            Self::Sha224 => digest::<sha2::Sha224>(stream),
            Self::Sha256 => digest::<sha2::Sha256>(stream),
            Self::Sha384 => digest::<sha2::Sha384>(stream),
            Self::Sha512 => digest::<sha2::Sha512>(stream),
        }
    }
}

fn digest<D: Digest>(stream: &mut dyn Read) -> io::Result<String> {
    let mut state = D::new();
    let mut buffer = vec![0; 1 << 15];
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(hex::encode(state.finalize())),
            count => state.update(&buffer[..count]),
        }
    }
}
