//! A journal's file: a line with the format's version, and then one sealed frame for each entry.
//!
//! A frame is its length and that length's complement in four bytes each, a nonce, and the entry encrypted with XChaCha20-Poly1305. The
//! file's name and the frame's number are authenticated with it, so frames cannot be swapped.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};

use super::format::Entry;

const SIGNATURE: &str = "rplay journal ";
const VERSION: &str = "2";
const NONCE: usize = 24;

pub type Key = [u8; 32];

pub struct Writer {
    file: BufWriter<File>,
    cipher: XChaCha20Poly1305,
    name: String,
    frames: u64,
}

fn context(name: &str, frame: u64) -> Vec<u8> {
    [name.as_bytes(), &frame.to_be_bytes()].concat()
}

impl Writer {
    pub fn new(file: File, name: &str, key: &Key) -> io::Result<Self> {
        let mut file = BufWriter::new(file);
        writeln!(file, "{SIGNATURE}{VERSION}")?;
        Ok(Self { file, cipher: XChaCha20Poly1305::new(key.into()), name: name.into(), frames: 0 })
    }

    pub fn add(&mut self, entry: &Entry) -> io::Result<()> {
        let mut nonce = [0; NONCE];
        getrandom::fill(&mut nonce).map_err(|error| io::Error::other(error.to_string()))?;
        let plain = postcard::to_stdvec(entry).map_err(io::Error::other)?;
        let payload = Payload { msg: &plain, aad: &context(&self.name, self.frames) };
        let sealed = self
            .cipher
            .encrypt(&nonce.into(), payload)
            .map_err(|_| io::Error::other("an entry is too large"))?;
        self.frames += 1;
        let length = u32::try_from(NONCE + sealed.len()).map_err(io::Error::other)?;
        // Its complement tells a damaged length from a frame that was cut short.
        [&length.to_be_bytes()[..], &(!length).to_be_bytes(), &nonce, &sealed]
            .iter()
            .try_for_each(|part| self.file.write_all(part))
    }

    /// After this, the entries outlive the process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }

    /// After this, they outlive a power cut.
    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        self.file.get_ref().sync_data()
    }
}

/// The entries, or what is wrong with the file.
pub fn open(bytes: &[u8], name: &str, key: &Key) -> Result<Vec<Entry>, String> {
    let damaged = || "is damaged".to_owned();
    let (line, mut rest) =
        bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').ok_or_else(damaged)? + 1);
    match str::from_utf8(line)
        .ok()
        .and_then(|line| line.trim_end().strip_prefix(SIGNATURE))
        .ok_or_else(damaged)?
    {
        VERSION => {}
        other => {
            return Err(format!("has version {other} of the format, and this rplay reads version {VERSION}"));
        }
    }
    let (cipher, mut entries) = (XChaCha20Poly1305::new(key.into()), Vec::new());
    // A run that was killed may have written only a part of its last frame.
    while let Some((head, after)) = rest.split_first_chunk::<8>() {
        let head = u64::from_be_bytes(*head);
        let length =
            Some(head >> 32).filter(|length| *length == !head & u64::from(u32::MAX)).ok_or_else(damaged)?;
        let Some((frame, after)) = after.split_at_checked(length as usize) else { break };
        let (nonce, sealed) = frame.split_first_chunk::<NONCE>().ok_or_else(damaged)?;
        let plain =
            cipher.decrypt(nonce.into(), Payload { msg: sealed, aad: &context(name, entries.len() as u64) });
        let plain = plain.map_err(|_| {
            if entries.is_empty() { "is damaged, or has another key".into() } else { damaged() }
        })?;
        entries.push(postcard::from_bytes(&plain).map_err(|_| damaged())?);
        rest = after;
    }
    match (entries.first(), entries.last()) {
        (Some(Entry::Start { is_streamed: true, .. }), _) | (Some(Entry::Start { .. }), Some(Entry::End)) => {
            Ok(entries)
        }
        _ => Err("is damaged: its end is missing".into()),
    }
}
