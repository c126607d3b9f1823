//! A file's status, as `stat` and `find` return it.

use crate::host::{Algorithm, FileInfo, FileKind};
use crate::modules::parameters::choose;
use crate::modules::prelude::*;

const KINDS: [(&str, FileKind); 7] = [
    ("isdir", FileKind::Folder),
    ("ischr", FileKind::CharacterDevice),
    ("isblk", FileKind::BlockDevice),
    ("isreg", FileKind::File),
    ("isfifo", FileKind::Fifo),
    ("islnk", FileKind::Link),
    ("issock", FileKind::Socket),
];

const BITS: [(&str, u32); 11] = [
    ("wusr", 0o200),
    ("rusr", 0o400),
    ("xusr", 0o100),
    ("wgrp", 0o020),
    ("rgrp", 0o040),
    ("xgrp", 0o010),
    ("woth", 0o002),
    ("roth", 0o004),
    ("xoth", 0o001),
    ("isuid", 0o4000),
    ("isgid", 0o2000),
];

/// `middle` is what `find` has after the times.
pub fn status(path: &str, file: &FileInfo, middle: &Map) -> Map {
    let mut status = Map::new().with("path", path).with("mode", format!("{:04o}", file.mode));
    status.extend(KINDS.map(|(name, kind)| (name.into(), (file.kind == kind).into())));
    status = status
        .with("uid", file.uid)
        .with("gid", file.gid)
        .with("size", file.size)
        .with("inode", file.inode)
        .with("dev", file.device)
        .with("nlink", file.links)
        .with("atime", file.accessed)
        .with("mtime", file.modified)
        .with("ctime", file.status_changed);
    status.update(middle);
    status.extend(BITS.map(|(name, bit)| (name.into(), (file.mode & bit != 0).into())));
    status.with("blocks", file.blocks).with("disk_usage_bytes", file.blocks.saturating_mul(512))
}

const ALGORITHMS: [Algorithm; 6] = [
    Algorithm::Md5,
    Algorithm::Sha1,
    Algorithm::Sha224,
    Algorithm::Sha256,
    Algorithm::Sha384,
    Algorithm::Sha512,
];

impl Parameter for Algorithm {
    fn kind() -> String {
        String::kind()
    }

    fn choices() -> Vec<&'static str> {
        ALGORITHMS.map(Algorithm::name).into()
    }

    fn parse(value: &Value) -> Result<Self> {
        choose(value, &ALGORITHMS.map(|algorithm| (algorithm.name(), algorithm)))
    }
}
