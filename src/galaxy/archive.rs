//! Unpacks a tar file, which may be compressed with gzip.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::tree::Tree;
use crate::diagnostic::{Diagnostic, Result};

const GZIP: &[u8] = b"\x1f\x8b";
const OTHER_FORMATS: [(&[u8], &str); 3] = [(b"BZh9", "bzip2"), (b"\xfd7zXZ", "xz"), (b"PK\x03\x04", "zip")];

pub fn unpack(archive: &Path, into: &Path) -> Result<()> {
    let mut file =
        BufReader::new(File::open(archive).map_err(|error| Diagnostic::io("read", archive, &error))?);
    let start = file.fill_buf().map_err(damaged)?;
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(
            Diagnostic::new(format!("the archive is packed with {format}")).hint("use .tar or .tar.gz")
        );
    }
    let content: Box<dyn Read> =
        if start.starts_with(GZIP) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (mut archive, mut tree) = (tar::Archive::new(content), Tree::new(into)?);
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        let target = entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Directory => tree.folder(&name)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mode = role_mode(entry.header().mode().map_err(damaged)?);
                tree.file(&name, entry, mode)?;
            }
            EntryType::Symlink => tree.link(&name, &target)?,
            EntryType::Link => tree.duplicate(&name, &target)?,
            // Devices and pipes, and the comment that git adds.
            _ => {}
        }
    }
    tree.finish()
}

/// Nothing special, nothing that others may write, and executable only if it is so for the owner.
pub fn role_mode(mode: u32) -> u32 {
    (mode & if mode & 0o100 == 0 { 0o644 } else { 0o755 }) | 0o600
}

/// The reader's own message would quote the bytes.
fn damaged(error: io::Error) -> Diagnostic {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Diagnostic::new("the archive is cut short"),
        _ => Diagnostic::new("this is not a tar archive, or it is damaged"),
    }
}
