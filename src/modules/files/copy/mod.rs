//! `copy`: one file here, a whole folder in `tree`.

mod bundle;
mod copier;
mod delivery;
mod listing;
mod tree;

pub use delivery::{CopyOptions, CopySource};
use listing::Listing;

use super::source::{mode_of, name_of};
use crate::host::{Algorithm, Content, FileKind, Inspect};
use crate::modules::prelude::*;
use crate::value::PathText;
use crate::yaml::json;

parameters! {
    /// Copies a file or a folder to the host, or writes given content there.
    #[sets_no_variables]
    #[runs("file", "stat")]
    #[files(ReadsControllerByDefault("src"), WritesFrom("dest", "src"))]
    pub struct Copy {
        /// The file or folder, looked for under `files`. A folder that ends with `/` stands for what it holds.
        src: Option<String>,
        /// The content, instead of `src`. A list or a mapping is written as JSON.
        #[unlisted]
        content: Option<Value>,
        delivery: CopyOptions,
        /// `src` is on the host.
        remote_src: bool = false,
        /// Copy what the links in a source folder lead to. On by default, except with `remote_src`.
        local_follow: Option<bool>,
        /// Decrypt vaulted files.
        decrypt: bool = true,
    }
}

impl Module for Copy {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        match (self.src.as_deref().filter(|src| !src.is_empty()), &self.content) {
            (Some(_), Some(_)) => Err(Diagnostic::new("src and content are mutually exclusive").into()),
            (None, None) => Err(Diagnostic::new("src (or content) is required").into()),
            (Some(src), None) if self.remote_src => {
                Ok(self.copy_on_host(task.host.expand_path(src).await?, task).await?)
            }
            (Some(src), None) => Ok(self.send(src, task).await?),
            (None, Some(content)) => {
                let content = Content::Bytes(bytes_of(content)?.into());
                Ok(self
                    .delivery
                    .deliver(CopySource { content, name: None, shown: String::new(), mode: 0o600 }, task)
                    .await?)
            }
        }
    }

    fn foresee(self) -> Vec<Look> {
        self.delivery.foresee()
    }
}

fn bytes_of(content: &Value) -> Result<Vec<u8>> {
    Ok(match content {
        Value::List(_) | Value::Map(_) => json::dump(content, &json::JsonOptions::default())?.into(),
        other => other.encoded(),
    })
}

/// The folder that a source folder's entries go under: none if `src` stands for what it holds.
fn top_name<'a>(src: &str, name: &'a str) -> &'a str {
    if src.ends_with('/') || src.ends_with("/.") || src == "." { "" } else { name }
}

impl Copy {
    async fn send(&self, src: &str, task: &ModuleContext) -> Result<TaskResult> {
        let path = task.find_file("files", src)?;
        let (name, source) = (name_of(&path), path.to_text().into_owned());
        if !path.is_dir() {
            let content = task.content_of(&path, self.decrypt)?;
            return self
                .delivery
                .deliver(CopySource { content, name: Some(name), shown: source, mode: mode_of(&path)? }, task)
                .await;
        }
        let follow = self.local_follow.unwrap_or(true);
        let listing = Listing::of_controller(&path, top_name(src, &name), follow, self.decrypt, task)?;
        tree::send(&listing, &source, &self.delivery, task).await
    }

    async fn copy_on_host(&self, src: HostPath, task: &ModuleContext) -> Result<TaskResult> {
        let look = Inspect { checksum: Some(Algorithm::Sha1), ..Inspect::new(&src).following() };
        match task.host.request(look).await? {
            None => Err(Diagnostic::new(format!("Source {src} not found"))),
            Some(file) if !file.readable => Err(Diagnostic::new(format!("Source {src} not readable"))),
            Some(file) if file.kind == FileKind::Folder => {
                let follow = self.local_follow.unwrap_or(false);
                let listing = Listing::of_host(&src, top_name(&src, src.name()), follow, task).await?;
                tree::mirror(&listing, &src, &self.delivery, task).await
            }
            Some(file) if file.kind != FileKind::File => {
                Err(Diagnostic::new(format!("Source {src} is not a file")))
            }
            Some(file) => self.delivery.deliver_from_host(&src, &file, task).await,
        }
    }
}
