use std::sync::Arc;

use base64::Engine;

use super::edit::content_of;
use crate::diagnostic::Kind;
use crate::host::{FileKind, Inspect};
use crate::modules::prelude::*;
use crate::pycompat::Encoding;

parameters! {
    /// Returns the content of a host's file.
    #[sets_no_variables]
    #[files(ReadsHost("src"))]
    pub struct Slurp {
        /// The file to read.
        #[aliases("path")]
        src: HostPath,
        /// Encode the content as base64. Otherwise it must be UTF-8.
        armor: bool = true,
    }
}

impl Module for Slurp {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let path = &self.src;
        let bytes = read(path, task).await?;
        let (content, encoding) = if self.armor {
            (base64::engine::general_purpose::STANDARD.encode(&bytes), "base64")
        } else {
            let not_text = |_| Diagnostic::new(format!("{path} is not UTF-8 text")).hint("leave `armor` on");
            (Encoding::UTF8.decode(&bytes).map_err(not_text)?, "utf-8")
        };
        Ok(TaskResult::ok().with("content", content).with("source", path.as_str()).with("encoding", encoding))
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.src)]
    }
}

async fn read(path: &HostPath, task: &ModuleContext) -> Result<Arc<[u8]>> {
    let problem = match task.host.last_request(Inspect::new(path).following().with_content()).await {
        Ok(Some(file)) if file.kind == FileKind::Folder => "Source is a directory and must be a file",
        Ok(Some(file)) => return content_of(path, &file),
        Ok(None) => match task.host.request(Inspect::new(path.parent()).following()).await? {
            Some(parent) if parent.kind != FileKind::Folder => {
                "Unable to slurp file, as its folder is a file"
            }
            _ => "File not found",
        },
        Err(error) if error.kind == Kind::Denied => "File is not readable",
        Err(error) => return Err(error),
    };
    Err(Diagnostic::new(format!("{problem}: {path}")))
}
