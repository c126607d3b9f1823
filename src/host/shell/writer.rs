//! Feeds the shell from a task of its own, so that neither side can block the other.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::config::ControllerPath;
use crate::host::observer::Progress;
use crate::value::to_bytes;

const CHUNK: usize = 1 << 20;

pub enum Payload {
    Bytes(Arc<[u8]>),
    File { path: ControllerPath, size: u64 },
}

impl Payload {
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }
}

enum Outgoing {
    Text(String),
    Upload(Payload, Progress),
}

/// Dropping it closes the shell's input, which ends the shell and whatever it is running.
pub struct Writer {
    queue: mpsc::UnboundedSender<Outgoing>,
    task: JoinHandle<io::Result<()>>,
}

impl Writer {
    pub fn new(mut input: Box<dyn AsyncWrite + Send + Unpin>) -> Self {
        let (queue, mut waiting) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            while let Some(outgoing) = waiting.recv().await {
                match outgoing {
                    Outgoing::Text(text) => input.write_all(&to_bytes(&text)).await?,
                    Outgoing::Upload(Payload::Bytes(bytes), _) => input.write_all(&bytes).await?,
                    Outgoing::Upload(Payload::File { path, size }, progress) => {
                        send_file(&mut input, &path, size, progress).await?;
                    }
                }
            }
            Ok(())
        });
        Self { queue, task }
    }

    /// A failure to write shows as the end of the shell's output.
    pub fn send(&self, text: String) {
        _ = self.queue.send(Outgoing::Text(text));
    }

    pub fn upload(&self, payload: Payload, progress: Progress) {
        self.send("go\n".into());
        _ = self.queue.send(Outgoing::Upload(payload, progress));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn send_file(
    input: &mut (dyn AsyncWrite + Send + Unpin),
    path: &ControllerPath,
    size: u64,
    mut progress: Progress,
) -> io::Result<()> {
    let mut file = tokio::fs::File::open(path).await?.take(size);
    let (mut current, mut next) = (Vec::with_capacity(CHUNK), Vec::with_capacity(CHUNK));
    file.read_buf(&mut current).await?;
    while !current.is_empty() {
        tokio::try_join!(input.write_all(&current), file.read_buf(&mut next))?;
        progress.advance(current.len());
        current.clear();
        std::mem::swap(&mut current, &mut next);
    }
    // A file that has shrunk would leave the shell waiting for the rest.
    if file.limit() > 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}
