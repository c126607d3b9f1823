use base64::Engine;

use super::edit::content_of;
use crate::host::{FileKind, Inspect};
use crate::modules::prelude::*;

parameters! {
    /// Returns the content of a host's file.
    pub struct Slurp {
        /// The file to read.
        #[aliases("path")]
        src: HostPath,
        /// Encode the content as base64. Otherwise it must be UTF-8.
        armor: bool = true,
    }
}

impl Module for Slurp {
    async fn run(self, task: &TaskContext) -> Result<Outcome> {
        let path = &self.src;
        let bytes = match task.host.last_request(Inspect::new(path).following().with_content()).await? {
            None => return Err(Diagnostic::new(format!("File not found: {path}"))),
            Some(file) if file.kind == FileKind::Folder => {
                return Err(Diagnostic::new(format!("Source is a directory and must be a file: {path}")));
            }
            Some(file) if !file.readable => {
                return Err(Diagnostic::new(format!("File is not readable: {path}")));
            }
            Some(file) => content_of(path, &file)?,
        };
        let (content, encoding) = match std::str::from_utf8(&bytes) {
            _ if self.armor => (base64::engine::general_purpose::STANDARD.encode(&bytes), "base64"),
            Ok(text) => (text.to_owned(), "utf-8"),
            Err(_) => {
                return Err(Diagnostic::new(format!("{path} is not UTF-8 text")).hint("leave `armor` on"));
            }
        };
        Ok(Outcome::ok().with("content", content).with("source", path.as_str()).with("encoding", encoding))
    }
}
