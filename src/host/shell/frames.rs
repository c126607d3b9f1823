//! Splits a stream into frames and the bytes between them.

use memchr::memmem::Finder;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::value::to_text;

const LONGEST_FRAME: usize = 4096;
const SMALL_READ: usize = 4 << 10;
const LARGE_READ: usize = 256 << 10;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Data(Vec<u8>),
    /// The rest of the line after the nonce.
    Frame(String),
    /// A frame that does not end.
    Garbage,
}

pub struct Stream {
    /// `None` after the end of file.
    reader: Option<Box<dyn AsyncRead + Send + Unpin>>,
    nonce: Finder<'static>,
    buffer: Vec<u8>,
    consumed: usize,
    read_size: usize,
}

impl Stream {
    pub fn new(reader: Box<dyn AsyncRead + Send + Unpin>, nonce: &str) -> Self {
        let nonce = Finder::new(nonce).into_owned();
        Self { reader: Some(reader), nonce, buffer: Vec::new(), consumed: 0, read_size: SMALL_READ }
    }

    pub fn is_open(&self) -> bool {
        self.reader.is_some()
    }

    /// What has arrived but has not been taken.
    pub fn unread(&self) -> &[u8] {
        self.buffer.get(self.consumed..).unwrap_or_default()
    }

    pub fn skip(&mut self, count: usize) {
        self.consumed = (self.consumed + count).min(self.buffer.len());
    }

    /// Skips what a login printed, but for its last `keep` bytes. Stops at the first frame.
    pub fn skip_chatter(&mut self, keep: usize) {
        self.skip(self.data_length().saturating_sub(keep));
    }

    /// How many bytes come before the next frame, or before what may be the start of one.
    fn data_length(&self) -> usize {
        let unread = self.unread();
        self.nonce.find(unread).unwrap_or_else(|| unread.len() - partial(unread, self.nonce.needle()))
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.compact();
        self.buffer.extend_from_slice(bytes);
    }

    fn compact(&mut self) {
        self.buffer.drain(..self.consumed);
        self.consumed = 0;
    }

    /// Waits for more bytes or the end of file. Safe to cancel.
    pub async fn fill(&mut self) {
        self.compact();
        self.buffer.reserve(self.read_size);
        let Some(reader) = &mut self.reader else { return };
        match reader.read_buf(&mut self.buffer).await {
            Ok(0) | Err(_) => self.reader = None,
            Ok(count) if count >= self.read_size => self.read_size = LARGE_READ,
            Ok(_) => {}
        }
    }

    /// The next piece that has arrived in full.
    pub fn piece(&mut self) -> Option<Piece> {
        let (unread, nonce) = (self.unread(), self.nonce.needle());
        let data_length = self.data_length();
        if data_length > 0 {
            let data = unread.get(..data_length)?.to_vec();
            self.skip(data_length);
            return Some(Piece::Data(data));
        }
        let line = unread.strip_prefix(nonce)?;
        let Some(end) = memchr::memchr(b'\n', line) else {
            return (line.len() > LONGEST_FRAME).then_some(Piece::Garbage);
        };
        let frame = to_text(line.get(..end)?).into_owned();
        self.skip(nonce.len() + end + 1);
        Some(Piece::Frame(frame))
    }
}

/// How many bytes at the end of `bytes` may be the start of a nonce.
fn partial(bytes: &[u8], nonce: &[u8]) -> usize {
    (1..nonce.len()).rev().find(|&length| bytes.ends_with(&nonce[..length])).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_frames_however_the_bytes_arrive() {
        let input = b"a~no~nonce:one 1\n~~nonce:two\nb";
        for size in 1..input.len() {
            let mut stream = Stream::new(Box::new(tokio::io::empty()), "~nonce:");
            let mut seen = String::new();
            for chunk in input.chunks(size) {
                stream.push(chunk);
                while let Some(piece) = stream.piece() {
                    match piece {
                        Piece::Data(data) => seen += &String::from_utf8(data).unwrap(),
                        Piece::Frame(frame) => seen += &format!("[{frame}]"),
                        Piece::Garbage => panic!("garbage"),
                    }
                }
            }
            assert_eq!(seen, "a~no[one 1]~[two]b");
        }
    }

    #[test]
    fn an_endless_frame_is_garbage() {
        let mut stream = Stream::new(Box::new(tokio::io::empty()), "~n:");
        stream.push(format!("~n:{}", "x".repeat(5000)).as_bytes());
        assert_eq!(stream.piece(), Some(Piece::Garbage));
    }
}
